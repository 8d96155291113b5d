/* Binding UDP sockets, running their handlers, and sending datagrams. */
#include "udp/socket.h"

#include "mem/boundary.h"

#include <gyre/opts.h>

void udp_table_init(struct udp_table *table, struct worker_context *ctx, struct net *net,
		    uint16_t service_port)
{
	table->ctx = ctx;
	table->net = net;
	table->service_port = service_port;
}

void udp_table_stop(struct udp_table *table)
{
	for (unsigned int i = 0; i < RTE_DIM(table->sockets); i++)
		bindings_remove(&table->bindings, &table->sockets[i].binding);
}

static struct gyre_udp *find_unused(struct udp_table *table)
{
	for (unsigned int i = 0; i < RTE_DIM(table->sockets); i++)
		if (table->sockets[i].binding.port == 0)
			return &table->sockets[i];
	return NULL;
}

/* Returns 0 if every port is taken. Beside Linux, it keeps to kernel.ports. */
static uint16_t claim_port(struct net *net)
{
	unsigned int first = RTE_MAX(net->shared_ports.first, FIRST_EPHEMERAL_PORT);
	unsigned int count = (net->shared_ports.last ?: UINT16_MAX) + 1 - first;
	unsigned int start = net_random(net) % count;

	for (unsigned int i = 0; i < count; i++) {
		uint16_t port = first + (start + i) % count;

		if (steering_claim_port(net->steering, port, net->worker))
			return port;
	}
	return 0;
}

int udp_table_bind(struct udp_table *table, const struct gyre_addr *local,
		   const struct gyre_udp_opts *opts, struct gyre_udp **bound)
{
	struct gyre_udp made = {.table = table};
	struct gyre_udp *udp = find_unused(table);
	int err = gyre_opts_read(&made.opts, sizeof(made.opts), opts);

	if (err == 0)
		err = net_resolve_binding(table->net, local,
					  made.opts.ephemeral ? 0 : table->service_port,
					  &made.binding);
	if (err < 0)
		return err;
	if (!made.opts.on_datagram || (made.binding.port == 0 && !made.opts.ephemeral))
		return -EINVAL;
	if (table->ctx->phase >= PHASE_STOPPED)
		return -ESHUTDOWN;
	if (!udp)
		return -EMFILE;
	if (made.binding.port == 0)
		made.binding.port = claim_port(table->net);
	else if (bindings_find(&table->bindings, made.binding.local, made.binding.port) ||
		 !steering_share_port(table->net->steering, made.binding.port))
		return -EADDRINUSE;
	if (made.binding.port == 0)
		return -EADDRINUSE;
	*udp = made;
	bindings_add(&table->bindings, &udp->binding);
	net_claim_port(table->net, CLAIM_UDP, udp->binding);
	if (bound)
		*bound = udp;
	return 0;
}

void gyre_udp_close(struct gyre_udp *udp)
{
	CHECK_WORKER(udp->table->ctx);

	struct net *net = udp->table->net;

	steering_release_port(net->steering, udp->binding.port, net->worker);
	bindings_remove(&udp->table->bindings, &udp->binding);
}

/* Sockets are looked up only now, since a handler may close one in the middle of a burst. */
static __rte_always_inline void deliver(struct udp_table *table, const struct datagram *datagram,
					struct udp_observer *observer)
{
	const struct packet *packet = &datagram->packet;
	struct binding *binding =
		bindings_find(&table->bindings, datagram->local, packet->dst_port);

	if (!binding) {
		net_udp_refuse(table->net, datagram);
		return;
	}

	struct gyre_udp *udp = container_of(binding, struct gyre_udp, binding);
	struct gyre_addr from = ip_to_addr(&packet->src, packet->src_port);
	uint32_t len = packet->mbuf->pkt_len;

	net_udp_accept(table->net, datagram);
	table->answering = datagram;
	if (observer)
		observer->before_handler(observer, packet);
	CALL_PROGRAM(table->ctx, udp->opts.on_datagram, udp, &from,
		     rte_pktmbuf_read(packet->mbuf, 0, len, table->joined), len);
	if (observer)
		observer->after_handler(observer);
	table->answering = NULL;
	net_udp_release(table->net, datagram);
}

void udp_table_dispatch(struct udp_table *table)
{
	if (unlikely(table->observer))
		for (unsigned int i = 0; i < table->net->datagram_count; i++)
			deliver(table, &table->net->datagrams[i], table->observer);
	else
		for (unsigned int i = 0; i < table->net->datagram_count; i++)
			deliver(table, &table->net->datagrams[i], NULL);
	table->net->datagram_count = 0;
}

unsigned int udp_table_dispatch_errors(struct udp_table *table)
{
	struct net *net = table->net;
	unsigned int count = 0;

	/* A handler that sends can add errors to the list while we walk it. */
	for (; count < net->datagram_error_count; count++) {
		const struct datagram_error *error = &net->datagram_errors[count];
		struct binding *binding =
			bindings_find(&table->bindings, error->from.local, error->from.port);
		struct gyre_udp *udp =
			binding ? container_of(binding, struct gyre_udp, binding) : NULL;

		if (udp && udp->opts.on_error)
			CALL_PROGRAM(table->ctx, udp->opts.on_error, udp, &error->to,
				     error->status);
	}
	net->datagram_error_count = 0;
	return count;
}

int gyre_udp_send(struct gyre_udp *udp, const struct gyre_addr *to, const void *data, size_t len)
{
	CHECK_WORKER(udp->table->ctx);

	struct udp_table *table = udp->table;
	const struct datagram *asked = table->answering;
	struct binding from = udp->binding;

	if (unlikely(from.port == 0))
		return -ESHUTDOWN;
	if (from.local == ANY_LOCAL && asked &&
	    memcmp(asked->packet.src.bytes, to->ip, sizeof(to->ip)) == 0)
		from.local = asked->local;
	return net_udp_send(table->net, from, to, data, len, program_refusal(table->ctx));
}

void *gyre_udp_arg(const struct gyre_udp *udp)
{
	CHECK_WORKER(udp->table->ctx);
	return udp->opts.arg;
}

struct gyre_worker *gyre_udp_worker(const struct gyre_udp *udp)
{
	CHECK_WORKER(udp->table->ctx);
	return udp->table->ctx->worker;
}

struct gyre_addr gyre_udp_local(const struct gyre_udp *udp)
{
	CHECK_WORKER(udp->table->ctx);
	if (udp->binding.local == ANY_LOCAL)
		return (struct gyre_addr){.port = udp->binding.port};
	return ip_to_addr(net_local_ip(udp->table->net, udp->binding.local), udp->binding.port);
}
