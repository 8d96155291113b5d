/*
 * Sealing a connection's output.
 *
 * Records lie in TCP's unsent ranges and never span two, so a segment can usually be opened as soon
 * as it arrives. A write that fills a record is sealed at once. A smaller one goes into the open
 * record: plaintext at the end of the last range, between the spaces for its header and its tag.
 * That is sealed in place when it is full, or else just before TCP may transmit.
 */
#include "stream/tls.h"

/*
 * A range of this size takes RANGE_MIN_FILL_BYTES of plaintext, as ranges_for() promises, even
 * after a KeyUpdate and with the smallest fragment limit, which is 512 bytes.
 */
#define MIN_RANGE_BYTES (RANGE_MIN_FILL_BYTES + 2 * TLS_OVERHEAD_MAX + TLS_CONTROL_RECORD_MAX)

/* A longer write does not begin a record in the end of a range that would take less than this. */
#define MIN_RECORD_BYTES ((size_t)64)

/* This much more of a shared buffer is sealed than the path can take. */
#define SEAL_AHEAD_BYTES ((size_t)8 << 10)

/*
 * Acknowledgements count the bytes on the wire. The result is exact until some of the queue has
 * been acknowledged, and then too large by no more than the overhead of the records that are left.
 */
uint32_t conn_tls_queued_bytes(const struct gyre_conn *conn)
{
	return RTE_MIN(conn_tls(conn)->queued_plaintext, stream_queued_bytes(&conn->stream));
}

/* Call this before adding anything to the stream, even if none of it is the program's. */
static void count_plaintext(const struct gyre_conn *conn, struct conn_tls *tls, size_t len)
{
	tls->queued_plaintext =
		RTE_MIN(tls->queued_plaintext, stream_queued_bytes(&conn->stream)) + len;
}

/* How far a packet's range is filled: to one segment, unless that is too small or too large. */
static uint32_t range_bytes(const struct gyre_conn *conn)
{
	uint32_t segment_bytes = stream_segment_bytes(&conn->stream);

	return segment_bytes >= MIN_RANGE_BYTES && segment_bytes <= PACKET_DATA_BYTES
		       ? segment_bytes
		       : PACKET_DATA_BYTES;
}

static uint32_t tail_room(const struct gyre_conn *conn)
{
	return range_room(stream_tail(&conn->stream), range_bytes(conn));
}

static uint8_t *tail_end(const struct gyre_conn *conn)
{
	const struct range *tail = stream_tail(&conn->stream);

	return (uint8_t *)tail->data + tail->len;
}

/* Adds a range unless the last one has room for len bytes. Returns the room that there is. */
static uint32_t make_room(struct gyre_conn *conn, uint32_t *account, size_t len)
{
	uint32_t room = tail_room(conn);

	if (room >= len)
		return room;
	stream_write_range(&conn->stream, range_new(&conn_table(conn)->store, account));
	return tail_room(conn);
}

static void seal_open_record(struct gyre_conn *conn, struct conn_tls *tls)
{
	uint8_t *record = tail_end(conn) - tls->open_len - tls_record_overhead(&tls->session);

	tls_record_seal(conn_aead(conn), &tls->session, TLS_CONTENT_DATA,
			record + tls_record_prefix_len(&tls->session), tls->open_len, record);
	tls->open_len = 0;
}

static void update_key(struct gyre_conn *conn, struct conn_tls *tls, uint32_t *account)
{
	make_room(conn, account, TLS_CONTROL_RECORD_MAX);
	stream_extend_tail(&conn->stream, tls_record_seal_key_update(conn_aead(conn), &tls->session,
								     false, tail_end(conn)));
	count_one(&conn_context(conn)->counters, COUNT_TLS_KEY_UPDATES);
}

/* These two return how many of the bytes they have taken. */
static size_t begin_record(struct gyre_conn *conn, struct conn_tls *tls, uint32_t *account,
			   const char *data, size_t len)
{
	struct tls_session *session = &tls->session;
	size_t overhead = tls_record_overhead(session);

	if (unlikely(tls_key_state(session) == TLS_KEY_UPDATE_DUE))
		update_key(conn, tls, account);

	size_t room = make_room(conn, account, overhead + RTE_MIN(len, MIN_RECORD_BYTES));

	room = RTE_MIN(room - overhead, (size_t)session->fragment_limit);
	if (len >= room) {
		len = room;
		tls_record_seal(conn_aead(conn), session, TLS_CONTENT_DATA, data, len,
				tail_end(conn));
	} else {
		memcpy(tail_end(conn) + tls_record_prefix_len(session), data, len);
		tls->open_len = len;
	}
	stream_extend_tail(&conn->stream, overhead + len);
	return len;
}

static size_t extend_open_record(struct gyre_conn *conn, struct conn_tls *tls, const char *data,
				 size_t len)
{
	size_t room =
		RTE_MIN(tail_room(conn), (uint32_t)(tls->session.fragment_limit - tls->open_len));

	len = RTE_MIN(len, room);
	memcpy(tail_end(conn) - tls_record_suffix_len(&tls->session), data, len);
	stream_extend_tail(&conn->stream, len);
	tls->open_len += len;
	if (len == room)
		seal_open_record(conn, tls);
	return len;
}

