/*
 * Writes the answer to a fetch. An item stores most of its answer ready to send, so a get of an
 * item that lies in one extent is a single copy.
 */
#include "fetch.h"

#include "decimal.h"
#include "meta.h"

#include <string.h>

#define VALUE "VALUE "
#define CRLF "\r\n"
#define END "END\r\n"
#define LEN(text) (sizeof(text) - 1)

static bool shows_cas(const struct request *request)
{
	return request->verb == VERB_GETS || request->verb == VERB_GATS;
}

size_t fetch_length(struct item *item, const struct request *request)
{
	if (request->verb == VERB_META_GET)
		return request->reply_bytes +
		       (meta_get_shows_value(item, request) ? item->value_len : 0);

	size_t len = request->is_last ? LEN(END) : 0;

	if (!item)
		return len;
	if (shows_cas(request))
		len += 1 + decimal_length(item_cas(item));
	return len + LEN(VALUE) + item_text_len(item) + LEN(CRLF);
}

/* This is mempcpy(), which the compiler does not inline in strict C11. */
static char *copy(char *out, const char *bytes, size_t len)
{
	return (char *)memcpy(out, bytes, len) + len;
}

static size_t write_head(struct item *item, const struct request *request, char *out)
{
	struct cursor cursor = item_text(item);
	size_t len = item->key_len + item->suffix_len;
	char *at = copy(out, VALUE, LEN(VALUE));

	cursor_read(&cursor, at, len);
	at += len;
	if (shows_cas(request))
		at = decimal_write(copy(at, " ", 1), item_cas(item));
	return copy(at, CRLF, LEN(CRLF)) - out;
}

size_t fetch_begin(struct store *store, struct item *item, const struct request *request, char *out)
{
	if (request->verb == VERB_META_GET)
		return meta_get(store, &item, request, out);
	if (request_is_gat(request))
		store_set_expiry(store, item, store_expiry(store, request->exptime));
	store_mark_fetched(store, item);
	return write_head(item, request, out);
}

const char *fetch_tail(const struct request *request)
{
	return request->is_last ? CRLF END : CRLF;
}

void fetch_stream(struct item *item, const struct request *request, fetch_sink_fn *sink, void *arg)
{
	struct cursor cursor = item_value(item);

	for (size_t left = item->value_len, step; left > 0; left -= step) {
		char *bytes;

		step = cursor_next_span(&cursor, left, &bytes);
		sink(arg, bytes, step);
	}
	sink(arg, fetch_tail(request), strlen(fetch_tail(request)));
}

static void append(void *arg, const char *bytes, size_t len)
{
	char **out = arg;

	*out = copy(*out, bytes, len);
}

static __attribute__((noinline)) size_t run_in_pieces(struct store *store, struct item *item,
						      const struct request *request, char *out)
{
	bool is_meta = request->verb == VERB_META_GET;
	char *at = out + (is_meta ? meta_get(store, &item, request, out)
				  : fetch_begin(store, item, request, out));

	if (!is_meta || meta_get_shows_value(item, request))
		fetch_stream(item, request, append, &at);
	return at - out;
}

size_t fetch_run(struct store *store, struct item *item, const struct request *request, char *out)
{
	char *at = out;

	if (item ? request->verb != VERB_GET || item->extent.next : request->verb == VERB_META_GET)
		return run_in_pieces(store, item, request, out);
	if (item) {
		store_mark_fetched(store, item);
		at = copy(at, VALUE, LEN(VALUE));
		at = copy(at, item->text, item_text_len(item));
		at = copy(at, CRLF, LEN(CRLF));
	}
	return (request->is_last ? copy(at, END, LEN(END)) : at) - out;
}

void fetch_count(struct store *store, bool is_hit, const struct request *request)
{
	bool is_touch = request->verb > VERB_GETS &&
			(request_is_gat(request) || request_has_flag(request, 'T'));

	store->counts[(is_touch ? COUNT_TOUCH_HITS : COUNT_GET_HITS) + !is_hit]++;
}
