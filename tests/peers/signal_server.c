/*
 * An echo server that says when it is asked to reopen its logs, and that waits for its connections
 * when it stops. With HANDLERS=early or HANDLERS=late in its environment it handles signals itself,
 * from before gyre_main() or from on_worker_start.
 */
#include <gyre/gyre.h>

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void on_signal(int number)
{
	char line[] = "handled NN\n";

	line[8] = (char)('0' + number / 10);
	line[9] = (char)('0' + number % 10);
	if (write(STDERR_FILENO, line, sizeof(line) - 1) < 0)
		_exit(EXIT_FAILURE);
}

static void install_handlers(const char *when)
{
	static const int numbers[] = {SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2};
	const char *wanted = getenv("HANDLERS");

	if (wanted && strcmp(wanted, when) == 0)
		for (size_t i = 0; i < sizeof(numbers) / sizeof(numbers[0]); i++)
			sigaction(numbers[i], &(struct sigaction){.sa_handler = on_signal}, NULL);
}

static size_t on_data(struct gyre_conn *conn, const void *data, size_t len)
{
	return gyre_conn_send(conn, data, len) == 0 ? len : 0;
}

static void on_drain(struct gyre_conn *conn)
{
	(void)conn;
	gyre_log(GYRE_LOG_INFO, "draining");
}

static int start(struct gyre_worker *worker, void *arg)
{
	(void)arg;
	install_handlers("late");
	return gyre_listen(worker, NULL,
			   GYRE_OPTS(gyre_conn_opts, .on_data = on_data, .on_drain = on_drain),
			   NULL);
}

static void reopen_logs(struct gyre_worker *worker, void *arg)
{
	(void)arg;
	gyre_log(GYRE_LOG_INFO, "worker %u reopens", gyre_worker_index(worker));
}

int main(int argc, char **argv)
{
	install_handlers("early");
	return gyre_main(argc, argv,
			 GYRE_OPTS(gyre_service, .on_worker_start = start,
				   .on_worker_reopen_logs = reopen_logs));
}
