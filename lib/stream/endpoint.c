/* Listeners and connectors, and opening an outgoing connection. */
#include "stream/tls.h"

#include <gyre/connector.h>
#include <gyre/listener.h>
#include <gyre/timer.h>

/*
 * A program may keep a closed listener, whose slot is reused once its connections have gone. So its
 * pointer carries the slot's generation, in the top bits, which no address uses.
 */
#define GENERATION_SHIFT 48

static struct gyre_listener *listener_of(struct endpoint *endpoint)
{
	return (struct gyre_listener *)((uintptr_t)endpoint |
					(uintptr_t)endpoint->handlers.generation
						<< GENERATION_SHIFT);
}

static struct endpoint *slot_of(struct gyre_listener *listener)
{
	return (struct endpoint *)((uintptr_t)listener & ((UINT64_C(1) << GENERATION_SHIFT) - 1));
}

static bool is_in_use(const struct endpoint *endpoint)
{
	return endpoint->is_open || endpoint->origin.flows > 0;
}

static struct endpoint *find_twin(struct endpoint *primary)
{
	struct conn_table *table = primary->table;

	for (unsigned int i = 0; table && i < RTE_DIM(table->endpoints); i++)
		if (table->endpoints[i].primary == primary && is_in_use(&table->endpoints[i]))
			return &table->endpoints[i];
	return NULL;
}

/* A twin's connections have its primary's handlers, so they keep that slot in use too. */
static struct endpoint *find_unused(struct conn_table *table)
{
	for (unsigned int i = 0; i < RTE_DIM(table->endpoints); i++)
		if (!is_in_use(&table->endpoints[i]) && !find_twin(&table->endpoints[i]))
			return &table->endpoints[i];
	return NULL;
}

static int read_tls_opts(struct endpoint *endpoint, bool is_client)
{
	const struct gyre_conn_opts *opts = &endpoint->handlers.opts;

	endpoint->tls = opts->tls == GYRE_TLS_OFF ? NULL : opts->tls;
	if (endpoint->tls &&
	    (!endpoint->table->tls || tls_context_is_client(endpoint->tls) != is_client))
		return -EINVAL;
	return tls_alpn_parse(&endpoint->alpn, opts->alpn);
}

static int add_endpoint(struct conn_table *table, const struct gyre_conn_opts *opts, bool is_client,
			struct endpoint **added)
{
	struct endpoint made = {.origin.net = table->net, .table = table, .is_open = true};
	struct endpoint *endpoint = find_unused(table);
	int err = handlers_init(&made.handlers, table, opts) ?: read_tls_opts(&made, is_client);

	if (err < 0)
		return err;
	if (table->ctx->phase >= PHASE_DRAINING)
		return -ESHUTDOWN;
	if (!endpoint)
		return -EMFILE;
	if (made.handlers.opts.state_size > 0) {
		err = user_slab_create(table->slabs, made.handlers.opts.state_size,
				       table->net->flow_slab.count, &made.states);
		if (err < 0)
			return err;
	}
	made.handlers.generation = endpoint->handlers.generation + 1;
	*endpoint = made;
	*added = endpoint;
	return 0;
}

static void bind_endpoint(struct endpoint *endpoint, struct binding binding)
{
	endpoint->origin.binding = binding;
	bindings_add(&endpoint->table->net->listeners, &endpoint->origin.binding);
	net_claim_port(endpoint->table->net, CLAIM_TCP, binding);
}

/* Has a listener also accept on another port. tls may be NULL. */
static int add_twin(struct endpoint *primary, uint16_t port, const struct gyre_tls *tls)
{
	struct conn_table *table = primary->table;
	struct binding binding = {.port = port, .local = primary->origin.binding.local};
	struct endpoint *twin = find_unused(table);

	if (bindings_find(&table->net->listeners, binding.local, binding.port))
		return -EADDRINUSE;
	if (!twin)
		return -EMFILE;

	uint16_t generation = twin->handlers.generation + 1;

	*twin = *primary;
	twin->handlers.generation = generation;
	twin->primary = primary;
	twin->tls = tls;
	bind_endpoint(twin, binding);
	return 0;
}

static bool is_service_port(const struct conn_table *table, uint16_t port)
{
	for (unsigned int i = 0; i < table->further_port_count; i++)
		if (table->further_ports[i] == port)
			return true;
	return port == table->service_port;
}

/* Applies tls.cert and tls.port to a listener whose options say nothing about TLS. */
static int apply_service_tls(struct endpoint *endpoint)
{
	const struct conn_table *table = endpoint->table;

	if (!table->service_tls || endpoint->handlers.opts.tls ||
	    !is_service_port(table, endpoint->origin.binding.port))
		return 0;
	if (!table->tls_port)
		endpoint->tls = table->service_tls;
	else if (endpoint->origin.binding.port == table->service_port)
		return add_twin(endpoint, table->tls_port, table->service_tls);
	return 0;
}

