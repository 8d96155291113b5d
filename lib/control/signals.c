/*
 * Signals are blocked in every thread and read from descriptors, so none interrupts a worker or a
 * job. Gyre always handles SIGINT and SIGTERM. It leaves any other signal to the program if the
 * program handles or blocks it.
 */
#include "control/signals.h"

#include "observe/log_output.h"
#include "observe/log_reopen.h"

#include <sys/signalfd.h>

static const int optional_signals[] = {SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2};

static bool has_handler(int number)
{
	struct sigaction action;

	sigaction(number, NULL, &action);
	return action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
}

static void mask_one(int how, int number)
{
	sigset_t one;

	sigemptyset(&one);
	sigaddset(&one, number);
	pthread_sigmask(how, &one, NULL);
}

/* If the program has blocked a signal, we assume that it uses sigwait() or its own signalfd. */
void signals_hold(struct signals *signals)
{
	sigset_t blocked;

	pthread_sigmask(SIG_BLOCK, NULL, &blocked);
	sigemptyset(&signals->taken);
	for (size_t i = 0; i < RTE_DIM(optional_signals); i++)
		if (!has_handler(optional_signals[i]) &&
		    !sigismember(&blocked, optional_signals[i]))
			sigaddset(&signals->taken, optional_signals[i]);
	pthread_sigmask(SIG_BLOCK, &signals->taken, NULL);
}

void signals_release(const struct signals *signals)
{
	pthread_sigmask(SIG_UNBLOCK, &signals->taken, NULL);
}

/* Runs, on this thread, a handler that the program installed after we had blocked its signal. */
static void pass_to_handler(int number)
{
	raise(number);
	mask_one(SIG_UNBLOCK, number);
	mask_one(SIG_BLOCK, number);
}

void signals_reopen_logs(struct lifecycle *lifecycle)
{
	log_reopen();
	for (unsigned int i = 0; i < lifecycle->count; i++) {
		atomic_store(&lifecycle->inboxes[i].wants_logs_reopened, true);
		doorbell_ring(&lifecycle->inboxes[i].bell);
	}
}

bool signals_pass_hangup(const struct signals *signals)
{
	bool is_kept = has_handler(SIGHUP) || !sigismember(&signals->taken, SIGHUP);

	return is_kept && kill(getpid(), SIGHUP) == 0;
}

static void on_signal(struct watch *watch, uint32_t ready __rte_unused)
{
	struct reload *reload = container_of(watch, struct signals, watch)->reload;
	struct signalfd_siginfo info;

	if (read(watch->fd, &info, sizeof(info)) <= 0)
		return;

	int number = (int)info.ssi_signo;

	if (has_handler(number)) {
		pass_to_handler(number);
	} else if (number == SIGQUIT) {
		raise(SIGTERM); /* so that stop_fd counts it as a request to stop */
	} else if (number == SIGUSR2) {
		log_say(GYRE_LOG_WARNING, "SIGUSR2 means nothing to this service, and is ignored");
	} else {
		signals_reopen_logs(&reload->dataplane->group.lifecycle);
		if (number == SIGHUP && reload_is_possible(reload))
			reload_request(reload);
		else
			log_say(GYRE_LOG_INFO, "SIG%s: reopening the logs", sigabbrev_np(number));
	}
}

static int open_blocked(const sigset_t *set)
{
	pthread_sigmask(SIG_BLOCK, set, NULL);
	return signalfd(-1, set, SFD_CLOEXEC | SFD_NONBLOCK);
}

int signals_start(struct signals *signals, struct reload *reload, struct events *events)
{
	sigset_t stops;

	/*
	 * With these blocked, a write to a closed pipe or beyond the limit on a file's size returns
	 * an error instead of killing the process.
	 */
	mask_one(SIG_BLOCK, SIGPIPE);
	if (!has_handler(SIGXFSZ))
		mask_one(SIG_BLOCK, SIGXFSZ);

	/* A blocked SIGHUP may be inherited by accident, which must not disable reloads. */
	if (reload_is_possible(reload) && !has_handler(SIGHUP))
		sigaddset(&signals->taken, SIGHUP);

	sigemptyset(&stops);
	sigaddset(&stops, SIGINT);
	sigaddset(&stops, SIGTERM);
	signals->reload = reload;
	signals->stop_fd = open_blocked(&stops);
	signals->watch = (struct watch){.fd = open_blocked(&signals->taken), .on_ready = on_signal};
	if (signals->stop_fd < 0 || signals->watch.fd < 0)
		return -errno;
	return events_add(events, &signals->watch, EPOLLIN);
}

void signals_stop(struct signals *signals, struct events *events)
{
	events_remove(events, &signals->watch);
	close(signals->watch.fd);
	close(signals->stop_fd);
}
