/* Dispatching ready connections: each runs its callbacks, sends, and sets its timer or ends. */
#include "stream/reply.h"
#include "stream/tls.h"

/* The most connections in one pass, and for one of them the most reads and all pieces of work. */
#define DISPATCH_BUDGET 128
#define READ_BUDGET 64
#define WORK_BUDGET (4 * READ_BUDGET)

/* A woken connection goes ahead of new arrivals, which would otherwise take its room again. */
static void schedule_first(struct gyre_conn *conn, unsigned int work)
{
	conn_schedule(conn, work);
	list_remove(&conn->stream.flow.link);
	list_push_back(&conn_table(conn)->woken, &conn->stream.flow.link);
}

void conn_wake_reader(struct waiter *waiter)
{
	schedule_first(container_of(waiter, struct conn_pending, reader)->conn, WORK_READ);
}

void conn_wake_writer(struct waiter *waiter)
{
	schedule_first(container_of(waiter, struct conn_pending, writer)->conn, WORK_ROOM);
}

void conn_wake_sealer(struct waiter *waiter)
{
	schedule_first(container_of(waiter, struct outbox, waiter)->conn, WORK_ROOM);
}

void conn_prepare(struct gyre_conn *conn)
{
	conn->flags |= CONN_PREPARED;
	conn->handlers = &conn_endpoint(conn)->handlers;
	conn->pending = &conn_nothing_pending;
	conn->timer.fire = conn_on_timer;
	if (unlikely(conn_table(conn)->net->tcp.skips_fast_paths))
		conn_take_pending(conn);
}

/*
 * Hands the connection to the program. slab_get() cannot fail here, because the endpoint's slab has
 * a state for every connection that the worker can hold.
 */
void conn_adopt(struct gyre_conn *conn)
{
	const struct endpoint *endpoint = conn_endpoint(conn);

	if (stream_is_incoming(&conn->stream))
		__atomic_store_n(&endpoint->table->clients_begun,
				 endpoint->table->clients_begun + 1, __ATOMIC_RELAXED);
	conn->flags |= CONN_OWNED;
	conn->active_us = conn_context(conn)->now_us;
	if (endpoint->states)
		conn->state = memset(slab_get(&endpoint->states->slab), 0,
				     endpoint->handlers.opts.state_size);
}

__rte_noinline void conn_open(struct gyre_conn *conn)
{
	if (!(conn->flags & CONN_OWNED)) {
		if (!conn_endpoint(conn)->is_open) {
			conn_fail(conn, ECONNREFUSED);
			return;
		}
		conn_adopt(conn);
	}
	if (conn->flags & CONN_CLOSING) {
		conn_start_linger(conn);
		return;
	}
	if (conn_has_pending(conn))
		conn_pending(conn)->deadline_us = 0;
	conn_call(conn, conn_opts(conn)->on_open);
	if (unlikely(conn_context(conn)->phase == PHASE_DRAINING))
		conn_join_drain(conn);
}

/* An open stream can have an error too, which is only the network's last complaint. */
static bool is_broken(const struct gyre_conn *conn)
{
	return stream_is_closed(&conn->stream) && stream_error(&conn->stream);
}

static bool owes_bytes_of_broken_stream(const struct gyre_conn *conn)
{
	return is_broken(conn) && conn_opts(conn)->on_broken &&
	       (conn->flags & (CONN_OWNED | CONN_READ_DONE)) == CONN_OWNED &&
	       !conn_is_opening(conn) &&
	       (gyre_conn_unread(conn) > 0 ||
		(conn->pending->held_bytes > 0 && stream_unread_packet(&conn->stream)));
}

/* With TLS, only opening the records tells whether they have bytes for the program. */
static __rte_noinline void report_broken(struct gyre_conn *conn)
{
	if (!conn_opts(conn)->on_broken || conn->pending->has_reported_broken)
		return;
	if (conn->flags & CONN_TLS)
		conn_tls_look_ahead(conn);
	if (conn->work)
		conn_schedule(conn, 0);
	if (!owes_bytes_of_broken_stream(conn))
		return;
	conn_pending(conn)->has_reported_broken = true;
	conn_call(conn, conn_opts(conn)->on_broken);
}

