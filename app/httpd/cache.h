/*
 * One worker's cache of files. An entry is fresh for CACHE_FRESH_US after it was last compared with
 * the disk. A hit after CACHE_CHECK_US starts another comparison in the background, so a busy file
 * does not miss. A file whose writer may not have finished is never fresh: each request compares it
 * with the disk first.
 *
 * A file is known by its root, its path and its coding, so a sibling has an entry of its own. The
 * entry of a file above CACHE_FILE_MAX is "large": it has no plain bytes, and exists only to hold
 * the compressed ones or to record the file's siblings.
 *
 * An entry that a job or a transfer holds keeps its memory, and still counts towards cache_size.
 */
#ifndef HTTPD_CACHE_H
#define HTTPD_CACHE_H

#include "file.h"
#include "settings.h"

#include <gyre/buf.h>

#include <sys/queue.h>

#define CACHE_FILE_MAX ((size_t)1024 * 1024)
#define CACHE_PATH_SIZE 256

#define CACHE_CHECK_US (750 * GYRE_MS)
#define CACHE_FRESH_US (1500 * GYRE_MS)

#define VARIANT_PIECE_BYTES CACHE_FILE_MAX

/*
 * One encoding of a file's bytes: plain or compressed. Only a large entry needs several pieces, so
 * the list of them takes no room in the entry: each piece but the last ends with a pointer to the
 * next, after its VARIANT_PIECE_BYTES.
 */
struct variant {
	uint32_t len; /* 0 while it is still being compressed */
	uint32_t piece_count;
	struct gyre_buf *first; /* NULL if the variant does not exist */
};

/* Any thread. Returns the piece that holds the byte at offset. */
struct gyre_buf *variant_piece(const struct variant *variant, size_t offset);

/* A transfer that waits for an entry to be loaded or compressed. */
struct cache_waiter {
	LIST_ENTRY(cache_waiter) link;
	bool wants_gzip;

	void (*wake)(struct cache_waiter *waiter, bool is_loaded);
};

struct entry {
	struct entry *next; /* in its bucket */
	uint64_t fresh_until_us;
	unsigned int holds;
	unsigned int pins; /* the holds that last until a download ends, however slow it is */
	bool is_in_table;  /* if false, the entry is freed once nothing holds it */
	bool is_loading, is_checking, is_compressing;
	bool is_incompressible;
	bool was_used; /* since eviction last passed over it */
	struct variant plain, gzip;
	size_t bytes;		 /* of both variants' buffers */
	TAILQ_ENTRY(entry) link; /* in the cache's evictable, while nothing holds it */
	struct file file;
	struct version version;
	struct cache *cache;
	LIST_HEAD(, cache_waiter) waiters;
	uint64_t retry_us; /* a large entry is not compressed again before then */
	STAILQ_ENTRY(entry) large_link;
	struct location location; /* its root is held, and its path is the next field */
	char path[CACHE_PATH_SIZE];
};

struct cache {
	struct gyre_worker *worker;
	struct gyre_pool *blocking, *cpu;
	unsigned int gzip_level; /* 0 if gzip is off */
	bool finds_siblings;
	struct gyre_slab *entries;
	struct entry **buckets;
	TAILQ_HEAD(, entry) evictable; /* oldest first */
	size_t max_bytes, bytes, held_bytes, pinned_bytes;
	struct gyre_metric *bytes_gauge, *evictions, *compressions;

	/* The large entries that are to be compressed. A job is working on the first. */
	STAILQ_HEAD(, entry) large_queue;
	size_t large_count;
	char *scratch; /* heap memory, which only those jobs use */
};

/* Returns how much of memory.application the cache needs on each worker. */
size_t cache_memory_bytes(const struct settings *settings);

int cache_init(struct cache *cache, struct gyre_worker *worker, const struct settings *settings);

/* Takes the reloadable settings, and empties the cache if its entries were made for others. */
void cache_configure(struct cache *cache, const struct settings *settings);

/* Call this from on_worker_stop. */
void cache_stop(struct cache *cache);

/*
 * Returns the file's entry if it is fresh, or NULL. The pointer is valid until the next call into
 * the cache.
 */
struct entry *cache_find(struct cache *cache, struct location location);

/*
 * Returns the entry for the version that was on disk at checked_us, and starts loading it if it is
 * new. Returns NULL if the file cannot be cached now.
 */
struct entry *cache_load(struct cache *cache, struct location location,
			 const struct version *version, uint64_t checked_us);

/* Whether cache_load() would now take a file at this path, at any size up to CACHE_FILE_MAX. */
bool cache_has_room_for(const struct cache *cache, size_t path_len);

void cache_forget(struct cache *cache, struct location location);

/* Whether so much of the cache is held that slow transfers should let go of their entries. */
static inline bool cache_is_crowded(const struct cache *cache)
{
	return cache->held_bytes > cache->max_bytes / 4;
}

/* Keeps the entry until entry_release(). Returns false if too much of the cache is held already. */
bool entry_try_hold(struct entry *entry);
void entry_release(struct entry *entry);

/*
 * A download whose bytes are not on disk cannot give up its hold, and so pins the entry. A download
 * that has the choice asks entry_may_pin() first.
 */
bool entry_may_pin(const struct entry *entry);
void entry_pin(struct entry *entry);
void entry_unpin(struct entry *entry);

static inline bool entry_is_large(const struct entry *entry)
{
	return entry->version.size > CACHE_FILE_MAX;
}

/* Whether a large entry has its compressed bytes, or can be expected to get them. */
bool entry_offers_gzip(const struct entry *entry);

/* Whether the body can come from the entry, perhaps after a wait. */
static inline bool entry_can_supply(const struct entry *entry, bool wants_gzip)
{
	return !entry_is_large(entry) || (wants_gzip && entry_offers_gzip(entry));
}

static inline bool entry_is_ready(const struct entry *entry, bool wants_gzip)
{
	return !entry->is_loading && (!wants_gzip || entry->gzip.len > 0 || !entry->file.may_gzip ||
				      entry->is_incompressible);
}

/*
 * Wakes the waiter, perhaps at once, when the entry is ready or cannot be made ready. It starts the
 * compression if the waiter wants gzip. The caller must hold the entry.
 */
void entry_wait(struct entry *entry, struct cache_waiter *waiter);

/* Removes a waiter that has not been woken yet. */
static inline void cache_waiter_cancel(struct cache_waiter *waiter)
{
	LIST_REMOVE(waiter, link);
}

/* The remaining functions are private to the cache's own files. */
bool cache_admits(const struct cache *cache, size_t size);
bool cache_evict_one(struct cache *cache);
bool variant_alloc(struct entry *entry, struct variant *variant, size_t size);
void variant_shrink(struct entry *entry, struct variant *variant);
void variant_free(struct entry *entry, struct variant *variant);
void entry_hold(struct entry *entry);
void entry_unlink(struct entry *entry);
void entry_drop(struct entry *entry);
void entry_renew(struct entry *entry, uint64_t checked_us);
bool entry_start_load(struct entry *entry);
void entry_start_check(struct entry *entry);
bool entry_start_compressing_large(struct entry *entry);
void entry_wake_waiters(struct entry *entry, bool is_loaded, bool may_wait_again);
void cache_free_scratch(struct cache *cache);

#endif
