/* Runs turns and jobs in order of time, and makes the checks that apply to any program. */
#include "testkit/engine/sim.h"

#include "base/virtual_time.h"

#include <stdarg.h>

void sim_fail(struct sim *sim, const char *format, ...)
{
	va_list args;

	if (sim_has_failed(sim))
		return;

	int len = snprintf(sim->failure, sizeof(sim->failure),
			   "at %.6f s: ", (double)(sim->now_us - sim->start_us) / GYRE_SEC);

	va_start(args, format);
	vsnprintf(sim->failure + len, sizeof(sim->failure) - len, format, args);
	va_end(args);
}

void sim_init(struct sim *sim, const struct impairments *impairments, struct random *random,
	      uint64_t start_us)
{
	*sim = (struct sim){
		.start_us = start_us, .now_us = start_us, .path.impairments = *impairments};
	sim->schedule = random_fork(random);
	sim->path.random = random_fork(random);
}

struct node *sim_next_node(struct sim *sim)
{
	RTE_VERIFY(sim->host_count < MAX_HOSTS);
	return &sim->hosts[sim->host_count].node;
}

struct sim_host *sim_add_host(struct sim *sim, const struct host_model *model)
{
	unsigned int index = sim->host_count++;
	struct sim_host *host = &sim->hosts[index];

	host->node.link.mac.addr_bytes[MAC_BYTES - 1] = index + 1;
	host->sim = sim;
	host->model = *model;
	host->inbound.host_index = index;
	host->drain_us = NEVER;
	return host;
}

void sim_host_launch(struct sim_host *host)
{
	struct sim *sim = host->sim;

	if (!node_try_create(&host->node, random_next(&sim->schedule))) {
		sim_fail(sim, "start: host %u cannot use its configuration", --sim->host_count);
		return;
	}
	host->worker_count = host->node.config.workers;
	host->pool_count = host->node.config.pool_count;
	for (unsigned int i = 0; i < host->worker_count; i++)
		host->workers[i] = (struct sim_worker){.host = host, .real = host->node.workers[i]};
	for (unsigned int i = 0; i < host->pool_count; i++)
		sim_pool_start(&host->pools[i], host, &host->node.group.pools[i]);

	int err = node_start_workers(&host->node, sim->now_us);

	if (err < 0)
		sim_fail(sim, "start: on_worker_start of host %u failed: %s",
			 host->inbound.host_index, strerror(-err));
}

/* A worker's turn or a pool thread's step. With neither, frames arrive or a drain begins. */
struct event {
	uint64_t due_us;
	struct sim_host *host;
	struct sim_worker *worker;
	struct sim_thread *thread;
};

static void find_earlier_event(struct sim_host *host, struct event *next)
{
	uint64_t due_us = RTE_MIN(sim_host_next_frame_us(host), host->drain_us);

	if (due_us < next->due_us)
		*next = (struct event){due_us, host, NULL, NULL};
	for (unsigned int i = 0; i < host->worker_count; i++) {
		due_us = sim_worker_next_turn_us(&host->workers[i]);
		if (due_us < next->due_us)
			*next = (struct event){due_us, host, &host->workers[i], NULL};
	}
	for (struct sim_pool *pool = host->pools; pool < host->pools + host->pool_count; pool++)
		for (unsigned int i = 0; i < pool->count; i++)
			if (pool->threads[i].due_us < next->due_us &&
			    !sim_thread_is_held(&pool->threads[i]))
				*next = (struct event){pool->threads[i].due_us, host, NULL,
						       &pool->threads[i]};
}

void sim_host_check_wake_ups(struct sim_host *host)
{
	for (unsigned int i = 0; i < host->worker_count; i++)
		sim_worker_check_doorbell(&host->workers[i]);
	for (unsigned int i = 0; i < host->pool_count; i++)
		sim_pool_check_wake_ups(&host->pools[i]);
}

