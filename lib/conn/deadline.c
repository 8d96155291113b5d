/*
 * A connection's one timer, which serves TCP's deadlines and its own.
 *
 * A deadline that recedes a little, as most do with every packet, leaves the timer where it is.
 * That then fires, finds nothing due and is set again. One that has receded far moves it now, while
 * the connection is in the cache.
 *
 * What else puts off the linger and the idle timeout is looked at only when they fall due, so that
 * it costs a packet nothing.
 */
#include "conn/conn.h"

#define FAR_US (50 * GYRE_MS)

/* Whether it waits on the program or on us, or others wait to send on it. */
static bool is_held(const struct gyre_conn *conn)
{
	return conn->flags & (CONN_PAUSED | CONN_WANTS_WRITABLE) || conn->oldest_reply ||
	       conn->jobs || list_is_linked(&conn->reader.link) || !list_is_empty(&conn->waiters);
}

static bool counts_silence(const struct gyre_conn *conn)
{
	return (conn->flags & (CONN_OWNED | CONN_WAS_HELD | CONN_CLOSING)) == CONN_OWNED &&
	       !tcp_is_opening(&conn->flow.tcb);
}

static uint64_t idle_deadline_us(const struct gyre_conn *conn)
{
	uint64_t timeout_us = conn_opts(conn)->idle_timeout_us;

	return timeout_us && counts_silence(conn) ? conn->active_us + timeout_us : NEVER;
}

/* For a peer that leaves us holding half a message. */
static uint64_t stall_deadline_us(const struct gyre_conn *conn)
{
	if (likely(!conn->partial) || !counts_silence(conn))
		return NEVER;
	return conn->active_us + conn_host(conn)->net.tcp.settings.stall_timeout_us;
}

void conn_set_deadline(struct gyre_conn *conn, uint64_t after_us)
{
	conn->flags &= ~CONN_LINGERS;
	conn->deadline_us = conn_core(conn)->now_us + after_us;
}

/* A handshake keeps a fixed deadline, and the linger starts again once it is done. */
void conn_start_linger(struct gyre_conn *conn)
{
	uint64_t until_us = conn_core(conn)->now_us + conn_opts(conn)->linger_us;

	if (tcp_is_opening(&conn->flow.tcb)) {
		conn->deadline_us = RTE_MIN(conn->deadline_us ?: NEVER, until_us);
		return;
	}
	conn->flags |= CONN_LINGERS;
	conn->deadline_us = until_us;
}

void conn_set_timer(struct gyre_conn *conn)
{
	struct core *core = conn_core(conn);

	if (unlikely(conn->flags & CONN_WAS_HELD) && !is_held(conn)) {
		conn->flags &= ~CONN_WAS_HELD;
		conn->active_us = core->now_us;
	}

	uint64_t own_us = RTE_MIN(idle_deadline_us(conn), stall_deadline_us(conn));
	uint64_t due_us =
		RTE_MIN(own_us, tcp_deadline_us(&conn_host(conn)->net.tcp, &conn->flow.tcb));

	if (conn->deadline_us)
		due_us = RTE_MIN(due_us, conn->deadline_us);
	if (timer_is_running(&conn->timer) && due_us - conn->timer.due_us < FAR_US)
		return;
	if (due_us == NEVER)
		timer_stop(&conn->timer);
	else
		wheel_start(&core->wheel, &conn->timer, due_us);
}

/* Behind a closed window we can't see a peer read, so TCP's stall timeout judges it instead. */
static uint64_t last_active_us(const struct gyre_conn *conn)
{
	const struct tcb *tcb = &conn->flow.tcb;

	return tcp_awaits_window(tcb) ? conn_core(conn)->now_us
				      : RTE_MAX(conn->active_us, tcb->progress_us);
}

static void put_off_idle_timeout(struct gyre_conn *conn)
{
	const struct gyre_conn_opts *opts = conn_opts(conn);
	const struct gyre_conn *partner = opts->idle_partner ? opts->idle_partner(conn) : NULL;

	conn->active_us = RTE_MAX(last_active_us(conn), partner ? last_active_us(partner) : 0);
}

static void put_off_linger(struct gyre_conn *conn)
{
	conn->deadline_us =
		RTE_MAX(conn->deadline_us, conn->flow.tcb.progress_us + conn_opts(conn)->linger_us);
}

/* A peer that has acknowledged our FIN may still be reading, and a reset could lose it the rest. */
static void on_deadline(struct gyre_conn *conn)
{
	struct tcb *tcb = &conn->flow.tcb;
	int error = tcb->error ? tcb->error : ETIMEDOUT;

	if (tcb->state == TCP_FIN_WAIT_2)
		tcp_close(&conn_host(conn)->net.tcp, tcb, error);
	conn_fail(conn, error);
}

void conn_on_timer(struct timer *timer)
{
	struct gyre_conn *conn = owner_of(timer, struct gyre_conn, timer);
	struct core *core = conn_core(conn);

	flow_on_timer(&conn_host(conn)->net, &conn->flow);
	if (conn->flow.tcb.events)
		return; /* it has news that its turn has not yet reached */

	/* A FIN now would pass for the end of a stream that has more to come. */
	if (!list_is_empty(&conn->waiters))
		conn->flags |= CONN_WAS_HELD;
	if (idle_deadline_us(conn) <= core->now_us)
		put_off_idle_timeout(conn);
	if (conn->flags & CONN_LINGERS)
		put_off_linger(conn);

	if (conn->deadline_us && conn->deadline_us <= core->now_us) {
		on_deadline(conn);
	} else if (stall_deadline_us(conn) <= core->now_us) {
		count_one(&core->counters, COUNT_TCP_STALLED);
		conn_fail(conn, ETIMEDOUT);
	} else if (idle_deadline_us(conn) <= core->now_us) {
		conn->flags |= CONN_WENT_IDLE;
		gyre_conn_close(conn);
	}
}
