/* The life cycle of a transfer: finding its file on disk or in the cache, and releasing it. */
#include "transfer.h"

#include "roots.h"

#include <gyre/log.h>
#include <gyre/slab.h>

/* nginx's status for a client that left before its response began. */
#define CLIENT_LEFT 499

void transfer_free(struct transfer *transfer)
{
	transfer_dequeue(transfer);
	transfer_free_chunk(transfer);
	transfer_release_descriptor(transfer);
	if (transfer->has_pin)
		entry_unpin(transfer->entry);
	if (transfer->entry)
		entry_release(transfer->entry);
	root_release(transfer->target.root);
	gyre_slab_put(transfer->site->transfers, transfer);
}

static void resume_at(struct transfer *transfer, enum transfer_step step)
{
	transfer->step = step;
	gyre_http_resume(transfer->deferred);
}

void transfer_leave_entry(struct transfer *transfer)
{
	if (transfer->is_waiting)
		cache_waiter_cancel(&transfer->waiter);
	transfer->is_waiting = false;
	transfer_dequeue(transfer);
	entry_release(transfer->entry);
	transfer->entry = NULL;
	transfer->must_stream = true;
	resume_at(transfer, TRANSFER_OPEN);
}

static void on_cached(struct cache_waiter *waiter, bool is_loaded)
{
	struct transfer *transfer = GYRE_CONTAINER_OF(waiter, struct transfer, waiter);

	transfer->is_waiting = false;
	if (!is_loaded) {
		transfer_leave_entry(transfer);
		return;
	}
	transfer_dequeue(transfer);
	if (!entry_is_large(transfer->entry))
		transfer_offer_entry(transfer);
	resume_at(transfer, TRANSFER_BEGIN);
}

/* Returns false if the body has to come from disk instead. entry may be NULL. */
static bool use_entry(struct transfer *transfer, struct entry *entry)
{
	if (!entry || !entry_can_supply(entry, transfer->waiter.wants_gzip) ||
	    !entry_try_hold(entry))
		return false;
	transfer_release_descriptor(transfer);
	transfer->entry = entry;
	transfer->version = entry->version;
	transfer->is_waiting = true;
	entry_wait(entry, &transfer->waiter);
	if (transfer->is_waiting && entry_is_large(entry))
		transfer_limit_wait(transfer);
	return true;
}

/*
 * Only a write in a later tick gives a racy file a new timestamp. So reads that are to be of one
 * version must wait for that tick. A small file does not wait, since it is read in one piece.
 */
static void stream_from_disk(struct transfer *transfer)
{
	if (!transfer->version.has_tail_crc) {
		/* The cache had room when the file was opened, so the job did not expect this. */
		transfer_release_descriptor(transfer);
		transfer->must_stream = true;
		resume_at(transfer, TRANSFER_OPEN);
		return;
	}
	transfer_share_descriptor(transfer);
	transfer->step = TRANSFER_BEGIN;
	if (transfer->version.is_racy && transfer->version.size > RESPONSE_AT_ONCE_MAX)
		transfer_settle(transfer);
	else
		gyre_http_resume(transfer->deferred);
}

/* A file that has only just changed is opened once more, by when a quick writer has finished. */
void transfer_on_opened(struct transfer *transfer)
{
	struct site *site = transfer->site;
	struct location location = target_location(&transfer->target), original = location;

	/* A later request finds the sibling's entry only through that of the file itself. */
	original.coding = CODING_IDENTITY;
	if (location.coding != CODING_IDENTITY)
		cache_load(&site->cache, original, &transfer->original, transfer->submitted_us);

	if (transfer->error) {
		cache_forget(&site->cache, location);
		resume_at(transfer, TRANSFER_FAIL);
	} else if (transfer->version.is_racy && !transfer->has_settled) {
		cache_forget(&site->cache, location);
		transfer_release_descriptor(transfer);
		transfer->has_settled = true;
		transfer_settle(transfer);
	} else if (transfer->must_stream ||
		   !use_entry(transfer, cache_load(&site->cache, location, &transfer->version,
						   transfer->submitted_us))) {
		stream_from_disk(transfer);
	}
}

static unsigned int status_for(int error)
{
	switch (-error) {
	case ENOENT:
	case ENOTDIR:
	case ELOOP:
	case ENAMETOOLONG:
		return 404;
	case EACCES:
	case EPERM:
		return 403;
	case EMFILE:
	case ENFILE:
	case ENOMEM:
		return 503;
	default:
		return 500;
	}
}

static struct outcome send_open_error(const struct transfer *transfer,
				      struct gyre_http_request *request)
{
	const char *path = transfer->target.path;
	unsigned int status = status_for(transfer->error);

	if (transfer->error == -EISDIR)
		return response_send_redirect(request, path);
	if (status >= 500)
		gyre_log(GYRE_LOG_ERROR, "can't open %s: %s", path,
			 strerrordesc_np(-transfer->error));
	return response_send_error(request, status);
}

static void on_resume(struct gyre_http_request *request, void *arg)
{
	struct transfer *transfer = arg;

	if (transfer->job)
		return; /* the job's end resumes the transfer */
	if (transfer->step == TRANSFER_OPEN)
		transfer_open(transfer, request);
	else if (transfer->step == TRANSFER_FAIL)
		transfer->outcome = send_open_error(transfer, request);
	else if (transfer->step == TRANSFER_BEGIN)
		transfer_begin(transfer, request);
	else
		transfer_continue(transfer, request);
}

static void on_release(struct gyre_worker *worker, int status, void *arg)
{
	struct transfer *transfer = arg;

	(void)status;
	transfer->deferred = NULL;
	tally_add_response(&transfer->site->tally, transfer->outcome.status,
			   gyre_worker_now_us(worker) - transfer->started_us);
	if (transfer->site->log)
		access_log_add(transfer->site->log, transfer->record, transfer->outcome);
	if (transfer->is_waiting)
		cache_waiter_cancel(&transfer->waiter);
	if (transfer->job)
		gyre_job_cancel(transfer->job);
	else
		transfer_free(transfer);
}

const char *transfer_start(struct site *site, struct gyre_http_request *request,
			   const struct target *target, struct entry *entry,
			   const struct conditions *conditions)
{
	struct transfer *transfer = gyre_slab_get(site->transfers);

	if (!transfer)
		return "httpd.max_transfers";
	*transfer = (struct transfer){
		.waiter = {.wants_gzip = conditions_allow_gzip(conditions), .wake = on_cached},
		.site = site,
		.accepted = conditions_codings(conditions),
		.started_us = gyre_worker_now_us(site->worker),
		.outcome.status = CLIENT_LEFT,
		.target = *target,
	};
	if (gyre_http_defer(request,
			    GYRE_OPTS(gyre_http_defer_opts, .on_resume = on_resume,
				      .on_release = on_release, .arg = transfer),
			    &transfer->deferred) < 0) {
		gyre_slab_put(site->transfers, transfer);
		return "httpd.max_partial_requests";
	}
	root_hold(target->root);
	if (site->log)
		access_record_fill(transfer->record, request);
	if (!use_entry(transfer, entry))
		transfer_open(transfer, request);
	return NULL;
}
