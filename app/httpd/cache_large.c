/*
 * Compresses the files that are too large to be loaded into the cache. One takes so long that it
 * would hold up the small files on the cpu pool, so it runs on the blocking pool, where all workers
 * together use one thread for it.
 *
 * A worker's files take turns, and each needs two jobs. The first reads the file and compresses it
 * on the heap. The worker then knows how many buffers to take, and the second job fills them.
 */
#include "cache.h"
#include "gzip.h"

#include <gyre/job.h>
#include <gyre/metric.h>
#include <gyre/worker.h>

#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#define MAX_QUEUED 64

/* The key 1 is that of the access log. */
#define SERIAL_KEY 2

/*
 * A compression cannot be interrupted, and a stop gives a running job only 2 seconds. At this level
 * the largest file takes up to about 1 second. At the next it can take 3.
 */
#define MAX_LEVEL 6

/* After a failure, such as a lack of room for the result, the file is sent plain for this long. */
#define RETRY_US (10 * GYRE_SEC)

struct large_job {
	unsigned int level;
	size_t max_len, len;
	bool was_tried; /* so a len of 0 means that the result is above max_len */
};

static void start_next(struct cache *cache);

void cache_free_scratch(struct cache *cache)
{
	free(cache->scratch);
	cache->scratch = NULL;
}

static void compress(struct gyre_job *job)
{
	const struct entry *entry = gyre_job_arg(job);
	const struct version *version = &entry->version;
	struct large_job *large = gyre_job_data(job);
	struct cache *cache = entry->cache;
	int fd = disk_reopen(entry->location, version, DISK_UNCHANGED);

	if (fd < 0)
		return;

	char *plain = malloc(version->size);

	cache_free_scratch(cache);
	cache->scratch = malloc(large->max_len);
	large->was_tried = plain && cache->scratch &&
			   disk_read(fd, version, DISK_UNCHANGED, plain, version->size, 0) == 0 &&
			   gzip_compress_once(large->level, plain, version->size, cache->scratch,
					      large->max_len, &large->len) == 0;
	if (large->len == 0)
		cache_free_scratch(cache);
	free(plain);
	close(fd);
}

static void copy_to_buffers(struct gyre_job *job)
{
	const struct entry *entry = gyre_job_arg(job);
	const struct large_job *large = gyre_job_data(job);

	for (size_t at = 0; at < large->len; at += VARIANT_PIECE_BYTES)
		memcpy(gyre_buf_data(variant_piece(&entry->gzip, at)), entry->cache->scratch + at,
		       MIN(large->len - at, VARIANT_PIECE_BYTES));
	cache_free_scratch(entry->cache);
}

/* Ends the turn of the first entry in the queue. A len of 0 means that it has no result. */
static void end_turn(struct entry *entry, size_t len)
{
	struct cache *cache = entry->cache;

	if (len == 0) {
		variant_free(entry, &entry->gzip);
		entry->retry_us = gyre_worker_now_us(cache->worker) + RETRY_US;
	}
	entry->gzip.len = len;
	entry->is_compressing = false;
	STAILQ_REMOVE_HEAD(&cache->large_queue, large_link);
	cache->large_count--;
	entry_wake_waiters(entry, true, false);
	entry_release(entry);
}

static void on_copied(struct gyre_job *job, int status)
{
	struct entry *entry = gyre_job_arg(job);
	const struct large_job *large = gyre_job_data(job);
	struct cache *cache = entry->cache;

	end_turn(entry, status == 0 ? large->len : 0);
	start_next(cache);
}

static void on_compressed(struct gyre_job *job, int status)
{
	struct entry *entry = gyre_job_arg(job);
	const struct large_job *large = gyre_job_data(job);
	struct cache *cache = entry->cache;

	(void)status;
	gyre_metric_add(cache->compressions, large->was_tried);
	entry->is_incompressible = large->was_tried && large->len == 0;
	if (large->len > 0 && variant_alloc(entry, &entry->gzip, large->len) &&
	    gyre_job_submit(cache->worker, cache->blocking,
			    GYRE_OPTS(gyre_job_opts, .run = copy_to_buffers, .done = on_copied,
				      .data = large, .len = sizeof(*large), .arg = entry),
			    NULL) == 0)
		return;
	end_turn(entry, 0);
	start_next(cache);
}

/*
 * No result may take more than a quarter of the cache, since its downloads pin it. A stop would
 * have to wait for the job, and has no use for its result.
 */
static bool submit(struct entry *entry)
{
	struct cache *cache = entry->cache;
	struct large_job large = {.level = MIN(cache->gzip_level, MAX_LEVEL),
				  .max_len = MIN(entry->version.size, cache->max_bytes / 4)};

	if (gyre_worker_is_stopping(cache->worker))
		return false;
	return gyre_job_submit(cache->worker, cache->blocking,
			       GYRE_OPTS(gyre_job_opts, .run = compress, .done = on_compressed,
					 .data = &large, .len = sizeof(large), .arg = entry,
					 .serial_key = SERIAL_KEY),
			       NULL) == 0;
}

/* An entry that has left the table is of an old version, which is not worth compressing. */
static void start_next(struct cache *cache)
{
	struct entry *entry;

	while ((entry = STAILQ_FIRST(&cache->large_queue)) &&
	       !(entry->is_in_table && submit(entry)))
		end_turn(entry, 0);
}

bool entry_start_compressing_large(struct entry *entry)
{
	struct cache *cache = entry->cache;

	if (cache->large_count == MAX_QUEUED || (cache->large_count == 0 && !submit(entry)))
		return false;
	entry_hold(entry);
	entry->is_compressing = true;
	STAILQ_INSERT_TAIL(&cache->large_queue, entry, large_link);
	cache->large_count++;
	return true;
}
