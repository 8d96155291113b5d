/* Dividing a batch into rounds, mailing them to their workers, and running each worker's part. */
#include "round.h"

#include "broadcast.h"
#include "fetch.h"

#include <gyre/gyre.h>

#include <string.h>

/*
 * Returns the room that the fetch needs. If it would win a stale item, which it can do only once,
 * it is said not to fit until it is the first of a batch. Then its answer cannot be thrown away.
 */
static size_t room_needed(const struct batch *batch, size_t index, struct item *item)
{
	const struct request *request = &batch->commands[index].request;

	if (request->verb == VERB_META_GET && index > 0 && item && item_awaits_winner(item) &&
	    !request_is_change(request))
		return batch->stride + 1;
	return fetch_length(item, request);
}

/* Returns false if the answer does not fit. */
static bool run_fetch(struct shard *shard, struct batch *batch, size_t index, char *out)
{
	struct batch_command *command = &batch->commands[index];
	const struct request *request = &command->request;
	struct store *store = &shard->store;
	struct item *item = store_find(store, request->key, request->key_len).item;

	command->answer_len = room_needed(batch, index, item);
	command->is_hit = item;
	if (command->answer_len <= batch->stride) {
		command->answer_len = fetch_run(store, item, request, out);
		return true;
	}
	if (batch->count > 1)
		return false;
	batch->pin = pins_take(&shard->pins, store, item);
	batch->is_pin_refused = !batch->pin;
	if (batch->pin)
		batch->head_len = fetch_begin(store, item, request, out);
	return false;
}

static void run_part(struct shard *shard, struct batch *batch)
{
	shard_store(shard); /* updates its clock */
	if (batch->owners[0] == EVERY_WORKER) {
		broadcast_run(shard, &batch->commands[0].request, batch->answers);
		return;
	}
	for (size_t i = batch->round_start; i < batch->round_end; i++) {
		struct batch_command *command = &batch->commands[i];
		char *out = batch->answers + i * batch->stride;

		if (batch->owners[i] != shard->index)
			continue;
		if (!request_is_fetch(&command->request))
			command->answer_len = shard_change(shard, &command->request, out);
		else if (!run_fetch(shard, batch, i, out))
			return;
	}
}

void rounds_catch_up(struct shard *shard)
{
	for (struct batch *batch; (batch = round_log_read(&shard->log));)
		run_part(shard, batch);
}

/* Returns whether a command of the round, before this one, may change this one's key. */
static bool follows_change(const struct batch *batch, size_t index)
{
	const struct request *request = &batch->commands[index].request;

	for (size_t i = batch->round_start; i < index; i++) {
		const struct request *earlier = &batch->commands[i].request;

		if (request_is_change(earlier) && earlier->key_len == request->key_len &&
		    memcmp(earlier->key, request->key, request->key_len) == 0)
			return true;
	}
	return false;
}

/*
 * Returns whether the answers to these local fetches will fit. fetches has a bit for each command.
 * The result holds only while this worker runs nothing else.
 */
static bool answers_will_fit(const struct batch *batch, uint64_t fetches)
{
	struct store *store = shard_store(batch->origin);

	for (; fetches; fetches &= fetches - 1) {
		size_t index = __builtin_ctzll(fetches);
		const struct request *request = &batch->commands[index].request;
		struct item *item = store_find(store, request->key, request->key_len).item;

		if (room_needed(batch, index, item) > batch->stride || follows_change(batch, index))
			return false;
	}
	return true;
}

/* Chooses where the round ends, and returns its workers. */
static uint64_t plan_round(struct batch *batch, bool may_look_ahead)
{
	const struct round_log *log = &batch->origin->log;
	uint64_t workers = 0, remote_fetchers = 0, local_fetches = 0;
	size_t i = batch->round_start;

	if (batch->owners[0] == EVERY_WORKER) {
		batch->round_end = 1;
		return log->everyone;
	}
	for (; i < batch->count; i++) {
		if (batch->owners[i] == NO_WORKER)
			continue;

		const struct request *request = &batch->commands[i].request;
		uint64_t owner = UINT64_C(1) << batch->owners[i];
		bool is_change = request_is_change(request);

		if (is_change && remote_fetchers & ~owner)
			break;
		if (is_change && owner != log->self && local_fetches) {
			if (!may_look_ahead || !answers_will_fit(batch, local_fetches))
				break;
			local_fetches = 0;
		}
		if (request_is_fetch(request) && owner == log->self)
			local_fetches |= UINT64_C(1) << i;
		else if (request_is_fetch(request))
			remote_fetchers |= owner;
		workers |= owner;
	}
	batch->round_end = i;
	return workers;
}

