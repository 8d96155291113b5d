/*
 * Admission: deciding whether bytes may be queued now, and telling refused senders when they may.
 *
 * A connection holds what its path can use. An empty queue takes any send up to send_buffer, but
 * one that has more unsent than it could send in a round trip takes nothing. So a slow peer costs
 * little more than the last send that was accepted.
 *
 * The budget's reserve (see mem/budget.h) is only for a connection that has nothing queued. It has
 * two parts, because unread bytes may wait for a reply slot, and a slot may wait for a send. A
 * first slot may use the upper part. The lower part holds the largest send, and is kept for bytes
 * that can leave at once. If the budget refuses bytes that could move, stream/reclaim.c makes room
 * for them.
 *
 * Plaintext that waits to be sealed cannot leave at once, and needs a free block to be sealed into.
 * So it never gets the last one.
 */
#include "stream/reply.h"
#include "stream/tls.h"

#define MAX_REPLIES_PER_CONN 1024

/* Sends are taken until this much is unsent, however slow the path. */
#define MIN_UNSENT_BYTES (64 << 10)

/* gyre_conn_demand() asks for this much more than the path can take, to have it ready. */
#define LOOKAHEAD_BYTES 4096

/* A claim is refused once this much is reserved or waits behind a reply slot, on a slow path. */
#define MIN_DEFERRED_BYTES (128 << 10)

void conn_table_allow_send_buffer(struct conn_table *table, size_t bytes)
{
	uint32_t for_sends = RTE_MAX(table->reserve_waiters.keep, ranges_for(bytes));

	table->reserve_waiters.keep = for_sends;
	table->budget.reserve = budget_reserve_for(budget_blocks(&table->budget), for_sends);
	table->spare_block_waiters.keep = table->budget.reserve;
}

/* The bytes that no reply slot holds back, and that the peer has yet to acknowledge. */
static uint32_t released_bytes(const struct gyre_conn *conn)
{
	return conn_streamed_bytes(conn) + conn_unsealed_bytes(conn);
}

static uint32_t unsent_bytes(const struct gyre_conn *conn)
{
	return stream_unsent_bytes(&conn->stream) + conn_unsealed_bytes(conn);
}

/* Whether a send would have to wait behind something, in the stream or before it. */
static bool has_something_ahead(const struct gyre_conn *conn)
{
	return stream_queued_bytes(&conn->stream) > 0 || conn->pending->newest_reply ||
	       conn->pending->outbox;
}

/* A program that watches the watermarks must be able to reach them. */
static bool has_enough_unsent(const struct gyre_conn *conn)
{
	const struct gyre_conn_opts *opts = conn_opts(conn);
	uint32_t unsent = unsent_bytes(conn);

	return unlikely(unsent >= MIN_UNSENT_BYTES) && unsent >= stream_path_bytes(&conn->stream) &&
	       !((opts->on_high_water || opts->on_low_water) &&
		 gyre_conn_queued(conn) < opts->high_water);
}

/* Returns 0 while the queue is nearly as long as it should be, so that pieces are not tiny. */
static uint32_t demand_bytes(const struct gyre_conn *conn)
{
	size_t wanted = RTE_MIN((size_t)stream_path_bytes(&conn->stream) + LOOKAHEAD_BYTES,
				conn_opts(conn)->send_buffer);
	uint32_t queued = released_bytes(conn);

	return queued <= wanted - wanted / 4 ? wanted - queued : 0;
}

static int refuse_for_budget(struct conn_table *table, struct wait_queue *queue, uint32_t blocks,
			     struct refusal *refusal)
{
	budget_report_shortfall(&table->budget, queue->keep + blocks);
	return wait_queue_refuse(queue, blocks, refusal);
}

/*
 * A write that is refused for what other connections hold still waits on the connection's own list.
 * This brings the connection to conn_on_room() when they have given enough back.
 */
static void recheck_when_spare(struct gyre_conn *conn, struct wait_queue *queue, uint32_t need)
{
	struct refusal refusal;

	if (conn->pending->writer.queue)
		return; /* that wait ends in conn_on_room() too */
	wait_queue_refuse(queue, need, &refusal);
	waiter_enqueue(&conn_context(conn)->wait_queues, &conn_pending(conn)->writer, &refusal);
}

/*
 * Without more memory, a peer that is ready for more would get one send in a round trip. And no ACK
 * will come to a connection that holds only reply slots.
 */