static __rte_noinline void on_stream_opened(struct gyre_conn *conn)
{
	const struct endpoint *endpoint = conn_endpoint(conn);

	if (unlikely(endpoint->primary))
		conn->handlers = &endpoint->primary->handlers;
	if (likely(!(conn->flags & CONN_TLS) && !endpoint->tls)) {
		conn_open(conn);
		return;
	}
	conn_tls_begin_handshake(conn);
}

static void take_stream_events(struct gyre_conn *conn)
{
	unsigned int events = stream_take_events(&conn->stream);

	if (likely(events != STREAM_READABLE || !conn_tls_is_dripping(conn)))
		conn->active_us = conn_context(conn)->now_us;
	if (events & STREAM_READABLE) {
		conn->work |= WORK_READ;
		if (unlikely(stream_has_received_end(&conn->stream)))
			conn->work |= WORK_PEER_SHUTDOWN;
	}
	if (events & STREAM_ACKED &&
	    (conn_has_pending(conn) || conn->flags & CONN_ABOVE_HIGH_WATER))
		conn->work |= WORK_ROOM;
	if (unlikely(events & STREAM_OPENED))
		on_stream_opened(conn);
	if (unlikely(conn_opts(conn)->on_progress) && events & (STREAM_READABLE | STREAM_ACKED) &&
	    (conn->flags & (CONN_OWNED | CONN_CLOSING)) == CONN_OWNED && !conn_is_opening(conn))
		conn_call(conn, conn_opts(conn)->on_progress);
	if (unlikely(is_broken(conn)))
		report_broken(conn);
}

/* Whether read_in_place() can do the work of conn_read(), unless a trace is running. */
static __rte_always_inline bool may_read_in_place(const struct gyre_conn *conn)
{
	uint32_t len;

	stream_peek(&conn->stream, &len);
	return conn_is_plain(conn) && stream_is_established(&conn->stream) && len > 0 &&
	       len <= conn_opts(conn)->max_message;
}

/* The fast path of conn_read(): on_data is shown the first packet, and usually consumes it all. */
static __rte_always_inline void read_in_place(struct conn_table *table, struct gyre_conn *conn)
{
	uint32_t len;
	const char *data = stream_peek(&conn->stream, &len);
	size_t consumed = CALL_PROGRAM(table->ctx, conn_opts(conn)->on_data, conn, data, len);

	if (unlikely(consumed < len)) {
		conn_finish_read(conn, data, len, consumed);
		return;
	}
	stream_consume_peeked(&conn->stream, len);
	if (stream_unread_packet(&conn->stream))
		conn->work |= WORK_READ;
}

/* Does one read, by a fast path if it can. */
static void read_once(struct conn_table *table, struct gyre_conn *conn)
{
	bool may_read_packet = conn->flags & CONN_TLS && conn_is_simple(conn) &&
			       stream_is_established(&conn->stream) && !table->observer;

	if (may_read_in_place(conn) && !table->observer)
		read_in_place(table, conn);
	else if (!may_read_packet || !conn_tls_read_packet(conn))
		conn_read(conn);
}

static void report_peer_shutdown(struct gyre_conn *conn)
{
	if (!(conn->flags & CONN_CLOSING) &&
	    (!(conn->flags & CONN_TLS) || conn_tls_take_peer_shutdown(conn)))
		conn_call(conn, conn_opts(conn)->on_peer_shutdown);
}

static void do_work(struct conn_table *table, struct gyre_conn *conn, enum conn_work work)
{
	bool is_closing = conn->flags & CONN_CLOSING;

	if (work == WORK_READ)
		read_once(table, conn);
	else if (work == WORK_ROOM)
		conn_on_room(conn);
	else if (work == WORK_TIMER)
		conn_check_deadlines(conn);
	else if (work == WORK_DRAIN)
		conn_call(conn, is_closing ? NULL : conn_opts(conn)->on_drain);
	else if (work == WORK_PEER_SHUTDOWN)
		report_peer_shutdown(conn);
	else if (!stream_is_closed(&conn->stream))
		conn_call(conn, conn_opts(conn)->on_high_water);
}

