/* Ending a connection. */
#include "conn/conn.h"

void gyre_conn_shutdown(struct gyre_conn *conn)
{
	conn->flags |= CONN_SHUT;
	conn_release_drain(conn);
	if (conn_wants_fin(conn))
		tcp_shutdown(&conn_host(conn)->net.tcp, &conn->flow.tcb);
	conn_schedule(conn, WORK_ROOM);
}

void gyre_conn_close(struct gyre_conn *conn)
{
	if (conn->flags & CONN_CLOSING)
		return;
	conn_start_linger(conn);
	conn->flags |= CONN_CLOSING | CONN_READ_DONE;
	conn_schedule(conn, WORK_READ);
	gyre_conn_shutdown(conn);
}

void gyre_conn_close_with_reset(struct gyre_conn *conn)
{
	if (conn->flags & CONN_CLOSING)
		return;
	conn->flags |= CONN_ENDS_WITH_RESET;
	gyre_conn_close(conn);
}

void conn_fail(struct gyre_conn *conn, int error)
{
	/* A connection that TCP has closed cleanly may still have been holding unread bytes. */
	if (conn_is_broken(conn) && !conn->flow.tcb.error && !(conn->flags & CONN_READ_DONE))
		conn->flow.tcb.error = error;
	conn->flags |= CONN_CLOSING | CONN_READ_DONE | CONN_SHUT;
	flow_abort(&conn_host(conn)->net, &conn->flow, error);
}

void gyre_conn_abort(struct gyre_conn *conn)
{
	conn_fail(conn, ECONNABORTED);
}
