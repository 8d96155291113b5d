/* One worker's items: finding, expiring and evicting them. It reads no clock and does no I/O. */
#ifndef CACHE_STORE_H
#define CACHE_STORE_H

#include "counts.h"
#include "item.h"

/* The smallest store. An append needs memory for two of the largest items at once. */
#define STORE_MIN_BYTES ((size_t)4 << 20)

#define STORE_SECRET_BYTES 192
#define NEVER UINT64_MAX
#define US_PER_S UINT64_C(1000000)

struct store {
	uint64_t now_us;	 /* the caller keeps this and unix_offset_us up to date */
	uint64_t unix_offset_us; /* added to now_us, it gives the time since 1970 */
	uint32_t now_s;

	struct item ***index; /* pages of buckets */
	uint32_t bucket_mask;
	uint64_t last_serial;
	uint64_t flushed_serial; /* items whose serial is at most this have been flushed */
	uint64_t flush_at_us;
	struct expiry_tree expiring;
	size_t slack_bytes;
	size_t max_value_bytes;		   /* starts as VALUE_MAX_BYTES; the caller may lower it */
	TAILQ_HEAD(, item) eviction_queue; /* the first item is the next to be evicted */
	uint64_t counts[COUNTS];
	size_t pinned_bytes, max_pinned_bytes;
	size_t dead_pinned_bytes, max_dead_pinned_bytes; /* of removed or flushed items */
	unsigned char secret[STORE_SECRET_BYTES];
	struct arena arena;
};

/* The result of store_find(). item is NULL for a miss. It is valid until the store next changes. */
struct lookup {
	const char *key;
	struct item *item;
	uint32_t hash;
	uint8_t key_len;
};

/* A value to store, made of two parts in sequence. A NULL part stands for the item's old value. */
struct value {
	const char *parts[2];
	uint32_t lens[2];
	uint32_t flags;
	uint64_t expiry_us;
	const uint64_t *own_cas; /* NULL lets the store choose */
};

/*
 * Makes a store of count pages, of PAGE_BYTES each. The array and the pages must outlast it.
 * secret is STORE_SECRET_BYTES of random bytes.
 */
void store_init(struct store *store, void **pages, size_t count, const void *secret);

/* Looks the key up. An item that has expired or been flushed is freed, and is not returned. */
struct lookup store_find(struct store *store, const char *key, size_t key_len);

/*
 * Stores the value under the key, and returns its item. It cannot fail. It evicts only once no dead
 * item is left.
 */
struct item *store_put(struct store *store, const struct lookup *lookup, const struct value *value);

/* Gives lookup->item a new cas, which is *own_cas unless that is NULL. The item may move. */
void store_renew(struct store *store, struct lookup *lookup, const uint64_t *own_cas);

void store_remove(struct store *store, struct item *item);
void store_set_expiry(struct store *store, struct item *item, uint64_t expiry_us);

/* Sets the item's expiry, and marks it as fetched. */
void store_touch(struct store *store, struct item *item, uint64_t expiry_us);

/*
 * Keeps the item's text and lengths as they are until store_unpin(), even if it is replaced or
 * removed. Any thread may read them meanwhile. Returns false if pinned items would then leave too
 * little memory for others, or if pins already keep too much for removed and flushed items. The
 * item must not be pinned already.
 */
bool store_pin(struct store *store, struct item *item);
void store_unpin(struct store *store, struct item *item);

/* Invalidates, at at_us, every item stored until then. It replaces any flush that is pending. */
void store_flush(struct store *store, uint64_t at_us);

/* Frees a few expired or flushed items. Returns whether there may be more to free now. */
bool store_sweep(struct store *store);

/* Converts a command's exptime to a time on the store's clock. */
uint64_t store_expiry(const struct store *store, int64_t exptime);

static inline void store_set_time(struct store *store, uint64_t now_us)
{
	store->now_us = now_us;
	store->now_s = now_us / US_PER_S;
	if (now_us >= store->flush_at_us)
		store_flush(store, now_us);
}

/* The marks are tested before they are set, so that a repeated hit does not dirty the cache line.
 */
static inline void store_mark_fetched(const struct store *store, struct item *item)
{
	if (item->was_used && item->was_fetched && item->used_s == store->now_s)
		return;
	item->was_used = item->was_fetched = true;
	item->used_s = store->now_s;
}

#endif
