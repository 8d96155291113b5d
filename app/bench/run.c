/* Runs a mode as a Gyre service: starts the director, carries its mail and times its waits. */
#include "run.h"

#include <netinet/in.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

struct pending {
	const struct run_call *call;
	bool is_done;
	int status;
};

void run_interrupt(struct run *run)
{
	sem_post(&run->interruption);
}

static void on_mail(struct gyre_worker *worker, struct gyre_mail *mail)
{
	const struct pending *pending = gyre_mail_arg(mail);

	pending->call->run(worker, gyre_mail_data(mail));
}

static void on_answer(struct gyre_mail *whole, struct gyre_mail *answer)
{
	const struct pending *pending = gyre_mail_arg(whole);

	if (pending->call->gather)
		pending->call->gather(pending->call->sum, gyre_mail_data(answer));
}

static void on_all_answered(struct gyre_mail *mail, int status)
{
	struct pending *pending = gyre_mail_arg(mail);

	pending->is_done = true;
	pending->status = status;
}

bool run_call_all(struct run *run, const struct run_call *call)
{
	struct pending pending = {.call = call};

	if (gyre_mail_all(run->mailer,
			  GYRE_OPTS(gyre_mail_opts, .run = on_mail, .gather = on_answer,
				    .done = on_all_answered, .data = call->message,
				    .len = call->message_size, .arg = &pending)) < 0)
		return false;
	while (!pending.is_done)
		gyre_mailer_wait(run->mailer, GYRE_SEC);
	return pending.status == 0;
}

static void identify_worker(struct gyre_worker *worker, void *message)
{
	*(struct gyre_worker **)message = worker;
}

static void record_worker(void *sum, const void *message)
{
	struct gyre_worker *worker = *(struct gyre_worker *const *)message;
	struct run *run = sum;

	run->workers[gyre_worker_index(worker)].worker = worker;
}

static void run_director(struct gyre_job *job)
{
	struct run *run = gyre_job_arg(job);

	if (gyre_mailer_open(&run->mailer) == 0) {
		if (run_call_all(run, &(struct run_call){identify_worker, .gather = record_worker,
							 .sum = run}))
			run->mode->engine->script(run);
		gyre_mailer_close(run->mailer);
	}
	gyre_stop(gyre_job_worker(job), EXIT_SUCCESS);
}

static bool is_link_local(const struct gyre_addr *addr)
{
	struct in6_addr ip;

	memcpy(&ip, addr->ip, sizeof(ip));
	return IN6_IS_ADDR_LINKLOCAL(&ip);
}

static int find_sources(struct run *run, const struct gyre_worker *worker)
{
	const struct gyre_addr *target = &run->settings.target;
	struct gyre_addr addr;

	for (unsigned int i = 0; gyre_worker_address(worker, i, &addr) == 0; i++) {
		if (gyre_addr_is_ipv4(&addr) != gyre_addr_is_ipv4(target) ||
		    is_link_local(&addr) != is_link_local(target))
			continue;
		if (run->source_count == MAX_SOURCES) {
			gyre_log(GYRE_LOG_ERROR,
				 "gyre-bench can send from up to %d addresses; give fewer",
				 MAX_SOURCES);
			return -E2BIG;
		}
		run->sources[run->source_count++] = addr;
	}
	return 0;
}

static int start(struct gyre_worker *worker, void *arg)
{
	struct run *run = arg;

	if (gyre_is_replay()) {
		gyre_log(GYRE_LOG_ERROR, "gyre-bench measures real time, so it needs --device");
		return -ENOTSUP;
	}
	if (gyre_worker_index(worker) > 0)
		return run->mode->engine->start(worker, run);
	run->settings = *(const struct run_settings *)gyre_worker_settings(worker);
	run->worker_count = gyre_worker_count(worker);

	int err = find_sources(run, worker) ?: run->mode->engine->start(worker, run);

	if (err < 0)
		return err;
	return gyre_job_submit(worker, gyre_pool_find(worker, "blocking"),
			       GYRE_OPTS(gyre_job_opts, .run = run_director, .arg = run), NULL);
}

static void drain(struct gyre_worker *worker, void *arg)
{
	(void)worker;
	run_interrupt(arg);
}

/* Prints the result, if there is one, and returns whether the run was good. */
static bool print_result(const struct run *run)
{
	bool is_json = run->settings.json;

	if (!run->has_result || run->has_failed)
		return false;

	bool is_good =
		run->mode->engine->report(run, is_json ? stderr : stdout, is_json ? stdout : NULL);

	if (fflush(stdout) != 0) {
		perror("gyre-bench: can't write the result");
		return false;
	}
	return is_good;
}

