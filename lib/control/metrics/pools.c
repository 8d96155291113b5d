/* The gyre_pool_* metrics: each pool's threads, queues and job times. */
#include "control/metrics/metrics.h"

#define FOR_EACH_POOL(pool, dataplane)          \
	for ((pool) = (dataplane)->group.pools; \
	     (pool) < (dataplane)->group.pools + (dataplane)->group.config->pool_count; (pool)++)

static void put_pool(struct metric_reader *reader, const struct gyre_pool *pool, uint64_t value)
{
	metric_put(reader, METRIC_SHARED, "pool", pool->settings.name, (int64_t)value);
}

static void walk_job_times(const struct dataplane *dataplane, struct metric_reader *reader,
			   enum job_time which, const char *name, const char *help)
{
	const struct gyre_pool *pool;

	metric_begin_times(reader, name, help);
	FOR_EACH_POOL(pool, dataplane) {
		struct metric_sample sample = {0};

		for (unsigned int i = 0; i < pool->job_queue_count; i++)
			metric_add_histogram(reader, &sample,
					     &pool->job_queues[i]->times_us[which]);
		metric_put_sample(reader, METRIC_SHARED, "pool", pool->settings.name, &sample);
	}
}

static uint64_t count_queued(const struct gyre_pool *pool)
{
	uint64_t count = READ_RELAXED(pool->scheduler.count);

	for (unsigned int i = 0; i < pool->job_queue_count; i++)
		count += metrics_ring_depth(pool->job_queues[i]->to_pool);
	for (unsigned int i = 0; i < pool->settings.threads; i++)
		count += pool_thread_unclaimed(&pool->thread_table[i]);
	return count;
}

void metrics_walk_pools(const struct dataplane *dataplane, struct metric_reader *reader)
{
	const struct gyre_pool *pool;

	metric_begin_gauge(reader, "gyre_pool_threads", "Its threads");
	FOR_EACH_POOL(pool, dataplane)
		put_pool(reader, pool, pool->settings.threads);
	metric_begin_gauge(reader, "gyre_pool_depth_jobs", "Jobs that each worker may have on it");
	FOR_EACH_POOL(pool, dataplane)
		put_pool(reader, pool, pool->settings.depth);
	metric_begin_gauge(reader, "gyre_pool_outstanding_jobs",
			   "Jobs that a worker has submitted and not got back");
	FOR_EACH_POOL(pool, dataplane)
		for (unsigned int i = 0; i < pool->job_queue_count; i++)
			metric_put(reader, (int)i, "pool", pool->settings.name,
				   metrics_slab_used(&pool->job_queues[i]->jobs));
	metric_begin_gauge(reader, "gyre_pool_queued_jobs", "Jobs that wait for a thread");
	FOR_EACH_POOL(pool, dataplane)
		put_pool(reader, pool, count_queued(pool));
	metric_begin_counter(reader, "gyre_pool_steals_total",
			     "Jobs taken from behind another thread's long one");
	FOR_EACH_POOL(pool, dataplane)
		put_pool(reader, pool, atomic_load(&pool->steals));
	walk_job_times(dataplane, reader, JOB_WAIT, "gyre_pool_job_wait_seconds",
		       "From a job's submission to its start");
	walk_job_times(dataplane, reader, JOB_RUN, "gyre_pool_job_run_seconds",
		       "From its start to its end");
	walk_job_times(dataplane, reader, JOB_RETURN, "gyre_pool_job_return_seconds",
		       "From its end to the turn in which its worker takes it back");
}
