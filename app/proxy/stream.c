/*
 * A stream: a client's connection and the one made for it, both on this worker.
 *
 * The proxy keeps no bytes of its own. What one side can't take stays unconsumed on the other,
 * whose window closes. The client is paused until an upstream accepts, so a retry loses nothing.
 */
#include "proxy.h"

/* The least that tcp.send_buffer can be, so that no send is too large ever to fit. */
#define MAX_SEND_BYTES ((size_t)4096)

/* The state of the client's connection. The upstream's points to it while both are there. */
struct stream {
	struct gyre_conn *client, *upstream;
	struct target *target; /* which has gone unless it still has this serial */
	uint64_t target_serial;
	bool is_open;

	/* Until then. */
	unsigned int attempts;
	int last_failure;
	struct target_set tried;
	uint64_t tried_serial;	 /* proxy.last_serial, for which those places hold */
	uint64_t waits_until_us; /* 0 unless it is in proxy.waiting */
	TAILQ_ENTRY(stream) link;
};

static struct proxy *proxy_of(const struct stream *stream)
{
	return gyre_conn_arg(stream->client);
}

static struct target *target_of(const struct stream *stream)
{
	return stream->target->serial == stream->target_serial ? stream->target : NULL;
}

static void part(struct stream *stream)
{
	if (target_of(stream))
		stream->target->streams--;
	gyre_conn_set_state(stream->upstream, NULL);
	stream->upstream = NULL;
}

static void refuse(struct stream *stream)
{
	struct gyre_addr client = gyre_conn_remote(stream->client);
	char text[GYRE_ADDR_TEXT_SIZE];

	gyre_metric_add(proxy_of(stream)->metrics.refused, 1);
	gyre_log(GYRE_LOG_WARNING, "no upstream for %s: %s", gyre_addr_format(&client, text),
		 stream->last_failure ? health_describe(stream->last_failure)
				      : "No name has an address");
	gyre_conn_abort(stream->client);
}

static void stop_waiting(struct stream *stream)
{
	TAILQ_REMOVE(&proxy_of(stream)->waiting, stream, link);
	stream->waits_until_us = 0;
}

/* All wait equally long, so the first in the list is the first to be due. */
static void refuse_overdue(struct gyre_worker *worker, int status, void *arg)
{
	struct proxy *proxy = arg;
	uint64_t now_us = gyre_worker_now_us(worker);
	struct stream *stream;

	if (status < 0) {
		proxy->wait_timer = NULL;
		return;
	}
	while ((stream = TAILQ_FIRST(&proxy->waiting)) && stream->waits_until_us <= now_us) {
		stop_waiting(stream);
		refuse(stream);
	}
	if (stream)
		gyre_timer_restart(proxy->wait_timer, stream->waits_until_us - now_us);
}

static bool wait_for_names(struct proxy *proxy, struct stream *stream)
{
	uint64_t timeout_us = proxy_settings(proxy)->connect_timeout_us;

	if (!proxy->wait_timer || !names_have_new(proxy))
		return false;
	if (TAILQ_EMPTY(&proxy->waiting))
		gyre_timer_restart(proxy->wait_timer, timeout_us);
	stream->waits_until_us = gyre_worker_now_us(proxy->worker) + timeout_us;
	TAILQ_INSERT_TAIL(&proxy->waiting, stream, link);
	return true;
}

static void note_failure(struct stream *stream, int status)
{
	struct proxy *proxy = proxy_of(stream);

	stream->last_failure = status;
	gyre_metric_add(proxy->metrics.connect_failures, 1);
	if (target_of(stream))
		health_note(proxy, stream->target, status);
}

static struct target *pick(struct proxy *proxy, struct stream *stream)
{
	struct gyre_addr client = gyre_conn_remote(stream->client);

	if (stream->tried_serial != proxy->last_serial) {
		stream->tried = (struct target_set){0};
		stream->tried_serial = proxy->last_serial;
	}
	return balance_pick(proxy, &client, &stream->tried);
}

static int connect_to(struct proxy *proxy, struct stream *stream, struct target *target)
{
	int err = gyre_connect(proxy->connector, &target->addr, NULL, &stream->upstream);

	stream->attempts++;
	stream->target = target;
	stream->target_serial = target->serial;
	target_set_add(&stream->tried, target - proxy->targets);
	if (err < 0) {
		note_failure(stream, err);
		return err;
	}
	gyre_conn_set_state(stream->upstream, stream);
	target->streams++;
	return 0;
}

/* A full worker refuses at once: clients that waited would hold the very places that they need. */
static void try_next(struct stream *stream)
{
	struct proxy *proxy = proxy_of(stream);

	while (stream->attempts <= proxy_settings(proxy)->retries) {
		struct target *target = pick(proxy, stream);

		if (!target && wait_for_names(proxy, stream))
			return;
		if (!target)
			break;

		int err = connect_to(proxy, stream, target);

		if (err == 0)
			return;
		if (err == -EAGAIN)
			break;
	}
	refuse(stream);
}

