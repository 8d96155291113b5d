/* The pool's side of a job: taking it from a queue, running it, and returning it to its worker. */
#include "jobs/pool.h"

#include "base/ring.h"

#include <stdlib.h>

#define SLOTS_PER_LINE (RTE_CACHE_LINE_SIZE / sizeof(void *))

/* A thread prefetches the slots of its return ring this far ahead. */
#define SLOTS_AHEAD (3 * SLOTS_PER_LINE)

int pool_init(struct gyre_pool *pool, const struct pool_settings *settings, unsigned int index,
	      struct lifecycle *lifecycle)
{
	*pool = (struct gyre_pool){
		.settings = *settings,
		.index = index,
		.job_queue_count = lifecycle->count,
		.thread_table = aligned_alloc(alignof(struct gyre_thread),
					      settings->threads * sizeof(struct gyre_thread)),
		.lifecycle = lifecycle,
		.lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
	};
	if (!pool->thread_table)
		return -ENOMEM;
	for (unsigned int i = 0; i < settings->threads; i++)
		pool->thread_table[i] = (struct gyre_thread){
			.pool = pool, .index = i, .bell_fd = -1, .batch_limit = BURST};
	return scheduler_init(&pool->scheduler, settings->ageing_us,
			      settings->depth * lifecycle->count);
}

void pool_destroy(struct gyre_pool *pool)
{
	scheduler_destroy(&pool->scheduler);
	free(pool->thread_table);
}

bool pool_has_jobs(const struct gyre_pool *pool)
{
	for (unsigned int i = 0; i < pool->job_queue_count; i++)
		if (!ring_is_empty(pool->job_queues[i]->to_pool))
			return true;
	return atomic_load_explicit(&pool->has_ready_jobs, memory_order_relaxed);
}

/*
 * The worker has read each slot of a return ring since the thread last wrote it. Without a
 * prefetch, the thread's next atomic operation would wait for that cache line.
 */
static inline void prefetch_slot(const struct rte_ring *ring, uint32_t ahead)
{
	prefetch_to_write((void *const *)(ring + 1) + ((ring->prod.head + ahead) & ring->mask));
}

/* Prepares to return count jobs, so that the ring's lines arrive together with the first jobs. */
static void prefetch_return_ring(const struct rte_ring *ring, unsigned int count)
{
	__builtin_prefetch(&ring->cons);
	for (uint32_t ahead = 0; ahead < count && ahead <= SLOTS_AHEAD; ahead += SLOTS_PER_LINE)
		prefetch_slot(ring, ahead);
}

/* It stops once the scheduler has depth jobs, so that the lock is not held for long. */
static void schedule_submitted(struct gyre_thread *thread, struct job_queue *queue)
{
	struct gyre_pool *pool = thread->pool;
	char *entries[JOBS_PER_DEQUEUE];
	unsigned int count;

	do {
		count = rte_ring_sc_dequeue_burst(queue->to_pool, (void **)entries,
						  RTE_DIM(entries), NULL);
		if (count == 0)
			return;
		if (pool->settings.class == POOL_CPU)
			prefetch_return_ring(queue->from_pool[1 + thread->index], count);
		scheduler_add(&pool->scheduler, queue, entries, count);
	} while (count == RTE_DIM(entries) && pool->scheduler.count < pool->settings.depth);
}

/* Gives a batch's unclaimed jobs back to the scheduler, and returns how many there were. */
static unsigned int close_batch(struct gyre_pool *pool, struct gyre_thread *owner)
{
	unsigned int claimed = atomic_exchange(&owner->claimed, BATCH_MAX_JOBS);

	claimed = RTE_MIN(claimed, owner->batch_count);
	for (unsigned int i = owner->batch_count; i > claimed; i--)
		scheduler_give_back(&pool->scheduler, owner->batch[i - 1]);
	owner->batch_limit = RTE_MAX(2 * claimed, (unsigned int)BURST);
	return owner->batch_count - claimed;
}

