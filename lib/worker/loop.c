/* The loop receives, takes a turn and transmits. With nothing to do, it polls on or sleeps. */
#include "worker/loop.h"

#include "base/log.h"

#include <sched.h>
#include <sys/prctl.h>

/*
 * An idle worker polls this long before it sleeps: about one round trip to a peer that has to be
 * woken.
 */
#define SPIN_US 250
#define MIN_NAP_US 20
#define MAX_SLEEP_US (60 * GYRE_SEC)

/* A NIC's interrupt can be lost, as when its driver rewrites the mask on another thread. */
#define MAX_NIC_SLEEP_US (100 * GYRE_MS)

#define TIMER_SLACK_NS 1000

void loop_command(struct loop *loop, enum loop_order order)
{
	atomic_store(&loop->order, order);
	doorbell_ring(&loop->worker->ctx.inbox->bell);
}

static void report_stage(struct loop *loop, enum loop_stage stage)
{
	atomic_store(&loop->stage, stage);
	doorbell_ring(&loop->worker->group->lifecycle.control_bell);
}

/* A turn may leave frames for any port, whichever one its burst came from. */
static unsigned int transmit(struct loop *loop)
{
	unsigned int work = queue_transmit(&loop->queues[0], &loop->worker->ctx);

	for (unsigned int port = 1; unlikely(port < loop->port_count); port++)
		work += queue_transmit(&loop->queues[port], &loop->worker->ctx);
	return work;
}

/*
 * Takes a turn and transmits, while gyre-ctl has a capture, a trace or a dump running. The frames
 * that an earlier turn left on a transmit queue have been captured already.
 */
static __rte_noinline unsigned int turn_with_probes(struct loop *loop, unsigned int port,
						    struct rte_mbuf **frames, unsigned int count,
						    uint64_t now_us)
{
	struct gyre_worker *worker = loop->worker;
	/* A trace follows the program's jobs, and not TLS's handshakes. */
	struct trace_target target = {&worker->conns, &worker->udp, worker->job_queues,
				      config_tls_pool(worker->group->config), &worker->tasks};
	uint32_t left[GYRE_PORTS_MAX] = {0};

	for (unsigned int i = 0; i < loop->port_count; i++)
		left[i] = loop->queues[i].txq->count;
	probes_begin_turn(&loop->probes, &target);
	probes_show_frames(&loop->probes, port, frames, count);

	unsigned int work = worker_turn_on(worker, port, frames, count, now_us);

	for (unsigned int i = 0; i < loop->port_count; i++) {
		const struct queue *queue = &loop->queues[i];

		if (queue->exists)
			probes_show_frames(&loop->probes, i, queue->txq->frames + left[i],
					   queue->txq->count - left[i]);
	}
	work += transmit(loop);

	unsigned int probing = probes_end_turn(&loop->probes, &target);

	worker->was_busy |= probing > 0;
	return work + probing;
}

/*
 * Receives a burst from each port, takes a turn with it, and transmits. Only the first port gets a
 * turn without frames, since one such turn does all the other work. Returns the work done.
 */
static unsigned int poll_once(struct loop *loop, struct clock *clock)
{
	struct gyre_worker *worker = loop->worker;
	struct rte_mbuf *frames[BURST];
	unsigned int work = 0, port = 0;

	do {
		struct queue *queue = &loop->queues[port];
		unsigned int count =
			likely(worker->ctx.phase != PHASE_ENDED) ? queue_receive(queue, frames) : 0;

		if (port == 0 || count > 0) {
			heartbeat_update(&loop->heartbeat, clock_read(clock));
			if (unlikely(probes_are_set(&loop->probes))) {
				work += turn_with_probes(loop, port, frames, count, clock->now_us);
			} else {
				work += worker_turn_on(worker, port, frames, count, clock->now_us);
				work += transmit(loop);
			}
		}
		if (unlikely(clock->now_us >= loop->flushes[port].due_us))
			flush_step(&loop->flushes[port], queue, &worker->ctx);
	} while (unlikely(++port < loop->port_count));
	return work;
}

/*
 * How long one port lets an idle worker sleep. Without a receive interrupt it naps for a quarter of
 * the time that it has been idle, so the delay that a packet sees stays small beside the silence
 * before it.
 */
static uint64_t port_sleep_us(const struct loop *loop, unsigned int port, uint64_t idle_us)
{
	const struct queue *queue = &loop->queues[port];
	uint64_t limit_us = queue->exists && queue->port->is_nic ? MAX_NIC_SLEEP_US : MAX_SLEEP_US;

	if (queue->exists && (queue->interrupt_fd < 0 || queue->txq->count > 0))
		limit_us = RTE_MIN(RTE_MAX(idle_us / 4, (uint64_t)MIN_NAP_US),
				   queue->port->max_nap_us);
	return RTE_MIN(limit_us,
		       flush_sleep_us(&loop->flushes[port], queue, &loop->worker->ctx, idle_us));
}

