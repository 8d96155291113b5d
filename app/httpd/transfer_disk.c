/*
 * A transfer's jobs on the blocking pool, and the sweep that takes back what slow clients hold.
 *
 * Each open and read needs one of the worker's max_streams chunks. So however many downloads there
 * are, they leave room on the pool for the cache and the access log, and its queue stays short.
 *
 * A fast client does not queue behind slow ones, whose reads have low priority on the pool. There
 * are also a few express chunks. One goes to any download that asks for more than an ordinary chunk
 * holds, and to a client that is not slow when no ordinary chunk is left for it. They are long,
 * because a trip to the pool and back takes longer on a busy worker, and a download makes only one
 * trip at a time.
 */
#include "transfer.h"

#include <gyre/slab.h>
#include <gyre/timer.h>

#include <sys/param.h>
#include <unistd.h>

#define SWEEP_US (20 * GYRE_MS)

/* A chunk that has not been sent by then is given up, and what is left of it is read again. */
#define CHUNK_HOLD_US (50 * GYRE_MS)

/* After this long a transfer has to leave a crowded cache. Few do so at a time. */
#define ENTRY_HOLD_US (250 * GYRE_MS)
#define MAX_MOVES_PER_SWEEP 64

/* A transfer that has waited this long for a large file to be compressed sends it plain. */
#define GZIP_WAIT_US GYRE_SEC

/* The clock of file timestamps lags by up to a tick, which this allows for. */
#define SETTLE_US (DISK_TIME_STEP_MS * GYRE_MS * 3 / 2)

static void sweep_soon(struct site *site);

static void enqueue(struct transfer *transfer, struct transfer_queue *queue)
{
	transfer->queue = queue;
	transfer->queued_us = gyre_worker_now_us(transfer->site->worker);
	TAILQ_INSERT_TAIL(queue, transfer, link);
	sweep_soon(transfer->site);
}

void transfer_dequeue(struct transfer *transfer)
{
	if (transfer->queue)
		TAILQ_REMOVE(transfer->queue, transfer, link);
	transfer->queue = NULL;
}

void transfer_offer_entry(struct transfer *transfer)
{
	enqueue(transfer, &transfer->site->entry_holders);
}

void transfer_pin_entry(struct transfer *transfer)
{
	transfer_dequeue(transfer);
	if (!transfer->has_pin)
		entry_pin(transfer->entry);
	transfer->has_pin = true;
}

void transfer_settle(struct transfer *transfer)
{
	enqueue(transfer, &transfer->site->settling);
}

void transfer_limit_wait(struct transfer *transfer)
{
	enqueue(transfer, &transfer->site->gzip_waiters);
}

static bool chunks_are_scarce(const struct site *site)
{
	return site->chunks_in_use > site->chunk_count / 2;
}

bool transfer_is_slow(const struct transfer *transfer)
{
	return transfer->has_paused && transfer->burst_bytes < TRANSFER_CHUNK_BYTES;
}

static bool take_express_chunk(struct transfer *transfer)
{
	struct gyre_slab *slab = transfer->site->express_chunks;

	transfer->chunk = slab ? gyre_slab_get(slab) : NULL;
	transfer->is_express = transfer->chunk != NULL;
	return transfer->is_express;
}

/* After a failure, gyre_http_retry() waits for an ordinary chunk, which was refused last. */
static bool take_chunk(struct transfer *transfer, size_t len)
{
	struct site *site = transfer->site;
	bool has_ordinary = site->chunks_in_use < site->chunk_count;

	if ((len > TRANSFER_CHUNK_BYTES || (!has_ordinary && !transfer_is_slow(transfer))) &&
	    take_express_chunk(transfer))
		return true;
	transfer->is_express = false;
	transfer->chunk = gyre_slab_get(site->chunks);
	site->chunks_in_use += transfer->chunk != NULL;
	return transfer->chunk != NULL;
}

void transfer_free_chunk(struct transfer *transfer)
{
	struct site *site = transfer->site;

	if (!transfer->chunk)
		return;
	transfer_dequeue(transfer);
	gyre_slab_put(transfer->is_express ? site->express_chunks : site->chunks, transfer->chunk);
	site->chunks_in_use -= !transfer->is_express;
	transfer->chunk = NULL;
}

void transfer_consume_chunk(struct transfer *transfer, size_t len)
{
	transfer->chunk_sent += len;
	if (transfer->chunk_sent == transfer->chunk_len ||
	    (!transfer->is_express && chunks_are_scarce(transfer->site)))
		transfer_free_chunk(transfer);
}

