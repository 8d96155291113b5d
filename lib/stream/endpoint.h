/* Where connections come from, and the handlers that they start with. */
#ifndef GYRE_STREAM_ENDPOINT_H
#define GYRE_STREAM_ENDPOINT_H

#include "net/flow.h"
#include "tls/handshake.h"

#include <gyre/conn.h>

/* A program's callbacks and limits, checked and with the defaults filled in. */
struct gyre_handlers {
	struct gyre_conn_opts opts;
	struct conn_table *table;
	uint16_t generation; /* of an endpoint's handlers, how often its slot has been reused */
};

/* A listener or a connector. struct gyre_listener and gyre_connector are its public names. */
struct endpoint {
	struct origin origin;
	struct conn_table *table;
	struct gyre_slab *states; /* one for each possible connection, if there is a state_size */
	struct gyre_handlers handlers;
	const struct gyre_tls *tls; /* NULL if its connections start plain */
	struct endpoint *primary; /* for a twin on another port, the listener that it is part of */
	bool is_open;
	bool resets_at_stop; /* a stop resets its connections, unless they have been shut down */
	struct tls_alpn alpn;
};

/* Stops a listener, and its twin, from accepting. */
void endpoint_close(struct endpoint *endpoint);

/* Copies and checks a program's options, and makes the budget's reserve fit their largest send. */
int handlers_init(struct gyre_handlers *handlers, struct conn_table *table,
		  const struct gyre_conn_opts *opts);

#endif