/*
 * Runs this worker's part of the next round, and returns the other workers that need mail. A round
 * of one worker happens at one moment anyway, so it stays out of the log.
 *
 * Looking ahead is slow, so it is given up if another worker appends to the log meanwhile.
 */
static uint64_t begin_round(struct batch *batch)
{
	struct shard *shard = batch->origin;

	for (bool may_look_ahead = true;; may_look_ahead = false) {
		rounds_catch_up(shard);

		uint64_t workers = plan_round(batch, may_look_ahead);

		batch->is_logged = __builtin_popcountll(workers) > 1;
		if (!batch->is_logged) {
			if (workers == shard->log.self)
				run_part(shard, batch);
			return workers & ~shard->log.self;
		}
		workers = round_log_append(&shard->log, batch, workers);
		if (workers) {
			rounds_catch_up(shard);
			return workers & ~shard->log.self;
		}
	}
}

/* Cuts the batch short at the first answer that did not fit. */
static void end_round(struct batch *batch)
{
	for (; batch->round_start < batch->round_end; batch->round_start++) {
		uint32_t len = batch->commands[batch->round_start].answer_len;

		if (len > batch->stride) {
			batch->unfit_len = len;
			batch->count = batch->round_start;
			return;
		}
	}
}

/* Runs rounds until one needs mail, which it leaves for send_mail(), or the batch is finished. */
static void advance(struct batch *batch)
{
	for (; batch->round_start < batch->count; end_round(batch)) {
		batch->unmailed = begin_round(batch);
		if (batch->unmailed) {
			batch->mail_due = __builtin_popcountll(batch->unmailed);
			STAILQ_INSERT_TAIL(&batch->origin->unmailed, batch, link);
			return;
		}
	}
	batch_finish(batch);
}

/* Mail fails only when the service has stopped. */
static void count_mail_back(struct batch *batch, int status)
{
	batch->has_failed |= status < 0;
	if (--batch->mail_due > 0)
		return;
	if (batch->has_failed) {
		batch_cancel(batch);
		return;
	}
	end_round(batch);
	advance(batch);
}

static void on_mail(struct gyre_worker *worker, struct gyre_mail *mail)
{
	struct shard *shard = gyre_worker_state(worker);
	struct batch *batch = gyre_mail_arg(mail);

	rounds_catch_up(shard);
	if (!batch->is_logged)
		run_part(shard, batch);
}

static void on_mail_back(struct gyre_mail *mail, int status);

/* The cache sends no other mail. So after a refusal, on_mail_back() is sure to run and retry. */
static void send_mail(struct shard *shard)
{
	for (struct batch *batch; (batch = STAILQ_FIRST(&shard->unmailed));) {
		int err = gyre_mail_to(shard->mailer, __builtin_ctzll(batch->unmailed),
				       GYRE_OPTS(gyre_mail_opts, .run = on_mail,
						 .done = on_mail_back, .arg = batch));

		if (err == -EAGAIN)
			return;
		batch->unmailed &= batch->unmailed - 1;
		if (!batch->unmailed)
			STAILQ_REMOVE_HEAD(&shard->unmailed, link);
		if (err < 0)
			count_mail_back(batch, err);
	}
}

static void on_mail_back(struct gyre_mail *mail, int status)
{
	struct batch *batch = gyre_mail_arg(mail);
	struct shard *shard = batch->origin;

	count_mail_back(batch, status);
	send_mail(shard);
}

void rounds_run(struct batch *batch)
{
	struct shard *shard = batch->origin;

	advance(batch);
	send_mail(shard);
}