static int submit(struct transfer *transfer, void (*run)(struct gyre_job *job),
		  void (*done)(struct gyre_job *job, int status))
{
	struct site *site = transfer->site;
	enum gyre_priority priority =
		transfer_is_slow(transfer) ? GYRE_PRIORITY_LOW : GYRE_PRIORITY_NORMAL;

	transfer->submitted_us = gyre_worker_now_us(site->worker);
	return gyre_job_submit(site->worker, site->cache.blocking,
			       GYRE_OPTS(gyre_job_opts, .run = run, .done = done, .arg = transfer,
					 .priority = priority),
			       &transfer->job);
}

/* Returns the job's transfer. If its request has ended meanwhile, frees it and returns NULL. */
static struct transfer *finish_job(struct gyre_job *job, int status)
{
	struct transfer *transfer = gyre_job_arg(job);

	transfer->job = NULL;
	if (status != 0)
		transfer->error = status;
	if (transfer->deferred)
		return transfer;
	transfer_free(transfer);
	return NULL;
}

static void on_job_done(struct gyre_job *job, int status)
{
	struct transfer *transfer = finish_job(job, status);

	if (!transfer)
		return;
	if (transfer->step == TRANSFER_OPEN) {
		transfer_free_chunk(transfer);
		transfer_on_opened(transfer);
		return;
	}
	transfer_share_descriptor(transfer);
	transfer->read_us = gyre_worker_now_us(transfer->site->worker);
	enqueue(transfer, &transfer->site->chunk_holders);
	gyre_http_resume(transfer->deferred);
}

static int submit_with_chunk(struct transfer *transfer, void (*run)(struct gyre_job *job))
{
	int err;

	transfer_claim_descriptor(transfer);
	err = submit(transfer, run, on_job_done);
	if (err < 0) {
		transfer_free_chunk(transfer);
		transfer_unclaim_descriptor(transfer);
	}
	return err;
}

static void retry_or_end(struct gyre_http_request *request, int err)
{
	if (err == -EAGAIN)
		gyre_http_retry(request);
	else
		gyre_http_end(request);
}

void transfer_open(struct transfer *transfer, struct gyre_http_request *request)
{
	const struct cache *cache = &transfer->site->cache;

	transfer->target.coding = CODING_IDENTITY;
	transfer->finds_siblings = cache->finds_siblings;
	transfer->may_gzip = cache->gzip_level > 0 && cache->max_bytes > 0;
	transfer->expects_cache =
		!transfer->must_stream && cache_has_room_for(cache, transfer->target.len);

	int err =
		take_chunk(transfer, 0) ? submit_with_chunk(transfer, transfer_run_open) : -EAGAIN;

	if (err < 0)
		retry_or_end(request, err);
}

/* Runs on the pool. Returns the file's fd, which the caller closes if there is no descriptor. */
static int ensure_open(struct transfer *transfer)
{
	struct descriptor *descriptor = transfer->descriptor;
	int fd;

	if (descriptor && descriptor->fd >= 0)
		return descriptor->fd;
	fd = disk_reopen(target_location(&transfer->target), &transfer->version, DISK_APPENDED);
	if (descriptor && fd >= 0)
		descriptor->fd = fd;
	return fd;
}

static void run_read(struct gyre_job *job)
{
	struct transfer *transfer = gyre_job_arg(job);
	int fd = ensure_open(transfer);

	if (fd < 0) {
		transfer->error = fd;
		return;
	}
	transfer->error = disk_read(fd, &transfer->version, DISK_APPENDED, transfer->chunk,
				    transfer->chunk_len, transfer->unsent.first);
	if (!transfer->descriptor)
		close(fd);
}

bool transfer_reads_ahead(const struct transfer *transfer)
{
	return transfer->burst_bytes >= TRANSFER_CHUNK_BYTES && !chunks_are_scarce(transfer->site);
}

/* Time that the transfer has spent waiting for a chunk, or for the disk, is no pause. */
static void note_any_pause(struct transfer *transfer)
{
	if (transfer->read_us > 0 &&
	    gyre_worker_now_us(transfer->site->worker) - transfer->read_us > CHUNK_HOLD_US) {
		transfer->has_paused = true;
		transfer->burst_bytes = 0;
	}
}

/* While chunks are scarce, an ordinary one gets no more than one callback can send. */
static size_t read_limit(const struct transfer *transfer, size_t demand)
{
	if (transfer->is_express)
		return TRANSFER_EXPRESS_BYTES;
	if (demand > 0 && chunks_are_scarce(transfer->site))
		return MIN(demand, GYRE_HTTP_SEND_MAX);
	return TRANSFER_CHUNK_BYTES;
}

