/* Filling a batch from a connection's input, and sending its answers. round.c runs it. */
#include "batch.h"

#include "broadcast.h"
#include "change.h"
#include "fetch.h"

#include <gyre/gyre.h>

#include <string.h>

/* A batch asks for this much room, however little the connection wants. */
#define MIN_ROOM_BYTES 4096

_Static_assert(MIN_ROOM_BYTES >= BATCH_MAX_COMMANDS * CHANGE_REPLY_MAX_BYTES &&
		       MIN_ROOM_BYTES >= STATS_MAX_BYTES && MIN_ROOM_BYTES >= META_REPLY_MAX_BYTES,
	       "only a fetch's answer can be too large");
_Static_assert(BROADCAST_SCRATCH_BYTES <= BATCH_ANSWER_BYTES, "every worker's counts fit");

/* A batch of a single worker ends before on_data returns. */
int batch_create_slab(struct shard *shard)
{
	STAILQ_INIT(&shard->unmailed);
	STAILQ_INIT(&shard->cancelled);
	return gyre_slab_create(shard->worker, sizeof(struct batch),
				shard->is_only_worker ? 1 : LOG_MAX_OPEN_ROUNDS,
				&shard->batch_slab);
}

static void free_batch(struct batch *batch)
{
	gyre_buf_unref(batch->buf);
	gyre_slab_put(batch->origin->batch_slab, batch);
}

static size_t clamp(size_t value, size_t least, size_t most)
{
	if (value < least)
		return least;
	return value < most ? value : most;
}

size_t batch_input_wanted(const struct first_request *first)
{
	return clamp((size_t)first->end.offset * BATCH_MAX_COMMANDS, BATCH_INPUT_BYTES,
		     BATCH_MAX_INPUT_BYTES);
}

/* Only several answers together are worth a buffer. A single large one is sent from its item. */
static size_t choose_room(struct gyre_conn *conn, const struct client *client, bool is_alone)
{
	size_t wanted, most = BATCH_ANSWER_BYTES, longest = client->longest_answer;

	if (client->needs_copy)
		return longest;
	if (!is_alone && longest <= BATCH_MAX_ANSWER_BYTES / 2)
		most = clamp(longest * BATCH_MAX_COMMANDS, most, BATCH_MAX_ANSWER_BYTES);
	return gyre_conn_demand(conn, &wanted) < 0 ? MIN_ROOM_BYTES
						   : clamp(wanted, MIN_ROOM_BYTES, most);
}

static const char *copy_input(struct batch *batch, const char *bytes, size_t len)
{
	batch->input += len;
	batch->input_left -= len;
	return memcpy(batch->input - len, bytes, len);
}

/* Copies the key, the value and the flags, because the connection's input does not outlast on_data.
 */
static void add_command(struct batch *batch, const struct request *request, unsigned int owner,
			const struct input_mark *end)
{
	struct batch_command *command = &batch->commands[batch->count];

	command->request = *request;
	command->answer_len = 0;
	batch->owners[batch->count] = owner;
	batch->marks[++batch->count] = *end;
	if (!request_has_key(request))
		return;
	command->request.key = copy_input(batch, request->key, request->key_len);
	if (request->value)
		command->request.value = copy_input(batch, request->value, request->value_len);
	if (request->meta)
		command->request.meta = copy_input(batch, request->meta, request->meta_len);
}

/* Returns limit, or less if so many equal parts of room would not hold this request's reply. */
static size_t limit_for_reply(const struct request *request, size_t room, size_t limit)
{
	return request->meta ? clamp(room / request->reply_bytes, 0, limit) : limit;
}

/* Stops before a request that must run by itself, such as a flush_all, an error or a quit. */
static void add_following(struct batch *batch, const char *data, size_t len, size_t room,
			  size_t limit)
{
	struct input_mark mark = batch->marks[batch->count];
	char key_space[KEY_MAX_BYTES];

	limit = limit_for_reply(&batch->commands[0].request, room, limit);
	while (batch->count < limit && batch->count < BATCH_MAX_COMMANDS && mark.offset < len) {
		struct request request;
		size_t step = parser_next(&mark.parser, data + mark.offset, len - mark.offset,
					  &request, key_space);
		unsigned int owner = NO_WORKER;

		if (step == 0 || request_input_bytes(&request) > batch->input_left)
			return;
		limit = limit_for_reply(&request, room, limit);
		if (batch->count >= limit)
			return;
		if (request_has_key(&request))
			owner = gyre_pick_by_key(batch->origin->mailer, request.key,
						 request.key_len);
		else if (request.verb != VERB_NONE && request.verb != VERB_FIXED_REPLY)
			return;
		mark.offset += step;
		add_command(batch, &request, owner, &mark);
	}
}

/*
 * Takes the reply slot, and a buffer if the batch's own space is too small. With two buffers, it
 * could lose its place in the line for one while it waited for the other.
 */
