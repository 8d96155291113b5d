/*
 * Parses a connection's requests and runs each one. A request takes effect only once there is room
 * for its reply, or for the start of a large one. It stays unconsumed until all of the reply is
 * queued, and Gyre passes it to on_data again whenever there is more room.
 */
#include "session.h"

#include "change.h"
#include "fetch.h"
#include "round.h"

#include <gyre/gyre.h>

#include <string.h>

/* A refused client tends to reconnect at once, and must not use up log.rate. */
#define BINARY_WARNING_INTERVAL_US (60 * GYRE_SEC)

_Static_assert(META_REPLY_MAX_BYTES <= GYRE_SEND_IN_PLACE_MAX,
	       "only a value makes an answer large");

static void write_to_reply(void *reply, const char *bytes, size_t len)
{
	gyre_reply_write(reply, bytes, len);
}

/* A reply slot reserves room for the whole answer at once, however many extents the item has. */
static int send_whole(struct gyre_conn *conn, struct store *store, struct item *item,
		      const struct request *request, size_t len)
{
	char head[FETCH_HEAD_MAX_BYTES];
	struct gyre_reply *reply;
	int err = reserve_answer(conn, len, &reply);

	if (err < 0)
		return err;
	gyre_reply_write(reply, head, fetch_begin(store, item, request, head));
	fetch_stream(item, request, write_to_reply, reply);
	gyre_reply_finish(reply);
	fetch_count(store, true, request);
	return 0;
}

/* Sends the answer's head, and as much of the rest as the connection wants. */
static int send_pinned(struct gyre_conn *conn, struct pin *pin, const struct request *request)
{
	struct client *client = gyre_conn_state(conn);
	struct store *store = &client->shard->store;
	void *space;
	int err = gyre_conn_send_begin(conn, FETCH_HEAD_MAX_BYTES, &space);

	if (err < 0) {
		pin_release(pin);
		return err;
	}
	gyre_conn_send_commit(conn, fetch_begin(store, pin->item, request, space));
	fetch_count(store, true, request);
	transfer_begin(&client->transfer, pin);
	return transfer_continue(&client->transfer, conn, request);
}

/*
 * Begins a transfer if the answer is more than the connection wants now. Only the first unconsumed
 * request may do that, because during a drain Gyre might never show a later one again.
 */
static __attribute__((noinline)) int fetch_large(struct gyre_conn *conn, struct item *item,
						 const struct request *request, bool is_first)
{
	struct client *client = gyre_conn_state(conn);
	struct store *store = &client->shard->store;
	size_t wanted, len = fetch_length(item, request);
	int err = gyre_conn_demand(conn, &wanted);

	if (err < 0)
		return err;
	if (len > wanted && !is_first)
		return -EAGAIN;

	struct pin *pin = len > wanted ? pins_take(&client->shard->pins, store, item) : NULL;

	return pin ? send_pinned(conn, pin, request) : send_whole(conn, store, item, request, len);
}

static int fetch_locally(struct gyre_conn *conn, struct store *store, const struct request *request,
			 bool is_first)
{
	struct item *item = store_find(store, request->key, request->key_len).item;
	size_t len = fetch_length(item, request);

	if (len > GYRE_SEND_IN_PLACE_MAX)
		return fetch_large(conn, item, request, is_first);
	if (len > 0) {
		void *space;
		int err = gyre_conn_send_begin(conn, len, &space);

		if (err < 0)
			return err;
		gyre_conn_send_commit(conn, fetch_run(store, item, request, space));
	}
	fetch_count(store, item, request);
	return 0;
}

static int change_locally(struct gyre_conn *conn, struct shard *shard,
			  const struct request *request)
{
	char unsent[CHANGE_REPLY_MAX_BYTES];
	void *space = unsent;
	int err = request->noreply
			  ? 0
			  : gyre_conn_send_begin(conn, change_reply_bytes(request), &space);

	if (err < 0)
		return err;

	size_t len = shard_change(shard, request, space);

	if (!request->noreply)
		gyre_conn_send_commit(conn, len);
	return 0;
}

static int send_version(struct gyre_conn *conn, const struct shard *shard)
{
	char line[sizeof("VERSION \r\n") + VERSION_MAX_BYTES];
	const char *end = stpcpy(stpcpy(stpcpy(line, "VERSION "), shard->stats.version), "\r\n");

	return gyre_conn_send(conn, line, end - line);
}

/* It is not inlined, so that other requests avoid its stack frame. */
static __attribute__((noinline)) int send_settings(struct gyre_conn *conn,
						   const struct shard *shard)
{
	char text[STATS_MAX_BYTES];
	size_t len = stats_format_settings(shard->worker, gyre_conn_local(conn).port, text);

	return gyre_conn_send(conn, text, len);
}

static void log_binary_client(const struct gyre_conn *conn, struct shard *shard)
{
	uint64_t now_us = gyre_worker_now_us(shard->worker);

	if (now_us < shard->next_binary_warning_us)
		return;
	shard->next_binary_warning_us = now_us + BINARY_WARNING_INTERVAL_US;

	struct gyre_addr peer = gyre_conn_remote(conn);
	char text[GYRE_ADDR_TEXT_SIZE];

	gyre_log(GYRE_LOG_WARNING,
		 "refused %s, which speaks the binary protocol; set it to use the text protocol",
		 gyre_addr_format(&peer, text));
}

