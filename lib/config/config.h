/* The settings that the defaults, the configuration file and the flags give a service. */
#ifndef GYRE_CONFIG_CONFIG_H
#define GYRE_CONFIG_CONFIG_H

#include "base/inbox.h"
#include "base/log.h"
#include "jobs/settings.h"
#include "kernel/settings.h"
#include "net/settings.h"
#include "port/settings.h"
#include "tcp/settings.h"
#include "tls/settings.h"

#include <gyre/addr.h>
#include <gyre/port.h>
#include <gyre/service.h>

#include <sched.h>
#include <stdio.h>

/* A program and its user may have CONFIG_MAX_POOLS. The pool for TLS's handshakes is one more. */
#define CONFIG_MAX_POOLS 32
#define MAX_POOLS (CONFIG_MAX_POOLS + 1)

#define EXIT_USAGE 2

/* The value of a number that is given as "auto". */
#define CONFIG_AUTO 0

#define MAX_BUDGET_BYTES (UINT64_C(256) << 30)

/* The budget must hold the largest send twice, in blocks that a small MSS leaves half empty. */
#define BUDGET_PER_SEND_BUFFER 5

enum hugepage_policy { HUGEPAGES_AUTO, HUGEPAGES_YES, HUGEPAGES_NO };

/* These sizes and counts apply to each worker. */
struct memory_settings {
	unsigned int hugepages; /* enum hugepage_policy; auto uses them for PCI devices */
	uint64_t budget;	/* bytes, or CONFIG_AUTO; worker/sizing.c chooses the size */
	uint64_t receive_packets;
	uint64_t send_packets;
	uint64_t message_buffers; /* bytes */
	uint64_t shared_buffers;  /* bytes */
	uint64_t application;	  /* bytes */
	uint64_t replies;
	uint64_t timers;
	uint64_t mail;
	uint64_t steering; /* bytes */
};

struct task_settings {
	uint64_t stack_size; /* bytes */
	uint64_t stacks;     /* of each worker, or CONFIG_AUTO */
};

struct metrics_settings {
	struct gyre_addr listen; /* the port is 0 if nothing is served */
	bool telemetry;
};

struct watchdog_settings {
	uint64_t timeout_us; /* 0 sets no limit */
	bool aborts;
};

/* The paths are those of --replay, --record and --expect, or NULL. */
struct replay_settings {
	const char *capture, *record, *expect;
	uint64_t timeout_us; /* of real time */
};

struct weights {
	unsigned int count; /* how many were given; if none, every worker has the weight 1 */
	uint8_t of[MAX_WORKERS];
};

struct port_config {
	struct port_settings device;
	struct net_settings net;
	const char *name;
	const char *tap; /* the interface through which Linux shares the port, or NULL */
};

struct config {
	const char *name;
	uint64_t port;
	uint16_t service_ports[GYRE_SERVICE_PORTS_MAX]; /* if service.port is a list */
	unsigned int service_port_count;
	uint64_t workers;
	struct weights weights;
	cpu_set_t cpus;
	uint64_t drain_timeout_us;
	bool verbose;
	struct gyre_setting_list eal;
	char **eal_args; /* the items of eal, followed by NULL */

	/* The sections [device] and [net] describe the first port, so it has both names. */
	union {
		struct port_config ports[GYRE_PORTS_MAX];
		struct {
			struct port_settings device;
			struct net_settings net;
		};
	};
	unsigned int port_count;
	struct kernel_settings kernel;
	struct tcp_settings tcp;
	struct tls_settings tls;
	struct memory_settings memory;
	struct task_settings task;
	struct log_settings log;
	struct metrics_settings metrics;
	struct watchdog_settings watchdog;
	struct replay_settings replay;
	struct pool_settings pools[MAX_POOLS]; /* the last is for TLS's handshakes */
	unsigned int pool_count;

	void *program; /* the struct that gyre_service.settings describes */

	const char *path;     /* of the configuration file, or NULL */
	bool rereads_secrets; /* a reloadable secret comes from a file */
	int argc;
	char **argv;	       /* a copy, since secrets are erased from the original */
	const char **warnings; /* the caller prints these: one for each value that was dropped */
	size_t warning_count;
	const struct config_key *keys;
	size_t key_count;
	struct config_block *blocks; /* the memory that the pointers above lead to */
};

/* The index of the pool for TLS's handshakes. The pools before it are the program's. */
static inline unsigned int config_tls_pool(const struct config *config)
{
	return config->pool_count - 1;
}

enum config_outcome {
	CONFIG_RUN,
	CONFIG_CHECK,  /* --check has printed the settings; the caller prints the memory needed */
	CONFIG_DONE,   /* --help or --version has been printed */
	CONFIG_INVALID /* the reason has been printed */
};

/*
 * Reads the command line and the files that it names. If argv is the process's own, any secret in
 * it is overwritten. Call config_free() whatever the outcome.
 */
enum config_outcome config_load(struct config *config, const struct gyre_service *service, int argc,
				char **argv, FILE *out, FILE *err);

/*
 * Loads the running service's command line and file into fresh, which the caller frees whatever the
 * result. A program's setting that is not reloadable keeps its value from running. Each key that
 * has changed but is not reloadable gets a line with its name in restart.
 */
bool config_reload(struct config *fresh, const struct config *running,
		   const struct gyre_service *service, FILE *restart, FILE *err);

void config_free(struct config *config);

/* Returns the worker's weight divided by the sum of all the weights. */
double config_worker_share(const struct config *config, unsigned int worker);

/* Returns one of the ports of service.port, or 0 past the last. */
uint16_t config_service_port(const struct config *config, unsigned int index);

#endif
