/*
 * The meta commands of memcached's protocol.txt. ms and ma run the classic command that their mode
 * names. The public functions are not inlined, so that a get or a set avoids their stack frames.
 */
#include "meta.h"

#include "base64.h"
#include "change.h"
#include "meta_flags.h"
#include "word.h"

/* One command as it runs. */
struct meta {
	struct store *store;
	struct lookup *lookup;
	const struct request *request;
	struct meta_tokens tokens;
	bool has_created, has_won;
};

static bool has(const struct meta *meta, char letter)
{
	return request_has_flag(meta->request, letter);
}

static char *write_text(char *out, const char *text, size_t len)
{
	return (char *)memcpy(out, text, len) + len;
}

static char *write_letter(char *out, char letter)
{
	return write_text(out, (char[]){' ', letter}, 2);
}

static char *write_number(char *out, char letter, uint64_t number)
{
	return decimal_write(write_letter(out, letter), number);
}

static char *write_key(const struct meta *meta, char *out)
{
	const struct request *request = meta->request;

	out = write_letter(out, 'k');
	if (has(meta, 'b'))
		return write_letter(base64_write(out, request->key, request->key_len), 'b');
	return write_text(out, request->key, request->key_len);
}

/* The seconds are rounded up, so that an item that is still alive never shows 0. */
static char *write_ttl(const struct store *store, const struct item *item, char *out)
{
	if (item->expiry_us == NEVER)
		return write_text(write_letter(out, 't'), "-1", 2);

	uint64_t left_us = item->expiry_us > store->now_us ? item->expiry_us - store->now_us : 0;

	return write_number(out, 't', (left_us + US_PER_S - 1) / US_PER_S);
}

static void set_exptime(const struct meta *meta, int64_t exptime)
{
	store_set_expiry(meta->store, meta->lookup->item, store_expiry(meta->store, exptime));
}

static bool is_due_for_recache(const struct meta *meta, const struct item *item)
{
	int64_t exptime = meta->tokens.recache_exptime;

	return exptime != 0 && item->expiry_us < store_expiry(meta->store, exptime);
}

static char *run_flag(struct meta *meta, struct word flag, char *out)
{
	struct item *item = meta->lookup->item;

	if (flag.at[0] == 'O')
		return write_text(write_text(out, " ", 1), flag.at, flag.len);
	if (flag.at[0] == 'k')
		return write_key(meta, out);
	if (!item) /* this is the flag c of an ms that has failed */
		return write_number(out, 'c', 0);
	switch (flag.at[0]) {
	case 'c':
		return write_number(out, 'c', item_cas(item));
	case 'f':
		return write_number(out, 'f', item_flags(item));
	case 'h':
		return write_number(out, 'h', item->was_fetched);
	case 'l':
		return write_number(out, 'l', meta->store->now_s - item->used_s);
	case 's':
		return write_number(out, 's', item->value_len);
	case 't':
		return write_ttl(meta->store, item, out);
	case 'T':
		set_exptime(meta, meta->tokens.exptime);
		return out;
	case 'N':
		if (meta->has_created)
			set_exptime(meta, meta->tokens.create_exptime);
		return out;
	case 'R':
		meta->has_won |= !item->has_winner && is_due_for_recache(meta, item);
		return out;
	default:
		return out;
	}
}

/*
 * Runs those of the request's flags that are in letters, and writes what they return. They run in
 * the order sent, so a t gives the old lifetime if it comes before a T.
 */
static char *run_flags(struct meta *meta, const char *letters, char *out)
{
	const char *at = meta->request->meta, *end = at + meta->request->meta_len;

	for (struct word flag; word_next(&at, end, &flag);)
		if (strchr(letters, flag.at[0]))
			out = run_flag(meta, flag, out);
	return out;
}

static char *end_line(char *out)
{
	return write_text(out, "\r\n", 2);
}

static char *write_status(struct meta *meta, const char *status, const char *letters, char *out)
{
	return end_line(run_flags(meta, letters, write_text(out, status, 2)));
}