static void run_event(const struct event *event)
{
	struct sim_host *host = event->host;

	host->sim->now_us = RTE_MAX(host->sim->now_us, event->due_us);
	virtual_time_set(host->sim->now_us);
	sim_host_distribute_frames(host);
	if (event->worker) {
		sim_worker_take_turn(event->worker);
	} else if (event->thread) {
		sim_thread_step(event->thread);
	} else if (host->drain_us <= host->sim->now_us) {
		host->drain_us = NEVER;
		node_advance(&host->node, PHASE_DRAINING);
	} else {
		return;
	}
	sim_host_check_wake_ups(host);
}

static struct event next_event(struct sim *sim)
{
	struct event next = {.due_us = NEVER};

	for (unsigned int i = 0; i < sim->host_count; i++)
		if (!sim->hosts[i].has_stopped)
			find_earlier_event(&sim->hosts[i], &next);
	return next;
}

bool sim_step(struct sim *sim, uint64_t until_us)
{
	struct event next = next_event(sim);

	if (!next.host || next.due_us > until_us)
		return false;
	run_event(&next);
	return true;
}

bool sim_run(struct sim *sim, uint64_t until_us)
{
	while (!sim_has_failed(sim)) {
		struct event next = next_event(sim);

		if (!next.host)
			return false;
		if (next.due_us > until_us) {
			sim->now_us = until_us;
			break;
		}
		run_event(&next);
	}
	return true;
}

void sim_add_counters(struct counters *sum, const struct counters *counters)
{
	for (unsigned int i = 0; i < COUNTERS; i++)
		sum->counts[i] += counters->counts[i];
	for (unsigned int i = 0; i < DROPS; i++)
		sum->drops[i] += counters->drops[i];
}

/* Adds the worker's counters to the totals. Returns how many malformed frames it received. */
static uint64_t end_worker(struct sim_worker *worker)
{
	const struct counters *counters = &worker->real->ctx.counters;
	const uint64_t *drops = counters->drops;

	sim_add_counters(&worker->host->sim->totals, counters);
	frame_queue_destroy(&worker->queue);
	sim_worker_free_burst(worker); /* a failed test may have jumped out of a turn */
	return drops[DROP_TRUNCATED] + drops[DROP_BAD_ARP] + drops[DROP_BAD_IP_HEADER] +
	       drops[DROP_BAD_IP_CHECKSUM] + drops[DROP_BAD_CHECKSUM] + drops[DROP_BAD_TCP_HEADER];
}

void sim_host_stop(struct sim_host *host)
{
	if (host->has_stopped)
		return;
	host->holds_mail = false;
	sim_host_check_wake_ups(host);
	host->has_stopped = true;
	for (unsigned int i = 0; i < host->pool_count; i++)
		sim_pool_finish_jobs(&host->pools[i]);
	node_stop(&host->node);
	for (unsigned int i = 0; i < host->pool_count; i++)
		sim_pool_stop(&host->pools[i]);
}

static void check_leaks(struct sim_host *host)
{
	char leaks[FAILURE_SIZE] = "";
	FILE *out = fmemopen(leaks, sizeof(leaks) - 1, "w");

	RTE_VERIFY(out);

	unsigned int count = node_destroy(&host->node, out);

	fclose(out);
	if (count > 0)
		sim_fail(host->sim, "leak: host %u ended with a pool that is not full\n%s",
			 host->inbound.host_index, leaks);
}

static void end_host(struct sim_host *host)
{
	struct sim *sim = host->sim;
	uint64_t malformed = 0;

	for (unsigned int i = 0; i < host->worker_count; i++)
		malformed += end_worker(&host->workers[i]);
	sim_host_stop(host);
	for (unsigned int i = 0; i < host->pool_count; i++)
		sim_pool_destroy(&host->pools[i]);
	if (malformed > host->inbound.corrupted)
		sim_fail(sim, "format: host %u got malformed frames that the path did not touch",
			 host->inbound.host_index);
	check_leaks(host);
	frame_queue_destroy(&host->inbound.arrivals);
}

void sim_end(struct sim *sim)
{
	for (unsigned int i = 0; i < sim->host_count; i++)
		end_host(&sim->hosts[i]);
}
