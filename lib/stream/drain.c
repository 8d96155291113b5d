/* What becomes of the connections in each phase of stopping. */
#include "stream/tls.h"

/* How long a last FIN may wait for ARP, if its peer has dropped out of the neighbour cache. */
#define FIN_PATIENCE_US (250 * GYRE_MS)

static void close_listeners(struct conn_table *table)
{
	while (table->net->listeners.count > 0)
		endpoint_close(container_of(table->net->listeners.all[0], struct endpoint,
					    origin.binding));
}

static void sweep_flow(struct flow *flow, void *arg)
{
	const struct conn_table *table = arg;

	table->sweep(flow);
}

unsigned int conn_table_continue_sweep(struct conn_table *table)
{
	if (!table->sweep)
		return 0;
	table->sweep_bucket = flows_visit(table->net, table->sweep_bucket, sweep_flow, table);
	if (table->sweep_bucket == 0)
		table->sweep = NULL;
	return 1;
}

/*
 * Applies a phase to every connection, some in each turn. conn_dispatch() applies it too while the
 * sweep lasts, so that no callback runs under the earlier phase. So it may be applied twice.
 */
static void begin_sweep(struct conn_table *table, void (*apply)(struct flow *flow))
{
	table->sweep = apply;
	table->sweep_bucket = 0;
	conn_table_continue_sweep(table);
}

static void hold_drain(struct gyre_conn *conn, bool holds)
{
	conn_table(conn)->holding_drain += holds - !!(conn->flags & CONN_HOLDS_DRAIN);
	conn->flags = (conn->flags & ~CONN_HOLDS_DRAIN) | (holds ? CONN_HOLDS_DRAIN : 0);
}

void conn_release_drain(struct gyre_conn *conn)
{
	hold_drain(conn, false);
}

/*
 * The drain waits for requests that arrived before it began and are still waiting for room. The
 * closing phase waits for a FIN that is held up by ARP or by a full transmit queue.
 */
void conn_update_drain(struct gyre_conn *conn)
{
	if (conn_context(conn)->phase == PHASE_CLOSING)
		hold_drain(conn, conn->flags & CONN_OWNED && stream_is_parked(&conn->stream) &&
					 !stream_is_opening(&conn->stream));
	else if (conn->flags & CONN_DRAINS)
		hold_drain(conn, gyre_conn_is_held_up(conn) && gyre_conn_drain_left(conn) > 0);
}

/* Either the program ends the connection, after on_drain, or we stop showing it new messages. */
void conn_apply_drain_policy(struct gyre_conn *conn)
{
	conn->flags &= ~CONN_DRAINS;
	if (conn_opts(conn)->on_drain) {
		hold_drain(conn, !(conn->flags & CONN_SHUT));
		conn_schedule(conn, WORK_DRAIN);
	} else if (stream_is_incoming(&conn->stream)) {
		conn->flags |= CONN_DRAINS;
		conn_update_drain(conn);
	} else {
		conn_release_drain(conn);
	}
}

static void drain_flow(struct flow *flow)
{
	struct gyre_conn *conn = conn_of_flow(flow);

	if ((conn->flags & (CONN_OWNED | CONN_CLOSING | CONN_HAS_DRAIN_POSITION)) != CONN_OWNED)
		return;
	conn->flags |= CONN_HAS_DRAIN_POSITION;
	conn_pending(conn)->drain_position = stream_received_position(&conn->stream);
	conn_apply_drain_policy(conn);
}

/* For a connection that opened during the drain, unless it was already connecting at the start. */
void conn_join_drain(struct gyre_conn *conn)
{
	if (conn_opts(conn)->on_drain)
		drain_flow(&conn->stream.flow);
}

void conn_table_drain(struct conn_table *table)
{
	close_listeners(table);
	begin_sweep(table, drain_flow);
}

bool conn_table_is_drained(const struct conn_table *table)
{
	return !table->sweep && table->holding_drain == 0 && slab_in_use(&table->replies) == 0 &&
	       list_is_empty(&table->walks) && list_is_empty(&table->net->ready) &&
	       list_is_empty(&table->woken) && !flows_are_waiting_for_room(table->net);
}

/* A connection that was closing already is dispatched again, to stop waiting for its FIN's ACK. */
static void close_flow(struct flow *flow)
{
	struct gyre_conn *conn = conn_of_flow(flow);

	if ((conn->flags & (CONN_OWNED | CONN_TLS)) == CONN_TLS)
		conn_fail(conn, ECANCELED);
	if (!(conn->flags & CONN_OWNED))
		return;
	if (conn_endpoint(conn)->resets_at_stop && !(conn->flags & CONN_SHUT))
		gyre_conn_close_with_reset(conn);
	else
		gyre_conn_close(conn);
	if (gyre_conn_queued(conn) == 0 && !conn_is_opening(conn))
		conn_set_deadline(conn, FIN_PATIENCE_US);
	conn_schedule(conn, 0);
}

void conn_table_close(struct conn_table *table)
{
	begin_sweep(table, close_flow);
}

bool conn_table_is_closed(const struct conn_table *table)
{
	return conn_table_is_drained(table) && slab_in_use(&table->store.ranges) == 0;
}

/* A peer that has had all our data and our FIN is left to finish without a reset. */
static void stop_flow(struct flow *flow)
{
	struct gyre_conn *conn = conn_of_flow(flow);

	if (stream_has_sent_all(&conn->stream))
		stream_abandon(&conn->stream, 0);
	else if (!stream_is_closed(&conn->stream))
		atomic_fetch_add(&conn_table(conn)->reset_at_stop, 1);
	conn_fail(conn, ECANCELED);
}

void conn_table_stop(struct conn_table *table)
{
	close_listeners(table);
	begin_sweep(table, stop_flow);
}

bool conn_table_is_stopped(const struct conn_table *table)
{
	return slab_in_use(&table->net->flow_slab) == 0 && list_is_empty(&table->walks) &&
	       conn_table_handshakes(table) == 0;
}