static void ask_for_spare_blocks(struct gyre_conn *conn, uint32_t blocks)
{
	struct conn_table *table = conn_table(conn);
	uint32_t queued = stream_queued_bytes(&conn->stream);
	uint32_t level = table->budget.reserve + blocks;

	if (queued < stream_path_bytes(&conn->stream))
		budget_report_shortfall(&table->budget, level);
	if (queued == 0 && level <= budget_blocks(&table->budget))
		recheck_when_spare(conn, &table->spare_block_waiters, blocks);
}

/* Whether a connection that holds some of the budget already may have this many more blocks. */
static bool may_hold_more(struct gyre_conn *conn, uint32_t blocks)
{
	struct budget *budget = &conn_table(conn)->budget;

	if (likely(budget->free >= budget->reserve + blocks))
		return true;
	ask_for_spare_blocks(conn, blocks);
	return false;
}

/*
 * A slot that is larger than its part of the reserve gets in once the whole reserve is free, if it
 * leaves what has been claimed.
 */
static int check_first_slot(struct conn_table *table, uint32_t blocks, struct refusal *refusal)
{
	struct wait_queue *queue = &table->reserve_waiters;
	uint32_t level = RTE_MIN(queue->keep + blocks, table->budget.reserve);

	level = RTE_MAX(level, table->send_waiters.keep + blocks);
	return table->budget.free >= level
		       ? 0
		       : refuse_for_budget(table, queue, level - queue->keep, refusal);
}

/* The second half of the worker's reply slots is for connections that have none. */
static bool may_have_another_slot(struct gyre_conn *conn)
{
	struct conn_table *table = conn_table(conn);

	if (conn->pending->reply_count == 0 || table->replies.free > table->spare_slot_waiters.keep)
		return conn->pending->reply_count < MAX_REPLIES_PER_CONN;
	recheck_when_spare(conn, &table->spare_slot_waiters, 1);
	return false;
}

/*
 * A connection with bytes queued waits on its own list, since its own ACKs will bring it room. One
 * with none waits in one of the worker's queues.
 */
static int check_room(struct gyre_conn *conn, uint32_t len, enum write_kind kind,
		      struct refusal *refusal)
{
	struct conn_table *table = conn_table(conn);
	/* Whether the bytes would go straight to the stream, with no open reply slot ahead. */
	bool is_direct =
		kind == WRITE_OLDEST_REPLY || (kind == WRITE_SEND && !conn->pending->newest_reply);
	uint32_t ahead = is_direct ? released_bytes(conn) : conn_queued_bytes(conn);
	uint32_t blocks = ranges_for(len) + (kind == WRITE_OLDEST_REPLY && conn->flags & CONN_TLS);
	bool holds_some = stream_queued_bytes(&conn->stream) > 0 || conn->pending->outbox ||
			  (!is_direct && conn->pending->newest_reply);

	if (ahead + len > conn_opts(conn)->send_buffer ||
	    (kind == WRITE_RESERVE &&
	     (!may_have_another_slot(conn) || conn_has_too_many_jobs(conn))) ||
	    (holds_some && (has_enough_unsent(conn) || !may_hold_more(conn, blocks))))
		return wait_list_refuse(&conn_pending(conn)->waiters, len, kind, refusal);
	if (!holds_some && is_direct && table->budget.free < table->send_waiters.keep + blocks)
		return refuse_for_budget(table, &table->send_waiters, blocks, refusal);
	if (!holds_some && !is_direct && check_first_slot(table, blocks, refusal) < 0)
		return -EAGAIN;
	if (kind == WRITE_RESERVE && table->replies.free == 0)
		return slab_refuse(&table->replies, refusal);
	return 0;
}

static int check_demand(struct gyre_conn *conn, struct refusal *refusal)
{
	return demand_bytes(conn) > 0
		       ? 0
		       : wait_list_refuse(&conn_pending(conn)->waiters, 0, WRITE_DEMAND, refusal);
}

/* A claim comes before the work of making a reply, so it is refused sooner than a send is. */
static bool has_enough_replies(const struct gyre_conn *conn)
{
	uint32_t path = stream_path_bytes(&conn->stream);

	return unsent_bytes(conn) >= (size_t)path + LOOKAHEAD_BYTES ||
	       conn->pending->deferred_bytes >= RTE_MAX(path, (uint32_t)MIN_DEFERRED_BYTES) ||
	       gyre_conn_queued(conn) >= conn_opts(conn)->send_buffer;
}

