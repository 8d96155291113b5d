/*
 * Runs a stream of memcached commands on an empty store three times: whole, byte by byte and in
 * pieces of varying length. The replies must be the same. In the input, '~' and a count byte repeat
 * the previous character, so that short inputs can reach the limits.
 */
#include "change.h"
#include "fetch.h"
#include "fuzz.h"
#include "parser.h"

#include <string.h>

#define STREAM_MAX_BYTES 6000
#define REPEATS_PER_UNIT 16
#define REPLIES_MAX_BYTES (STREAM_MAX_BYTES * STREAM_MAX_BYTES)
#define PAGES 2

struct run {
	struct parser parser;
	struct store store;
	bool is_closed;
	size_t len;
	char replies[REPLIES_MAX_BYTES];
};

static size_t expand(const uint8_t *data, size_t size, char *stream)
{
	size_t len = 0;

	for (size_t i = 0; i < size && len < STREAM_MAX_BYTES; i++) {
		if (data[i] != '~' || len == 0 || i + 1 == size) {
			stream[len++] = data[i];
			continue;
		}
		for (int n = data[++i] * REPEATS_PER_UNIT; n > 0 && len < STREAM_MAX_BYTES;
		     n--, len++)
			stream[len] = stream[len - 1];
	}
	return len;
}

static size_t run_request(struct run *run, const struct request *request, char *out)
{
	struct store *store = &run->store;

	if (request_is_fetch(request)) {
		struct item *item = store_find(store, request->key, request->key_len).item;
		size_t most = fetch_length(item, request);
		size_t len = fetch_run(store, item, request, out);

		REQUIRE(request->meta ? len <= most : len == most);
		return len;
	}
	if (request_has_key(request)) {
		size_t len = change_apply(store, request, out);

		REQUIRE(len <= change_reply_bytes(request));
		return len;
	}
	if (request->verb == VERB_FLUSH)
		store_flush(store, request->exptime ? store_expiry(store, request->exptime) : 0);
	run->is_closed = request_ends_connection(request);
	if (request->value)
		memcpy(out, request->value, request->value_len);
	else
		*out = request->verb;
	return request->value ? request->value_len : request->verb != VERB_NONE;
}

/* Runs the complete requests in data, as on_data does, and returns the bytes consumed. */
static size_t consume_requests(struct run *run, const char *data, size_t len)
{
	size_t consumed = 0;

	while (consumed < len && !run->is_closed) {
		struct parser before = run->parser;
		struct request request;
		char key_space[KEY_MAX_BYTES];
		size_t step = parser_next(&run->parser, data + consumed, len - consumed, &request,
					  key_space);

		REQUIRE(step <= len - consumed && request.reply_bytes <= META_REPLY_MAX_BYTES);
		if (step == 0) {
			REQUIRE(run->parser.stage == before.stage);
			break;
		}
		REQUIRE(!request_has_key(&request) ||
			(request.key_len > 0 && request.key_len <= KEY_MAX_BYTES));

		size_t reply_len = run_request(run, &request, run->replies + run->len);

		run->len += request.noreply ? 0 : reply_len;
		consumed += step;
	}
	return consumed;
}

/*
 * Delivers the stream piece bytes at a time. If piece is 0, the stream's bytes choose each length.
 */
static void feed(struct run *run, const char *stream, size_t len, size_t piece)
{
	static _Alignas(struct extent) char memory[PAGES][PAGE_BYTES];
	static const char secret[STORE_SECRET_BYTES] = "any bytes will do";
	static char view[STREAM_MAX_BYTES];
	void *pages[PAGES] = {memory[0], memory[1]};

	store_init(&run->store, pages, PAGES, secret);
	run->parser = (struct parser){0};
	run->is_closed = false;
	run->len = 0;
	for (size_t consumed = 0, arrived = 0; arrived < len && !run->is_closed;) {
		arrived += piece ?: 1 + ((uint8_t)stream[arrived] + arrived) % 61;
		arrived = arrived < len ? arrived : len;

		/*
		 * The bytes go at the array's end, so that the sanitizer catches a read past them.
		 */
		size_t pending = arrived - consumed;

		consumed += consume_requests(
			run, memcpy(view + sizeof(view) - pending, stream + consumed, pending),
			pending);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct run whole, split;
	char stream[STREAM_MAX_BYTES];
	size_t len = expand(data, size, stream);

	feed(&whole, stream, len, len);
	for (size_t piece = 0; piece < 2; piece++) {
		feed(&split, stream, len, piece);
		REQUIRE(split.is_closed == whole.is_closed && split.len == whole.len);
		REQUIRE(memcmp(split.replies, whole.replies, whole.len) == 0);
		REQUIRE(split.store.last_serial == whole.store.last_serial);
	}
	return 0;
}