static void write_records(struct gyre_conn *conn, uint32_t *account, const char *data, size_t len)
{
	struct conn_tls *tls = conn_tls(conn);

	count_plaintext(conn, tls, len);
	for (size_t taken; len > 0; data += taken, len -= taken)
		taken = tls->open_len > 0 ? extend_open_record(conn, tls, data, len)
					  : begin_record(conn, tls, account, data, len);
}

void conn_tls_write(struct gyre_conn *conn, uint32_t *account, const void *data, size_t len)
{
	struct outbox *outbox = conn->pending->outbox;

	if (likely(!outbox)) {
		write_records(conn, account, data, len);
		return;
	}
	range_queue_copy(&conn_table(conn)->store, account, &outbox->unsealed, data, len,
			 PACKET_DATA_BYTES);
	outbox->unsealed_bytes += len;
	conn_pending(conn)->deferred_bytes += len;
}

bool conn_tls_fits_record(const struct gyre_conn *conn, size_t len)
{
	const struct tls_session *session = &conn_tls(conn)->session;

	return len + TLS_OVERHEAD_MAX <= range_bytes(conn) && len <= session->fragment_limit &&
	       tls_key_state(session) == TLS_KEY_GOOD;
}

void conn_tls_write_first_record(struct gyre_conn *conn, struct range *range, size_t len)
{
	struct conn_tls *tls = conn_tls(conn);

	tls->queued_plaintext = tls->open_len = len;
	range->len = len + tls_record_overhead(&tls->session);
	stream_write_range(&conn->stream, range);
}

/* The blocks that are free, apart from those that a running callback has claimed. */
static uint32_t unclaimed_blocks(const struct conn_table *table)
{
	return table->budget.free - RTE_MIN(table->budget.free, table->send_waiters.keep);
}

bool conn_tls_await_blocks(struct gyre_conn *conn, uint32_t blocks)
{
	struct conn_table *table = conn_table(conn);

	if (unclaimed_blocks(table) >= blocks)
		return true;

	struct waiter *waiter = &conn_outbox(conn)->waiter;
	struct refusal refusal;

	budget_report_shortfall(&table->budget, blocks);
	if (!waiter_is_queued(waiter)) {
		wait_queue_refuse(&table->seal_waiters, blocks, &refusal);
		waiter_enqueue(&table->ctx->wait_queues, waiter, &refusal);
	}
	return false;
}

/* How much more plaintext the stream should have, for the path to stay full. */
static size_t wanted_bytes(const struct gyre_conn *conn)
{
	size_t enough = (size_t)stream_path_bytes(&conn->stream) + SEAL_AHEAD_BYTES;

	return enough - RTE_MIN(enough, (size_t)conn_tls_queued_bytes(conn));
}

/* The rule is that of range_spill(): a slow peer must not pin a buffer that others need. */
static enum range_spill spill_kind(const struct gyre_conn *conn)
{
	return stream_has_backed_off(&conn->stream) ? SPILL_STALLED : SPILL_WAITING;
}

bool conn_tls_path_takes(const struct gyre_conn *conn, size_t len)
{
	return len <= RTE_MAX(wanted_bytes(conn), SEAL_AHEAD_BYTES);
}

/*
 * Seals as much from the front of the outbox as fits in the budget beyond keep blocks. A range
 * that is sealed to its end gives its own block back. A shared buffer is sealed only as fast as the
 * path takes it, so that a broadcast is not copied whole for each peer.
 */
static void seal_down_to(struct gyre_conn *conn, struct outbox *outbox, uint32_t keep)
{
	struct conn_table *table = conn_table(conn);

	while (outbox->unsealed.head && unclaimed_blocks(table) > keep) {
		struct range *range = outbox->unsealed.head;
		size_t len = RTE_MIN((size_t)range->len, (size_t)(unclaimed_blocks(table) - keep) *
								 RANGE_MIN_FILL_BYTES);

		if (range->flags & RANGE_SHARED && !range_pins_scarce_buf(range, spill_kind(conn)))
			len = RTE_MIN(len, wanted_bytes(conn));
		if (len == 0 && range->len > 0)
			return;
		write_records(conn, &table->budget.free, range->data, len);
		range->data += len;
		range->len -= len;
		outbox->unsealed_bytes -= len;
		conn_pending(conn)->deferred_bytes -= len;
		if (range->len == 0)
			range_free(&table->store, range_queue_pop(&outbox->unsealed));
	}
}

