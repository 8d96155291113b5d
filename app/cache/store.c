/*
 * A chained hash table of a fixed size, with second-chance (CLOCK) eviction. Using an item only
 * marks it. A marked item that reaches the front of the eviction queue loses its mark and goes to
 * the back. Dead items, which have expired or been flushed, are all freed before any is evicted.
 * A pinned item is not in the queue, because evicting it would free nothing.
 */
#include "store.h"

#include "decimal.h"
#include "request.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define PAGE_BUCKETS (PAGE_BYTES / sizeof(struct item *))

/* At most one page in this many goes to the index, which gives up to one bucket per 128 bytes. */
#define PAGES_PER_INDEX_PAGE 16
#define MAX_INDEX_PAGES (((size_t)1 << 32) / PAGE_BUCKETS)

/* 1/SLACK_DIVISOR of the memory is kept free, so that holes merge and most items get one extent. */
#define SLACK_DIVISOR 32

/* These bound the time that one eviction and one call of store_sweep() take. */
#define MAX_SECOND_CHANCES 256
#define SWEEP_STEPS 512

/* protocol.txt, "Expiration times": more than 30 days is a Unix time. */
#define MAX_RELATIVE_S (30 * 24 * 60 * 60)
#define MAX_UNIX_S (INT64_C(1) << 40)

/*
 * Pinned items leave a quarter of the memory to others, and at least enough for an append to the
 * largest item, however scattered its extents are.
 */
#define UNPINNED_DIVISOR 4
#define MIN_UNPINNED_BYTES (VALUE_MAX_BYTES * 5 / 2)

/* Nothing more is pinned while pins keep this part of the memory for removed or flushed items. */
#define DEAD_PINNED_DIVISOR 8

#define CACHE_LINE_BYTES 64

_Static_assert(offsetof(struct item, text) <= EXTENT_MIN_BYTES, "an item's header fits one extent");

static size_t pinnable_share(size_t bytes)
{
	if (bytes / UNPINNED_DIVISOR >= MIN_UNPINNED_BYTES)
		return bytes - bytes / UNPINNED_DIVISOR;
	return bytes > MIN_UNPINNED_BYTES ? bytes - MIN_UNPINNED_BYTES : 0;
}

void store_init(struct store *store, void **pages, size_t count, const void *secret)
{
	size_t index_pages = 1;

	while (2 * index_pages <= count / PAGES_PER_INDEX_PAGE && index_pages < MAX_INDEX_PAGES)
		index_pages *= 2;
	*store = (struct store){.index = (struct item ***)pages,
				.bucket_mask = index_pages * PAGE_BUCKETS - 1,
				.max_value_bytes = VALUE_MAX_BYTES,
				.flush_at_us = NEVER};
	TAILQ_INIT(&store->eviction_queue);
	memcpy(store->secret, secret, sizeof(store->secret));
	for (size_t i = 0; i < count; i++)
		if (i < index_pages)
			memset(pages[i], 0, PAGE_BYTES);
		else
			arena_add_page(&store->arena, pages[i]);
	store->slack_bytes = store->arena.free_bytes / SLACK_DIVISOR;
	store->max_pinned_bytes = pinnable_share(store->arena.free_bytes);
	store->max_dead_pinned_bytes = store->arena.free_bytes / DEAD_PINNED_DIVISOR;
	store->counts[COUNT_LIMIT_BYTES] = count * PAGE_BYTES;
}

static struct item **bucket_of(const struct store *store, uint32_t hash)
{
	uint32_t bucket = hash & store->bucket_mask;

	return &store->index[bucket / PAGE_BUCKETS][bucket % PAGE_BUCKETS];
}

static bool is_flushed(const struct store *store, const struct item *item)
{
	return item->serial <= store->flushed_serial;
}

static bool is_dead(const struct store *store, const struct item *item)
{
	return item->expiry_us <= store->now_us || is_flushed(store, item);
}

/*
 * Adds the item to the gauges, or with a sign of -1 takes it out. A flush has already taken its
 * items out.
 */
static void update_gauges(struct store *store, const struct item *item, int64_t sign)
{
	if (is_flushed(store, item))
		return;
	store->counts[COUNT_ITEMS] += sign;
	store->counts[COUNT_BYTES] += sign * (offsetof(struct item, text) + item_text_len(item));
}

/* The item must not have been flushed. */
void store_set_expiry(struct store *store, struct item *item, uint64_t expiry_us)
{
	if (item->expiry_us == expiry_us)
		return;
	if (item->expiry_us != NEVER)
		expiry_remove(item);
	item->expiry_us = expiry_us;
	if (expiry_us != NEVER)
		expiry_add(&store->expiring, item);
}

static void unlink_item(struct store *store, struct item *item)
{
	struct item **link = bucket_of(store, item->hash);

	while (*link != item)
		link = &(*link)->next;
	*link = item->next;
	if (!item->is_pinned)
		TAILQ_REMOVE(&store->eviction_queue, item, link);
	if (item->expiry_us != NEVER && !is_flushed(store, item))
		expiry_remove(item);
	update_gauges(store, item, -1);
}

