/* A pool's settings: its [pool.NAME] section of the configuration, and the program's callbacks. */
#ifndef GYRE_JOBS_SETTINGS_H
#define GYRE_JOBS_SETTINGS_H

#include <gyre/pool.h>

#define POOL_MAX_THREADS 1024
#define POOL_MAX_CPU_THREADS 64

enum pool_class { POOL_CPU, POOL_BLOCKING };

struct pool_settings {
	const char *name;
	unsigned int class; /* enum pool_class */
	uint64_t threads;
	uint64_t depth; /* the most jobs that each worker may have in the pool */
	uint64_t ageing_us;
	uint64_t watchdog_us; /* 0 turns the watchdog off */
	/*
	 * Its threads give way to others on their CPU. They have a low priority, don't spin, and
	 * take one job at a time.
	 */
	bool is_background;

	int (*on_thread_start)(struct gyre_thread *thread, void *arg);
	void (*on_thread_stop)(struct gyre_thread *thread, void *arg);
	void *arg;
};

static inline bool pool_spins_and_batches(const struct pool_settings *settings)
{
	return settings->class == POOL_CPU && !settings->is_background;
}

#endif