/* A client that keeps up gets as much again as it has taken, so at most half is read in vain. */
static int start_read(struct transfer *transfer, size_t demand)
{
	uint64_t len = demand;

	if (transfer->burst_bytes >= TRANSFER_CHUNK_BYTES)
		len = MAX(len, transfer->burst_bytes);
	len = MIN(len, transfer->unsent.len);
	if (!take_chunk(transfer, len))
		return -EAGAIN;
	transfer->chunk_len = MIN(len, read_limit(transfer, demand));
	transfer->chunk_sent = 0;
	if (!transfer->descriptor)
		transfer_share_descriptor(transfer);
	return submit_with_chunk(transfer, run_read);
}

/* A read ahead that is refused waits for the client and not for room, so a pause is still seen. */
void transfer_read(struct transfer *transfer, struct gyre_http_request *request, size_t demand)
{
	if (demand > 0) {
		note_any_pause(transfer);
		transfer->read_us = 0;
	}

	int err = start_read(transfer, demand);

	if (err == 0)
		transfer->burst_bytes += transfer->chunk_len;
	else if (demand == 0)
		gyre_http_resume(transfer->deferred);
	else
		retry_or_end(request, err);
}

static void run_move(struct gyre_job *job)
{
	struct transfer *transfer = gyre_job_arg(job);

	version_note_tail(&transfer->version, gyre_buf_data(transfer->entry->plain.first));
	ensure_open(transfer);
}

/* If the file has changed, the entry is the only copy of its version, and the transfer keeps it. */
static void on_moved(struct gyre_job *job, int status)
{
	struct transfer *transfer = finish_job(job, status);

	if (!transfer)
		return;
	if (transfer->descriptor->fd >= 0) {
		transfer_share_descriptor(transfer);
		entry_release(transfer->entry);
		transfer->entry = NULL;
	} else {
		transfer_release_descriptor(transfer);
		transfer_pin_entry(transfer);
	}
	gyre_http_resume(transfer->deferred);
}

/* Starts to exchange the transfer's entry for the file. Returns false if there is no room now. */
static bool move_to_disk(struct transfer *transfer)
{
	transfer_claim_descriptor(transfer);
	if (transfer->descriptor && submit(transfer, run_move, on_moved) == 0) {
		transfer_dequeue(transfer);
		return true;
	}
	transfer_release_descriptor(transfer);
	return false;
}

/* Returns the first transfer of a queue if it has been there for hold_us, or else NULL. */
static struct transfer *first_overdue(const struct site *site, const struct transfer_queue *queue,
				      uint64_t hold_us)
{
	struct transfer *first = TAILQ_FIRST(queue);

	return first && gyre_worker_now_us(site->worker) - first->queued_us >= hold_us ? first
										       : NULL;
}

static void sweep(struct gyre_worker *worker, int status, void *arg)
{
	struct site *site = arg;
	struct transfer *transfer;

	(void)worker;
	site->has_sweep = false;
	if (status != 0)
		return;
	while ((transfer = first_overdue(site, &site->chunk_holders, CHUNK_HOLD_US))) {
		transfer->burst_bytes = 0;
		transfer_free_chunk(transfer);
	}
	while ((transfer = first_overdue(site, &site->settling, SETTLE_US))) {
		transfer_dequeue(transfer);
		gyre_http_resume(transfer->deferred);
	}
	while ((transfer = first_overdue(site, &site->gzip_waiters, GZIP_WAIT_US)))
		transfer_leave_entry(transfer);
	for (unsigned int i = 0; i < MAX_MOVES_PER_SWEEP && cache_is_crowded(&site->cache); i++) {
		transfer = first_overdue(site, &site->entry_holders, ENTRY_HOLD_US);
		if (!transfer || !move_to_disk(transfer))
			break;
	}
	sweep_soon(site);
}

static void sweep_soon(struct site *site)
{
	bool has_work = !TAILQ_EMPTY(&site->chunk_holders) || !TAILQ_EMPTY(&site->settling) ||
			!TAILQ_EMPTY(&site->gzip_waiters) ||
			(!TAILQ_EMPTY(&site->entry_holders) && cache_is_crowded(&site->cache));

	if (has_work && !site->has_sweep)
		site->has_sweep = gyre_timer_once(site->worker, SWEEP_US, sweep, site, NULL) == 0;
}