static int reserve(struct batch *batch, struct gyre_conn *conn, size_t input_len, size_t room)
{
	size_t for_input = input_len > sizeof(batch->input_space) ? input_len : 0;
	size_t for_answers = room > sizeof(batch->answer_space) ? room : 0;
	char *bytes = NULL;

	if (for_input + for_answers > 0) {
		int err =
			gyre_buf_alloc(batch->origin->worker, for_answers + for_input, &batch->buf);

		if (err < 0)
			return err;
		bytes = gyre_buf_data(batch->buf);
	}
	batch->answers = for_answers ? bytes : batch->answer_space;
	batch->input = for_input ? bytes + for_answers : batch->input_space;
	batch->input_left = input_len;
	return reserve_answer(conn, room, &batch->reply);
}

int batch_create(struct gyre_conn *conn, const char *data, size_t len,
		 const struct first_request *first, struct batch **created)
{
	const struct client *client = gyre_conn_state(conn);
	size_t first_len = first->end.offset;
	bool is_alone = first_len == len || first_len >= BATCH_MAX_INPUT_BYTES ||
			first->owner == EVERY_WORKER || client->needs_copy;
	size_t input_len = is_alone ? clamp(request_input_bytes(first->request), 0, first_len)
				    : clamp(len, 0, BATCH_MAX_INPUT_BYTES);
	size_t room = choose_room(conn, client, is_alone);
	struct batch *batch = gyre_slab_get(client->shard->batch_slab);

	if (!batch)
		return -EAGAIN;
	memset(batch, 0, offsetof(struct batch, marks));
	batch->origin = client->shard;
	batch->marks[0] = (struct input_mark){.parser = client->parser};

	int err = reserve(batch, conn, input_len, room);

	if (err < 0) {
		free_batch(batch);
		return err;
	}
	add_command(batch, first->request, first->owner, &first->end);
	if (first->owner == EVERY_WORKER)
		broadcast_prepare(batch->origin, &batch->commands[0].request);
	if (!is_alone)
		add_following(batch, data, len, room, room / (client->longest_answer ?: 1));
	batch->stride = room / batch->count;
	gyre_conn_pause(conn);
	*created = batch;
	return 0;
}

/* A fetch is counted only now, because one that follows an answer that did not fit is run again. */
static void count_command(const struct batch *batch, size_t index)
{
	const struct batch_command *command = &batch->commands[index];
	struct shard *shard = batch->origin;

	if (request_is_fetch(&command->request))
		fetch_count(&shard->store, command->is_hit, &command->request);
	shard->store.counts[COUNT_FORWARDED] +=
		request_has_key(&command->request) && batch->owners[index] != shard->index;
}

/* Joins the answers and writes them to the reply. Returns the most room that one needed. */
static uint32_t write_answers(struct batch *batch)
{
	uint32_t longest = 0;
	size_t total = 0;

	for (size_t i = 0; i < batch->count; i++) {
		const struct request *request = &batch->commands[i].request;
		bool is_fixed = batch->owners[i] == NO_WORKER;
		uint32_t len = is_fixed ? request->value_len : batch->commands[i].answer_len;

		count_command(batch, i);
		if (request->noreply || len == 0)
			continue;
		memmove(batch->answers + total,
			is_fixed ? request->value : batch->answers + i * batch->stride, len);
		total += len;
		len += request->reply_bytes;
		longest = len > longest ? len : longest;
	}
	gyre_reply_write(batch->reply, batch->answers, total);
	return longest;
}

static void write_broadcast_answer(struct batch *batch)
{
	const struct request *request = &batch->commands[0].request;
	char text[STATS_MAX_BYTES];
	size_t len = broadcast_finish(batch->origin, request, batch->answers, text);

	if (!request->noreply)
		gyre_reply_write(batch->reply, text, len);
}

void batch_finish(struct batch *batch)
{
	struct gyre_conn *conn = gyre_reply_conn(batch->reply);
	struct transfer transfer = {0};
	uint32_t longest = 0;

	if (batch->owners[0] == EVERY_WORKER)
		write_broadcast_answer(batch);
	else
		longest = write_answers(batch);
	if (batch->pin) {
		count_command(batch, 0);
		gyre_reply_write(batch->reply, batch->answers, batch->head_len);
		transfer_begin(&transfer, batch->pin);
	}
	gyre_reply_finish(batch->reply);
	if (conn) {
		struct client *client = gyre_conn_state(conn);

		client->parser = batch->marks[batch->count].parser;
		client->answered_bytes = batch->marks[batch->count].offset;
		client->transfer = transfer;
		client->longest_answer =
			batch->unfit_len ?: clamp(longest, client->longest_answer / 2, SIZE_MAX);
		client->needs_copy = batch->is_pin_refused;
		gyre_conn_resume(conn);
	} else {
		transfer_end(&transfer);
	}
	free_batch(batch);
}

void batch_cancel(struct batch *batch)
{
	struct gyre_conn *conn = gyre_reply_conn(batch->reply);

	if (conn)
		gyre_conn_abort(conn);
	gyre_reply_finish(batch->reply);
	STAILQ_INSERT_TAIL(&batch->origin->cancelled, batch, link);
}

void batch_free_cancelled(struct shard *shard)
{
	for (struct batch *batch; (batch = STAILQ_FIRST(&shard->cancelled));) {
		STAILQ_REMOVE_HEAD(&shard->cancelled, link);
		free_batch(batch);
	}
}
