/* The in-memory port, and passing control from one thread to the next. */
#include "replay/lockstep.h"

#include "base/log.h"
#include "base/virtual_time.h"

#include <stdlib.h>
#include <sys/prctl.h>

#include <rte_launch.h>

/* A worker with a poll function gets a turn this often, in virtual time. */
#define POLL_US 100

/* How long, in real time, the leader waits for another thread before it looks again. */
#define NAP_US 100
#define JOB_NAP_US (10 * GYRE_MS)

struct waiting_frame {
	STAILQ_ENTRY(waiting_frame) link;
	uint32_t len;
	uint8_t bytes[];
};

static unsigned int worker_count(const struct lockstep *lockstep)
{
	return lockstep->dataplane->loop_count;
}

int lockstep_open(struct lockstep *lockstep, const struct config *config,
		  const struct gyre_service *service, struct error *error)
{
	/* Every worker transmits for itself. Worker 0 receives, and passes the strays on. */
	struct device_info device = {.mac = lockstep->mac,
				     .placement.socket = SOCKET_ID_ANY,
				     .queues = config->workers,
				     .attaches_buffers = true};
	struct dataplane *dataplane = lockstep->dataplane;

	STAILQ_INIT(&lockstep->arrivals);
	sem_init(&lockstep->task_done, 0, 0);

	int err = dataplane_open_stepped(dataplane, config, service, &device, error);

	for (unsigned int i = 0; i < dataplane->loop_count; i++) {
		lockstep->workers[i] = (struct lockstep_worker){.lockstep = lockstep,
								.loop = &dataplane->loops[i]};
		sem_init(&lockstep->workers[i].go, 0, 0);
	}
	return err;
}

static void await_post(sem_t *semaphore)
{
	while (sem_wait(semaphore) < 0)
		continue;
}

/* The thread is not pinned, so that several replays on one machine do not all share a CPU. */
static int run_worker_thread(void *arg)
{
	struct lockstep_worker *self = arg;
	const struct gyre_worker *worker = self->loop->worker;
	char name[32];

	snprintf(name, sizeof(name), "gyre-worker-%u", worker->index);
	prctl(PR_SET_NAME, name);
	sched_setaffinity(0, sizeof(cpu_set_t), &worker->group->config->cpus);
	log_attach();
	if (worker->index == 0) {
		self->lockstep->lead(self->lockstep);
		return 0;
	}
	for (await_post(&self->go); self->task; await_post(&self->go)) {
		self->task(self);
		sem_post(&self->lockstep->task_done);
	}
	return 0;
}

void lockstep_launch(struct lockstep *lockstep)
{
	for (unsigned int i = 0; i < worker_count(lockstep); i++)
		rte_eal_remote_launch(run_worker_thread, &lockstep->workers[i],
				      FIRST_WORKER_LCORE + i);
}

/* Virtual time can outrun the log's reader, and a full ring would lose messages. */
static void await_log_reader(void)
{
	while (!log_is_empty())
		usleep(NAP_US);
}

static void run_on_own_thread(struct lockstep_worker *worker,
			      void (*task)(struct lockstep_worker *self))
{
	if (worker == worker->lockstep->workers) {
		task(worker);
	} else {
		worker->task = task;
		sem_post(&worker->go);
		await_post(&worker->lockstep->task_done);
	}
	await_log_reader();
}

static void start_worker(struct lockstep_worker *self)
{
	self->loop->start_error = worker_start(self->loop->worker, self->lockstep->now_us);
}

bool lockstep_start(struct lockstep *lockstep)
{
	struct worker_group *group = &lockstep->dataplane->group;
	bool has_failed = false;

	for (unsigned int i = 0; i < group->config->pool_count; i++) {
		while (atomic_load(&group->pools[i].starting) > 0)
			usleep(NAP_US);
		has_failed |= atomic_load(&group->pools[i].start_error) < 0;
	}
	for (unsigned int i = 0; i < worker_count(lockstep); i++) {
		run_on_own_thread(&lockstep->workers[i], start_worker);
		has_failed |= lockstep->workers[i].loop->start_error < 0;
	}
	return !has_failed;
}

void lockstep_send(struct lockstep *lockstep, const void *frame, uint32_t len)
{
	struct waiting_frame *waiting = malloc(sizeof(*waiting) + len);

	if (!waiting)
		return;
	waiting->len = len;
	memcpy(waiting->bytes, frame, len);
	STAILQ_INSERT_TAIL(&lockstep->arrivals, waiting, link);
}

/* As on a device, a frame is lost if there is no mbuf for it or the service has ended. */
static unsigned int receive_burst(struct lockstep *lockstep, struct worker_context *ctx,
				  struct rte_mbuf **frames)
{
	struct waiting_frame *waiting;
	unsigned int count = 0;

	while (count < BURST && (waiting = STAILQ_FIRST(&lockstep->arrivals))) {
		STAILQ_REMOVE_HEAD(&lockstep->arrivals, link);
		lockstep->on_frame(lockstep, waiting->bytes, waiting->len, false);
		if (ctx->phase != PHASE_ENDED &&
		    (frames[count] = mbuf_from_bytes(ctx->packets, waiting->bytes, waiting->len)))
			count++;
		free(waiting);
	}
	return count;
}

