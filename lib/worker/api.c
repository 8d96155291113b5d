/* The public functions that take a worker. Each passes the call to the part that does the work. */
#include "observe/registry.h"
#include "worker/worker.h"

#include <gyre/gyre.h>

unsigned int gyre_worker_index(const struct gyre_worker *worker)
{
	return worker->index;
}

unsigned int gyre_worker_count(const struct gyre_worker *worker)
{
	return worker->group->config->workers;
}

double gyre_worker_share(const struct gyre_worker *worker)
{
	return config_worker_share(worker->group->config, worker->index);
}

size_t gyre_worker_max_connections(const struct gyre_worker *worker)
{
	return worker->group->config->tcp.max_connections;
}

int gyre_worker_address(const struct gyre_worker *worker, unsigned int index,
			struct gyre_addr *addr)
{
	if (index >= worker->net.local_count)
		return -ENOENT;
	*addr = ip_to_addr(net_local_ip(&worker->net, index), 0);
	return 0;
}

unsigned int gyre_port_count(const struct gyre_worker *worker)
{
	return worker->net.netif_count;
}

const char *gyre_port_name(const struct gyre_worker *worker, unsigned int port)
{
	return port < gyre_port_count(worker) ? worker->group->config->ports[port].name : NULL;
}

int gyre_port_find(const struct gyre_worker *worker, const char *name)
{
	for (unsigned int port = 0; port < gyre_port_count(worker); port++)
		if (strcmp(worker->group->config->ports[port].name, name) == 0)
			return (int)port;
	return -ENOENT;
}

int gyre_port_address(const struct gyre_worker *worker, unsigned int port, unsigned int index,
		      struct gyre_addr *addr)
{
	if (port >= gyre_port_count(worker) ||
	    index >= worker->net.netifs[port].settings.address_count)
		return -ENOENT;
	return gyre_worker_address(worker, worker->net.netifs[port].first_local + index, addr);
}

uint64_t gyre_worker_now_us(const struct gyre_worker *worker)
{
	CHECK_WORKER(&worker->ctx);
	return worker->ctx.now_us;
}

uint64_t gyre_worker_busy_us(const struct gyre_worker *worker)
{
	return counter_read(&worker->ctx.counters.counts[COUNT_BUSY_US]);
}

bool gyre_worker_is_stopping(const struct gyre_worker *worker)
{
	CHECK_WORKER(&worker->ctx);
	return worker->ctx.phase >= PHASE_DRAINING;
}

bool gyre_worker_is_lame_duck(const struct gyre_worker *worker)
{
	return atomic_load_explicit(&worker->group->is_lame_duck, memory_order_relaxed);
}

void gyre_worker_set_unready(struct gyre_worker *worker, const char *reason)
{
	CHECK_WORKER(&worker->ctx);
	unready_set(&worker->unready, reason);
}

void *gyre_worker_state(const struct gyre_worker *worker)
{
	CHECK_WORKER(&worker->ctx);
	return worker->state;
}

void gyre_worker_set_state(struct gyre_worker *worker, void *state)
{
	CHECK_WORKER(&worker->ctx);
	worker->state = state;
}

const void *gyre_worker_settings(const struct gyre_worker *worker)
{
	CHECK_WORKER(&worker->ctx);
	return worker->settings;
}

void gyre_worker_set_poll(struct gyre_worker *worker, gyre_poll_fn *fn, void *arg)
{
	CHECK_WORKER(&worker->ctx);
	worker->poll = worker->ctx.phase < PHASE_STOPPED ? fn : NULL;
	worker->poll_arg = arg;
}

int gyre_room_wait(struct gyre_worker *worker, gyre_wake_fn *fn, void *arg)
{
	CHECK_WORKER(&worker->ctx);
	return room_waits_add(&worker->room_waits, program_last_refusal(&worker->ctx), fn, arg);
}

int gyre_listen(struct gyre_worker *worker, const struct gyre_addr *local,
		const struct gyre_conn_opts *opts, struct gyre_listener **listener)
{
	CHECK_WORKER(&worker->ctx);
	return conn_table_listen(&worker->conns, local, opts, listener);
}

int gyre_connector_create(struct gyre_worker *worker, const struct gyre_conn_opts *opts,
			  struct gyre_connector **connector)
{
	CHECK_WORKER(&worker->ctx);
	return conn_table_add_connector(&worker->conns, opts, connector);
}

int gyre_handlers_create(struct gyre_worker *worker, const struct gyre_conn_opts *opts,
			 struct gyre_handlers **handlers)
{
	CHECK_WORKER(&worker->ctx);
	return conn_table_add_handlers(&worker->conns, opts, handlers);
}

struct gyre_conn *gyre_conn_find(struct gyre_worker *worker, struct gyre_handle handle)
{
	CHECK_WORKER(&worker->ctx);
	return handle_find(&worker->conns.handles, handle);
}

int gyre_conn_walk(struct gyre_worker *worker, gyre_visit_fn *visit, gyre_wake_fn *done, void *arg)
{
	CHECK_WORKER(&worker->ctx);

	struct walk walk = {.visit = visit, .done = done, .arg = arg};

	return conn_table_walk(&worker->conns, &walk, program_refusal(&worker->ctx));
}