/* Closes this thread's own batch and all expired ones. Returns the mask of those still open. */
static uint64_t close_batches(struct gyre_thread *thread, uint64_t now_us)
{
	struct gyre_pool *pool = thread->pool;
	uint64_t open = 0;

	for (uint64_t rest = atomic_load(&pool->open_batches); rest;) {
		struct gyre_thread *owner = &pool->thread_table[take_lowest_bit(&rest)];

		if (owner == thread)
			close_batch(pool, owner);
		else if (owner->batch_ends_us <= now_us)
			atomic_fetch_add(&pool->steals, close_batch(pool, owner));
		else
			open |= UINT64_C(1) << owner->index;
	}
	return open;
}

static unsigned int batch_size(const struct gyre_thread *thread)
{
	const struct gyre_pool *pool = thread->pool;
	unsigned int threads = pool->settings.threads;
	unsigned int share = (pool->scheduler.count + threads - 1) / threads;
	unsigned int limit = RTE_MIN(thread->batch_limit, BATCH_MAX_JOBS);

	return RTE_MIN(share, pool_spins_and_batches(&pool->settings) ? limit : 1U);
}

/* Takes a new batch under the lock. Its first job counts as already claimed. */
static void take_batch(struct gyre_thread *thread, uint64_t now_us)
{
	struct gyre_pool *pool = thread->pool;

	pthread_mutex_lock(&pool->lock);

	uint64_t open = close_batches(thread, now_us);

	for (unsigned int i = 0; i < pool->job_queue_count; i++)
		schedule_submitted(thread, pool->job_queues[i]);
	thread->batch_ends_us = now_us + BATCH_US;
	__atomic_store_n(&thread->batch_count, batch_size(thread), __ATOMIC_RELAXED);
	scheduler_take(&pool->scheduler, thread->batch, thread->batch_count, now_us);
	for (unsigned int i = 0; i < thread->batch_count && i <= JOB_PREFETCH_AHEAD; i++)
		job_prefetch(thread->batch[i]);
	atomic_store_explicit(&thread->claimed, 1, memory_order_relaxed);
	if (thread->batch_count > 1)
		open |= UINT64_C(1) << thread->index;
	atomic_store_explicit(&pool->open_batches, open, memory_order_relaxed);
	atomic_store_explicit(&pool->has_ready_jobs, pool->scheduler.count > 0,
			      memory_order_relaxed);
	pthread_mutex_unlock(&pool->lock);
}

static bool should_take_batch(struct gyre_thread *thread, uint64_t now_us)
{
	struct gyre_pool *pool = thread->pool;

	return thread->batch_count > 1 || pool_has_jobs(pool) ||
	       (now_us >= thread->next_steal_us &&
		atomic_load_explicit(&pool->open_batches, memory_order_relaxed));
}

/* Returns NULL if the batch is over. A claim that succeeds is an atomic read-modify-write. */
static inline struct gyre_job *claim_from_batch(struct gyre_thread *thread, uint64_t now_us)
{
	unsigned int count = thread->batch_count;

	if (count <= 1 || now_us >= thread->batch_ends_us)
		return NULL;

	unsigned int next = atomic_fetch_add(&thread->claimed, 1);

	if (next + JOB_PREFETCH_AHEAD < count)
		job_prefetch(thread->batch[next + JOB_PREFETCH_AHEAD]);
	return next < count ? thread->batch[next] : NULL;
}

static struct gyre_job *claim_from_new_batch(struct gyre_thread *thread, uint64_t now_us)
{
	struct gyre_pool *pool = thread->pool;

	if (!should_take_batch(thread, now_us))
		return NULL;
	take_batch(thread, now_us);
	thread->next_steal_us = now_us + BATCH_US / 2;
	if (thread->batch_count == 0)
		return NULL;

	/*
	 * A worker wakes only one thread, so that it makes at most one system call. Each thread
	 * that finds more work then wakes the next.
	 */
	if (pool->settings.threads > 1 && (atomic_load(&pool->open_batches) || pool_has_jobs(pool)))
		pool_wake_one(pool);
	return thread->batch[0];
}

struct gyre_job *pool_thread_claim(struct gyre_thread *thread, uint64_t now_us)
{
	struct gyre_job *job = claim_from_batch(thread, now_us);

	return job ? job : claim_from_new_batch(thread, now_us);
}

