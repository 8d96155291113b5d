/* A whole program: flags, the configuration file, DPDK, workers, pools and signals. */
#ifndef GYRE_SERVICE_H
#define GYRE_SERVICE_H

#include <gyre/pool.h>
#include <gyre/setting.h>

GYRE_BEGIN_DECLS

#define GYRE_SERVICE_PORTS_MAX 16

struct gyre_service {
	size_t size;

	const char *name;    /* default: the program's file name */
	const char *summary; /* one line for --help */
	uint16_t port;	     /* the default of --port */

	/*
	 * Required. Runs on each worker before its first packet, and may block and use the heap.
	 * A negative errno ends the program with status 1, without this worker's on_worker_stop.
	 */
	int (*on_worker_start)(struct gyre_worker *worker, void *arg);

	/* Runs on each worker when the service begins to stop, once its listeners are closed. */
	void (*on_worker_drain)(struct gyre_worker *worker, void *arg);

	/* Runs on each worker after its last callback, and may block and use the heap. */
	void (*on_worker_stop)(struct gyre_worker *worker, void *arg);

	void *arg;

	/* The program's own keys and flags, and the size of the struct that they fill. */
	const struct gyre_setting *settings;
	size_t settings_count;
	size_t settings_size;

	/*
	 * Checks rules that involve several settings. Returns NULL, or a message that gives the
	 * fault and its fix. At start-up, a message makes the program exit with status 2.
	 */
	const char *(*check_settings)(const void *settings);

	/* The program's own pools, and its hooks for the built-in ones. */
	const struct gyre_pool_opts *pools;
	size_t pool_count;

	/*
	 * Derives defaults for Gyre's keys from the program's settings, by calling
	 * gyre_defaults_set(). Runs before check_settings.
	 */
	void (*adjust_defaults)(const void *settings, struct gyre_defaults *defaults);

	/*
	 * Runs on each worker after a SIGHUP whose settings were accepted, even if none changed.
	 * gyre_worker_settings() already returns the new settings.
	 *
	 * This hook cannot refuse them; check_settings can. Both that and adjust_defaults run again
	 * for each reload, on the thread that called gyre_main(), and never while this hook runs.
	 */
	void (*on_worker_reload)(struct gyre_worker *worker, void *arg);

	/*
	 * Runs on each worker after SIGHUP or SIGUSR1, also during the drain, for a program that
	 * keeps log files of its own. It must not block, so open them in a job.
	 */
	void (*on_worker_reopen_logs)(struct gyre_worker *worker, void *arg);

	/*
	 * Above 1, this makes service.port and --port a list of up to that many TCP ports, and at
	 * most GYRE_SERVICE_PORTS_MAX. A listener that names no port accepts on each of them, and
	 * gyre_conn_local() tells which. A UDP socket takes only the first, and tls.port goes to
	 * the listener that has the first.
	 */
	size_t max_ports;

	/* Short forms of flags, such as -p for --port. An element of zeroes ends the array. */
	const struct gyre_short_flag *short_flags;
};

/*
 * Gives a key, such as "tcp.max_connections", this value unless the file or a flag has set it. Call
 * it from adjust_defaults. An unknown key or a bad value ends the program with status 2.
 */
void gyre_defaults_set(struct gyre_defaults *defaults, const char *key, const char *value);

/*
 * Returns the largest fraction of the flows that any one worker takes, up to 1. Call it from
 * adjust_defaults.
 */
double gyre_defaults_worker_share(const struct gyre_defaults *defaults);

/*
 * Returns one of the ports of service.port, counting from 0, or 0 past the last. The second call
 * returns tls.port, or 0 if that is not set. Call them from adjust_defaults.
 */
uint16_t gyre_defaults_port(const struct gyre_defaults *defaults, unsigned int index);
uint16_t gyre_defaults_tls_port(const struct gyre_defaults *defaults);

/*
 * Refuses the settings as check_settings can, for a rule that needs the calls above. The problem
 * is copied. Call it from adjust_defaults. A reload runs that a second time, with the ports and
 * settings that will be in use until a restart, and gyre_defaults_set() then does nothing.
 */
void gyre_defaults_refuse(struct gyre_defaults *defaults, const char *problem);

/*
 * Runs the service until SIGINT, SIGTERM, SIGQUIT or gyre_stop(), and returns the exit status: 0
 * after a clean stop, 2 for bad usage or configuration, 1 otherwise. Call it once, from the main
 * thread, before starting any other thread.
 *
 * It blocks those signals and SIGHUP, SIGUSR1, SIGUSR2, SIGPIPE and SIGXFSZ, and other threads
 * inherit that mask.
 *
 * A program can keep SIGHUP, SIGQUIT, SIGUSR1 or SIGUSR2 for itself, by installing a handler or by
 * blocking the signal before this call. With --config or on_worker_reload, blocking SIGHUP is not
 * enough, and only a handler keeps it. A handler that is installed after this call begins runs on
 * this thread, and is not told who sent the signal.
 */
int gyre_main(int argc, char **argv, const struct gyre_service *service);

/*
 * Any thread, until the worker's on_worker_stop has returned. Stops the service as SIGTERM does. If
 * status is not 0, gyre_main() returns it.
 */
void gyre_stop(struct gyre_worker *worker, int status);

/*
 * Moves the calling thread to the CPUs of the blocking pools. Call it from each thread of your own,
 * which otherwise shares the one CPU of the worker that started it. Its errors are those of
 * sched_setaffinity().
 */
int gyre_use_spare_cpus(void);

/* Any thread. Returns the library's version, such as "0.1.0". */
const char *gyre_version(void);

GYRE_END_DECLS

#endif