/* Each extent also costs the header of the free extent that it keeps from merging. */
static size_t footprint(const struct item *item)
{
	size_t bytes = 0;

	for (const struct extent *extent = &item->extent; extent; extent = extent->next)
		bytes += extent->bytes + sizeof(*extent);
	return bytes;
}

static void free_unless_pinned(struct store *store, struct item *item)
{
	if (!item->is_pinned) {
		arena_free(&store->arena, &item->extent);
		return;
	}
	item->is_removed = true;
	if (!is_flushed(store, item))
		store->dead_pinned_bytes += footprint(item);
}

void store_remove(struct store *store, struct item *item)
{
	unlink_item(store, item);
	free_unless_pinned(store, item);
}

bool store_pin(struct store *store, struct item *item)
{
	size_t bytes = footprint(item);

	if (store->pinned_bytes + bytes > store->max_pinned_bytes ||
	    store->dead_pinned_bytes >= store->max_dead_pinned_bytes)
		return false;
	store->pinned_bytes += bytes;
	TAILQ_REMOVE(&store->eviction_queue, item, link);
	item->is_pinned = true;
	return true;
}

void store_unpin(struct store *store, struct item *item)
{
	size_t bytes = footprint(item);

	store->pinned_bytes -= bytes;
	if (item->is_removed || is_flushed(store, item))
		store->dead_pinned_bytes -= bytes;
	item->is_pinned = false;
	if (item->is_removed)
		arena_free(&store->arena, &item->extent);
	else if (is_flushed(store, item))
		TAILQ_INSERT_HEAD(&store->eviction_queue, item, link);
	else
		TAILQ_INSERT_TAIL(&store->eviction_queue, item, link);
}

static void remove_dead(struct store *store, struct item *item)
{
	store->counts[COUNT_EXPIRED] += !is_flushed(store, item);
	store_remove(store, item);
}

static __attribute__((noinline)) bool chained_item_has_key(struct item *item, const char *key)
{
	struct cursor cursor = item_text(item);
	char own[KEY_MAX_BYTES];

	cursor_read(&cursor, own, item->key_len);
	return memcmp(own, key, item->key_len) == 0;
}

static bool has_key(struct item *item, const struct lookup *lookup)
{
	if (item->hash != lookup->hash || item->key_len != lookup->key_len)
		return false;
	return item->extent.next ? chained_item_has_key(item, lookup->key)
				 : memcmp(item->text, lookup->key, lookup->key_len) == 0;
}

struct lookup store_find(struct store *store, const char *key, size_t key_len)
{
	struct lookup lookup = {
		.key = key,
		.key_len = key_len,
		.hash = XXH3_64bits_withSecret(key, key_len, store->secret, sizeof(store->secret))};
	struct item *item = *bucket_of(store, lookup.hash);

	for (; item; item = item->next) {
		__builtin_prefetch((char *)item + 2 * CACHE_LINE_BYTES);
		__builtin_prefetch((char *)item + 3 * CACHE_LINE_BYTES);
		if (has_key(item, &lookup))
			break;
	}
	if (item && is_dead(store, item))
		remove_dead(store, item);
	else
		lookup.item = item;
	return lookup;
}

/* Returns NULL only if no item has expired, and no unpinned one has been flushed. */
static struct item *find_dead(const struct store *store)
{
	struct item *item = TAILQ_FIRST(&store->eviction_queue);

	if (item && is_flushed(store, item))
		return item;
	item = expiry_first(&store->expiring);
	return item && is_dead(store, item) ? item : NULL;
}

static void evict_one(struct store *store)
{
	for (unsigned int chances = 0;; chances++) {
		struct item *item = TAILQ_FIRST(&store->eviction_queue);

		if (!item->was_used || chances == MAX_SECOND_CHANCES) {
			store->counts[COUNT_EVICTIONS]++;
			store_remove(store, item);
			return;
		}
		item->was_used = false;
		TAILQ_REMOVE(&store->eviction_queue, item, link);
		TAILQ_INSERT_TAIL(&store->eviction_queue, item, link);
	}
}

static struct item *add_item(struct store *store, size_t len, uint32_t hash)
{
	while (store->arena.free_bytes < len + store->slack_bytes &&
	       !TAILQ_EMPTY(&store->eviction_queue)) {
		struct item *dead = find_dead(store);

		if (dead)
			remove_dead(store, dead);
		else
			evict_one(store);
	}

	struct item *item = (struct item *)arena_alloc(&store->arena, len);
	struct item **bucket = bucket_of(store, hash);

	item->hash = hash;
	item->expiry_us = NEVER;
	item->next = *bucket;
	item->is_pinned = item->is_removed = false;
	*bucket = item;
	TAILQ_INSERT_TAIL(&store->eviction_queue, item, link);
	return item;
}