static unsigned int transmit_all(struct lockstep *lockstep, struct gyre_worker *worker)
{
	struct worker_context *ctx = &worker->ctx;
	struct txq *txq = worker_txq(worker, 0);
	unsigned int count = txq->count;
	uint8_t joined[UINT16_MAX];

	count_many(&ctx->counters, COUNT_TX_PACKETS, count);
	count_many(&ctx->counters, COUNT_TX_BYTES, frames_bytes(txq->frames, count));
	for (unsigned int i = 0; i < count; i++) {
		struct rte_mbuf *frame = txq->frames[i];

		if (frame->pkt_len <= sizeof(joined))
			lockstep->on_frame(lockstep,
					   rte_pktmbuf_read(frame, 0, frame->pkt_len, joined),
					   frame->pkt_len, true);
		rte_pktmbuf_free(frame);
	}
	txq_advance(txq, count);
	return count;
}

/* Nothing sleeps on the bell. Whoever rings it disarms it, which shows that a turn is needed. */
static void take_turn(struct lockstep_worker *self)
{
	struct lockstep *lockstep = self->lockstep;
	struct gyre_worker *worker = self->loop->worker;
	struct rte_mbuf *frames[BURST];
	unsigned int count = worker->index == 0 ? receive_burst(lockstep, &worker->ctx, frames) : 0;

	doorbell_arm(&worker->ctx.inbox->bell);

	unsigned int work = worker_turn(worker, frames, count, lockstep->now_us);

	self->is_idle = work + transmit_all(lockstep, worker) == 0;
}

static uint64_t next_turn_us(const struct gyre_worker *worker)
{
	return RTE_MIN(worker->ctx.wheel.next_us,
		       worker->poll ? worker->ctx.now_us + POLL_US : NEVER);
}

static bool needs_turn(const struct lockstep *lockstep, unsigned int index)
{
	const struct gyre_worker *worker = lockstep->workers[index].loop->worker;

	return !lockstep->workers[index].is_idle || !atomic_load(&worker->ctx.inbox->bell.armed) ||
	       next_turn_us(worker) <= lockstep->now_us ||
	       (index == 0 && !STAILQ_EMPTY(&lockstep->arrivals));
}

static bool give_turns(struct lockstep *lockstep)
{
	bool has_turned = false;

	for (unsigned int i = 0; i < worker_count(lockstep); i++) {
		if (needs_turn(lockstep, i)) {
			run_on_own_thread(&lockstep->workers[i], take_turn);
			has_turned = true;
		}
	}
	return has_turned;
}

static bool is_mail_waiting(const struct lifecycle *lifecycle)
{
	for (unsigned int i = 0; i < lifecycle->count; i++)
		if (atomic_load(&lifecycle->inboxes[i].senders[INBOX_MAIL]))
			return true;
	return false;
}

/* A job that has sent mail may be waiting for the reply, so only then do workers run beside it. */
static void await_job(struct lockstep *lockstep, struct gyre_pool *pool)
{
	atomic_store(&lockstep->running_pool, pool);
	while (!pool_end_step(pool, JOB_NAP_US))
		if (is_mail_waiting(pool->lifecycle))
			while (give_turns(lockstep))
				continue;
	atomic_store(&lockstep->running_pool, NULL);
	await_log_reader();
}

bool lockstep_run(struct lockstep *lockstep)
{
	struct worker_group *group = &lockstep->dataplane->group;
	bool has_run = give_turns(lockstep);

	if (has_run)
		return true;
	for (unsigned int i = 0; i < group->config->pool_count; i++)
		for (; pool_begin_step(&group->pools[i], lockstep->now_us); has_run = true)
			await_job(lockstep, &group->pools[i]);
	return has_run;
}

uint64_t lockstep_next_us(const struct lockstep *lockstep)
{
	uint64_t next_us = NEVER;

	for (unsigned int i = 0; i < worker_count(lockstep); i++)
		next_us = RTE_MIN(next_us, next_turn_us(lockstep->workers[i].loop->worker));
	return next_us;
}

void lockstep_set_time(struct lockstep *lockstep, uint64_t now_us)
{
	lockstep->now_us = now_us;
	virtual_time_set(now_us);
}

static void finish_worker(struct lockstep_worker *self)
{
	worker_finish(self->loop->worker);
	transmit_all(self->lockstep, self->loop->worker);
}

/* Only a thread of the program's own can keep the workers from ending, so the wait is real. */
void lockstep_stop(struct lockstep *lockstep)
{
	struct lifecycle *lifecycle = &lockstep->dataplane->group.lifecycle;

	lifecycle_advance(lifecycle, PHASE_STOPPED);
	for (;;) {
		while (lockstep_run(lockstep))
			continue;
		if (lifecycle_phase(lifecycle) == PHASE_ENDED)
			break;
		usleep(NAP_US);
	}
	for (unsigned int i = 0; i < worker_count(lockstep); i++) {
		struct lockstep_worker *worker = &lockstep->workers[i];

		run_on_own_thread(worker, finish_worker);
		worker->task = NULL;
		sem_post(&worker->go);
	}
}
