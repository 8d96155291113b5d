/* The file cache's hash table, and the rules for when an entry may be served. */
#include "cache.h"

#include "roots.h"

#include <gyre/metric.h>
#include <gyre/pool.h>
#include <gyre/slab.h>
#include <gyre/worker.h>

#define BUCKET_BITS 16
#define BUCKETS_BYTES (sizeof(struct entry *) << BUCKET_BITS)

/* There is an entry for each this much of cache_size. */
#define BYTES_PER_ENTRY 4096

static const struct gyre_metric_opts bytes_metric = {
	.size = sizeof(bytes_metric),
	.name = "gyre_httpd_cache_bytes",
	.help = "Memory that cached files take",
	.type = GYRE_METRIC_GAUGE,
};

static const struct gyre_metric_opts evictions_metric = {
	.size = sizeof(evictions_metric),
	.name = "gyre_httpd_cache_evictions_total",
	.help = "Files that left the cache to make room",
	.type = GYRE_METRIC_COUNTER,
};

static const struct gyre_metric_opts compressions_metric = {
	.size = sizeof(compressions_metric),
	.name = "gyre_httpd_compressions_total",
	.help = "Times that a file was compressed",
	.type = GYRE_METRIC_COUNTER,
};

static size_t entry_count(const struct settings *settings)
{
	return settings->cache_size / BYTES_PER_ENTRY + 1;
}

size_t cache_memory_bytes(const struct settings *settings)
{
	return BUCKETS_BYTES + entry_count(settings) * sizeof(struct entry);
}

int cache_init(struct cache *cache, struct gyre_worker *worker, const struct settings *settings)
{
	struct gyre_slab *buckets;
	int err = gyre_slab_create(worker, BUCKETS_BYTES, 1, &buckets);

	if (err)
		return err;
	*cache = (struct cache){
		.worker = worker,
		.blocking = gyre_pool_find(worker, "blocking"),
		.cpu = gyre_pool_find(worker, "cpu"),
		.buckets = memset(gyre_slab_get(buckets), 0, BUCKETS_BYTES),
		.max_bytes = settings->cache_size,
	};
	TAILQ_INIT(&cache->evictable);
	STAILQ_INIT(&cache->large_queue);
	err = gyre_metric_create(worker, &bytes_metric, &cache->bytes_gauge);
	if (!err)
		err = gyre_metric_create(worker, &evictions_metric, &cache->evictions);
	if (!err)
		err = gyre_metric_create(worker, &compressions_metric, &cache->compressions);
	if (!err)
		err = gyre_slab_create(worker, sizeof(struct entry), entry_count(settings),
				       &cache->entries);
	return err;
}

/* Hashes the path eight bytes at a time. The last word may overlap the one before it. */
static size_t bucket_of(struct location location)
{
	const char *path = location.path;
	size_t len = location.len;
	const uint64_t golden = UINT64_C(0x9e3779b97f4a7c15);
	uint64_t hash = ((uintptr_t)location.root + location.coding) * golden + len, word = 0;

	for (size_t at = 0; at + sizeof(word) < len; at += sizeof(word)) {
		memcpy(&word, path + at, sizeof(word));
		hash = (hash ^ word) * golden;
		hash ^= hash >> 32;
	}
	if (len >= sizeof(word))
		memcpy(&word, path + len - sizeof(word), sizeof(word));
	else
		for (size_t at = 0; at < len; at++)
			word = word << 8 | (uint8_t)path[at];
	hash = (hash ^ word) * golden;
	return (hash ^ hash >> 32) * golden >> (64 - BUCKET_BITS);
}

static bool is_at(const struct entry *entry, struct location location)
{
	return entry->location.root == location.root && entry->location.len == location.len &&
	       entry->location.coding == location.coding &&
	       memcmp(entry->path, location.path, location.len) == 0;
}

/*
 * Returns the link that points to the file's entry, or else the NULL link at the end of its bucket.
 * The hash needs no secret: only files that exist get entries, so a client cannot choose keys that
 * collide.
 */
static struct entry **find_link(struct cache *cache, struct location location)
{
	struct entry **link = &cache->buckets[bucket_of(location)];

	while (*link && !is_at(*link, location))
		link = &(*link)->next;
	return link;
}

void entry_unlink(struct entry *entry)
{
	if (entry->is_in_table)
		*find_link(entry->cache, entry->location) = entry->next;
	entry->is_in_table = false;
}