static uint64_t sleep_us(const struct loop *loop, uint64_t now_us, uint64_t idle_us)
{
	uint64_t next_us = loop->worker->ctx.wheel.next_us;
	uint64_t limit_us = next_us > now_us ? next_us - now_us : 0;

	for (unsigned int port = 0; port < loop->port_count; port++)
		limit_us = RTE_MIN(limit_us, port_sleep_us(loop, port, idle_us));
	return limit_us;
}

/* Whether the loop may end. Call this after a turn that had no work. */
static bool has_ended(const struct loop *loop)
{
	if (loop->worker->ctx.phase != PHASE_ENDED)
		return false;
	for (unsigned int port = 0; port < loop->port_count; port++)
		if (loop->queues[port].exists && loop->queues[port].txq->count > 0)
			return false;
	return true;
}

/* Returns false if the loop is abandoned. */
static bool wait_while_paused(struct loop *loop)
{
	struct doorbell *bell = &loop->worker->ctx.inbox->bell;
	int order = LOOP_PAUSE;

	heartbeat_suspend(&loop->heartbeat);
	for (unsigned int port = 0; port < loop->port_count; port++)
		queue_set_paused(&loop->queues[port], true);
	atomic_compare_exchange_strong(&loop->order, &order, LOOP_PAUSED);
	doorbell_ring(&loop->worker->group->lifecycle.control_bell);
	for (doorbell_arm(bell); (order = atomic_load(&loop->order)) == LOOP_PAUSED;
	     doorbell_arm(bell))
		doorbell_wait(bell);
	doorbell_disarm(bell);
	for (unsigned int port = 0; port < loop->port_count; port++)
		queue_set_paused(&loop->queues[port], false);
	return order != LOOP_ABANDON;
}

/*
 * Whether an idle worker should give its CPU to a thread that shares it. A pool's thread needs the
 * CPU only while it has jobs, since it sleeps otherwise.
 */
static bool should_yield(const struct loop *loop)
{
	const struct job_queue *job_queues = loop->worker->job_queues;

	if (!loop->shares_cpu || loop->shares_with_worker)
		return loop->shares_cpu;
	for (unsigned int i = 0; i < loop->worker->job_queue_count; i++)
		if (job_queues[i].pool->settings.class == POOL_CPU &&
		    slab_in_use(&job_queues[i].jobs) > 0)
			return true;
	return false;
}

static void poll_until_stopped(struct loop *loop, struct clock *clock)
{
	struct doorbell *bell = &loop->worker->ctx.inbox->bell;
	uint64_t busy_us = clock->now_us;

	for (;;) {
		bool is_sleepy =
			loop->sleeps && !loop->worker->poll && clock->now_us - busy_us >= SPIN_US;

		if (is_sleepy) {
			doorbell_arm(bell);
			for (unsigned int port = 0; port < loop->port_count; port++)
				queue_arm(&loop->queues[port]);
		}
		if (unlikely(atomic_load_explicit(&loop->order, memory_order_relaxed) != LOOP_GO)) {
			if (!wait_while_paused(loop))
				return;
		} else if (poll_once(loop, clock) > 0) {
			busy_us = clock->now_us;
		} else if (has_ended(loop)) {
			return;
		} else if (is_sleepy) {
			heartbeat_suspend(&loop->heartbeat);
			queues_sleep(loop->queues, loop->port_count, bell,
				     sleep_us(loop, clock->now_us, clock->now_us - busy_us));
			heartbeat_update(&loop->heartbeat, clock->now_us);
		} else if (should_yield(loop)) {
			sched_yield();
		}
		if (is_sleepy) {
			doorbell_disarm(bell);
			for (unsigned int port = 0; port < loop->port_count; port++)
				queue_disarm(&loop->queues[port]);
		}
	}
}

int loop_run(void *arg)
{
	struct loop *loop = arg;
	struct gyre_worker *worker = loop->worker;
	struct clock clock = clock_make();
	char name[32];

	snprintf(name, sizeof(name), "gyre-worker-%u", worker->index);
	prctl(PR_SET_NAME, name);
	prctl(PR_SET_TIMERSLACK, TIMER_SLACK_NS);
	log_attach();
	heartbeat_begin(&loop->heartbeat);

	loop->start_error = worker_start(worker, clock_read(&clock));
	report_stage(loop, LOOP_RUNNING);
	poll_until_stopped(loop, &clock);
	heartbeat_suspend(&loop->heartbeat);
	if (worker->ctx.phase == PHASE_ENDED) {
		report_stage(loop, LOOP_FINISHING);
		worker_finish(worker);
	}
	heartbeat_end(&loop->heartbeat);
	report_stage(loop, LOOP_ENDED);
	return 0;
}