static int run_keyless(struct gyre_conn *conn, struct shard *shard, const struct request *request)
{
	enum verb verb = request->verb;

	if (verb == VERB_VERSION)
		return send_version(conn, shard);
	if (verb == VERB_STATS_SETTINGS)
		return send_settings(conn, shard);

	int err = request->noreply || request->value_len == 0
			  ? 0
			  : gyre_conn_send(conn, request->value, request->value_len);

	if (err < 0)
		return err;
	if (verb == VERB_BINARY)
		log_binary_client(conn, shard);
	shard->store.counts[COUNT_BAD_COMMANDS] += request_is_error(request);
	return request_ends_connection(request) ? -EPIPE : 0;
}

/* After -EAGAIN the request is tried again later. Any other error closes the connection. */
static int run_locally(struct gyre_conn *conn, struct client *client, const struct request *request,
		       bool is_first)
{
	struct store *store = &client->shard->store;

	if (__builtin_expect(request_is_fetch(request), true))
		return fetch_locally(conn, store, request, is_first);
	return request_has_key(request) ? change_locally(conn, client->shard, request)
					: run_keyless(conn, client->shard, request);
}

static unsigned int choose_worker(const struct shard *shard, const struct request *request)
{
	if (!request_has_key(request))
		return request->verb <= VERB_STATS_RESET ? EVERY_WORKER : shard->index;
	return shard->is_only_worker
		       ? shard->index
		       : gyre_pick_by_key(shard->mailer, request->key, request->key_len);
}

/*
 * Consumes nothing until the batch has run. If more packets have arrived already, it first lets
 * Gyre join them to this one, so that a pipeline of small packets does not make small batches.
 */
static __attribute__((noinline)) size_t start_batch(struct gyre_conn *conn, const char *data,
						    size_t len, const struct first_request *first)
{
	struct batch *batch;

	if (gyre_conn_unread(conn) > len && len < batch_input_wanted(first))
		return 0;

	int err = batch_create(conn, data, len, first, &batch);

	if (err == 0)
		rounds_run(batch);
	else if (err != -EAGAIN)
		gyre_conn_close(conn);
	return 0;
}

static size_t run_requests(struct gyre_conn *conn, struct client *client, const char *data,
			   size_t len)
{
	char key_space[KEY_MAX_BYTES];
	size_t consumed = 0;

	while (consumed < len) {
		struct parser after = client->parser;
		struct request request;
		size_t step =
			parser_next(&after, data + consumed, len - consumed, &request, key_space);

		if (step == 0)
			break;

		unsigned int owner = choose_worker(client->shard, &request);

		if (owner != client->shard->index)
			return consumed
				       ?: start_batch(conn, data, len,
						      &(struct first_request){
							      &request, {after, step}, owner});

		int err = run_locally(conn, client, &request, consumed == 0);

		if (err == -EAGAIN)
			break;
		if (err < 0) {
			gyre_conn_close(conn);
			return len;
		}
		client->parser = after;
		consumed += step;
	}
	return consumed;
}

/* Sends more of the first request's answer, and consumes the request once all is sent. */
static __attribute__((noinline)) size_t
continue_answer(struct gyre_conn *conn, struct client *client, const char *data, size_t len)
{
	struct parser after = client->parser;
	struct request request;
	char key_space[KEY_MAX_BYTES];
	size_t step = parser_next(&after, data, len, &request, key_space);
	int err = transfer_continue(&client->transfer, conn, &request);

	if (err < 0 && err != -EAGAIN)
		gyre_conn_abort(conn);
	if (err < 0)
		return 0;
	client->parser = after;
	return step;
}

/* Every request comes this way, so the parser and the lookup are inlined. */
static __attribute__((flatten)) size_t on_data(struct gyre_conn *conn, const void *data, size_t len)
{
	struct client *client = gyre_conn_state(conn);
	size_t answered = client->answered_bytes;

	if (answered > 0) {
		client->answered_bytes = 0;
		return answered;
	}
	if (client->transfer.pin)
		return continue_answer(conn, client, data, len);
	shard_store(client->shard);
	if (!client->shard->is_only_worker)
		rounds_catch_up(client->shard);
	return run_requests(conn, client, data, len);
}

static void on_open(struct gyre_conn *conn)
{
	struct client *client = gyre_conn_state(conn);

	client->shard = gyre_conn_arg(conn);
	client->shard->store.counts[COUNT_ACCEPTED]++;
	client->shard->store.counts[COUNT_CONNECTIONS]++;
}

/* A batch that is still running learns from its reply slot that the connection has gone. */
static void on_close(struct gyre_conn *conn, int status)
{
	struct client *client = gyre_conn_state(conn);

	(void)status;
	if (!client->shard)
		return;
	transfer_end(&client->transfer);
	client->shard->store.counts[COUNT_CONNECTIONS]--;
}

int session_listen(struct shard *shard, uint64_t idle_timeout_us)
{
	return gyre_listen(
		shard->worker, NULL,
		GYRE_OPTS(gyre_conn_opts, .on_open = on_open, .on_data = on_data,
			  .on_close = on_close, .arg = shard, .state_size = sizeof(struct client),
			  .max_message = REQUEST_MAX_BYTES, .idle_timeout_us = idle_timeout_us),
		NULL);
}
