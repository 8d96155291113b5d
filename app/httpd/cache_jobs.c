/*
 * The cache's slow work: loading and checking files on the blocking pool, and gzip on the cpu pool.
 * Each job holds its entry, and the fields that it reads do not change while it runs.
 */
#include "cache.h"
#include "gzip.h"
#include "sibling.h"

#include <gyre/job.h>
#include <gyre/metric.h>
#include <gyre/worker.h>

#include <unistd.h>

/* The data of a job that loads a file, or only checks that it has not changed. */
struct disk_job {
	void *out; /* where to load the file, or NULL for a check */
	uint64_t submitted_us;
	bool finds_siblings;
	bool is_unchanged;
};

struct gzip_job {
	const void *in;
	void *out;
	size_t len, out_len;
};

static bool submit(struct entry *entry, struct gyre_pool *pool, const struct gyre_job_opts *opts)
{
	return gyre_job_submit(entry->cache->worker, pool, opts, NULL) == 0;
}

void entry_wake_waiters(struct entry *entry, bool is_loaded, bool may_wait_again)
{
	LIST_HEAD(, cache_waiter) woken = LIST_HEAD_INITIALIZER(woken);
	struct cache_waiter *waiter;

	while ((waiter = LIST_FIRST(&entry->waiters))) {
		LIST_REMOVE(waiter, link);
		LIST_INSERT_HEAD(&woken, waiter, link);
	}
	while ((waiter = LIST_FIRST(&woken))) {
		LIST_REMOVE(waiter, link);
		if (may_wait_again)
			entry_wait(entry, waiter);
		else
			waiter->wake(waiter, is_loaded);
	}
}

/* Runs on the blocking pool. A file that is written during the load is not cached. */
static void load_or_check(struct gyre_job *job)
{
	const struct entry *entry = gyre_job_arg(job);
	const struct version *version = &entry->version;
	struct disk_job *disk = gyre_job_data(job);
	int fd = disk_reopen(entry->location, version, DISK_UNCHANGED);

	if (fd < 0)
		return;
	if (disk->out)
		disk->is_unchanged =
			disk_read(fd, version, DISK_UNCHANGED, disk->out, version->size, 0) == 0;
	else
		disk->is_unchanged =
			version->siblings ==
			(disk->finds_siblings ? siblings_find(entry->location, version) : 0);
	close(fd);
}

static void on_loaded(struct gyre_job *job, int status)
{
	struct entry *entry = gyre_job_arg(job);
	const struct disk_job *disk = gyre_job_data(job);

	(void)status;
	entry->is_loading = false;
	if (!disk->is_unchanged)
		entry_unlink(entry);
	entry_wake_waiters(entry, disk->is_unchanged, disk->is_unchanged);
	entry_release(entry);
}

/* The job takes over the hold with which the entry was created. */
bool entry_start_load(struct entry *entry)
{
	struct disk_job disk = {.out = gyre_buf_data(entry->plain.first)};

	entry->is_loading = submit(entry, entry->cache->blocking,
				   GYRE_OPTS(gyre_job_opts, .run = load_or_check, .done = on_loaded,
					     .data = &disk, .len = sizeof(disk), .arg = entry));
	return entry->is_loading;
}

static void on_checked(struct gyre_job *job, int status)
{
	struct entry *entry = gyre_job_arg(job);
	const struct disk_job *disk = gyre_job_data(job);

	(void)status;
	entry->is_checking = false;
	if (disk->is_unchanged)
		entry_renew(entry, disk->submitted_us);
	else
		entry_unlink(entry);
	entry_release(entry);
}

/* If the pool is full, the next hit tries again. */
void entry_start_check(struct entry *entry)
{
	struct disk_job disk = {
		.submitted_us = gyre_worker_now_us(entry->cache->worker),
		.finds_siblings =
			entry->cache->finds_siblings && entry->location.coding == CODING_IDENTITY,
	};

	entry->is_checking =
		submit(entry, entry->cache->blocking,
		       GYRE_OPTS(gyre_job_opts, .run = load_or_check, .done = on_checked,
				 .data = &disk, .len = sizeof(disk), .arg = entry));
	if (entry->is_checking)
		entry_hold(entry);
}

static void compress(struct gyre_job *job)
{
	struct gzip_job *gzip = gyre_job_data(job);

	gzip->out_len =
		gzip_compress(gyre_job_thread(job), gzip->in, gzip->len, gzip->out, gzip->len);
}

static void on_compressed(struct gyre_job *job, int status)
{
	struct entry *entry = gyre_job_arg(job);
	const struct gzip_job *gzip = gyre_job_data(job);

	gyre_metric_add(entry->cache->compressions, status == 0);
	entry->is_compressing = false;
	entry->is_incompressible = gzip->out_len == 0;
	entry->gzip.len = gzip->out_len;
	if (entry->is_incompressible)
		variant_free(entry, &entry->gzip);
	else
		variant_shrink(entry, &entry->gzip);
	entry_wake_waiters(entry, true, false);
	entry_release(entry);
}

static bool start_compressing(struct entry *entry)
{
	if (entry_is_large(entry))
		return entry_start_compressing_large(entry);

	struct gzip_job gzip = {.in = gyre_buf_data(entry->plain.first), .len = entry->plain.len};

	if (!variant_alloc(entry, &entry->gzip, gzip.len))
		return false;
	gzip.out = gyre_buf_data(entry->gzip.first);
	entry->is_compressing =
		submit(entry, entry->cache->cpu,
		       GYRE_OPTS(gyre_job_opts, .run = compress, .done = on_compressed,
				 .data = &gzip, .len = sizeof(gzip), .arg = entry));
	if (entry->is_compressing)
		entry_hold(entry);
	else
		variant_free(entry, &entry->gzip);
	return entry->is_compressing;
}

/* If there is no room to compress the file, the waiter gets the plain variant. */
void entry_wait(struct entry *entry, struct cache_waiter *waiter)
{
	if (!entry_is_ready(entry, waiter->wants_gzip) &&
	    (entry->is_loading || entry->is_compressing || start_compressing(entry)))
		LIST_INSERT_HEAD(&entry->waiters, waiter, link);
	else
		waiter->wake(waiter, true);
}
