/* Readying a worker for TLS, and the public functions that give a program its TLS contexts. */
#include "worker/worker.h"

#include <gyre/opts.h>

int worker_enable_tls(struct gyre_worker *worker)
{
	const struct config *config = worker->group->config;
	struct job_queue *queue = &worker->job_queues[config_tls_pool(config)];

	if (worker->conns.tls)
		return 0;
	if (worker->group->lacks_tls_lcores) {
		gyre_log(GYRE_LOG_ERROR,
			 "DPDK has too few lcores left for tls.threads, which is %" PRIu64 "; "
			 "use fewer threads, or give more lcores in --eal",
			 queue->pool->settings.threads);
		return -EINVAL;
	}
	if (conn_table_enable_tls(&worker->conns, queue, &config->tls) < 0) {
		gyre_log(GYRE_LOG_ERROR, "can't get the memory for TLS; lower tls.handshakes or "
					 "tcp.max_connections");
		return -ENOMEM;
	}
	worker->job_queue_count = config->pool_count;
	return 0;
}

static int create(struct gyre_worker *worker, bool is_client, const struct gyre_tls_opts *theirs,
		  const struct gyre_tls **tls)
{
	struct gyre_tls_opts opts = {0};
	struct error error;

	if (worker->ctx.phase != PHASE_STARTING)
		return -EPERM;

	int err = theirs ? gyre_opts_read(&opts, sizeof(opts), theirs) : 0;

	if (err < 0)
		return err;
	err = tls_contexts_get(&worker->group->tls, is_client, &opts, tls, &error);
	if (err < 0)
		gyre_log(GYRE_LOG_ERROR, "%s", error.text);
	return err < 0 ? err : worker_enable_tls(worker);
}

int gyre_tls_server_create(struct gyre_worker *worker, const struct gyre_tls_opts *opts,
			   const struct gyre_tls **tls)
{
	CHECK_WORKER(&worker->ctx);
	return create(worker, false, opts, tls);
}

int gyre_tls_client_create(struct gyre_worker *worker, const struct gyre_tls_opts *opts,
			   const struct gyre_tls **tls)
{
	CHECK_WORKER(&worker->ctx);
	return create(worker, true, opts, tls);
}

static const char *check(bool is_client, const struct gyre_tls_opts *theirs)
{
	static _Thread_local struct error error;
	static const struct tls_settings no_settings;
	struct gyre_tls_opts opts = {0};
	struct tls_contexts contexts;
	const struct gyre_tls *tls;

	if (theirs && gyre_opts_read(&opts, sizeof(opts), theirs) < 0)
		return "the program's gyre_tls_opts needs a .size that this Gyre knows";
	tls_contexts_init(&contexts, &no_settings);

	int err = tls_contexts_get(&contexts, is_client, &opts, &tls, &error);

	tls_contexts_destroy(&contexts);
	return err < 0 ? error.text : NULL;
}

const char *gyre_tls_server_check(const struct gyre_tls_opts *opts)
{
	return check(false, opts);
}

const char *gyre_tls_client_check(const struct gyre_tls_opts *opts)
{
	return check(true, opts);
}

const struct gyre_tls *gyre_worker_tls(const struct gyre_worker *worker)
{
	CHECK_WORKER(&worker->ctx);
	return worker->group->tls.configured;
}
