/*
 * Health checks. A probe connects to a target, and may send an HTTP request. Every worker has a
 * timer, and the first one to find a target's check due does it for all.
 */
#include "proxy.h"

#include <stdio.h>
#include <sys/param.h>

#define MAX_REQUEST_BYTES (MAX_HEALTH_PATH_BYTES + GYRE_HOST_NAME_SIZE + 128)

void probe_cancel(struct target *target)
{
	if (!target->probe.conn)
		return;
	gyre_conn_set_state(target->probe.conn, NULL);
	gyre_conn_close(target->probe.conn);
	target->probe = (struct probe){0};
	target->health->is_probed = false;
}

static void end_check(struct proxy *proxy, struct target *target, const char *failure)
{
	probe_cancel(target);
	counts_add(target->counts, COUNT_CHECKS, 1);
	counts_add(target->counts, COUNT_CHECK_FAILURES, failure != NULL);
	if (target_has_http_checks(proxy, target))
		health_record(proxy, target, TEST_HTTP, failure);
}

/* Returns false if the failure says nothing about the target. */
static bool fail_connect(struct proxy *proxy, struct target *target, int status, uint64_t began_us)
{
	bool counts = health_record_connect(proxy, target, status, began_us);

	if (counts)
		end_check(proxy, target, health_describe(status));
	probe_cancel(target);
	return counts;
}

static int send_request(const struct proxy *proxy, const struct target *target)
{
	const struct settings *settings = proxy_settings(proxy);
	char address[GYRE_ADDR_TEXT_SIZE], request[MAX_REQUEST_BYTES];
	const char *host = gyre_addr_format(&target->key.addr, address);

	if (is_set(settings->health_host))
		host = settings->health_host;
	else if (is_set(settings->upstream_name) && !strchr(settings->upstream_name, ':'))
		host = settings->upstream_name;
	else if (target->name)
		host = target->name;

	int len = snprintf(request, sizeof(request),
			   "GET %s HTTP/1.1\r\nHost: %s\r\nUser-Agent: gyre-proxy\r\n"
			   "Connection: close\r\n\r\n",
			   settings->health_path, host);

	return gyre_conn_send(target->probe.conn, request, (size_t)len);
}

static void on_probe_open(struct gyre_conn *conn)
{
	struct proxy *proxy = gyre_conn_arg(conn);
	struct target *target = gyre_conn_state(conn);

	if (!target)
		return;
	health_record_connect(proxy, target, 0, target->probe.began_us);
	if (!target_has_http_checks(proxy, target)) {
		end_check(proxy, target, NULL);
		return;
	}
	/* Any other error means that the target has broken the connection, and on_close follows. */
	if (send_request(proxy, target) == -EAGAIN) {
		probe_cancel(target);
		return;
	}
	gyre_http_parser_init(&target->probe.parser,
			      GYRE_OPTS(gyre_http_parser_opts, .is_lenient = true));
	target->probe.answer_due_us =
		gyre_worker_now_us(proxy->worker) + proxy_settings(proxy)->health_timeout_us;
	probes_schedule(proxy);
}

/* The status decides the check, so the rest of the response is not read. */
static size_t on_probe_data(struct gyre_conn *conn, const void *data, size_t len)
{
	struct proxy *proxy = gyre_conn_arg(conn);
	struct target *target = gyre_conn_state(conn);
	struct gyre_http_text input = {data, len}, name, value;
	char failure[sizeof("Status 4294967295")];
	int event = GYRE_HTTP_INTERIM;

	if (!target)
		return len;
	while (event == GYRE_HTTP_INTERIM)
		event = gyre_http_parser_next(&target->probe.parser, &input, &name, &value);
	if (event == GYRE_HTTP_NEED_MORE)
		return len - input.len;
	if (event < 0) {
		end_check(proxy, target, "The answer is not HTTP");
		return len;
	}

	unsigned int status = gyre_http_parser_status(&target->probe.parser);

	snprintf(failure, sizeof(failure), "Status %u", status);
	end_check(proxy, target,
		  settings_accept_status(proxy_settings(proxy), status) ? NULL : failure);
	return len;
}

static void on_probe_end(struct gyre_conn *conn, const void *tail, size_t len)
{
	(void)tail;
	(void)len;
	if (gyre_conn_state(conn))
		end_check(gyre_conn_arg(conn), gyre_conn_state(conn),
			  "Closed without an HTTP status");
}