int conn_table_listen(struct conn_table *table, const struct gyre_addr *local,
		      const struct gyre_conn_opts *opts, struct gyre_listener **listener)
{
	struct binding binding;
	struct endpoint *endpoint;
	int err = net_resolve_binding(table->net, local, table->service_port, &binding);

	if (err < 0)
		return err;
	if (binding.port == 0)
		return -EINVAL;
	if (bindings_find(&table->net->listeners, binding.local, binding.port))
		return -EADDRINUSE;
	err = add_endpoint(table, opts, false, &endpoint);
	if (err < 0)
		return err;

	bind_endpoint(endpoint, binding);
	err = apply_service_tls(endpoint);
	if (!local || local->port == 0)
		for (unsigned int i = 0; err == 0 && i < table->further_port_count; i++)
			err = add_twin(endpoint, table->further_ports[i], endpoint->tls);
	if (err < 0)
		endpoint_close(endpoint);
	else if (listener)
		*listener = listener_of(endpoint);
	return err;
}

/* A handshake that is under way is reset when it finishes; see conn_open() in dispatch.c. */
void endpoint_close(struct endpoint *endpoint)
{
	struct conn_table *table = endpoint->table;

	bindings_remove(&table->net->listeners, &endpoint->origin.binding);
	endpoint->is_open = false;
	for (unsigned int i = 0; i < RTE_DIM(table->endpoints); i++)
		if (table->endpoints[i].primary == endpoint && table->endpoints[i].is_open)
			endpoint_close(&table->endpoints[i]);
}

void gyre_listener_close(struct gyre_listener *listener)
{
	CHECK_WORKER(slot_of(listener)->table->ctx);

	struct endpoint *endpoint = slot_of(listener);

	if (listener == listener_of(endpoint))
		endpoint_close(endpoint);
}

int gyre_listener_walk(struct gyre_listener *listener, gyre_visit_fn *visit, gyre_wake_fn *done,
		       void *arg)
{
	CHECK_WORKER(slot_of(listener)->table->ctx);

	struct endpoint *endpoint = slot_of(listener);
	struct walk walk = {.visit = visit,
			    .done = done,
			    .arg = arg,
			    .handlers = &endpoint->handlers,
			    .generation = (uintptr_t)listener >> GENERATION_SHIFT};

	return conn_table_walk(endpoint->table, &walk, program_refusal(endpoint->table->ctx));
}

int conn_table_add_connector(struct conn_table *table, const struct gyre_conn_opts *opts,
			     struct gyre_connector **connector)
{
	struct endpoint *endpoint;
	int err = add_endpoint(table, opts, true, &endpoint);

	if (err == 0)
		*connector = (struct gyre_connector *)endpoint;
	return err;
}

int gyre_connect(struct gyre_connector *connector, const struct gyre_addr *remote,
		 const struct gyre_addr *local, struct gyre_conn **connected)
{
	CHECK_WORKER(((struct endpoint *)connector)->table->ctx);

	static const struct gyre_addr any;
	struct endpoint *endpoint = (struct endpoint *)connector;
	struct conn_table *table = endpoint->table;
	struct flow *flow;

	if (table->ctx->phase >= PHASE_STOPPED)
		return -ESHUTDOWN;
	if (table->net->flow_slab.free == 0)
		return slab_refuse(&table->net->flow_slab, program_refusal(table->ctx));

	int err = flow_connect(table->net, &endpoint->origin, remote, local ? local : &any, &flow);

	if (err < 0)
		return err;

	struct gyre_conn *conn = conn_of_flow(flow);

	conn_prepare(conn);
	conn_adopt(conn);
	if (endpoint->tls)
		conn_tls_attach(conn, endpoint->tls);
	conn_set_deadline(conn, conn_opts(conn)->connect_timeout_us);
	if (conn_opts(conn)->first_window)
		stream_limit_first_window(&conn->stream, conn_opts(conn)->first_window);
	if (connected)
		*connected = conn;
	return 0;
}

int gyre_connect_set_timeout(struct gyre_conn *conn, uint64_t timeout_us)
{
	CHECK_WORKER(conn_context(conn));
	if (timeout_us == 0 || timeout_us > GYRE_TIMER_MAX_US)
		return -EINVAL;
	if (!conn_is_opening(conn) || conn->flags & CONN_CLOSING)
		return -EALREADY;
	conn_set_deadline(conn, timeout_us);
	conn_schedule(conn, 0); /* its dispatch moves the timer */
	return 0;
}
