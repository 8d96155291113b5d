/* Runs the meta commands. Apart from a value, a reply has at most the request's reply_bytes. */
#ifndef CACHE_META_H
#define CACHE_META_H

#include "request.h"
#include "store.h"

/* Returns whether the answer to an mg carries the value of this item, which may be NULL. */
bool meta_get_shows_value(struct item *item, const struct request *request);

/*
 * Runs an mg that has found *found, writes the first line of its answer, and returns that line's
 * length. If the command creates the item, it sets *found.
 */
size_t meta_get(struct store *store, struct item **found, const struct request *request, char *out);

/* Runs an ms, md or ma, and returns the length of its reply. */
size_t meta_change(struct store *store, struct lookup *lookup, const struct request *request,
		   char *out);

#endif