void streams_wake(struct proxy *proxy)
{
	struct stream *stream, *last = TAILQ_LAST(&proxy->waiting, waiting_streams);

	if (!last || (proxy->target_end == 0 && names_have_new(proxy)))
		return;
	do {
		stream = TAILQ_FIRST(&proxy->waiting);
		stop_waiting(stream);
		try_next(stream);
	} while (stream != last);
}

/* Bytes for a side that has ended are dropped; its on_close sees to this one. */
static size_t relay(struct gyre_conn *to, const void *data, size_t len, struct gyre_metric *bytes)
{
	size_t piece = len < MAX_SEND_BYTES ? len : MAX_SEND_BYTES;
	int err = to ? gyre_conn_send(to, data, piece) : -EPIPE;

	if (err == 0)
		gyre_metric_add(bytes, (int64_t)piece);
	return err == -EAGAIN ? 0 : piece;
}

/* Having this callback at all makes a stop wait for the stream to end by itself. */
static void go_on(struct gyre_conn *conn)
{
	(void)conn;
}

static void on_client_open(struct gyre_conn *client)
{
	struct stream *stream = gyre_conn_state(client);
	struct proxy *proxy = gyre_conn_arg(client);

	stream->client = client;
	gyre_metric_add(proxy->metrics.clients, 1);
	gyre_metric_add(proxy->metrics.streams, 1);
	gyre_conn_pause(client);
	try_next(stream);
}

static size_t on_client_data(struct gyre_conn *client, const void *data, size_t len)
{
	struct stream *stream = gyre_conn_state(client);

	return relay(stream->upstream, data, len, proxy_of(stream)->metrics.to_upstream_bytes);
}

/* There is never a tail, since relay() leaves bytes only to wait for room. */
static void on_client_end(struct gyre_conn *client, const void *tail, size_t len)
{
	struct stream *stream = gyre_conn_state(client);

	(void)tail;
	(void)len;
	if (stream->upstream)
		gyre_conn_shutdown(stream->upstream);
}

/*
 * A side that closes cleanly has had both FINs, so the other ends once it has sent what it holds.
 * A failure is passed on as a reset, since FIN would say that the stream was whole.
 */
static void on_client_close(struct gyre_conn *client, int status)
{
	struct stream *stream = gyre_conn_state(client);
	struct gyre_conn *upstream = stream->upstream;

	gyre_metric_add(proxy_of(stream)->metrics.streams, -1);
	if (stream->waits_until_us)
		stop_waiting(stream);
	if (!upstream)
		return;
	part(stream);
	if (status < 0 || !stream->is_open)
		gyre_conn_close_with_reset(upstream);
}

static void on_upstream_open(struct gyre_conn *upstream)
{
	struct stream *stream = gyre_conn_state(upstream);

	stream->is_open = true;
	if (target_of(stream))
		health_note(proxy_of(stream), stream->target, 0);
	gyre_conn_resume(stream->client);
}

static size_t on_upstream_data(struct gyre_conn *upstream, const void *data, size_t len)
{
	struct stream *stream = gyre_conn_state(upstream);
	struct proxy *proxy = gyre_conn_arg(upstream);

	return relay(stream ? stream->client : NULL, data, len, proxy->metrics.to_client_bytes);
}

static void on_upstream_end(struct gyre_conn *upstream, const void *tail, size_t len)
{
	struct stream *stream = gyre_conn_state(upstream);

	(void)tail;
	(void)len;
	if (stream)
		gyre_conn_shutdown(stream->client);
}

static void on_upstream_close(struct gyre_conn *upstream, int status)
{
	struct stream *stream = gyre_conn_state(upstream);

	if (!stream)
		return;
	part(stream);
	if (status == 0 || status == -ECANCELED)
		return; /* the client is shut down, or the service is ending it too */
	if (stream->is_open) {
		gyre_conn_close_with_reset(stream->client);
		return;
	}
	note_failure(stream, status);
	try_next(stream);
}

static struct gyre_conn *upstream_of(struct gyre_conn *client)
{
	const struct stream *stream = gyre_conn_state(client);

	return stream->upstream;
}

/* The client's idle timeout serves for both connections, and counts the traffic of both. */
int streams_start(struct proxy *proxy)
{
	const struct settings *settings = proxy_settings(proxy);
	int err = gyre_connector_create(
		proxy->worker,
		GYRE_OPTS(gyre_conn_opts, .on_open = on_upstream_open, .on_data = on_upstream_data,
			  .on_end = on_upstream_end, .on_drain = go_on,
			  .on_close = on_upstream_close, .arg = proxy,
			  .connect_timeout_us = settings->connect_timeout_us),
		&proxy->connector);

	TAILQ_INIT(&proxy->waiting);
	if (err == 0)
		err = gyre_timer_every(proxy->worker, GYRE_TIMER_MAX_US, refuse_overdue, proxy,
				       &proxy->wait_timer);
	if (err < 0)
		return err;
	return gyre_listen(proxy->worker, NULL,
			   GYRE_OPTS(gyre_conn_opts, .on_open = on_client_open,
				     .on_data = on_client_data, .on_end = on_client_end,
				     .on_drain = go_on, .on_close = on_client_close, .arg = proxy,
				     .state_size = sizeof(struct stream),
				     .idle_timeout_us = settings->idle_timeout_us,
				     .idle_partner = upstream_of),
			   NULL);
}
