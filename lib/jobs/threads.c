/*
 * Starting and stopping a pool's threads: DPDK service cores for a cpu pool, and plain pthreads for
 * a blocking one.
 */
#include "jobs/pool.h"

#include "base/log.h"

#include <sched.h>
#include <stdio.h>
#include <sys/resource.h>

#include <rte_launch.h>
#include <rte_service.h>
#include <rte_service_component.h>

#define THREAD_NAME_SIZE 16

/*
 * DPDK keeps calling a service until it is stopped. A thread that has ended sleeps this long in
 * each call, since another thread's on_thread_stop may need its CPU.
 */
#define ENDED_NAP_US 1000

/* A thread with this nice value gets a quarter of a CPU that another thread wants all of. */
#define BACKGROUND_NICE 5

static __thread struct gyre_thread *current_thread;

/* If the name is too long, the pool's part is truncated and the index is kept. */
static void name_thread(const struct gyre_thread *thread)
{
	char name[64];
	int spare = THREAD_NAME_SIZE - 1 - snprintf(NULL, 0, "gyre--%u", thread->index);

	snprintf(name, sizeof(name), "gyre-%.*s-%u", spare, thread->pool->settings.name,
		 thread->index);
	pthread_setname_np(pthread_self(), name);
}

/* A SCHED_BATCH thread does not preempt another when it wakes. Neither call needs a privilege. */
static void lower_priority(void)
{
	sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
	setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + BACKGROUND_NICE);
}

/* If on_thread_start fails, the thread still runs, so as to return its jobs as cancelled. */
static void begin_thread(struct gyre_thread *thread)
{
	ACT_AS(pool_thread_role(thread));
	struct gyre_pool *pool = thread->pool;
	int none = 0;

	current_thread = thread;
	name_thread(thread);
	if (pool->settings.is_background)
		lower_priority();
	if (pool->settings.class == POOL_CPU)
		log_attach();
	heartbeat_begin(&thread->heartbeat);
	thread->clock = clock_make();
	thread->has_begun = true;
	if (pool->settings.on_thread_start)
		thread->start_error = pool->settings.on_thread_start(thread, pool->settings.arg);
	pool_thread_return_settings(thread);
	if (thread->start_error < 0)
		atomic_compare_exchange_strong(&pool->start_error, &none, thread->start_error);
	atomic_fetch_sub(&pool->starting, 1);
	doorbell_ring(&pool->lifecycle->control_bell);
}

static void end_thread(struct gyre_thread *thread)
{
	ACT_AS(pool_thread_role(thread));
	struct gyre_pool *pool = thread->pool;

	if (thread->start_error >= 0 && pool->settings.on_thread_stop)
		pool->settings.on_thread_stop(thread, pool->settings.arg);
	heartbeat_end(&thread->heartbeat);
	thread->has_ended = true;
	atomic_fetch_sub(&pool->running, 1);
	doorbell_ring(&pool->lifecycle->control_bell);
}

static void work(struct gyre_thread *thread)
{
	if (thread->pool->is_stepped)
		pool_thread_await_step(thread);
	else
		pool_thread_work(thread);
}

static int32_t run_service(void *arg)
{
	struct gyre_pool *pool = arg;
	struct gyre_thread *thread = &pool->thread_table[rte_lcore_id() - pool->first_lcore];

	if (!thread->has_begun)
		begin_thread(thread);
	if (!atomic_load(&pool->stopping))
		work(thread);
	else if (!thread->has_ended)
		end_thread(thread);
	else
		usleep(ENDED_NAP_US);
	return 0;
}

static void *run_thread(void *arg)
{
	struct gyre_thread *thread = arg;

	begin_thread(thread);
	while (!atomic_load(&thread->pool->stopping))
		work(thread);
	end_thread(thread);
	return NULL;
}

static int add_service(struct gyre_pool *pool)
{
	struct rte_service_spec spec = {.callback = run_service,
					.callback_userdata = pool,
					.capabilities = RTE_SERVICE_CAP_MT_SAFE,
					.socket_id = SOCKET_ID_ANY};

	snprintf(spec.name, sizeof(spec.name), "gyre-pool-%u", pool->index);

	int err = rte_service_component_register(&spec, &pool->service_id);

	pool->has_service = err == 0;
	if (err < 0)
		return err;
	rte_service_component_runstate_set(pool->service_id, 1);
	return rte_service_runstate_set(pool->service_id, 1);
}

