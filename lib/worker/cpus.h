/* Planning which thread runs on which CPU. */
#ifndef GYRE_WORKER_CPUS_H
#define GYRE_WORKER_CPUS_H

#include "base/error.h"
#include "config/config.h"

/*
 * Lcore 0 is the control thread. The workers follow it, and then the service cores, with those
 * for TLS last.
 */
#define FIRST_WORKER_LCORE 1

/* In cpu_of, this lets an lcore run on any CPU of `others`. */
#define ANY_OTHER_CPU CPU_SETSIZE

struct cpu_plan {
	unsigned int lcores;
	unsigned int first_tls_lcore;
	unsigned int cpu_of[RTE_MAX_LCORE]; /* by lcore, from FIRST_WORKER_LCORE on */
	cpu_set_t others;		    /* for the control thread and the blocking pools */
	bool is_shared;			    /* too few CPUs for the workers and cpu pools */
};

int cpus_plan(struct cpu_plan *plan, const struct config *config, struct error *error);

/* Returns whether another pinned lcore, below `end`, has the same CPU as this one. */
bool cpus_is_shared(const struct cpu_plan *plan, unsigned int lcore, unsigned int end);

/* Moves the calling thread to these CPUs, or fails and names one that it may not use. */
int cpus_claim(const cpu_set_t *cpus, struct error *error);

#endif
