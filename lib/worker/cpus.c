/*
 * Assigning CPUs. The workers get theirs first, and other threads share a worker's CPU only if no
 * CPU is left over.
 */
#include "worker/cpus.h"

static unsigned int count_program_service_cores(const struct config *config)
{
	unsigned int count = 0;

	for (unsigned int i = 0; i < config_tls_pool(config); i++)
		if (config->pools[i].class == POOL_CPU)
			count += config->pools[i].threads;
	return count;
}

/*
 * TLS's service cores are idle in most services, so they share the CPUs of the control thread and
 * the blocking pools. Each is pinned to one of those, unless there are too few without a worker or
 * a cpu pool. Then Linux chooses, so that no handshake waits for a busy CPU beside an idle one.
 */
int cpus_plan(struct cpu_plan *plan, const struct config *config, struct error *error)
{
	unsigned int list[CPU_SETSIZE], count = 0, workers = config->workers;
	unsigned int service_cores = count_program_service_cores(config);
	unsigned int tls_cores = config->pools[config_tls_pool(config)].threads;
	unsigned int pinned = workers + service_cores;

	for (unsigned int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &config->cpus))
			list[count++] = cpu;
	if (count == 0)
		return error_set(error, -EINVAL,
				 "there is no CPU to run on; name some with --cpus");
	if (FIRST_WORKER_LCORE + pinned > RTE_MAX_LCORE)
		return error_set(
			error, -EINVAL,
			"%u workers and cpu pool threads are more than DPDK's %d; use fewer",
			pinned, RTE_MAX_LCORE - FIRST_WORKER_LCORE);
	tls_cores = RTE_MIN(tls_cores, RTE_MAX_LCORE - FIRST_WORKER_LCORE - pinned);

	unsigned int first_spare = count > workers ? workers : 0;

	*plan = (struct cpu_plan){.lcores = FIRST_WORKER_LCORE + pinned + tls_cores,
				  .first_tls_lcore = FIRST_WORKER_LCORE + pinned,
				  .is_shared = pinned > count};
	for (unsigned int i = 0; i < workers; i++)
		plan->cpu_of[FIRST_WORKER_LCORE + i] = list[i % count];
	for (unsigned int i = 0; i < service_cores; i++)
		plan->cpu_of[FIRST_WORKER_LCORE + workers + i] =
			list[first_spare + i % (count - first_spare)];
	for (unsigned int i = 0; i < tls_cores; i++)
		plan->cpu_of[plan->first_tls_lcore + i] =
			pinned + tls_cores <= count ? list[pinned + i] : ANY_OTHER_CPU;
	for (unsigned int i = count > pinned ? pinned : first_spare; i < count; i++)
		CPU_SET(list[i], &plan->others);
	return 0;
}

bool cpus_is_shared(const struct cpu_plan *plan, unsigned int lcore, unsigned int end)
{
	for (unsigned int other = FIRST_WORKER_LCORE; other < end; other++)
		if (other != lcore && plan->cpu_of[other] == plan->cpu_of[lcore])
			return true;
	return false;
}

/* The kernel quietly leaves out CPUs that are offline or outside our cpuset. */
int cpus_claim(const cpu_set_t *cpus, struct error *error)
{
	cpu_set_t granted;

	if (sched_setaffinity(0, sizeof(*cpus), cpus) < 0 ||
	    sched_getaffinity(0, sizeof(granted), &granted) < 0)
		CPU_ZERO(&granted);
	for (unsigned int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, cpus) && !CPU_ISSET(cpu, &granted))
			return error_set(
				error, -EINVAL,
				"CPU %u is absent, offline or outside this process's cpuset; "
				"leave it out of --cpus",
				cpu);
	return 0;
}
