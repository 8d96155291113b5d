/* The commands that change an item. They run on the worker that owns the key. */
#ifndef CACHE_CHANGE_H
#define CACHE_CHANGE_H

#include "decimal.h"
#include "request.h"
#include "store.h"

#define CHANGE_REPLY_MAX_BYTES 64

enum outcome {
	OUTCOME_DONE,
	OUTCOME_NOT_STORED,
	OUTCOME_EXISTS,
	OUTCOME_NOT_FOUND,
	OUTCOME_TOO_LARGE,
	OUTCOME_NOT_NUMBER,
	OUTCOMES,
};

/* Runs a classic storage command. After OUTCOME_DONE, lookup->item is the new item. */
enum outcome change_store(struct store *store, struct lookup *lookup,
			  const struct request *request);

/*
 * Runs incr, which wraps round at 2^64, or decr, which stops at 0. After OUTCOME_DONE, lookup->item
 * is the new item, and digits holds its value.
 */
enum outcome change_add_delta(struct store *store, struct lookup *lookup, bool is_incr,
			      uint64_t delta, char digits[DECIMAL_MAX_BYTES]);

/* Writes the reply of a classic storage command, and returns its length. */
size_t change_write_reply(enum outcome outcome, char *reply);

static inline size_t change_reply_bytes(const struct request *request)
{
	return request->meta ? request->reply_bytes : CHANGE_REPLY_MAX_BYTES;
}

/* Runs the command and returns the length of its reply, which is written even for noreply. reply
 * must hold change_reply_bytes(). */
size_t change_apply(struct store *store, const struct request *request, char *reply);

#endif