/* As in admission, the reserve is only for a connection that has no ACK to wait for. */
void conn_tls_seal_outbox(struct gyre_conn *conn)
{
	struct budget *budget = &conn_table(conn)->budget;
	struct outbox *outbox = conn->pending->outbox;
	bool expects_ack = stream_queued_bytes(&conn->stream) > 0;

	if (stream_is_closed(&conn->stream))
		return;
	if (conn_tls(conn)->state == CONN_TLS_HANDSHAKING) {
		conn->work |= WORK_READ; /* its answer may be waiting for blocks */
		return;
	}
	seal_down_to(conn, outbox, expects_ack ? budget->reserve : 0);
	if (!outbox->unsealed.head)
		conn_free_outbox(conn);
	else if (stream_queued_bytes(&conn->stream) == 0)
		conn_tls_await_blocks(conn, 1);
	else if (stream_queued_bytes(&conn->stream) < stream_path_bytes(&conn->stream) ||
		 range_pins_exhausted_pool(outbox->unsealed.head, spill_kind(conn)))
		budget_report_shortfall(budget, budget->reserve + 1);
}

void conn_tls_write_deferred(struct gyre_conn *conn, struct range_queue *ranges, uint32_t len)
{
	if (!ranges->head)
		return;

	struct outbox *outbox = conn_outbox(conn);

	range_queue_splice(&outbox->unsealed, ranges);
	outbox->unsealed_bytes += len;
	conn_tls_seal_outbox(conn);
}

void conn_tls_write_buf(struct gyre_conn *conn, struct gyre_buf *buf, size_t offset, size_t len)
{
	struct range_store *store = &conn_table(conn)->store;
	struct range_queue shared = {0};

	if (conn_tls_path_takes(conn, len)) {
		conn_tls_write(conn, &store->budget->free, buf->data + offset, len);
		return;
	}
	range_queue_push(&shared, range_new_shared(store, &store->budget->free, buf, offset, len));
	conn_pending(conn)->deferred_bytes += len;
	conn_tls_write_deferred(conn, &shared, len);
}

/* Sends the last alert, if there is one, and then FIN. */
static void send_end(struct gyre_conn *conn, struct conn_tls *tls)
{
	struct conn_table *table = conn_table(conn);

	tls->data_end = stream_sent_position(&conn->stream) + stream_unsent_bytes(&conn->stream);
	if (tls->last_alert != NO_ALERT) {
		if (tail_room(conn) < TLS_CONTROL_RECORD_MAX && !conn_tls_await_blocks(conn, 1))
			return;
		count_plaintext(conn, tls, 0);
		make_room(conn, &table->budget.free, TLS_CONTROL_RECORD_MAX);
		stream_extend_tail(&conn->stream,
				   tls_record_seal_alert(conn_aead(conn), &tls->session,
							 tls->last_alert, tail_end(conn)));
	}
	tls->has_sent_end = true;
	stream_shutdown(&conn->stream);
}

/*
 * A KeyUpdate that is due goes before the next data, and needs no block of its own there. It leaves
 * alone only once all else is acknowledged, so a peer that does not read is sent one at most.
 */
static void tend_key(struct gyre_conn *conn, struct conn_tls *tls)
{
	struct budget *budget = &conn_table(conn)->budget;

	if (tls_key_state(&tls->session) == TLS_KEY_EXHAUSTED) {
		conn_tls_fail(conn, EPROTO, TLS_ALERT_INTERNAL_ERROR);
	} else if (stream_queued_bytes(&conn->stream) == 0 && budget_spare(budget) > 0) {
		count_plaintext(conn, tls, 0);
		update_key(conn, tls, &budget->free);
	}
}

void conn_tls_flush(struct gyre_conn *conn)
{
	struct conn_tls *tls = conn_tls(conn);

	if (unlikely(stream_is_closed(&conn->stream) || tls->state == CONN_TLS_HANDSHAKING))
		return;
	if (unlikely(tls->has_sent_end)) {
		/* After close_notify both ways, the program need not wait for the peer's FIN. */
		if (conn->flags & CONN_READ_DONE && stream_awaits_peer_end(&conn->stream))
			gyre_conn_close(conn);
		return;
	}
	if (tls->open_len > 0)
		seal_open_record(conn, tls);
	if (unlikely(tls_key_state(&tls->session) != TLS_KEY_GOOD) && tls->state == CONN_TLS_OPEN)
		tend_key(conn, tls);
	if (unlikely((conn->flags & (CONN_SHUT | CONN_ENDS_WITH_RESET)) == CONN_SHUT) &&
	    !conn->pending->newest_reply && conn_unsealed_bytes(conn) == 0)
		send_end(conn, tls);
}

/*
 * A peer that is done often closes its socket, which then answers our close_notify with a reset. A
 * service that is stopping does not wait long for its ACK either.
 */
bool conn_tls_lost_only_close_notify(const struct gyre_conn *conn)
{
	const struct conn_tls *tls = conn_tls(conn);
	bool is_excused = stream_error(&conn->stream) == ECONNRESET ||
			  conn_context(conn)->phase == PHASE_CLOSING;

	return is_excused && tls->has_sent_end && conn->flags & CONN_READ_DONE &&
	       seq_ge(stream_acked_position(&conn->stream), tls->data_end);
}