static __rte_noinline void return_under_lock(struct gyre_pool *pool, struct gyre_job *job)
{
	pthread_mutex_lock(&pool->lock);
	if (job->is_serial)
		scheduler_end_serial(&pool->scheduler, job);
	atomic_store(&pool->has_ready_jobs, pool->scheduler.count > 0);
	rte_ring_sp_enqueue(job->queue->from_pool[0], job);
	pthread_mutex_unlock(&pool->lock);
}

/*
 * Returns the bell that the caller must ring. Serial jobs all return through the shared ring, so
 * that those of one key complete in order.
 */
static __rte_always_inline struct doorbell *return_job(struct gyre_thread *thread,
						       struct gyre_job *job, uint64_t now_us)
{
	struct gyre_pool *pool = thread->pool;
	struct job_queue *queue = job->queue;

	job->finished_us = RTE_MAX(now_us, job->started_us);
	if (pool->settings.class == POOL_CPU && !job->is_serial) {
		struct rte_ring *ring = queue->from_pool[1 + thread->index];

		prefetch_slot(ring, SLOTS_AHEAD);
		rte_ring_sp_enqueue(ring, job);
	} else {
		return_under_lock(pool, job);
	}
	return queue->worker_bell;
}

void pool_thread_post_back(struct gyre_thread *thread, struct gyre_job *job, uint64_t now_us)
{
	doorbell_ring(return_job(thread, job, now_us));
}

static __rte_always_inline void run_or_skip(struct gyre_thread *thread, struct gyre_job *job,
					    uint64_t now_us)
{
	ACT_AS(pool_thread_role(thread));
	unsigned char state = JOB_QUEUED, next = JOB_STARTED;

	if (unlikely(atomic_load_explicit(&job->queue->cancelled, memory_order_relaxed) ||
		     thread->start_error < 0))
		next = JOB_CANCELLED;
	else if (unlikely(now_us >= job->deadline_us))
		next = JOB_EXPIRED;

	job->started_us = RTE_MAX(now_us, job->submitted_us);
	if (atomic_compare_exchange_strong(&job->state, &state, next) && next == JOB_STARTED) {
		job->thread = thread;
		job->run(job);
	} else if (state == JOB_RELEASING) {
		job->release(job->arg);
	}
	pool_thread_return_settings(thread);
}

void pool_thread_run(struct gyre_thread *thread, struct gyre_job *job, uint64_t now_us)
{
	run_or_skip(thread, job, now_us);
}

/*
 * doorbell_ring() for a caller that has made an atomic read-modify-write since it published its
 * work. On x86 that was a full fence already.
 */
static inline bool ring_after_atomic(struct doorbell *bell)
{
#ifdef __x86_64__
	if (!atomic_load(&bell->armed))
		return false;
#endif
	return doorbell_ring(bell);
}

/*
 * To save clock reads, one job's end time serves as the next one's start time. The clock is read
 * again only if the lock or a system call came in between.
 */
static __rte_noinline void run_batch(struct gyre_thread *thread, struct gyre_job *job)
{
	struct clock *clock = &thread->clock;

	clock_read(clock);
	while (job) {
		heartbeat_update(&thread->heartbeat, clock->now_us);
		run_or_skip(thread, job, clock->now_us);

		struct doorbell *bell = return_job(thread, job, clock_read(clock));

		job = claim_from_batch(thread, clock->now_us);
		if (job ? ring_after_atomic(bell) : doorbell_ring(bell))
			clock_read(clock);
	}
}

void pool_thread_run_jobs(struct gyre_thread *thread)
{
	struct gyre_job *job;

	clock_read(&thread->clock);
	while ((job = claim_from_new_batch(thread, thread->clock.now_us))) {
		bool is_burst = thread->batch_count >= BURST_MIN_JOBS;

		if (is_burst)
			atomic_store_explicit(&thread->is_in_burst, true, memory_order_relaxed);
		run_batch(thread, job);
		if (is_burst)
			atomic_store_explicit(&thread->is_in_burst, false, memory_order_relaxed);
	}
	heartbeat_suspend(&thread->heartbeat);
}