static int launch_thread(struct gyre_thread *thread)
{
	struct gyre_pool *pool = thread->pool;
	unsigned int lcore = pool->first_lcore + thread->index;
	int err;

	thread->bell_fd = eventfd(0, EFD_CLOEXEC);
	if (thread->bell_fd < 0)
		return -errno;
	if (pool->settings.class == POOL_BLOCKING)
		return -pthread_create(&thread->pthread, NULL, run_thread, thread);
	if ((err = rte_service_lcore_add(lcore)) < 0 ||
	    (err = rte_service_map_lcore_set(pool->service_id, lcore, 1)) < 0)
		return err;
	return rte_service_lcore_start(lcore);
}

int pool_start_threads(struct gyre_pool *pool, unsigned int first_lcore)
{
	int err = pool->settings.class == POOL_CPU ? add_service(pool) : 0;

	pool->first_lcore = first_lcore;
	atomic_store(&pool->starting, pool->settings.threads);
	atomic_store(&pool->running, pool->settings.threads);
	for (unsigned int i = 0; err == 0 && i < pool->settings.threads; i++) {
		err = launch_thread(&pool->thread_table[i]);
		pool->thread_table[i].is_launched = err == 0;
		if (err < 0) { /* nobody is to wait for the threads that never began */
			atomic_fetch_sub(&pool->starting, pool->settings.threads - i);
			atomic_fetch_sub(&pool->running, pool->settings.threads - i);
		}
	}
	return err;
}

static int end_on_lcore(void *thread)
{
	end_thread(thread);
	return 0;
}

static void join_thread(struct gyre_thread *thread)
{
	unsigned int lcore = thread->pool->first_lcore + thread->index;

	if (thread->pool->settings.class == POOL_BLOCKING) {
		pthread_join(thread->pthread, NULL);
		return;
	}
	rte_service_lcore_stop(lcore);
	rte_eal_wait_lcore(lcore);
	if (thread->has_begun && !thread->has_ended) { /* this follows a failed start-up */
		rte_eal_remote_launch(end_on_lcore, thread, lcore);
		rte_eal_wait_lcore(lcore);
	}
}

void pool_dismiss(struct gyre_pool *pool)
{
	atomic_store(&pool->stopping, true);
	if (pool->is_stepped)
		pool_release_stepped(pool);
	else
		pool_wake_all(pool);
}

void pool_stop_threads(struct gyre_pool *pool)
{
	if (!pool->thread_table)
		return;
	pool_dismiss(pool);
	if (pool->has_service)
		rte_service_runstate_set(pool->service_id, 0);
	for (unsigned int i = 0; i < pool->settings.threads; i++)
		if (pool->thread_table[i].is_launched)
			join_thread(&pool->thread_table[i]);
	for (unsigned int i = 0; i < pool->settings.threads; i++)
		if (pool->thread_table[i].bell_fd >= 0)
			close(pool->thread_table[i].bell_fd);
	if (pool->has_service)
		rte_service_component_unregister(pool->service_id);
}

void pool_thread_set_self(struct gyre_thread *thread)
{
	current_thread = thread;
}

struct gyre_thread *gyre_thread_self(void)
{
	return current_thread;
}

unsigned int gyre_thread_index(const struct gyre_thread *thread)
{
	CHECK_ROLE(pool_thread_role(thread));
	return thread->index;
}

void *gyre_thread_state(const struct gyre_thread *thread)
{
	CHECK_ROLE(pool_thread_role(thread));
	return thread->state;
}

void gyre_thread_set_state(struct gyre_thread *thread, void *state)
{
	CHECK_ROLE(pool_thread_role(thread));
	thread->state = state;
}

/*
 * lent_settings is a hazard pointer. A reload publishes new settings and then reads the hazard
 * pointers. So either it sees our store, or our second load sees its new settings.
 */
const void *gyre_thread_settings(const struct gyre_thread *thread)
{
	CHECK_ROLE(pool_thread_role(thread));

	struct gyre_pool *pool = thread->pool;
	_Atomic(const void *) *lent = &pool->thread_table[thread->index].lent_settings;
	const void *settings = atomic_load_explicit(lent, memory_order_relaxed), *newest;

	if (settings)
		return settings;
	while ((newest = atomic_load(pool->program_settings)) != settings) {
		settings = newest;
		atomic_store(lent, settings);
	}
	return settings;
}
