/* What all the workers of one service share: the configuration, steering, the pools and mail. */
#ifndef GYRE_WORKER_GROUP_H
#define GYRE_WORKER_GROUP_H

#include "config/config.h"
#include "jobs/pool.h"
#include "kernel/kernel.h"
#include "mail/mail.h"
#include "steer/forwarder.h"
#include "tls/context.h"

struct worker_group {
	const struct config *config;
	const struct gyre_service *service;
	size_t budget_bytes; /* of each worker; the dataplane sets it if memory.budget is auto */
	_Atomic(const void *) settings; /* the program's newest settings */
	uint8_t secret[NET_SECRET_BYTES];
	struct lifecycle lifecycle;
	struct steering steering;
	struct forwarder *forwarders[MAX_WORKERS];
	struct mail_hub hub;
	struct tls_contexts tls;
	struct gyre_worker *workers[MAX_WORKERS];
	struct gyre_pool pools[MAX_POOLS];
	bool lacks_tls_lcores;	  /* DPDK has too few lcores to start TLS's pool */
	atomic_bool is_lame_duck; /* from gyre-ctl drain until it is undone */
	atomic_int exit_status;
	atomic_uint link_mbps[GYRE_PORTS_MAX];
	struct kernel kernel;
};

/* worker_group_destroy() also undoes a worker_group_init() that failed. */
int worker_group_init(struct worker_group *group, const struct config *config,
		      const struct gyre_service *service);
void worker_group_destroy(struct worker_group *group);

/*
 * Refills the steering table with this many entries, to match the devices'. Call it before any
 * worker starts.
 */
void worker_group_steer(struct worker_group *group, unsigned int entries);

#endif
