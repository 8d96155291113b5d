/*
 * Accepting TCP connections. A connection may arrive at any worker, so every worker makes the same
 * listeners, usually in on_worker_start.
 */
#ifndef GYRE_LISTENER_H
#define GYRE_LISTENER_H

#include <gyre/conn.h>

GYRE_BEGIN_DECLS

/*
 * Listens on local. An all-zero IP means every address of every Ethernet port, port 0 means the
 * service's port, and NULL means both. listener may be NULL; Gyre closes what is still open when
 * the service stops.
 *
 *   -EINVAL         no on_data, no port, or an option out of range
 *   -EADDRINUSE     another listener has the port
 *   -EADDRNOTAVAIL  the IP is not one of the service's addresses
 *   -EMFILE         the worker has 64 listeners and connectors, counting each port of one
 *   -EPERM          state_size is set outside on_worker_start, the only time to allocate states
 *   -ENOMEM         the states do not fit in memory.application
 *   -ESHUTDOWN      the service is stopping
 */
int gyre_listen(struct gyre_worker *worker, const struct gyre_addr *local,
		const struct gyre_conn_opts *opts, struct gyre_listener **listener);

/*
 * Stops accepting. Connections that have had on_open stay open, and can still be walked. Closing a
 * listener again does nothing.
 */
void gyre_listener_close(struct gyre_listener *listener);

/*
 * Walks as gyre_conn_walk() does, over the connections that this listener accepted. It leaves out
 * those that gyre_conn_set_handlers() has given to another protocol; see gyre_handlers_walk().
 *
 * The listener may have been closed, by you or by the drain. Its pointer names no other listener
 * until the worker has made 65,536 more.
 */
int gyre_listener_walk(struct gyre_listener *listener, gyre_visit_fn *visit, gyre_wake_fn *done,
		       void *arg);

GYRE_END_DECLS

#endif
