/*
 * Relays streams. A stream is a client's connection together with the upstream connection that was
 * made for it, both on this worker.
 *
 * The proxy keeps no bytes of its own. What one side cannot take stays unconsumed on the other,
 * whose window then closes. The client is paused until an upstream accepts, so a retry loses
 * nothing.
 */
#include "proxy.h"

/* The smallest allowed tcp.send_buffer. A send of this size always fits once the queue is empty. */
#define MAX_SEND_BYTES ((size_t)4096)

/* Room for an upstream's first ten segments (RFC 6928). It gets more once its client reads. */
#define FIRST_WINDOW_BYTES (16 << 10)

/*
 * The state of the client's connection points to this. So does the upstream connection's, while
 * both connections exist.
 */
struct stream {
	struct gyre_conn *client, *upstream;
	struct target *target; /* valid only while its id equals target_id */
	uint64_t target_id;
	bool is_open;
	struct stream_summary summary;

	/* These fields are used only until an upstream has accepted. */
	uint64_t connect_began_us;
	unsigned int attempts; /* not counting those that found the target busy */
	int last_failure;
	struct target_set tried;
	uint64_t tried_last_id;	 /* proxy.last_id when tried was last cleared */
	uint64_t waits_until_us; /* 0 unless the stream is in proxy.waiting */
	TAILQ_ENTRY(stream) link;
};

static struct proxy *proxy_of(const struct stream *stream)
{
	return gyre_conn_arg(stream->client);
}

/* Returns the stream's target, or NULL if that has been removed since the connect. */
static struct target *target_of(const struct stream *stream)
{
	return stream->target->id == stream->target_id ? stream->target : NULL;
}

static void count(const struct stream *stream, enum count kind, int64_t amount)
{
	if (target_of(stream))
		counts_add(stream->target->counts, kind, amount);
}

static void detach_upstream(struct stream *stream)
{
	struct target *target = target_of(stream);

	count(stream, COUNT_STREAMS, -1);
	if (target && target->role == ROLE_DRAINING)
		gyre_metric_add(proxy_of(stream)->metrics.draining_streams, -1);
	gyre_conn_set_state(stream->upstream, NULL);
	stream->upstream = NULL;
}

static const char *describe_refusal(const struct stream *stream)
{
	if (stream->last_failure)
		return health_describe(stream->last_failure);
	return balance_describe_lack(proxy_of(stream), stream->client);
}

static void refuse_client(struct stream *stream)
{
	struct gyre_addr client = gyre_conn_remote(stream->client);
	char text[GYRE_ADDR_TEXT_SIZE];

	gyre_metric_add(proxy_of(stream)->metrics.refused, 1);
	gyre_log(GYRE_LOG_WARNING, "no upstream for %s: %s", gyre_addr_format(&client, text),
		 describe_refusal(stream));
	stream->summary.was_refused = true;
	gyre_conn_abort(stream->client);
}

static void stop_waiting(struct stream *stream)
{
	TAILQ_REMOVE(&proxy_of(stream)->waiting, stream, link);
	stream->waits_until_us = 0;
}

/* Every stream waits equally long, so the first in the list is the first to be due. */
static void refuse_overdue(struct gyre_worker *worker, int status, void *arg)
{
	struct proxy *proxy = gyre_worker_state(worker); /* NULL after a failed start */
	uint64_t now_us = gyre_worker_now_us(worker);
	struct stream *stream;

	(void)arg;
	if (status < 0) {
		if (proxy)
			proxy->wait_timer = NULL;
		return;
	}
	while ((stream = TAILQ_FIRST(&proxy->waiting)) && stream->waits_until_us <= now_us) {
		stop_waiting(stream);
		refuse_client(stream);
	}
	if (stream)
		gyre_timer_restart(proxy->wait_timer, stream->waits_until_us - now_us);
}

static bool wait_for_names(struct proxy *proxy, struct stream *stream)
{
	uint64_t timeout_us = proxy_settings(proxy)->connect_timeout_us;

	if (!proxy->wait_timer || !resolver_has_new_names(proxy))
		return false;
	if (TAILQ_EMPTY(&proxy->waiting))
		gyre_timer_restart(proxy->wait_timer, timeout_us);
	stream->waits_until_us = gyre_worker_now_us(proxy->worker) + timeout_us;
	TAILQ_INSERT_TAIL(&proxy->waiting, stream, link);
	return true;
}

static void record_connect_failure(struct stream *stream, int status)
{
	struct proxy *proxy = proxy_of(stream);

	stream->last_failure = status;
	gyre_metric_add(proxy->metrics.connect_failures, 1);
	count(stream, COUNT_CONNECT_FAILURES, 1);
	if (target_of(stream))
		health_record_connect(proxy, stream->target, status, stream->connect_began_us);
}

static const struct target_set *tried_by(const struct proxy *proxy, struct stream *stream)
{
	/* A new target may have taken the slot of one that was tried, so the set is cleared. */
	if (stream->tried_last_id != proxy->last_id) {
		stream->tried = (struct target_set){0};
		stream->tried_last_id = proxy->last_id;
	}
	return &stream->tried;
}

static struct target *pick_target(struct proxy *proxy, struct stream *stream)
{
	return balance_pick(proxy, stream->client, tried_by(proxy, stream));
}

