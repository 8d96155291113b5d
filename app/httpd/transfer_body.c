/*
 * Sends a transfer's response, one piece in each on_resume. A piece is no longer than the
 * connection asks for, so a client that stops reading has only a few KiB queued.
 */
#include "transfer.h"

#include <gyre/log.h>

#include <sys/param.h>

/* Starts the next range. In a multipart body it sends the delimiter, and returns its length. */
static size_t start_range(struct transfer *transfer, struct gyre_http_request *request)
{
	const struct plan *plan = &transfer->plan;
	unsigned int index = transfer->next_range++;
	char part[RESPONSE_PART_SIZE];
	size_t len = 0;

	if (index < plan->range_count)
		transfer->unsent = plan->ranges[index];
	if (plan->range_count > 1) {
		len = response_format_part(part, transfer->type, transfer->version.size, plan,
					   index, transfer->site->boundary);
		gyre_http_write(request, part, len);
	}
	return len;
}

static size_t send_piece(struct transfer *transfer, struct gyre_http_request *request,
			 size_t demand)
{
	const struct entry *entry = transfer->entry;
	struct range *unsent = &transfer->unsent;
	size_t len = MIN(demand, GYRE_HTTP_SEND_MAX);

	if (entry) {
		const struct variant *variant =
			transfer->plan.is_gzip ? &entry->gzip : &entry->plain;
		size_t offset = unsent->first % VARIANT_PIECE_BYTES;

		len = MIN(MIN(unsent->len, len), VARIANT_PIECE_BYTES - offset);
		gyre_http_write_buf(request, variant_piece(variant, unsent->first), offset, len);
	} else {
		len = MIN(transfer->chunk_len - transfer->chunk_sent, len);
		gyre_http_write(request, transfer->chunk + transfer->chunk_sent, len);
		transfer_consume_chunk(transfer, len);
	}
	unsent->first += len;
	unsent->len -= len;
	return len;
}

/*
 * The disk does not have the compressed bytes, so a download of them pins its entry. If too much is
 * pinned already, the client gets the plain file. A body that leaves at once needs no pin.
 */
static void plan_from_entry(struct transfer *transfer, const struct conditions *conditions,
			    const struct headers *headers)
{
	const struct entry *entry = transfer->entry;
	struct plan *plan = &transfer->plan;

	plan_make(plan, conditions, &entry->file, entry->gzip.len);
	if (!plan->is_gzip || response_fits_at_once(plan, conditions, headers))
		return;
	if (entry_may_pin(entry))
		transfer_pin_entry(transfer);
	else
		plan_make(plan, conditions, &entry->file, 0);
}

void transfer_begin(struct transfer *transfer, struct gyre_http_request *request)
{
	const struct site *site = transfer->site;
	const struct entry *entry = transfer->entry;
	struct file on_disk;
	const struct file *file = entry ? &entry->file : &on_disk;
	struct conditions conditions;
	struct headers headers;

	header_rules_match(&site->header_rules, request, transfer->target.path,
			   transfer->target.len, &headers);
	response_read_conditions(request, &conditions);
	if (entry) {
		plan_from_entry(transfer, &conditions, &headers);
		if (entry_is_large(entry) && !transfer->plan.is_gzip) {
			transfer_leave_entry(transfer);
			return;
		}
	} else {
		file_describe(&on_disk, target_location(&transfer->target), &transfer->version,
			      site->cache.gzip_level > 0);
		plan_make(&transfer->plan, &conditions, file, 0);
	}
	transfer->type = file->type;
	transfer->outcome =
		response_begin(request, file, &transfer->plan, &headers, site->boundary);
	transfer->step = TRANSFER_BODY;
	if (entry && response_has_body(&transfer->plan, &conditions) &&
	    response_fits_at_once(&transfer->plan, &conditions, &headers)) {
		start_range(transfer, request);
		transfer->outcome.body_bytes = send_piece(transfer, request, RESPONSE_AT_ONCE_MAX);
	}
	gyre_http_resume(transfer->deferred);
}

/* The head has promised a length, so the only way to report an error is to close the connection. */
static void abort_body(const struct transfer *transfer, struct gyre_http_request *request)
{
	gyre_log(GYRE_LOG_WARNING, "can't send all of %s: %s", transfer->target.path,
		 transfer->error == -ESTALE ? "it has changed" : strerrordesc_np(-transfer->error));
	gyre_http_end(request);
}

static bool needs_read(const struct transfer *transfer)
{
	return transfer->unsent.len > 0 && !transfer->entry && !transfer->chunk;
}

void transfer_continue(struct transfer *transfer, struct gyre_http_request *request)
{
	size_t demand;

	if (transfer->error) {
		abort_body(transfer, request);
		return;
	}
	if (gyre_http_demand(transfer->deferred, &demand) < 0)
		return;
	if (transfer_is_slow(transfer))
		demand += TRANSFER_SLACK_BYTES;
	if (needs_read(transfer)) {
		transfer_read(transfer, request, demand);
		return;
	}
	transfer->outcome.body_bytes += transfer->unsent.len == 0
						? start_range(transfer, request)
						: send_piece(transfer, request, demand);
	if (needs_read(transfer) && transfer_reads_ahead(transfer))
		transfer_read(transfer, request, 0);
	else
		gyre_http_resume(transfer->deferred);
}