static void on_hang_up(int number)
{
	(void)number;
	kill(getpid(), SIGTERM);
}

/* Unlike a server, a load must not outlive its terminal, unless nohup has asked for that. */
static void end_on_hang_up(void)
{
	struct sigaction action;

	if (sigaction(SIGHUP, NULL, &action) == 0 && action.sa_handler == SIG_DFL)
		sigaction(SIGHUP,
			  &(struct sigaction){.sa_handler = on_hang_up, .sa_flags = SA_RESTART},
			  NULL);
}

int run_main(const struct run_mode *mode, int argc, char **argv)
{
	static struct run *run;
	struct gyre_service service = mode->service;

	run = calloc(1, mode->engine->size);
	if (!run) {
		perror("gyre-bench");
		return EXIT_FAILURE;
	}
	run->mode = mode;
	sem_init(&run->interruption, 0, 0);
	service.size = sizeof(service);
	service.name = "gyre-bench";
	service.on_worker_start = start;
	service.on_worker_drain = drain;
	service.on_worker_stop = mode->engine->stop;
	service.arg = run;
	end_on_hang_up();

	int status = gyre_main(argc, argv, &service);

	/* After a failure, a stuck thread may still be using the memory, so it is not freed. */
	if (status != EXIT_SUCCESS)
		return status;

	/* With --help or --check no worker has started, and there is no result. */
	if (run->worker_count > 0 && !print_result(run))
		status = EXIT_FAILURE;
	mode->engine->destroy(run);
	sem_destroy(&run->interruption);
	free(run);
	return status;
}

const char *run_check(const struct run_settings *settings)
{
	const struct server *server = &settings->server;

	if (settings->target.port == 0)
		return "--target needs the server's address and port, such as 198.18.0.2:7";
	if (server->metrics.port == 0 &&
	    memcmp(&server->metrics, &(struct gyre_addr){0}, sizeof(server->metrics)) != 0)
		return "--server-metrics needs an address and a port, such as 127.0.0.1:9100";
	if (server->pid && server->metrics.port)
		return "--server-pid and --server-metrics exclude each other";
	return NULL;
}

bool run_sleep_until(struct run *run, uint64_t due_ns)
{
	for (uint64_t now_ns; !run->is_interrupted && (now_ns = gyre_now_ns()) < due_ns;) {
		struct timespec until;

		clock_gettime(CLOCK_MONOTONIC, &until);

		uint64_t ns = until.tv_nsec + (due_ns - now_ns);

		until.tv_sec += ns / NS_PER_S;
		until.tv_nsec = ns % NS_PER_S;
		run->is_interrupted =
			sem_clockwait(&run->interruption, CLOCK_MONOTONIC, &until) == 0;
	}
	return !run->is_interrupted;
}

bool run_pause(struct run *run)
{
	return run_sleep_until(run, gyre_now_ns() + RUN_POLL_NS);
}

bool run_fail(struct run *run, const char *what, const char *why)
{
	char target[GYRE_ADDR_TEXT_SIZE];

	fprintf(stderr, "gyre-bench: can't %s to %s: %s\n", what,
		gyre_addr_format(&run->settings.target, target), why);
	run->has_failed = true;
	return false;
}

const char *run_explain(int failure)
{
	switch (failure) {
	case 0:
		return "no answer within --connect-timeout; check the link and --target";
	case -EAGAIN:
		return "a worker is full; raise tcp.max_connections or memory.timers";
	case -EADDRNOTAVAIL:
		return "too few source addresses; each --address of the target's IP version gives "
		       "64512 connections, and 198.18.1.1-198.18.1.200/16 is a range";
	case -ENETUNREACH:
		return "it is on no subnet of --address; give a --gateway";
	case -EINVAL:
		return "it is not another host's address";
	case -EMSGSIZE:
		return "a request is larger than tcp.send_buffer; raise that, or lower --size";
	case FAILURE_BAD_NAME:
		return "--server-name, or else --host, is not a host's name or address";
	case -EKEYREJECTED:
		return "its certificate is not trusted, has expired or is for another name; see "
		       "--ca-file, --server-name and --insecure";
	case -EPROTO:
	case -EBADMSG:
		return "the TLS handshake failed; the port may not speak TLS, or may need "
		       "--server-name or --client-cert";
	default:
		return strerror(-failure);
	}
}