static int connect_to(struct proxy *proxy, struct stream *stream, struct target *target)
{
	int err = target_connect(proxy, target, stream->client, &stream->upstream);

	stream->attempts++;
	stream->connect_began_us = gyre_worker_now_us(proxy->worker);
	stream->target = target;
	stream->target_id = target->id;
	stream->summary.connects++;
	count(stream, COUNT_CONNECTS, 1);
	target_set_add(&stream->tried, target - proxy->targets);
	if (err < 0) {
		record_connect_failure(stream, err);
		return err;
	}
	/* A first connect keeps the short timeout, so that a dead target is found out promptly. */
	if (target->health->is_slow && stream->last_failure == -ETIMEDOUT)
		health_allow_slow_connect(proxy, stream->upstream);
	gyre_conn_set_state(stream->upstream, stream);
	count(stream, COUNT_STREAMS, 1);
	return 0;
}

/*
 * Connects to the next target, or refuses the client if none is left. A worker that has no
 * connection to spare refuses at once, because waiting clients would hold the very connections that
 * they wait for.
 */
static void try_next_target(struct stream *stream)
{
	struct proxy *proxy = proxy_of(stream);

	while (stream->attempts <= proxy_settings(proxy)->retries) {
		struct target *target = pick_target(proxy, stream);

		if (!target && wait_for_names(proxy, stream))
			return;
		if (!target)
			break;

		int err = connect_to(proxy, stream, target);

		if (err == 0)
			return;
		if (err == -EAGAIN || err == -ENOBUFS)
			break;
	}
	refuse_client(stream);
}

/*
 * A crowd can fill the link's queue or the upstream's accept queue, so that some handshakes are
 * lost. A target is busy if a connect timed out although it has shown recent signs of life.
 */
static bool may_retry_busy_target(const struct stream *stream, int status)
{
	const struct proxy *proxy = proxy_of(stream);
	const struct target *target = target_of(stream);
	uint64_t waited_us = gyre_worker_now_us(proxy->worker) - stream->summary.arrived_us;
	uint64_t recent_us = health_recent_us(proxy, stream->connect_began_us);

	return status == -ETIMEDOUT && target && target->role != ROLE_DRAINING &&
	       waited_us < proxy_settings(proxy)->busy_timeout_us &&
	       (target->health->accepted_us > recent_us || target->health->heard_us > recent_us);
}

/*
 * Tries another target if one is up, or else the busy one again, which also stays available for
 * later attempts. A client that belongs to the target by its hash stays while the target accepts.
 */
static void retry_after_busy_target(struct stream *stream)
{
	struct proxy *proxy = proxy_of(stream);
	struct target *busy = stream->target, *other = NULL;
	bool stays = proxy->balance == BALANCE_SOURCE_HASH &&
		     busy->health->accepted_us > health_recent_us(proxy, stream->connect_began_us);

	if (!stays && stream->attempts <= proxy_settings(proxy)->retries)
		other = pick_target(proxy, stream);
	stream->attempts--;
	target_set_remove(&stream->tried, busy - proxy->targets);
	if (connect_to(proxy, stream, other && !target_is_down(other) ? other : busy) < 0)
		try_next_target(stream);
}

/*
 * Tries again for the clients that wait for a name, after a lookup or a reload. One that still has
 * nothing to try keeps its place and its deadline.
 */
void streams_wake(struct proxy *proxy)
{
	struct stream *next = TAILQ_FIRST(&proxy->waiting);
	const struct stream *last = TAILQ_LAST(&proxy->waiting, waiting_streams);
	bool may_wait = resolver_has_new_names(proxy);

	for (struct stream *stream; (stream = next);) {
		next = stream == last ? NULL : TAILQ_NEXT(stream, link);
		if (may_wait && !balance_can_pick(proxy, stream->client, tried_by(proxy, stream)))
			continue;
		stop_waiting(stream);
		try_next_target(stream);
	}
}

static void count_bytes(struct stream *stream, const struct gyre_conn *to, size_t len)
{
	const struct metrics *metrics = &proxy_of(stream)->metrics;

	if (to == stream->client) {
		gyre_metric_add(metrics->to_client_bytes, (int64_t)len);
		count(stream, COUNT_BYTES_TO_CLIENT, (int64_t)len);
		stream->summary.to_client_bytes += len;
	} else {
		gyre_metric_add(metrics->to_upstream_bytes, (int64_t)len);
		count(stream, COUNT_BYTES_TO_UPSTREAM, (int64_t)len);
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
	try_next_target(stream);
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
		stop_waiting(stream);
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
		return;
	}
	record_connect_failure(stream, status);
	if (may_retry_busy_target(stream, status))
		retry_after_busy_target(stream);
	else
		try_next_target(stream);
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

	TAILQ_INIT(&proxy->waiting);
	if (err == 0)
		err = gyre_timer_every(proxy->worker, GYRE_TIMER_MAX_US, refuse_overdue, NULL,
				       &proxy->wait_timer);
	if (err == 0)
		err = gyre_slab_create_per_conn(proxy->worker, sizeof(struct stream),
						&proxy->streams);
	return err < 0 ? err : accept_clients(proxy);
}