/* A clean close comes from the service's stop, and says nothing about the target. */
static void on_probe_close(struct gyre_conn *conn, int status)
{
	struct target *target = gyre_conn_state(conn);

	if (!target)
		return;
	if (status == 0 || status == -ECANCELED)
		probe_cancel(target);
	else if (target->probe.answer_due_us)
		end_check(gyre_conn_arg(conn), target, health_describe(status));
	else
		fail_connect(gyre_conn_arg(conn), target, status, target->probe.began_us);
}

/* A worker that cannot connect, for lack of room or by its weight, leaves the check to another. */
static void check_if_due(struct proxy *proxy, struct target *target)
{
	struct health *health = target->health;
	uint64_t now_us = gyre_worker_now_us(proxy->worker);

	if (atomic_exchange(&health->is_probed, true))
		return;
	if (now_us < health->probed_us + proxy_settings(proxy)->health_interval_us) {
		health->is_probed = false;
		return;
	}

	int err = target_connect(proxy, target, NULL, &target->probe.conn);

	if (err == 0 || fail_connect(proxy, target, err, now_us))
		health->probed_us = now_us;
	if (err < 0) {
		health->is_probed = false;
		return;
	}
	target->probe.began_us = now_us;
	gyre_conn_set_state(target->probe.conn, target);
	if (health->is_slow)
		health_allow_slow_connect(proxy, target->probe.conn);
}

static uint64_t next_round_us(const struct proxy *proxy)
{
	uint64_t interval_us = proxy_settings(proxy)->health_interval_us;

	return interval_us > 0 ? proxy->checked_us + interval_us : UINT64_MAX;
}

/* Sets the timer for the next round of checks, or for an answer that is due sooner. */
void probes_schedule(struct proxy *proxy)
{
	uint64_t now_us = gyre_worker_now_us(proxy->worker);
	uint64_t due_us = MIN(next_round_us(proxy), now_us + GYRE_TIMER_MAX_US);

	for (unsigned int i = 0; i < proxy->target_end; i++)
		if (proxy->targets[i].probe.answer_due_us)
			due_us = MIN(due_us, proxy->targets[i].probe.answer_due_us);
	if (proxy->health_timer)
		gyre_timer_restart(proxy->health_timer, MAX(due_us, now_us) - now_us);
}

static void on_timer(struct gyre_worker *worker, int status, void *arg)
{
	struct proxy *proxy = gyre_worker_state(worker);
	uint64_t now_us = gyre_worker_now_us(worker);

	(void)arg;
	if (status < 0)
		return;

	bool is_round_due = now_us >= next_round_us(proxy);

	for (unsigned int i = 0; i < proxy->target_end; i++) {
		struct target *target = &proxy->targets[i];

		if (target->probe.answer_due_us && target->probe.answer_due_us <= now_us)
			end_check(proxy, target, "No HTTP status within proxy.health_timeout");
		if (target->id && is_round_due)
			check_if_due(proxy, target);
	}
	if (is_round_due) {
		proxy->checked_us = now_us;
		health_show(proxy);
	}
	probes_schedule(proxy);
}

void probes_stop(struct proxy *proxy)
{
	gyre_timer_cancel(proxy->health_timer);
	proxy->health_timer = NULL;
	for (unsigned int i = 0; i < proxy->target_end; i++)
		probe_cancel(&proxy->targets[i]);
}

int probes_start(struct proxy *proxy)
{
	uint64_t timeout_us = proxy_settings(proxy)->connect_timeout_us;
	int err = gyre_connector_create(
		proxy->worker,
		GYRE_OPTS(gyre_conn_opts, .on_open = on_probe_open, .on_data = on_probe_data,
			  .on_end = on_probe_end, .on_close = on_probe_close, .arg = proxy,
			  .connect_timeout_us = timeout_us, .linger_us = timeout_us),
		&proxy->prober);

	if (err < 0)
		return err;
	proxy->checked_us = gyre_worker_now_us(proxy->worker);

	/* A reload may change the interval, so probes_schedule() sets each delay. */
	return gyre_timer_every(proxy->worker, GYRE_TIMER_MAX_US, on_timer, NULL,
				&proxy->health_timer);
}