static void clear(struct cache *cache)
{
	for (size_t i = 0; i < (size_t)1 << BUCKET_BITS; i++)
		while (cache->buckets[i])
			entry_drop(cache->buckets[i]);
}

void cache_configure(struct cache *cache, const struct settings *settings)
{
	if (cache->gzip_level != settings->gzip_level ||
	    cache->finds_siblings != settings->precompressed)
		clear(cache);
	cache->gzip_level = settings->gzip_level;
	cache->finds_siblings = settings->precompressed;
}

void cache_stop(struct cache *cache)
{
	clear(cache);
	cache_free_scratch(cache);
}

struct entry *cache_find(struct cache *cache, struct location location)
{
	struct entry *entry = *find_link(cache, location);
	uint64_t now_us = gyre_worker_now_us(cache->worker);

	if (!entry || now_us >= entry->fresh_until_us)
		return NULL;
	if (entry->fresh_until_us - now_us <= CACHE_FRESH_US - CACHE_CHECK_US &&
	    !entry->is_checking)
		entry_start_check(entry);
	entry->was_used = true;
	return entry;
}

void cache_forget(struct cache *cache, struct location location)
{
	struct entry *entry = *find_link(cache, location);

	if (entry)
		entry_drop(entry);
}

/* Notes that the entry's version was on disk at checked_us. */
void entry_renew(struct entry *entry, uint64_t checked_us)
{
	if (!entry->version.is_recent && checked_us + CACHE_FRESH_US > entry->fresh_until_us)
		entry->fresh_until_us = checked_us + CACHE_FRESH_US;
}

/*
 * A file that was loaded soon after a write is loaded once more when it has settled. One long
 * write(), or a store through mmap(), changes bytes after it has set the file's time.
 */
static bool is_current(const struct entry *entry, const struct version *version)
{
	return version_equals(&entry->version, version) &&
	       entry->version.siblings == version->siblings &&
	       (!entry->version.is_recent || version->is_recent);
}

/* Whether a new entry for the version would be of use, and would fit. */
static bool deserves_entry(const struct cache *cache, struct location location,
			   const struct version *version)
{
	if (location.len >= CACHE_PATH_SIZE || version->is_racy)
		return false;
	if (version->size <= CACHE_FILE_MAX)
		return cache_admits(cache, version->size);
	return location.coding == CODING_IDENTITY && cache_admits(cache, CACHE_FILE_MAX) &&
	       (version->siblings != 0 ||
		(cache->gzip_level > 0 && file_compresses(location.path, version->size)));
}

static struct entry *entry_create(struct cache *cache, struct location location,
				  const struct version *version)
{
	struct entry *entry = gyre_slab_get(cache->entries);

	if (!entry && cache_evict_one(cache))
		entry = gyre_slab_get(cache->entries);
	if (!entry)
		return NULL;
	*entry = (struct entry){
		.holds = 1, .version = *version, .cache = cache, .location = location};
	root_hold(location.root);
	entry->location.path = memcpy(entry->path, location.path, location.len + 1);
	file_describe(&entry->file, location, version, cache->gzip_level > 0);
	if (!entry_is_large(entry)) {
		if (!variant_alloc(entry, &entry->plain, version->size) ||
		    !entry_start_load(entry)) {
			entry_release(entry);
			return NULL;
		}
		entry->plain.len = version->size;
	}
	entry->is_in_table = true;
	*find_link(cache, location) = entry;
	if (entry_is_large(entry))
		entry_release(entry); /* no job loads it, and so none takes over the hold */
	return entry;
}

bool entry_offers_gzip(const struct entry *entry)
{
	return entry->file.may_gzip && !entry->is_incompressible &&
	       gyre_worker_now_us(entry->cache->worker) >= entry->retry_us;
}

bool cache_has_room_for(const struct cache *cache, size_t path_len)
{
	return path_len < CACHE_PATH_SIZE && cache_admits(cache, CACHE_FILE_MAX);
}

struct entry *cache_load(struct cache *cache, struct location location,
			 const struct version *version, uint64_t checked_us)
{
	struct entry *entry = *find_link(cache, location);

	if (entry && is_current(entry, version)) {
		entry->was_used = true;
	} else {
		if (entry)
			entry_drop(entry);
		if (!deserves_entry(cache, location, version))
			return NULL;
		entry = entry_create(cache, location, version);
	}
	if (entry)
		entry_renew(entry, checked_us);
	return entry;
}