static int check_claim(struct gyre_conn *conn, uint32_t blocks, struct refusal *refusal)
{
	struct conn_table *table = conn_table(conn);

	if (likely(table->budget.free >= table->budget.reserve + blocks)) {
		if (likely(gyre_conn_queued(conn) < LOOKAHEAD_BYTES) || !has_enough_replies(conn))
			return 0;
	} else if (!has_something_ahead(conn)) {
		return table->budget.free >= blocks
			       ? 0
			       : refuse_for_budget(table, &table->send_waiters, blocks, refusal);
	} else if (!has_enough_replies(conn)) {
		ask_for_spare_blocks(conn, blocks);
	}
	return wait_list_refuse(&conn_pending(conn)->waiters, 0, WRITE_CLAIM, refusal);
}

/* Tries again whatever was refused before. */
static int check_again(struct gyre_conn *conn, uint32_t len, enum write_kind kind,
		       struct refusal *refusal)
{
	if (kind == WRITE_CLAIM)
		return check_claim(conn, ranges_for(conn_opts(conn)->claim_size), refusal);
	return kind == WRITE_DEMAND ? check_demand(conn, refusal)
				    : check_room(conn, len, kind, refusal);
}

/* Every ACK brings the connection to conn_on_room(), so it joins only the worker's queues. */
static void wait_for_budget(struct gyre_conn *conn, const struct refusal *refusal)
{
	if (refusal->queue)
		waiter_enqueue(&conn_context(conn)->wait_queues, &conn_pending(conn)->writer,
			       refusal);
}

/* A refused write to the oldest reply is not replaced, since everything else waits behind it. */
static void want_writable(struct gyre_conn *conn, uint32_t len, enum write_kind kind,
			  const struct refusal *refusal)
{
	if (!conn_opts(conn)->on_writable ||
	    (conn->flags & CONN_WANTS_WRITABLE &&
	     conn->pending->wanted_kind == WRITE_OLDEST_REPLY && kind != WRITE_OLDEST_REPLY))
		return;
	conn->flags |= CONN_WANTS_WRITABLE | CONN_WAS_HELD;
	conn_pending(conn)->wanted_bytes = len;
	conn_pending(conn)->wanted_kind = kind;
	wait_for_budget(conn, refusal);
}

/* Returns the error of a write that no amount of waiting would let in, or 0. */
static int check_possible(const struct gyre_conn *conn, size_t len, enum write_kind kind)
{
	if (unlikely(stream_is_closed(&conn->stream) ||
		     (conn->flags & CONN_SHUT &&
		      (kind == WRITE_SEND || kind == WRITE_RESERVE || kind == WRITE_CLAIM))))
		return -EPIPE;
	return unlikely(len > conn_opts(conn)->send_buffer) ? -EMSGSIZE : 0;
}

__rte_noinline int conn_admit(struct gyre_conn *conn, size_t len, enum write_kind kind,
			      struct refusal *refusal)
{
	int err = check_possible(conn, len, kind);

	if (unlikely(err < 0))
		return err;
	err = check_room(conn, len, kind, refusal);
	if (unlikely(err < 0))
		want_writable(conn, len, kind, refusal);
	return err;
}

int gyre_conn_demand(struct gyre_conn *conn, size_t *len)
{
	CHECK_WORKER(conn_context(conn));

	struct refusal *refusal = program_refusal(conn_context(conn));
	int err = check_possible(conn, 0, WRITE_DEMAND) ?: check_demand(conn, refusal);

	if (err == -EAGAIN)
		want_writable(conn, 0, WRITE_DEMAND, refusal);
	*len = err < 0 ? 0 : demand_bytes(conn);
	return err;
}

/*
 * A claim charges nothing. The reserve is at least as large, so it is enough that the sends which
 * may use the reserve leave the claimed blocks alone.
 */
static __rte_noinline int claim(struct gyre_conn *conn, uint32_t blocks)
{
	struct refusal *refusal = program_refusal(conn_context(conn));
	int err = check_possible(conn, 0, WRITE_CLAIM) ?: check_claim(conn, blocks, refusal);

	if (likely(err == 0))
		conn_table(conn)->send_waiters.keep = blocks;
	else if (err == -EAGAIN)
		want_writable(conn, 0, WRITE_CLAIM, refusal);
	return err;
}

int gyre_conn_claim(struct gyre_conn *conn)
{
	CHECK_WORKER(conn_context(conn));

	struct conn_table *table = conn_table(conn);
	uint32_t blocks = ranges_for(conn_opts(conn)->claim_size);

	if (unlikely(!conn_is_simple(conn) || !stream_has_nothing_queued(&conn->stream) ||
		     stream_is_closed(&conn->stream) || table->budget.free < blocks))
		return claim(conn, blocks);
	table->send_waiters.keep = blocks;
	return 0;
}

