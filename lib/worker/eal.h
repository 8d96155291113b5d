/* Starting DPDK's EAL with arguments that are made from the configuration. */
#ifndef GYRE_WORKER_EAL_H
#define GYRE_WORKER_EAL_H

#include "worker/cpus.h"

bool eal_wants_hugepages(const struct config *config);

int eal_start(const struct config *config, const struct cpu_plan *cpus, size_t memory_bytes,
	      struct error *error);

/* Appends the first error that DPDK has logged, if there is one, to the error's text. */
void eal_explain(struct error *error);

/*
 * Without hugepages, DPDK's heap is shared memory, which Linux does not back with transparent huge
 * pages. This maps private memory, which does get them, over the free part of the heap. An external
 * heap would also work, but DPDK touches all of its pages at once. Call this while no other thread
 * allocates.
 */
int eal_make_heap_private(void);

/* Returns the reason why the telemetry socket was wanted but not made, or NULL. */
const char *eal_telemetry_error(void);

/* Returns whether DPDK has every lcore below count. */
bool eal_has_lcores(unsigned int count);

#endif
