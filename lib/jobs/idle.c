/* The loop of a pool's thread: running jobs, spinning, sleeping and being woken. */
#include "jobs/pool.h"

#include <rte_pause.h>

/* An idle thread of a cpu pool spins this long, which is about what a sleep and a wake-up cost. */
#define SPIN_US 50

/* Returns whether the thread was asleep. */
static bool wake_thread(struct gyre_pool *pool, unsigned int thread)
{
	uint64_t bit = UINT64_C(1) << thread % 64;

	if (!(atomic_fetch_and(&pool->sleepers[thread / 64], ~bit) & bit))
		return false;
	eventfd_write(pool->thread_table[thread].bell_fd, 1);
	return true;
}

void pool_wake_one(struct gyre_pool *pool)
{
	/* This pairs with the fences in spin_for_jobs() and sleep_until_woken(). */
	atomic_thread_fence(memory_order_seq_cst);
	for (unsigned int word = 0; word * 64 < pool->settings.threads; word++) {
		uint64_t asleep;

		/* spinners changes far more often than sleepers, so it is read only if needed. */
		while ((asleep = atomic_load_explicit(&pool->sleepers[word], memory_order_relaxed)))
			if (atomic_load_explicit(&pool->spinners, memory_order_relaxed) > 0 ||
			    wake_thread(pool, word * 64 + __builtin_ctzll(asleep)))
				return;
	}
}

void pool_wake_all(struct gyre_pool *pool)
{
	for (unsigned int i = 0; i < pool->settings.threads; i++)
		wake_thread(pool, i);
}

/* Spins until there are jobs, SPIN_US has passed, or it is time to check another thread's batch. */
static void spin_for_jobs(struct gyre_thread *thread)
{
	struct gyre_pool *pool = thread->pool;
	uint64_t until_us = thread->clock.now_us + SPIN_US;

	atomic_fetch_add(&pool->spinners, 1);
	while (!pool_has_jobs(pool) && clock_read(&thread->clock) < until_us &&
	       !(thread->clock.now_us >= thread->next_steal_us && atomic_load(&pool->open_batches)))
		rte_pause();
	atomic_fetch_sub(&pool->spinners, 1);
	atomic_thread_fence(memory_order_seq_cst);
}

/* While any thread has an open batch, the others stay awake to steal it if a job runs long. */
static bool may_sleep(struct gyre_pool *pool)
{
	return !pool_has_jobs(pool) && !atomic_load(&pool->open_batches) &&
	       !atomic_load(&pool->stopping);
}

static void sleep_until_woken(struct gyre_thread *thread)
{
	struct gyre_pool *pool = thread->pool;
	_Atomic uint64_t *word = &pool->sleepers[thread->index / 64];
	uint64_t bit = UINT64_C(1) << thread->index % 64;
	eventfd_t rings;

	atomic_fetch_or(word, bit);
	atomic_thread_fence(memory_order_seq_cst);
	if (may_sleep(pool))
		eventfd_read(thread->bell_fd, &rings);
	atomic_fetch_and(word, ~bit);
	atomic_thread_fence(memory_order_seq_cst);
}

void pool_thread_work(struct gyre_thread *thread)
{
	pool_thread_run_jobs(thread);
	if (pool_spins_and_batches(&thread->pool->settings))
		spin_for_jobs(thread);
	if (may_sleep(thread->pool))
		sleep_until_woken(thread);
}
