/* The file cache's memory: counting it, holding entries, and evicting them. */
#include "cache.h"

#include "response.h"
#include "roots.h"

#include <gyre/metric.h>
#include <gyre/slab.h>

#include <sys/param.h>

/* A gyre_buf takes its size and its header, rounded up to a block. */
#define BUF_HEADER_BYTES 64
#define BUF_BLOCK_BYTES 2048

/* One eviction passes over at most this many entries that have been used. */
#define MAX_SECOND_CHANCES 64

static size_t bytes_for(size_t size)
{
	return roundup(size + BUF_HEADER_BYTES, BUF_BLOCK_BYTES);
}

/*
 * A large file stays held for as long as its clients take. So none is loaded while half of the
 * cache is held, and a crowd that wants many different files reads them from disk.
 */
bool cache_admits(const struct cache *cache, size_t size)
{
	size_t limit = size > RESPONSE_AT_ONCE_MAX ? cache->max_bytes / 2 : cache->max_bytes;

	return size <= CACHE_FILE_MAX && cache->held_bytes + bytes_for(size) <= limit;
}

void entry_hold(struct entry *entry)
{
	if (entry->holds++ > 0)
		return;
	TAILQ_REMOVE(&entry->cache->evictable, entry, link);
	entry->cache->held_bytes += entry->bytes;
}

/* The last quarter of the cache is left for the small files that need no hold. */
bool entry_try_hold(struct entry *entry)
{
	const struct cache *cache = entry->cache;

	if (entry->holds == 0 && entry->version.size > RESPONSE_AT_ONCE_MAX &&
	    cache->held_bytes + entry->bytes > cache->max_bytes / 4 * 3)
		return false;
	entry_hold(entry);
	return true;
}

void entry_release(struct entry *entry)
{
	struct cache *cache = entry->cache;

	if (--entry->holds > 0)
		return;
	if (entry->is_in_table) {
		cache->held_bytes -= entry->bytes;
		TAILQ_INSERT_TAIL(&cache->evictable, entry, link);
		return;
	}
	variant_free(entry, &entry->plain);
	variant_free(entry, &entry->gzip);
	root_release(entry->location.root);
	gyre_slab_put(cache->entries, entry);
}

/* Pins stop at a quarter of the cache, which leaves cache_admits() room for large files. */
bool entry_may_pin(const struct entry *entry)
{
	return entry->pins > 0 || entry->cache->pinned_bytes < entry->cache->max_bytes / 4;
}

void entry_pin(struct entry *entry)
{
	if (entry->pins++ == 0)
		entry->cache->pinned_bytes += entry->bytes;
}

void entry_unpin(struct entry *entry)
{
	if (--entry->pins == 0)
		entry->cache->pinned_bytes -= entry->bytes;
}

void entry_drop(struct entry *entry)
{
	entry_hold(entry);
	entry_unlink(entry);
	entry_release(entry);
}

/* Second-chance eviction: an entry that has been used moves to the back of the queue once. */
bool cache_evict_one(struct cache *cache)
{
	struct entry *entry = TAILQ_FIRST(&cache->evictable);

	if (!entry)
		return false;
	for (unsigned int chances = 0; entry->was_used && chances < MAX_SECOND_CHANCES; chances++) {
		entry->was_used = false;
		TAILQ_REMOVE(&cache->evictable, entry, link);
		TAILQ_INSERT_TAIL(&cache->evictable, entry, link);
		entry = TAILQ_FIRST(&cache->evictable);
	}
	gyre_metric_add(cache->evictions, 1);
	entry_drop(entry);
	return true;
}

/* An entry gains or loses a buffer only while its bytes are counted as held. */
static void charge(struct entry *entry, int64_t bytes)
{
	entry->bytes += bytes;
	entry->cache->bytes += bytes;
	entry->cache->held_bytes += bytes;
	if (entry->pins > 0)
		entry->cache->pinned_bytes += bytes;
	gyre_metric_add(entry->cache->bytes_gauge, bytes);
}

static struct gyre_buf **link_in(struct gyre_buf *piece)
{
	return (void *)((char *)gyre_buf_data(piece) + VARIANT_PIECE_BYTES);
}

struct gyre_buf *variant_piece(const struct variant *variant, size_t offset)
{
	struct gyre_buf *piece = variant->first;

	for (; offset >= VARIANT_PIECE_BYTES; offset -= VARIANT_PIECE_BYTES)
		piece = *link_in(piece);
	return piece;
}

void variant_free(struct entry *entry, struct variant *variant)
{
	while (variant->piece_count > 0) {
		struct gyre_buf *piece = variant->first;

		if (--variant->piece_count > 0)
			variant->first = *link_in(piece);
		charge(entry, -(int64_t)bytes_for(gyre_buf_size(piece)));
		gyre_buf_unref(piece);
	}
	*variant = (struct variant){0};
}

/*
 * The pool can refuse a buffer although the cache is below its size, if its free memory lies in
 * short runs. Evicting may not join them, so this gives up after freeing twice what it needs.
 */
static bool piece_alloc(struct entry *entry, struct gyre_buf **piece, size_t size)
{
	struct cache *cache = entry->cache;
	size_t needed = bytes_for(size), bytes_before = cache->bytes;
	struct gyre_buf *buf;

	if (cache->held_bytes + needed > cache->max_bytes)
		return false;
	while (cache->bytes + needed > cache->max_bytes ||
	       gyre_buf_alloc(cache->worker, size, &buf) < 0)
		if (bytes_before - cache->bytes >= 2 * needed || !cache_evict_one(cache))
			return false;
	*piece = buf;
	charge(entry, (int64_t)needed);
	return true;
}

/* Even an empty variant has one piece. */
bool variant_alloc(struct entry *entry, struct variant *variant, size_t size)
{
	*variant = (struct variant){0};
	for (struct gyre_buf **link = &variant->first;; link = link_in(*link)) {
		bool is_last = size <= VARIANT_PIECE_BYTES;

		if (!piece_alloc(entry, link,
				 is_last ? size : VARIANT_PIECE_BYTES + sizeof(void *))) {
			variant_free(entry, variant);
			return false;
		}
		variant->piece_count++;
		if (is_last)
			return true;
		size -= VARIANT_PIECE_BYTES;
	}
}

/* Moves a variant of one piece to a buffer that just fits it, if that saves memory. */
void variant_shrink(struct entry *entry, struct variant *variant)
{
	struct variant smaller;

	if (bytes_for(variant->len) == bytes_for(gyre_buf_size(variant->first)) ||
	    !variant_alloc(entry, &smaller, variant->len))
		return;
	smaller.len = variant->len;
	memcpy(gyre_buf_data(smaller.first), gyre_buf_data(variant->first), smaller.len);
	variant_free(entry, variant);
	*variant = smaller;
}