static char *write_hit_status(const struct item *item, bool shows_value, char *out)
{
	return shows_value ? decimal_write(write_text(out, "VA ", 3), item->value_len)
			   : write_text(out, "HD", 2);
}

static void take_new_cas(const struct meta *meta)
{
	if (has(meta, 'E'))
		store_renew(meta->store, meta->lookup, &meta->tokens.new_cas);
}

static void put_text(const struct meta *meta, const char *text, size_t len, uint32_t flags,
		     int64_t exptime)
{
	meta->lookup->item =
		store_put(meta->store, meta->lookup,
			  &(struct value){.parts = {text, ""},
					  .lens = {len, 0},
					  .flags = flags,
					  .expiry_us = store_expiry(meta->store, exptime)});
}

/* The flag N sets the new item's lifetime, when its turn comes. */
static void create(struct meta *meta, const char *text, size_t len)
{
	put_text(meta, text, len, 0, 0);
	meta->store->counts[COUNT_STORED]++;
	meta->has_created = true;
}

__attribute__((noinline)) bool meta_get_shows_value(struct item *item,
						    const struct request *request)
{
	if (!item || !request_has_flag(request, 'v'))
		return false;
	return !request_has_flag(request, 'C') || meta_flags_read(request).cas != item_cas(item);
}

__attribute__((noinline)) size_t meta_get(struct store *store, struct item **found,
					  const struct request *request, char *out)
{
	struct lookup lookup = {.item = *found};
	struct meta meta = {store, &lookup, request, .tokens = meta_flags_read(request)};

	if (!lookup.item && !has(&meta, 'N'))
		return has(&meta, 'q') ? 0 : write_status(&meta, "EN", "Ok", out) - out;
	if (!lookup.item) {
		lookup = store_find(store, request->key, request->key_len);
		create(&meta, "", 0);
		take_new_cas(&meta);
		*found = lookup.item;
	}

	struct item *item = lookup.item;
	char *at = write_hit_status(item, meta_get_shows_value(item, request), out);

	meta.has_won = meta.has_created || item_awaits_winner(item);
	at = run_flags(&meta, "OkcfhlstTNR", at);
	if (item->has_winner)
		at = write_letter(at, 'Z');
	if (item->is_stale)
		at = write_letter(at, 'X');
	if (meta.has_won) {
		at = write_letter(at, 'W');
		item->has_winner = true;
	}
	if (!has(&meta, 'u'))
		store_mark_fetched(store, item);
	return end_line(at) - out;
}

/* For ma and for an ms that appends, memcached takes C0 to mean that there is nothing to compare.
 */
static bool cas_differs(const struct meta *meta)
{
	struct item *item = meta->lookup->item;

	return item && meta->tokens.cas != 0 && meta->tokens.cas != item_cas(item);
}

/* A value from an older version is stored as stale, and the item otherwise stays as it was. */
static enum outcome store_stale(struct meta *meta, struct request *classic)
{
	struct item *old = meta->lookup->item;
	uint64_t expiry_us = old->expiry_us;
	bool has_winner = old->has_winner;

	classic->number = item_cas(old);

	enum outcome outcome = change_store(meta->store, meta->lookup, classic);

	if (outcome == OUTCOME_DONE) {
		store_set_expiry(meta->store, meta->lookup->item, expiry_us);
		meta->lookup->item->is_stale = true;
		meta->lookup->item->has_winner = has_winner;
	}
	return outcome;
}

static enum outcome run_set(struct meta *meta)
{
	const struct meta_tokens *tokens = &meta->tokens;
	struct item *old = meta->lookup->item;
	struct request classic = {.verb = tokens->verb,
				  .value = meta->request->value,
				  .value_len = meta->request->value_len,
				  .flags = tokens->client_flags,
				  .exptime = tokens->exptime,
				  .number = tokens->cas};

