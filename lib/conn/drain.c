/* What becomes of the connections in each phase of stopping. */
#include "conn/conn.h"

#include <gyre/listener.h>

/* For the Ethernet address of a peer that has been idle so long that we have forgotten it. */
#define FIN_PATIENCE_US (250 * GYRE_MS)

static void close_listeners(struct host *host)
{
	while (host->net.listeners.count > 0)
		gyre_listener_close((struct gyre_listener *)owner_of(
			host->net.listeners.all[0], struct profile, origin.binding));
}

static void hold_drain(struct gyre_conn *conn, bool holds)
{
	conn_host(conn)->holding_drain += holds - !!(conn->flags & CONN_HOLDS_DRAIN);
	conn->flags = (conn->flags & ~CONN_HOLDS_DRAIN) | (holds ? CONN_HOLDS_DRAIN : 0);
}

void conn_release_drain(struct gyre_conn *conn)
{
	hold_drain(conn, false);
}

/* For requests that we acknowledged and that wait for room; then for a FIN that can't leave yet. */
void conn_update_drain(struct gyre_conn *conn)
{
	if (conn_core(conn)->phase == PHASE_CLOSING)
		hold_drain(conn, conn->flags & CONN_OWNED && conn->flow.parked &&
					 !tcp_is_opening(&conn->flow.tcb));
	else if (conn->flags & CONN_DRAINS)
		hold_drain(conn, gyre_conn_is_held_up(conn) && gyre_conn_drain_left(conn) > 0);
}

static void drain_flow(struct flow *flow)
{
	struct gyre_conn *conn = owner_of(flow, struct gyre_conn, flow);

	if ((conn->flags & (CONN_OWNED | CONN_CLOSING)) != CONN_OWNED)
		return;
	conn->flags |= CONN_HAS_DRAIN_SEQ;
	conn->drain_seq = flow->tcb.rcv_nxt - !!(flow->tcb.flags & TCB_FIN_RECEIVED);
	if (conn_opts(conn)->on_drain) {
		hold_drain(conn, !(conn->flags & CONN_SHUT));
		conn_schedule(conn, WORK_DRAIN);
	} else if (flow->tcb.flags & TCB_PASSIVE) {
		conn->flags |= CONN_DRAINS;
		conn_update_drain(conn);
	}
}

/* One that was already connecting when the drain began has been visited. */
void conn_join_drain(struct gyre_conn *conn)
{
	if (conn_opts(conn)->on_drain && !(conn->flags & CONN_HAS_DRAIN_SEQ))
		drain_flow(&conn->flow);
}

void host_drain(struct host *host)
{
	close_listeners(host);
	flows_visit(&host->net, drain_flow);
}

bool host_is_drained(const struct host *host)
{
	return host->holding_drain == 0 && slab_in_use(&host->replies) == 0 &&
	       list_is_empty(&host->walks) && list_is_empty(&host->net.ready) &&
	       list_is_empty(&host->woken);
}

/* One that was closing already is served again, since it now ends without its FIN's ACK. */
static void close_flow(struct flow *flow)
{
	struct gyre_conn *conn = owner_of(flow, struct gyre_conn, flow);

	if (!(conn->flags & CONN_OWNED))
		return;
	gyre_conn_close(conn);
	if (gyre_conn_queued(conn) == 0 && !tcp_is_opening(&conn->flow.tcb))
		conn_set_deadline(conn, FIN_PATIENCE_US);
	conn_schedule(conn, 0);
}

void host_close(struct host *host)
{
	flows_visit(&host->net, close_flow);
}

bool host_is_closed(const struct host *host)
{
	return host_is_drained(host) && host->store.free == host->store.budget;
}

/* A peer that has had all our data and our FIN is left to finish without a reset. */
static void stop_flow(struct flow *flow)
{
	struct gyre_conn *conn = owner_of(flow, struct gyre_conn, flow);

	if (conn_has_sent_all(conn))
		tcp_close(&conn_host(conn)->net.tcp, &flow->tcb, 0);
	conn_fail(conn, ECANCELED);
}

void host_stop(struct host *host)
{
	close_listeners(host);
	flows_visit(&host->net, stop_flow);
	for (unsigned int i = 0; i < RTE_DIM(host->sockets); i++)
		bindings_remove(&host->udp_bindings, &host->sockets[i].binding);
}

bool host_is_stopped(const struct host *host)
{
	return slab_in_use(&host->net.flow_slab) == 0 && list_is_empty(&host->walks);
}
