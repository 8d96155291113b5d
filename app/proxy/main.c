/* gyre-proxy: a TCP balancer. This file starts, reloads and stops each worker's proxy. */
#include "log_file.h"
#include "proxy.h"

#include <stdlib.h>

static void follow_settings(struct proxy *proxy)
{
	groups_list(&proxy->groups, proxy_settings(proxy));
	if (gyre_worker_index(proxy->worker) == 0)
		groups_log_strangers(&proxy->groups, proxy->worker);
	resolver_reload(proxy);
	targets_update(proxy);
	health_reload(proxy);
	probes_schedule(proxy);
}

static void reload(struct gyre_worker *worker, void *arg)
{
	struct proxy *proxy = gyre_worker_state(worker);

	(void)arg;
	follow_settings(proxy);
	sharing_update(proxy);
	opening_wake(proxy);
}

static int start(struct gyre_worker *worker, void *arg)
{
	struct proxy *proxy = calloc(1, sizeof(*proxy));
	int err;

	(void)arg;
	if (!proxy)
		return -ENOMEM;
	proxy->worker = worker;
	gyre_worker_set_state(worker, proxy);
	if ((err = metrics_create(proxy)) < 0 || (err = upstream_tls_create(proxy)) < 0 ||
	    (err = probes_start(proxy)) < 0 || (err = streams_start(proxy)) < 0 ||
	    (err = resolver_start(proxy)) < 0 || (err = connection_log_start(proxy)) < 0) {
		gyre_worker_set_state(worker, NULL);
		free(proxy);
		return err;
	}
	follow_settings(proxy);
	sharing_start(proxy);
	return 0;
}

static void drain(struct gyre_worker *worker, void *arg)
{
	(void)arg;
	probes_stop(gyre_worker_state(worker));
}

static void reopen_logs(struct gyre_worker *worker, void *arg)
{
	struct proxy *proxy = gyre_worker_state(worker);

	(void)arg;
	if (proxy->connection_log)
		log_file_reopen(proxy->connection_log);
}

static void stop(struct gyre_worker *worker, void *arg)
{
	struct proxy *proxy = gyre_worker_state(worker);

	(void)arg;
	if (proxy->connection_log)
		log_file_stop(proxy->connection_log);
	sharing_stop(proxy);
	free(proxy);
}

/* The proxy uses no gyre_buf and gathers only TLS records, so those pools can be small. */
static void adjust_defaults(const void *settings, struct gyre_defaults *defaults)
{
	groups_check(settings, defaults);
	gyre_defaults_set(defaults, "memory.message_buffers", "8MiB");
	gyre_defaults_set(defaults, "memory.shared_buffers", "8MiB");
}

int main(int argc, char **argv)
{
	return gyre_main(
		argc, argv,
		GYRE_OPTS(gyre_service, .summary = "A TCP balancer", .port = 80,
			  .max_ports = GYRE_SERVICE_PORTS_MAX, .on_worker_reopen_logs = reopen_logs,
			  .on_worker_start = start, .on_worker_reload = reload,
			  .on_worker_drain = drain, .on_worker_stop = stop,
			  .settings = setting_table, .settings_count = SETTING_COUNT,
			  .settings_size = sizeof(struct settings),
			  .check_settings = settings_check, .adjust_defaults = adjust_defaults));
}
