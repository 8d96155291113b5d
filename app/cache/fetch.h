/* The answer to one key of a get, gets, gat, gats or mg. A NULL item stands for a miss. */
#ifndef CACHE_FETCH_H
#define CACHE_FETCH_H

#include "meta_flags.h"
#include "store.h"

/* Returns the length of the answer. That of an mg may turn out to be shorter. */
size_t fetch_length(struct item *item, const struct request *request);

/* Runs the fetch, writes its answer to out, and returns the answer's length. */
size_t fetch_run(struct store *store, struct item *item, const struct request *request, char *out);

/*
 * An answer that carries a value is its head, the value and its tail. fetch_begin() runs such a
 * fetch, but writes only the head, and returns its length.
 */
#define FETCH_HEAD_MAX_BYTES META_REPLY_MAX_BYTES
size_t fetch_begin(struct store *store, struct item *item, const struct request *request,
		   char *out);
const char *fetch_tail(const struct request *request);

/* Passes the value and the tail to sink, in pieces. */
typedef void fetch_sink_fn(void *arg, const char *bytes, size_t len);
void fetch_stream(struct item *item, const struct request *request, fetch_sink_fn *sink, void *arg);

/* Counts the hit or miss. It is separate from running the fetch, which may have to be repeated. */
void fetch_count(struct store *store, bool is_hit, const struct request *request);

#endif
