/* A key with its value, as the store keeps it. */
#ifndef CACHE_ITEM_H
#define CACHE_ITEM_H

#include "arena.h"
#include "expiry.h"

#include <sys/queue.h>

/*
 * text holds most of the answer to a get: the key, the suffix, CRLF and the value. It continues in
 * the other extents of the chain. A cas that a client has chosen follows the value.
 */
struct item {
	struct extent extent;
	TAILQ_ENTRY(item) link;	      /* in the eviction queue, unless it is pinned */
	struct expiry_node by_expiry; /* unused if it never expires, or has been flushed */
	struct item *next;	      /* in its bucket */
	uint64_t serial; /* counts the store's items, and is the cas unless has_own_cas is set */
	uint64_t expiry_us;
	uint32_t hash, value_len;
	uint32_t used_s; /* when it was last stored, fetched or touched */
	uint8_t key_len;
	uint8_t suffix_len; /* the suffix is " FLAGS LENGTH" */
	bool was_used : 1;  /* since it last joined the eviction queue */
	bool is_pinned : 1;
	bool is_removed : 1;  /* only its pin keeps it from being freed */
	bool was_fetched : 1; /* since it was stored */
	bool is_stale : 1;    /* a meta command has invalidated it */
	bool has_winner : 1;  /* a client has been told to store a fresh value */
	bool has_own_cas : 1;
	char text[];
};

uint64_t item_cas(struct item *item);

/* Returns the client's flags, which are kept only in the suffix. */
uint32_t item_flags(struct item *item);

/* Returns whether the next mg of the item will be told to store a fresh value. */
static inline bool item_awaits_winner(const struct item *item)
{
	return item->is_stale && !item->has_winner;
}

static inline struct cursor item_text(struct item *item)
{
	return (struct cursor){&item->extent, item->text};
}

static inline size_t item_text_len(const struct item *item)
{
	return (size_t)item->key_len + item->suffix_len + 2 + item->value_len;
}

static inline struct cursor item_value(struct item *item)
{
	struct cursor cursor = item_text(item);

	cursor_skip(&cursor, item_text_len(item) - item->value_len);
	return cursor;
}

#endif
