/* Serving a ready connection: its callbacks, then its segments, then its timer or its end. */
#include "conn/conn.h"
#include "conn/reply.h"
#include "conn/trace.h"

/* Connections in one pass, and callbacks for one of them, before the others get their turn. */
#define SERVE_BUDGET 128
#define CALLBACK_BUDGET 64

/* A woken connection goes ahead of new arrivals, which would otherwise take its room again. */
static void schedule_first(struct gyre_conn *conn, unsigned int work)
{
	conn_schedule(conn, work);
	list_remove(&conn->flow.link);
	list_push_back(&conn_host(conn)->woken, &conn->flow.link);
}

void conn_wake_reader(struct waiter *waiter)
{
	schedule_first(owner_of(waiter, struct gyre_conn, reader), WORK_READ);
}

void conn_wake_writer(struct waiter *waiter)
{
	schedule_first(owner_of(waiter, struct gyre_conn, writer), WORK_ROOM);
}

void conn_prepare(struct gyre_conn *conn)
{
	conn->flags |= CONN_PREPARED;
	conn->serial = ++conn_host(conn)->last_serial;
	conn->timer.fire = conn_on_timer;
	conn->reader.role = WAITER_READER;
	conn->writer.role = WAITER_WRITER;
	list_init(&conn->waiters);
}

/* Makes the connection the program's. Its profile has a state for every possible connection. */
void conn_adopt(struct gyre_conn *conn)
{
	const struct profile *profile = conn_profile(conn);

	conn->flags |= CONN_OWNED;
	conn->active_us = conn_core(conn)->now_us;
	if (profile->states)
		conn->state = memset(slab_get(&profile->states->slab), 0, profile->opts.state_size);
}

static void on_opened(struct gyre_conn *conn)
{
	if (!(conn->flags & CONN_OWNED)) {
		if (!conn_profile(conn)->is_open) {
			conn_fail(conn, ECONNREFUSED);
			return;
		}
		conn_adopt(conn);
	}
	if (conn->flags & CONN_CLOSING) {
		conn_start_linger(conn);
		return;
	}
	conn->deadline_us = 0;
	conn_call(conn, conn_opts(conn)->on_open);
	if (unlikely(conn_core(conn)->phase == PHASE_DRAINING))
		conn_join_drain(conn);
}

static void take_events(struct gyre_conn *conn)
{
	uint8_t events = conn->flow.tcb.events;

	conn->flow.tcb.events = 0;
	conn->active_us = conn_core(conn)->now_us;
	if (events & TCP_RECEIVED)
		conn->work |= WORK_READ;
	if (events & TCP_ACKED)
		conn->work |= WORK_ROOM;
	if (unlikely(events & TCP_OPENED))
		on_opened(conn);
}

static void run_callbacks(struct gyre_conn *conn)
{
	for (unsigned int i = 0; conn->work && i < CALLBACK_BUDGET; i++) {
		unsigned int work = conn->work & -conn->work;

		conn->work &= ~work;
		if (work == WORK_READ)
			conn_read(conn);
		else if (work == WORK_ROOM)
			conn_on_room(conn);
		else if (work == WORK_DRAIN)
			conn_call(conn,
				  conn->flags & CONN_CLOSING ? NULL : conn_opts(conn)->on_drain);
		else if (!conn_is_broken(conn))
			conn_call(conn, conn_opts(conn)->on_high_water);
	}
}

/* The program's part is over, though TCP's may not be. */
static void disown(struct gyre_conn *conn, int status)
{
	const struct profile *profile = conn_profile(conn);
	struct host *host = profile->host;

	conn_release_drain(conn);
	conn->flags = (conn->flags & (CONN_PREPARED | CONN_LINGERS)) | CONN_SHUT | CONN_CLOSING;
	conn_stop_reading(conn);
	replies_abandon(conn);
	conn_end_overdraft(conn);
	conn_cancel_jobs(conn);
	list_remove(&conn->writer.link);
	conn_wake_waiters(conn);

	rooms_forget_refusal(&host->core->rooms);
	if (profile->opts.on_close)
		profile->opts.on_close(conn, status);
	if (conn->handle_slot != HANDLE_NO_SLOT)
		handle_remove(&host->handles, conn->handle_slot);
	if (profile->states)
		slab_put(&profile->states->slab, conn->state);
}

/*
 * Bytes that came before a clean close wait for the handler; before a reset, only if it is ready.
 */
static bool is_over(const struct gyre_conn *conn)
{
	return conn_is_broken(conn) && !(conn->work & WORK_READ) &&
	       (conn->flags & CONN_READ_DONE || conn->flow.tcb.error ||
		!(conn->flags & CONN_OWNED));
}

/* A service that is stopping does not wait for the ACK of a FIN, which a dead peer never sends. */
static bool is_delivered(const struct gyre_conn *conn)
{
	return conn->flow.tcb.state == TCP_FIN_WAIT_2 ||
	       (conn_core(conn)->phase == PHASE_CLOSING && conn_has_sent_all(conn));
}

static void end_or_wait(struct host *host, struct gyre_conn *conn)
{
	const struct tcb *tcb = &conn->flow.tcb;
	bool is_owned = conn->flags & CONN_OWNED;

	if (conn->flags & CONN_ENDS_WITH_RESET && !conn_is_broken(conn) && !conn->oldest_reply &&
	    tcp_queued_bytes(tcb) == 0) {
		conn_fail(conn, ECONNABORTED); /* which has it served once more */
		return;
	}
	if (is_over(conn)) {
		if (is_owned)
			disown(conn, conn->flags & CONN_WENT_IDLE ? -ETIMEDOUT : -tcb->error);
		timer_stop(&conn->timer);
		flow_free(&host->net, &conn->flow);
		return;
	}
	if (is_owned && conn->flags & CONN_WENT_IDLE) {
		disown(conn, -ETIMEDOUT);
	} else if (is_owned && conn->flags & CONN_CLOSING && is_delivered(conn)) {
		conn_set_deadline(conn, host->net.tcp.settings.fin_wait_timeout_us);
		disown(conn, 0);
	}
	conn_set_timer(conn);
}

/* It stays on the ready list while its callbacks run, so their calls don't queue it again. */
static void serve(struct host *host, struct gyre_conn *conn)
{
	if (unlikely(!(conn->flags & CONN_PREPARED)))
		conn_prepare(conn);
	if (conn->flow.tcb.events)
		take_events(conn);
	run_callbacks(conn);

	list_remove(&conn->flow.link);
	if (unlikely(conn->work))
		conn_schedule(conn, 0);
	flow_output(&host->net, &conn->flow);
	if (unlikely(host->tracer))
		trace_served(host->tracer, conn);
	if (unlikely(host->core->phase >= PHASE_DRAINING))
		conn_update_drain(conn);
	if (unlikely(conn->flags & CONN_CLOSING || conn_is_broken(conn)))
		end_or_wait(host, conn);
	else
		conn_set_timer(conn);
}

unsigned int host_serve(struct host *host)
{
	struct list turn;
	unsigned int served = 0;

	list_splice_front(&host->net.ready, &host->woken);
	if (list_is_empty(&host->net.ready))
		return 0;
	list_init(&turn);
	list_splice_back(&turn, &host->net.ready);

	/* Resets may overdraw the transmit queue, but a flood of them must leave room for ARP. */
	while (!list_is_empty(&turn) && served < SERVE_BUDGET &&
	       host->core->txq.count < TXQ_FRAMES - 2 * BURST) {
		serve(host, owner_of(turn.next, struct gyre_conn, flow.link));
		served++;
	}
	list_splice_front(&host->net.ready, &turn);
	return served;
}
