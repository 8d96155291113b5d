/* Where connections come from: listeners and connectors. Both are a struct profile inside. */
#include "base/opts.h"
#include "conn/conn.h"

#include <gyre/connector.h>
#include <gyre/listener.h>
#include <gyre/timer.h>

#define DEFAULT_MAX_MESSAGE_BYTES (64 << 10)
#define MAX_STATE_BYTES (64 << 10)

static void fill_defaults(struct gyre_conn_opts *opts, const struct tcp_settings *tcp)
{
	if (!opts->max_message)
		opts->max_message = DEFAULT_MAX_MESSAGE_BYTES;
	if (!opts->send_buffer)
		opts->send_buffer = tcp->send_buffer;
	if (!opts->high_water)
		opts->high_water = opts->send_buffer - opts->send_buffer / 4;
	if (!opts->low_water)
		opts->low_water = opts->high_water / 3;
	if (!opts->linger_us)
		opts->linger_us = tcp->linger_us;
	if (!opts->connect_timeout_us)
		opts->connect_timeout_us = tcp->handshake_timeout_us;
}

static bool are_valid(const struct host *host, const struct gyre_conn_opts *opts)
{
	/* The largest send must fit the part of the budget that reservations can't touch. */
	size_t max_send_buffer = (size_t)host->reserve_room.keep * RANGE_MIN_FILL_BYTES;

	return opts->on_data && opts->state_size <= MAX_STATE_BYTES &&
	       opts->max_message <= GYRE_BUF_MAX && opts->send_buffer <= max_send_buffer &&
	       opts->send_buffer <= INT32_MAX / 4 && opts->high_water <= opts->send_buffer &&
	       opts->low_water < opts->high_water && opts->idle_timeout_us <= GYRE_TIMER_MAX_US &&
	       opts->linger_us <= GYRE_TIMER_MAX_US &&
	       opts->connect_timeout_us <= GYRE_TIMER_MAX_US;
}

static struct profile *find_unused(struct host *host)
{
	for (unsigned int i = 0; i < RTE_DIM(host->profiles); i++)
		if (!host->profiles[i].is_open && host->profiles[i].origin.flows == 0)
			return &host->profiles[i];
	return NULL;
}

static int add_profile(struct host *host, const struct gyre_conn_opts *theirs,
		       struct profile **added)
{
	struct profile made = {.host = host, .is_open = true};
	struct profile *profile = find_unused(host);
	int err = opts_read(&made.opts, sizeof(made.opts), theirs);

	if (err < 0)
		return err;
	fill_defaults(&made.opts, &host->net.tcp.settings);
	if (!are_valid(host, &made.opts))
		return -EINVAL;
	if (host->core->phase >= PHASE_DRAINING)
		return -ESHUTDOWN;
	if (!profile)
		return -EMFILE;
	if (made.opts.state_size > 0) {
		err = user_slab_create(&host->slabs, made.opts.state_size,
				       host->net.flow_slab.count, &made.states);
		if (err < 0)
			return err;
	}
	*profile = made;
	*added = profile;
	return 0;
}

int host_listen(struct host *host, const struct gyre_addr *local, const struct gyre_conn_opts *opts,
		struct gyre_listener **listener)
{
	struct binding binding;
	struct profile *profile;
	int err = host_resolve_binding(host, local, host->service_port, &binding);

	if (err < 0)
		return err;
	if (binding.port == 0)
		return -EINVAL;
	if (bindings_find(&host->net.listeners, binding.local, binding.port))
		return -EADDRINUSE;
	err = add_profile(host, opts, &profile);
	if (err < 0)
		return err;
	profile->origin.binding = binding;
	bindings_add(&host->net.listeners, &profile->origin.binding);
	if (listener)
		*listener = (struct gyre_listener *)profile;
	return 0;
}

/* Handshakes under way are reset as they finish. */
void gyre_listener_close(struct gyre_listener *listener)
{
	struct profile *profile = (struct profile *)listener;

	bindings_remove(&profile->host->net.listeners, &profile->origin.binding);
	profile->is_open = false;
}

int host_add_connector(struct host *host, const struct gyre_conn_opts *opts,
		       struct gyre_connector **connector)
{
	struct profile *profile;
	int err = add_profile(host, opts, &profile);

	if (err == 0)
		*connector = (struct gyre_connector *)profile;
	return err;
}

int gyre_connect(struct gyre_connector *connector, const struct gyre_addr *remote,
		 const struct gyre_addr *local, struct gyre_conn **connected)
{
	static const struct gyre_addr any;
	struct profile *profile = (struct profile *)connector;
	struct host *host = profile->host;
	struct flow *flow;

	if (host->core->phase >= PHASE_STOPPED)
		return -ESHUTDOWN;
	if (host->net.flow_slab.free == 0)
		return slab_refuse(&host->net.flow_slab, &host->core->rooms);

	int err = flow_connect(&host->net, &profile->origin, remote, local ? local : &any, &flow);

	if (err < 0)
		return err;

	struct gyre_conn *conn = owner_of(flow, struct gyre_conn, flow);

	conn_prepare(conn);
	conn_adopt(conn);
	conn_set_deadline(conn, profile->opts.connect_timeout_us);
	if (connected)
		*connected = conn;
	return 0;
}