static void copy_value(struct cursor *to, struct item *item)
{
	struct cursor from = item_value(item);

	for (size_t left = item->value_len, step; left > 0; left -= step) {
		char *bytes;

		step = cursor_next_span(&from, left, &bytes);
		cursor_write(to, bytes, step);
	}
}

/* Writes " FLAGS LENGTH" and CRLF, and returns the length without the CRLF. */
static size_t write_suffix(char *suffix, uint32_t flags, uint32_t value_len)
{
	char *at = suffix;

	*at++ = ' ';
	at = decimal_write(at, flags);
	*at++ = ' ';
	at = decimal_write(at, value_len);
	at[0] = '\r';
	at[1] = '\n';
	return at - suffix;
}

static void write_text(struct item *item, const struct lookup *lookup, const char *suffix,
		       const struct value *value)
{
	struct cursor cursor = item_text(item);

	cursor_write(&cursor, lookup->key, lookup->key_len);
	cursor_write(&cursor, suffix, item->suffix_len + 2);
	for (size_t i = 0; i < 2; i++)
		if (value->parts[i])
			cursor_write(&cursor, value->parts[i], value->lens[i]);
		else
			copy_value(&cursor, lookup->item);
	if (value->own_cas)
		cursor_write(&cursor, value->own_cas, sizeof(*value->own_cas));
}

struct item *store_put(struct store *store, const struct lookup *lookup, const struct value *value)
{
	struct item *old = lookup->item, *item = old;
	bool needs_old = !value->parts[0] || !value->parts[1];
	uint32_t value_len = value->lens[0] + value->lens[1];
	char suffix[2 * DECIMAL_MAX_BYTES];
	size_t suffix_len = write_suffix(suffix, value->flags, value_len);
	size_t len = offsetof(struct item, text) - sizeof(struct extent) + lookup->key_len +
		     suffix_len + 2 + value_len + (value->own_cas ? sizeof(*value->own_cas) : 0);

	if (old && !needs_old && !old->is_pinned && extent_is_reusable(&old->extent, len)) {
		update_gauges(store, old, -1);
	} else {
		if (old)
			(needs_old ? unlink_item : store_remove)(store, old);
		item = add_item(store, len, lookup->hash);
	}
	item->serial = ++store->last_serial;
	store_set_expiry(store, item, value->expiry_us);
	item->value_len = value_len;
	item->used_s = store->now_s;
	item->key_len = lookup->key_len;
	item->suffix_len = suffix_len;
	item->was_used = old != NULL;
	item->was_fetched = item->is_stale = item->has_winner = false;
	item->has_own_cas = value->own_cas;
	update_gauges(store, item, 1);
	write_text(item, lookup, suffix, value);
	if (needs_old)
		free_unless_pinned(store, old);
	return item;
}

/* Only a cas of the client's needs a copy of the item, to make room for it. */
void store_renew(struct store *store, struct lookup *lookup, const uint64_t *own_cas)
{
	if (!own_cas) {
		lookup->item->serial = ++store->last_serial;
		lookup->item->has_own_cas = false;
		return;
	}

	const struct item old = *lookup->item;
	struct item *item = store_put(store, lookup,
				      &(struct value){.parts = {NULL, ""},
						      .lens = {old.value_len, 0},
						      .flags = item_flags(lookup->item),
						      .expiry_us = old.expiry_us,
						      .own_cas = own_cas});

	item->used_s = old.used_s;
	item->was_used = old.was_used;
	item->was_fetched = old.was_fetched;
	item->is_stale = old.is_stale;
	item->has_winner = old.has_winner;
	lookup->item = item;
}

void store_touch(struct store *store, struct item *item, uint64_t expiry_us)
{
	store_set_expiry(store, item, expiry_us);
	store_mark_fetched(store, item);
}

/* A flushed item is never used again, so all of them stay at the front of the eviction queue. */
void store_flush(struct store *store, uint64_t at_us)
{
	store->flush_at_us = at_us > store->now_us ? at_us : NEVER;
	if (at_us > store->now_us)
		return;
	store->flushed_serial = store->last_serial;
	store->dead_pinned_bytes = store->pinned_bytes;
	store->counts[COUNT_ITEMS] = store->counts[COUNT_BYTES] = 0;
	store->expiring = (struct expiry_tree){0};
}

bool store_sweep(struct store *store)
{
	for (size_t steps = 0; steps < SWEEP_STEPS; steps++) {
		struct item *item = find_dead(store);

		if (!item)
			return false;
		steps += item->value_len / PAGE_BYTES;
		remove_dead(store, item);
	}
	return true;
}

uint64_t store_expiry(const struct store *store, int64_t exptime)
{
	if (exptime == 0 || exptime > MAX_UNIX_S)
		return NEVER;
	if (exptime < 0)
		return 0;
	if (exptime <= MAX_RELATIVE_S)
		return store->now_us + exptime * US_PER_S;

	uint64_t unix_us = exptime * US_PER_S, unix_now_us = store->now_us + store->unix_offset_us;

	return unix_us > unix_now_us ? store->now_us + (unix_us - unix_now_us) : 0;
}