/* reads is how many calls of on_data the connection has had in this pass already. */
static __rte_noinline void run_callbacks(struct conn_table *table, struct gyre_conn *conn,
					 unsigned int reads)
{
	for (unsigned int i = 0; conn->work && reads < READ_BUDGET && i < WORK_BUDGET; i++) {
		unsigned int work = conn->work & -conn->work; /* the lowest bit that is set */

		conn->work &= ~work;
		reads += work == WORK_READ;
		do_work(table, conn, work);
	}
}

/* Runs on_close and releases all that the program had. TCP may still have a FIN to wait for. */
static void disown(struct gyre_conn *conn, int status)
{
	const struct endpoint *endpoint = conn_endpoint(conn);
	struct conn_table *table = endpoint->table;

	if (stream_is_incoming(&conn->stream))
		__atomic_store_n(&table->clients_ended, table->clients_ended + 1, __ATOMIC_RELEASE);
	conn_release_drain(conn);
	conn->flags = (conn->flags & (CONN_PREPARED | CONN_LINGERS | CONN_TLS)) | CONN_SHUT |
		      CONN_CLOSING;
	conn_stop_reading(conn);
	if (conn_has_pending(conn)) {
		replies_abandon(conn);
		job_group_cancel(&conn_pending(conn)->jobs);
		list_remove(&conn_pending(conn)->writer.link);
		wait_list_wake_all(&table->ctx->wait_queues, &conn->pending->waiters);
	}

	if (conn_opts(conn)->on_close)
		CALL_PROGRAM(table->ctx, conn_opts(conn)->on_close, conn, status);
	if (unlikely(conn->flags & CONN_TLS))
		conn_tls_release(conn);
	if (conn->handle_slot != HANDLE_NO_SLOT)
		handle_remove(&table->handles, conn->handle_slot);
	if (endpoint->states)
		slab_put(&endpoint->states->slab, conn->state);
}

/*
 * After a clean close, the connection lives until the program has read everything. After a reset,
 * it lives only while on_data goes on consuming, or while a program with on_broken has paused it.
 */
static bool is_over(const struct gyre_conn *conn)
{
	if (!stream_is_closed(&conn->stream) || conn->work & WORK_READ)
		return false;
	if (conn->flags & CONN_PAUSED && owes_bytes_of_broken_stream(conn))
		return false;
	return conn->flags & CONN_READ_DONE || stream_error(&conn->stream) ||
	       !(conn->flags & CONN_OWNED);
}

/*
 * Whether the peer has all that we sent. A service that is stopping does not wait for the ACK of
 * its FIN, which a dead peer would never send.
 */
static bool is_delivered(const struct gyre_conn *conn)
{
	return stream_awaits_peer_end(&conn->stream) ||
	       (conn_context(conn)->phase == PHASE_CLOSING && stream_has_sent_all(&conn->stream));
}

/* Frees what an incoming connection took for a TLS handshake that it never finished. */
static void release_unowned(struct gyre_conn *conn)
{
	conn_stop_reading(conn);
	conn_tls_release(conn);
	handle_remove(&conn_table(conn)->handles, conn->handle_slot);
}

static int close_status(const struct gyre_conn *conn)
{
	if (conn->early_error)
		return -conn->early_error;
	if (unlikely(conn->flags & CONN_TLS) && conn_tls_lost_only_close_notify(conn))
		return 0;
	return -stream_error(&conn->stream);
}