struct gyre_mailer *gyre_worker_mailer(struct gyre_worker *worker)
{
	CHECK_WORKER(&worker->ctx);
	return &worker->mailer;
}

int gyre_udp_bind(struct gyre_worker *worker, const struct gyre_addr *local,
		  const struct gyre_udp_opts *opts, struct gyre_udp **udp)
{
	CHECK_WORKER(&worker->ctx);
	return udp_table_bind(&worker->udp, local, opts, udp);
}

int gyre_buf_alloc(struct gyre_worker *worker, size_t size, struct gyre_buf **buf)
{
	CHECK_WORKER(&worker->ctx);
	return buf_alloc(&worker->buffers, size, buf, program_refusal(&worker->ctx));
}

int gyre_slab_create(struct gyre_worker *worker, size_t size, size_t count, struct gyre_slab **slab)
{
	CHECK_WORKER(&worker->ctx);
	return user_slab_create(&worker->slabs, size, count, slab);
}

int gyre_slab_create_per_conn(struct gyre_worker *worker, size_t size, struct gyre_slab **slab)
{
	CHECK_WORKER(&worker->ctx);
	return user_slab_create_lazy(&worker->slabs, size, worker->net.flow_slab.count, slab);
}

int gyre_metric_create(struct gyre_worker *worker, const struct gyre_metric_opts *opts,
		       struct gyre_metric **metric)
{
	CHECK_ROLE(worker ? worker->ctx.owner : (struct role){0});
	if (worker && worker->ctx.phase != PHASE_STARTING)
		return -EPERM;
	return metric_register(worker ? (int)worker->index : METRIC_SHARED, opts, metric);
}

int gyre_timer_once(struct gyre_worker *worker, uint64_t delay_us, gyre_wake_fn *fn, void *arg,
		    struct gyre_timer **timer)
{
	CHECK_WORKER(&worker->ctx);
	return timers_start(&worker->timers, delay_us, 0, fn, arg, timer,
			    program_refusal(&worker->ctx));
}

int gyre_timer_every(struct gyre_worker *worker, uint64_t period_us, gyre_wake_fn *fn, void *arg,
		     struct gyre_timer **timer)
{
	CHECK_WORKER(&worker->ctx);
	if (period_us == 0)
		return -EINVAL;
	return timers_start(&worker->timers, period_us, period_us, fn, arg, timer,
			    program_refusal(&worker->ctx));
}

struct gyre_pool *gyre_pool_find(struct gyre_worker *worker, const char *name)
{
	CHECK_WORKER(&worker->ctx);

	struct worker_group *group = worker->group;

	for (unsigned int i = 0; i < config_tls_pool(group->config); i++)
		if (strcmp(group->pools[i].settings.name, name) == 0)
			return &group->pools[i];
	return NULL;
}

int gyre_job_submit(struct gyre_worker *worker, struct gyre_pool *pool,
		    const struct gyre_job_opts *theirs, struct gyre_job **job)
{
	CHECK_WORKER(&worker->ctx);

	struct refusal *refusal = program_refusal(&worker->ctx);
	struct gyre_job_opts opts;

	if (likely(pool && theirs && theirs->size == sizeof(opts)))
		return conn_table_submit_job(&worker->conns, pool, theirs, job, refusal);

	int err = pool ? gyre_opts_read(&opts, sizeof(opts), theirs) : -EINVAL;

	return err < 0 ? err : conn_table_submit_job(&worker->conns, pool, &opts, job, refusal);
}

int gyre_tasks_enable(struct gyre_worker *worker)
{
	CHECK_WORKER(&worker->ctx);

	struct stacks_plan plan = worker_plan_stacks(worker);

	return task_table_enable(&worker->tasks, &plan);
}

/* A task that starts in on_worker_start enables tasks first. */
int gyre_task_start(struct gyre_worker *worker, const struct gyre_task_opts *opts,
		    struct gyre_task **task)
{
	CHECK_WORKER(&worker->ctx);

	int err = unlikely(worker->ctx.phase == PHASE_STARTING) ? gyre_tasks_enable(worker) : 0;

	return err < 0 ? err : task_table_start(&worker->tasks, opts, task);
}

int gyre_task_run(struct gyre_worker *worker, const struct gyre_task_opts *opts,
		  struct gyre_task **task)
{
	CHECK_WORKER(&worker->ctx);

	int err = unlikely(worker->ctx.phase == PHASE_STARTING) ? gyre_tasks_enable(worker) : 0;

	return err < 0 ? err : task_table_run(&worker->tasks, opts, task);
}

void gyre_stop(struct gyre_worker *worker, int status)
{
	struct worker_group *group = worker->group;
	int clean = 0;

	atomic_compare_exchange_strong(&group->exit_status, &clean, status);
	lifecycle_advance(&group->lifecycle, PHASE_DRAINING);
}

const char *gyre_version(void)
{
	return GYRE_VERSION;
}