	if (tokens->verb == VERB_APPEND || tokens->verb == VERB_PREPEND) {
		if (cas_differs(meta))
			return OUTCOME_EXISTS;
		if (!old && has(meta, 'N')) {
			classic.verb = VERB_ADD;
			classic.exptime = tokens->create_exptime;
		}
	} else if (tokens->verb != VERB_ADD && has(meta, 'C')) {
		classic.verb = VERB_CAS;
		if (has(meta, 'I') && cas_differs(meta) && tokens->cas < item_cas(old))
			return store_stale(meta, &classic);
	}
	return change_store(meta->store, meta->lookup, &classic);
}

static enum outcome run_delete(struct meta *meta)
{
	const struct meta_tokens *tokens = &meta->tokens;
	struct lookup *lookup = meta->lookup;

	if (!lookup->item || (has(meta, 'C') && tokens->cas != item_cas(lookup->item))) {
		meta->store->counts[COUNT_DELETE_MISSES]++;
		return lookup->item ? OUTCOME_EXISTS : OUTCOME_NOT_FOUND;
	}
	meta->store->counts[COUNT_DELETE_HITS]++;
	if (has(meta, 'x'))
		put_text(meta, "", 0, tokens->client_flags, tokens->exptime);
	if (has(meta, 'I')) {
		store_renew(meta->store, lookup, NULL);
		if (has(meta, 'T'))
			set_exptime(meta, tokens->exptime);
		lookup->item->is_stale = true;
		lookup->item->has_winner = false;
	} else if (!has(meta, 'x')) {
		store_remove(meta->store, lookup->item);
		lookup->item = NULL;
	}
	return OUTCOME_DONE;
}

static enum outcome run_arithmetic(struct meta *meta)
{
	const struct meta_tokens *tokens = &meta->tokens;
	char digits[DECIMAL_MAX_BYTES];

	if (cas_differs(meta))
		return OUTCOME_EXISTS;

	enum outcome outcome = change_add_delta(meta->store, meta->lookup,
						tokens->verb == VERB_INCR, tokens->delta, digits);

	if (outcome != OUTCOME_NOT_FOUND || !has(meta, 'N'))
		return outcome;
	create(meta, digits, decimal_write(digits, tokens->initial) - digits);
	return OUTCOME_DONE;
}

static char *write_counter(struct meta *meta, char *out)
{
	struct item *item = meta->lookup->item;
	struct cursor cursor = item_value(item);

	out = end_line(run_flags(meta, "OkctTN", write_hit_status(item, has(meta, 'v'), out)));
	if (!has(meta, 'v'))
		return out;
	cursor_read(&cursor, out, item->value_len);
	return end_line(out + item->value_len);
}

/* The reply is written even if q hides it, because some flags take effect only then. */
static size_t finish_change(struct meta *meta, char *out)
{
	enum verb verb = meta->request->verb;

	if (verb != VERB_META_DELETE || meta->lookup->item)
		take_new_cas(meta);

	char *end = verb == VERB_META_ARITHMETIC
			    ? write_counter(meta, out)
			    : write_status(meta, "HD", verb == VERB_META_SET ? "Okcs" : "Ok", out);

	return has(meta, 'q') ? 0 : end - out;
}

__attribute__((noinline)) size_t meta_change(struct store *store, struct lookup *lookup,
					     const struct request *request, char *out)
{
	static const char *const statuses[OUTCOMES] = {
		[OUTCOME_NOT_STORED] = "NS", [OUTCOME_EXISTS] = "EX", [OUTCOME_NOT_FOUND] = "NF"};
	struct meta meta = {store, lookup, request, .tokens = meta_flags_read(request)};
	bool is_set = request->verb == VERB_META_SET;
	enum outcome outcome;

	if (is_set)
		outcome = run_set(&meta);
	else if (request->verb == VERB_META_DELETE)
		outcome = run_delete(&meta);
	else
		outcome = run_arithmetic(&meta);
	if (outcome == OUTCOME_DONE)
		return finish_change(&meta, out);
	if (!statuses[outcome])
		return change_write_reply(outcome, out);

	lookup->item = NULL; /* a failure shows nothing of the item */
	return write_status(&meta, statuses[outcome], is_set ? "Okc" : "Ok", out) - out;
}