int conn_admit_claimed(struct gyre_conn *conn, size_t len)
{
	struct wait_queue *senders = &conn_table(conn)->send_waiters;
	size_t claimed = (size_t)senders->keep * RANGE_MIN_FILL_BYTES;

	senders->keep = 0;
	if (len == 0)
		return 0;
	return check_possible(conn, 0, WRITE_CLAIM) ?: len > claimed ? -EMSGSIZE : 0;
}

int conn_admit_extra(struct gyre_conn *conn, const struct iovec *pieces, size_t count,
		     struct refusal *refusal)
{
	struct conn_table *table = conn_table(conn);
	bool holds_some = has_something_ahead(conn);
	struct wait_queue *queue = holds_some ? &table->spare_block_waiters : &table->send_waiters;
	uint64_t level = queue->keep;

	for (size_t i = 0; i < count; i++) {
		int err = check_possible(conn, pieces[i].iov_len, WRITE_SEND);

		if (err < 0)
			return err;
		level += ranges_for(pieces[i].iov_len);
	}
	if (table->budget.free >= level)
		return 0;
	if (level > budget_blocks(&table->budget))
		return -EMSGSIZE;
	budget_report_shortfall(&table->budget, level);

	/* The claim will have ended by the time that the waiter is woken, and is then made again.
	 */
	return wait_queue_refuse(queue, holds_some ? level - queue->keep : level, refusal);
}

size_t gyre_conn_queued(const struct gyre_conn *conn)
{
	CHECK_WORKER(conn_context(conn));
	return conn_queued_bytes(conn);
}

/*
 * A waiter does not record which slot it writes to. So all who wait on a later slot are treated as
 * if theirs had become the oldest. One that has not is simply refused again.
 */
void conn_on_new_oldest_reply(struct gyre_conn *conn)
{
	if (conn->pending->wanted_kind == WRITE_LATER_REPLY)
		conn_pending(conn)->wanted_kind = WRITE_OLDEST_REPLY;
	for (struct list *link = conn->pending->waiters.next; link != &conn->pending->waiters;
	     link = link->next) {
		struct waiter *waiter = container_of(link, struct waiter, link);

		if (waiter->kind == WRITE_LATER_REPLY)
			waiter->kind = WRITE_OLDEST_REPLY;
	}
	conn_schedule(conn, WORK_ROOM);
}

/* Wakes each waiter whose write would no longer be refused by this connection's own limits. */
static void wake_satisfied(struct gyre_conn *conn)
{
	for (struct list *link = conn->pending->waiters.next, *next;
	     link != &conn->pending->waiters; link = next) {
		struct waiter *waiter = container_of(link, struct waiter, link);
		struct refusal refusal;

		next = link->next;
		if (check_possible(conn, waiter->need, waiter->kind) < 0 ||
		    check_again(conn, waiter->need, waiter->kind, &refusal) == 0 || refusal.queue)
			waiter_wake(&conn_context(conn)->wait_queues, waiter);
	}
}

/* If new handlers have made the write too large, on_writable still runs, and so learns of that. */
static void tell_writable(struct gyre_conn *conn)
{
	int err = check_possible(conn, conn->pending->wanted_bytes, conn->pending->wanted_kind);
	struct refusal refusal;

	if (err == 0 && check_again(conn, conn->pending->wanted_bytes, conn->pending->wanted_kind,
				    &refusal) < 0) {
		if (!conn_waits_for_budget(conn))
			wait_for_budget(conn, &refusal);
		return;
	}
	conn->flags &= ~CONN_WANTS_WRITABLE;
	if (err != -EPIPE)
		conn_call(conn, conn_opts(conn)->on_writable);
}

void conn_on_room(struct gyre_conn *conn)
{
	if (unlikely(conn_has_pending(conn))) {
		conn_extend_linger(conn);
		waiter_confirm(&conn_context(conn)->wait_queues, &conn_pending(conn)->writer);
		if (conn->pending->outbox)
			conn_tls_seal_outbox(conn);
		if (conn->pending->newest_reply)
			replies_flush(conn);
		wake_satisfied(conn);
	}
	if (unlikely(conn->flags & CONN_ABOVE_HIGH_WATER) && !stream_is_closed(&conn->stream) &&
	    gyre_conn_queued(conn) <= conn_opts(conn)->low_water) {
		conn->flags &= ~CONN_ABOVE_HIGH_WATER;
		conn_call(conn, conn_opts(conn)->on_low_water);
	}
	if (unlikely(conn->flags & CONN_WANTS_WRITABLE))
		tell_writable(conn);
}
