/*
 * Opens a stream's upstream connection. It tries one target after another, waits for a name that is
 * being looked up, and refuses the client if nothing is left to try.
 */
#include "stream.h"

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

void opening_stop_waiting(struct stream *stream)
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
		opening_stop_waiting(stream);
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
	stream_count(stream, COUNT_CONNECT_FAILURES, 1);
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
	stream_count(stream, COUNT_CONNECTS, 1);
	target_set_add(&stream->tried, target - proxy->targets);
	if (err < 0) {
		record_connect_failure(stream, err);
		return err;
	}
	/* A first connect keeps the short timeout, so that a dead target is found out promptly. */
	if (target->health->is_slow && stream->last_failure == -ETIMEDOUT)
		health_allow_slow_connect(proxy, stream->upstream);
	gyre_conn_set_state(stream->upstream, stream);
	stream_count(stream, COUNT_STREAMS, 1);
	return 0;
}

/*
 * Connects to the next target, or refuses the client if none is left. A worker that has no
 * connection to spare refuses at once, because waiting clients would hold the very connections that
 * they wait for.
 */
void opening_try_next(struct stream *stream)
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
		opening_try_next(stream);
}

void opening_retry(struct stream *stream, int status)
{
	record_connect_failure(stream, status);
	if (may_retry_busy_target(stream, status))
		retry_after_busy_target(stream);
	else
		opening_try_next(stream);
}

/*
 * Tries again for the clients that wait for a name, after a lookup or a reload. One that still has
 * nothing to try keeps its place and its deadline.
 */
void opening_wake(struct proxy *proxy)
{
	struct stream *next = TAILQ_FIRST(&proxy->waiting);
	const struct stream *last = TAILQ_LAST(&proxy->waiting, waiting_streams);
	bool may_wait = resolver_has_new_names(proxy);

	for (struct stream *stream; (stream = next);) {
		next = stream == last ? NULL : TAILQ_NEXT(stream, link);
		if (may_wait && !balance_can_pick(proxy, stream->client, tried_by(proxy, stream)))
			continue;
		opening_stop_waiting(stream);
		opening_try_next(stream);
	}
}

int opening_start(struct proxy *proxy)
{
	TAILQ_INIT(&proxy->waiting);
	return gyre_timer_every(proxy->worker, GYRE_TIMER_MAX_US, refuse_overdue, NULL,
				&proxy->wait_timer);
}
