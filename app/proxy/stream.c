/*
 * Relays streams. A stream is a client's connection together with the upstream connection that was
 * made for it, both on this worker.
 *
 * The proxy keeps no bytes of its own. What one side cannot take stays unconsumed on the other,
 * whose window then closes. The client is paused until an upstream accepts, so a retry loses
 * nothing.
 */
#include "stream.h"

/* The smallest allowed tcp.send_buffer. A send of this size always fits once the queue is empty. */
#define MAX_SEND_BYTES ((size_t)4096)

/* Room for an upstream's first ten segments (RFC 6928). It gets more once its client reads. */
#define FIRST_WINDOW_BYTES (16 << 10)

static void detach_upstream(struct stream *stream)
{
	struct target *target = target_of(stream);

	stream_count(stream, COUNT_STREAMS, -1);
	if (target && target->role == ROLE_DRAINING)
		gyre_metric_add(proxy_of(stream)->metrics.draining_streams, -1);
	gyre_conn_set_state(stream->upstream, NULL);
	stream->upstream = NULL;
}

static void count_bytes(struct stream *stream, const struct gyre_conn *to, size_t len)
{
	const struct metrics *metrics = &proxy_of(stream)->metrics;

	if (to == stream->client) {
		gyre_metric_add(metrics->to_client_bytes, (int64_t)len);
		stream_count(stream, COUNT_BYTES_TO_CLIENT, (int64_t)len);
		stream->summary.to_client_bytes += len;
	} else {
		gyre_metric_add(metrics->to_upstream_bytes, (int64_t)len);
		stream_count(stream, COUNT_BYTES_TO_UPSTREAM, (int64_t)len);
		stream->summary.to_upstream_bytes += len;
	}
}

/*
 * Sends one piece to the other side, and returns the bytes consumed. If that side has ended, the
 * bytes are dropped; its on_close has already arranged for this side to end.
 */
static size_t relay(struct stream *stream, struct gyre_conn *to, const void *data, size_t len)
{
	size_t piece = len < MAX_SEND_BYTES ? len : MAX_SEND_BYTES, wanted;
	int err = to ? gyre_conn_demand(to, &wanted) : -EPIPE;

	/*
	 * A whole piece goes even if less is wanted, since cutting it would only make small sends.
	 */
	if (err == 0)
		err = gyre_conn_send(to, data, piece);
	if (err == 0)
		count_bytes(stream, to, piece);
	return err == -EAGAIN ? 0 : piece;
}

/* Having an on_drain callback, even an empty one, makes a stop wait for the stream to end. */
static void keep_open_on_drain(struct gyre_conn *conn)
{
	(void)conn;
}

static void on_client_open(struct gyre_conn *client)
{
	struct proxy *proxy = gyre_conn_arg(client);
	struct stream *stream = gyre_slab_get(proxy->streams); /* it has one for every connection */

	*stream = (struct stream){.client = client};
	gyre_conn_set_state(client, stream);
	stream->summary.arrived_us = gyre_worker_now_us(proxy->worker);
	gyre_metric_add(proxy->metrics.clients, 1);
	gyre_metric_add(proxy->metrics.streams, 1);
	gyre_conn_pause(client);
	opening_try_next(stream);
}

static size_t on_client_data(struct gyre_conn *client, const void *data, size_t len)
{
	struct stream *stream = gyre_conn_state(client);

	return relay(stream, stream->upstream, data, len);
}

/* The tail is always empty, because relay() leaves bytes only while it waits for room. */
static void on_client_end(struct gyre_conn *client, const void *tail, size_t len)
{
	struct stream *stream = gyre_conn_state(client);

	(void)tail;
	(void)len;
	if (stream->upstream)
		gyre_conn_shutdown(stream->upstream);
}

/*
 * After a clean close both FINs have been passed on, so the upstream ends by itself once it has
 * sent what it holds. A failure is passed on as a reset, because a FIN would tell the upstream that
 * the stream was complete.
 */
static void on_client_close(struct gyre_conn *client, int status)
{
	struct stream *stream = gyre_conn_state(client);
	struct gyre_conn *upstream = stream->upstream;

	gyre_metric_add(proxy_of(stream)->metrics.streams, -1);
	if (stream->waits_until_us)
		opening_stop_waiting(stream);
	if (upstream)
		detach_upstream(stream);
	if (upstream && (status < 0 || !stream->is_open))
		gyre_conn_close_with_reset(upstream);
	connection_log_add(proxy_of(stream), client, &stream->summary, status);
	gyre_slab_put(proxy_of(stream)->streams, stream);
}

static void on_upstream_open(struct gyre_conn *upstream)
{
	struct stream *stream = gyre_conn_state(upstream);

	stream->is_open = true;
	stream->summary.upstream = gyre_conn_remote(upstream);
	if (target_of(stream))
		health_record_connect(proxy_of(stream), stream->target, 0,
				      stream->connect_began_us);
	gyre_conn_resume(stream->client);
}

static size_t on_upstream_data(struct gyre_conn *upstream, const void *data, size_t len)
{
	struct stream *stream = gyre_conn_state(upstream);

	return stream ? relay(stream, stream->client, data, len) : len;
}

static void on_upstream_progress(struct gyre_conn *upstream)
{
	struct stream *stream = gyre_conn_state(upstream);

	if (stream && target_of(stream))
		health_note_time(&stream->target->health->heard_us,
				 gyre_worker_now_us(gyre_conn_worker(upstream)));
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
	detach_upstream(stream);
	if (status == 0 || status == -ECANCELED)
		return; /* the client is already shut down, or the service's stop is ending it */
	if (stream->is_open) {
		stream->summary.upstream_error = status;
		gyre_conn_close_with_reset(stream->client);
	} else {
		opening_retry(stream, status);
	}
}

static struct gyre_conn *upstream_of(struct gyre_conn *client)
{
	const struct stream *stream = gyre_conn_state(client);

	return stream ? stream->upstream : NULL;
}

/*
 * Only the client has an idle timeout. idle_partner makes it count the upstream's traffic too.
 * Anybody on the path can silence an upstream, so with TLS that timeout must not look like an end.
 */
static int accept_clients(struct proxy *proxy)
{
	struct gyre_conn_opts opts = {
		.size = sizeof(opts),
		.on_open = on_client_open,
		.on_data = on_client_data,
		.on_end = on_client_end,
		.on_drain = keep_open_on_drain,
		.on_close = on_client_close,
		.arg = proxy,
		.idle_timeout_us = proxy_settings(proxy)->idle_timeout_us,
		.idle_partner = upstream_of,
		.resets_when_idle = proxy->upstream_tls || gyre_worker_tls(proxy->worker),
	};

	return listeners_start(proxy, &opts);
}

int streams_start(struct proxy *proxy)
{
	int err = gyre_connector_create(
		proxy->worker,
		GYRE_OPTS(gyre_conn_opts, .on_open = on_upstream_open, .on_data = on_upstream_data,
			  .on_end = on_upstream_end, .on_drain = keep_open_on_drain,
			  .on_progress = on_upstream_progress, .on_close = on_upstream_close,
			  .arg = proxy,
			  .connect_timeout_us = proxy_settings(proxy)->connect_timeout_us,
			  .first_window = FIRST_WINDOW_BYTES),
		&proxy->connector);

	if (err == 0)
		err = opening_start(proxy);
	if (err == 0)
		err = gyre_slab_create_per_conn(proxy->worker, sizeof(struct stream),
						&proxy->streams);
	return err < 0 ? err : accept_clients(proxy);
}