static __rte_noinline void end_or_wait(struct conn_table *table, struct gyre_conn *conn)
{
	bool is_owned = conn->flags & CONN_OWNED;

	/* A reset or a timeout is no event of the stream's, so it may not have been noticed yet. */
	if (is_broken(conn))
		report_broken(conn);
	if (conn->flags & CONN_ENDS_WITH_RESET && !stream_is_closed(&conn->stream) &&
	    !conn->pending->newest_reply && conn_queued_bytes(conn) == 0) {
		conn_fail(conn, ECONNABORTED); /* this schedules it again, to send the reset */
		return;
	}
	if (is_over(conn)) {
		if (unlikely(stream_reset_lacks_room(&conn->stream))) {
			flow_wait_for_room(table->net, &conn->stream.flow);
			return;
		}
		if (is_owned)
			disown(conn, close_status(conn));
		else if (conn->flags & CONN_TLS)
			release_unowned(conn);
		timer_stop(&conn->timer);
		conn_free_pending(conn);
		flow_free(table->net, &conn->stream.flow);
		return;
	}
	if (is_owned && conn->early_error &&
	    (!(conn->flags & CONN_TLS) || conn_tls(conn)->has_sent_end)) {
		disown(conn, -conn->early_error);
	} else if (is_owned && conn->flags & CONN_CLOSING && is_delivered(conn)) {
		conn_set_deadline(conn, table->net->tcp.settings.fin_wait_timeout_us);
		disown(conn, 0);
	}
	conn_set_timer(conn);
}

/*
 * The connection stays on its list while its callbacks run, so their sends do not add it again.
 * is_watched is false unless a trace is running or the service is stopping.
 */
static __rte_always_inline void conn_dispatch(struct conn_table *table, struct gyre_conn *conn,
					      bool is_watched)
{
	if (unlikely(!(conn->flags & CONN_PREPARED)))
		conn_prepare(conn);
	if (is_watched && table->sweep)
		table->sweep(&conn->stream.flow);

	bool is_request = !is_watched && stream_is_only_readable(&conn->stream) && !conn->work &&
			  may_read_in_place(conn) && !conn_opts(conn)->on_progress;

	if (likely(is_request)) {
		stream_take_events(&conn->stream);
		conn->active_us = table->ctx->now_us;
		read_in_place(table, conn);
	} else if (stream_has_events(&conn->stream)) {
		take_stream_events(conn);
	}
	if (conn->work)
		run_callbacks(table, conn, is_request);

	/* TCP transmits only in stream_flush(), so this leaves no record unsealed for it. */
	if (unlikely(conn->flags & CONN_TLS))
		conn_tls_flush(conn);
	list_remove(&conn->stream.flow.link);
	if (unlikely(conn->work))
		conn_schedule(conn, 0);
	stream_flush(&conn->stream);
	if (is_watched && table->observer)
		table->observer->on_dispatched(table->observer, conn);
	if (is_watched && table->ctx->phase >= PHASE_DRAINING)
		conn_update_drain(conn);
	if (unlikely(conn->flags & CONN_CLOSING || stream_is_closed(&conn->stream))) {
		end_or_wait(table, conn);
		return;
	}
	if (unlikely(conn_has_pending(conn)))
		conn_free_pending_if_empty(conn);
	conn_set_timer(conn);
}

static __rte_noinline void dispatch_watched(struct conn_table *table, struct gyre_conn *conn)
{
	conn_dispatch(table, conn, true);
}

unsigned int conn_table_dispatch(struct conn_table *table)
{
	struct list batch;
	unsigned int count = 0;

	list_splice_front(&table->net->ready, &table->woken);
	if (list_is_empty(&table->net->ready))
		return 0;

	bool is_watched = table->observer || table->ctx->phase >= PHASE_DRAINING;

	list_init(&batch);
	list_splice_back(&batch, &table->net->ready);
	for (; !list_is_empty(&batch) && count < DISPATCH_BUDGET; count++) {
		struct gyre_conn *conn =
			container_of(batch.next, struct gyre_conn, stream.flow.link);

		if (unlikely(is_watched))
			dispatch_watched(table, conn);
		else
			conn_dispatch(table, conn, false);
	}
	list_splice_front(&table->net->ready, &batch);
	return count;
}
