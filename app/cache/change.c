/* The commands that change an item: their effect on the store, and their replies. */
#include "change.h"

#include "meta.h"

#include <string.h>

#define NOT_FOUND "NOT_FOUND\r\n"

/* incr and decr treat a longer value as non-numeric, even if most of it is padding. */
#define NUMBER_MAX_BYTES 64

/* Copies a string literal into the reply, and evaluates to its length. */
#define WRITE_REPLY(reply, text) (memcpy(reply, text, sizeof(text) - 1), sizeof(text) - 1)

/* Counts a hit, or a miss in the counter that follows hits. Returns whether it was a hit. */
static bool count_lookup(struct store *store, enum count hits, const struct item *item)
{
	store->counts[hits + !item]++;
	return item;
}

static enum outcome put(struct store *store, struct lookup *lookup, const struct value *value)
{
	lookup->item = store_put(store, lookup, value);
	store->counts[COUNT_STORED]++;
	return OUTCOME_DONE;
}

/* A refused set makes the old value stale, so that is removed. */
static enum outcome refuse_value(struct store *store, struct item *old, bool is_set)
{
	if (old && is_set)
		store_remove(store, old);
	store->counts[COUNT_OVERSIZE]++;
	return OUTCOME_TOO_LARGE;
}

static enum outcome append_or_prepend(struct store *store, struct lookup *lookup,
				      const struct request *request)
{
	struct item *item = lookup->item;
	size_t added = request->verb == VERB_APPEND;

	if (!item)
		return OUTCOME_NOT_STORED;
	if (item->value_len + request->value_len > store->max_value_bytes)
		return refuse_value(store, item, false);

	struct value value = {.flags = item_flags(item), .expiry_us = item->expiry_us};

	value.parts[added] = request->value;
	value.lens[added] = request->value_len;
	value.lens[!added] = item->value_len;
	return put(store, lookup, &value);
}

enum outcome change_store(struct store *store, struct lookup *lookup, const struct request *request)
{
	struct item *item = lookup->item;

	if (request->value_len > store->max_value_bytes)
		return refuse_value(store, item, request->verb == VERB_SET);
	store->counts[COUNT_STORES]++;
	if (request->verb == VERB_APPEND || request->verb == VERB_PREPEND)
		return append_or_prepend(store, lookup, request);
	if (request->verb == (item ? VERB_ADD : VERB_REPLACE))
		return OUTCOME_NOT_STORED;
	if (request->verb == VERB_CAS && item && item_cas(item) != request->number) {
		store->counts[COUNT_CAS_CHANGED]++;
		return OUTCOME_EXISTS;
	}
	if (request->verb == VERB_CAS && !count_lookup(store, COUNT_CAS_HITS, item))
		return OUTCOME_NOT_FOUND;
	return put(store, lookup,
		   &(struct value){.parts = {request->value, ""},
				   .lens = {request->value_len, 0},
				   .flags = request->flags,
				   .expiry_us = store_expiry(store, request->exptime)});
}

static bool is_blank(char c)
{
	return c == ' ' || (c >= '\t' && c <= '\r');
}

/*
 * Reads the item's value as a number. memcached pads a number with blanks when decr shortens it, so
 * a value that was copied from memcached may have them.
 */
static bool read_counter(struct item *item, uint64_t *number)
{
	struct cursor cursor = item_value(item);
	char text[NUMBER_MAX_BYTES];
	size_t start = 0, end = item->value_len;

	if (end > sizeof(text))
		return false;
	cursor_read(&cursor, text, end);
	while (start < end && is_blank(text[start]))
		start++;
	while (start < end && is_blank(text[end - 1]))
		end--;
	return decimal_read(text + start, end - start, number);
}

enum outcome change_add_delta(struct store *store, struct lookup *lookup, bool is_incr,
			      uint64_t delta, char digits[DECIMAL_MAX_BYTES])
{
	struct item *item = lookup->item;
	uint64_t number = 0;

	if (item && !read_counter(item, &number))
		return OUTCOME_NOT_NUMBER;
	if (!count_lookup(store, is_incr ? COUNT_INCR_HITS : COUNT_DECR_HITS, item))
		return OUTCOME_NOT_FOUND;
	if (is_incr)
		number += delta;
	else
		number -= number < delta ? number : delta;
	lookup->item =
		store_put(store, lookup,
			  &(struct value){.parts = {digits, ""},
					  .lens = {decimal_write(digits, number) - digits, 0},
					  .flags = item_flags(item),
					  .expiry_us = item->expiry_us});
	return OUTCOME_DONE;
}

size_t change_write_reply(enum outcome outcome, char *reply)
{
	switch (outcome) {
	case OUTCOME_DONE:
		return WRITE_REPLY(reply, "STORED\r\n");
	case OUTCOME_NOT_STORED:
		return WRITE_REPLY(reply, "NOT_STORED\r\n");
	case OUTCOME_EXISTS:
		return WRITE_REPLY(reply, "EXISTS\r\n");
	case OUTCOME_NOT_FOUND:
		return WRITE_REPLY(reply, NOT_FOUND);
	case OUTCOME_TOO_LARGE:
		return WRITE_REPLY(reply, "SERVER_ERROR object too large for cache\r\n");
	default:
		return WRITE_REPLY(
			reply, "CLIENT_ERROR cannot increment or decrement non-numeric value\r\n");
	}
}

static size_t run_incr_or_decr(struct store *store, struct lookup *lookup,
			       const struct request *request, char *reply)
{
	enum outcome outcome =
		change_add_delta(store, lookup, request->verb == VERB_INCR, request->number, reply);

	if (outcome != OUTCOME_DONE)
		return change_write_reply(outcome, reply);
	return lookup->item->value_len + WRITE_REPLY(reply + lookup->item->value_len, "\r\n");
}

size_t change_apply(struct store *store, const struct request *request, char *reply)
{
	struct lookup lookup = store_find(store, request->key, request->key_len);

	switch (request->verb) {
	case VERB_DELETE:
		if (!count_lookup(store, COUNT_DELETE_HITS, lookup.item))
			return WRITE_REPLY(reply, NOT_FOUND);
		store_remove(store, lookup.item);
		return WRITE_REPLY(reply, "DELETED\r\n");
	case VERB_TOUCH:
		if (!count_lookup(store, COUNT_TOUCH_HITS, lookup.item))
			return WRITE_REPLY(reply, NOT_FOUND);
		store_touch(store, lookup.item, store_expiry(store, request->exptime));
		return WRITE_REPLY(reply, "TOUCHED\r\n");
	case VERB_INCR:
	case VERB_DECR:
		return run_incr_or_decr(store, &lookup, request, reply);
	case VERB_META_SET:
	case VERB_META_DELETE:
	case VERB_META_ARITHMETIC:
		return meta_change(store, &lookup, request, reply);
	case VERB_OVERSIZE:
		return change_write_reply(refuse_value(store, lookup.item, request->number), reply);
	default:
		return change_write_reply(change_store(store, &lookup, request), reply);
	}
}
