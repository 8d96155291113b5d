/*
 * One worker's network stack. Frames come in through net_input(), and leave on the transmit queue
 * of one of its netifs. The stack makes no callbacks. It leaves its results in struct net for
 * the worker to collect: ready flows, datagrams and their errors, and the strays and neighbour
 * updates that are for other workers.
 */
#ifndef GYRE_NET_NET_H
#define GYRE_NET_NET_H

#include "mem/context.h"
#include "net/binding.h"
#include "net/flow_table.h"
#include "net/ip_reassembly.h"
#include "net/netif.h"
#include "net/steering.h"
#include "tcp/tcp.h"

#include <gyre/port.h>

/* A UDP packet, stripped to its payload. */
struct datagram {
	struct packet packet;
	uint16_t local;
	bool is_from_known_host; /* false if that has yet to be looked up in the route cache */
};

/* A report that a datagram which we sent was not delivered. */
struct datagram_error {
	struct gyre_addr to;
	struct binding from;
	int status;
};

/* A frame that arrived at this worker, but whose flow belongs to another. */
struct stray {
	struct rte_mbuf *frame;
	uint16_t owner;
	uint16_t port; /* the number of the port that received it */
};

/* The largest UDP payload over IPv6. Over IPv4 it is 20 bytes less. */
#define MAX_DATAGRAM_BYTES 65527

/* The largest packet leaves in this many fragments at the smallest net.mtu. */
#define MAX_FRAGMENTS_SENT 119

/* One of our addresses. Flows, bindings and datagrams name it by its index in net.locals. */
struct local_address {
	struct ip_addr ip;
	struct netif *netif;
};

struct net {
	struct worker_context *ctx;
	struct tcp_context tcp;
	struct flow_table flows;
	struct list ready; /* flows that have events for lib/stream, or something to send */

	struct slab flow_slab;
	uint16_t last_serial;
	struct slab time_waits;
	struct list time_wait_order;
	struct timer time_wait_timer;
	struct bindings listeners;
	uint32_t next_port;
	uint64_t random_count;

	unsigned int datagram_count;
	/*
	 * The mbuf of the datagram whose handler is running, until the handler reuses it for a
	 * send.
	 */
	struct rte_mbuf *reusable_mbuf;
	struct datagram datagrams[BURST];
	unsigned int datagram_error_count;
	/* Further errors in the same turn are not reported. */
	struct datagram_error datagram_errors[BURST];

	struct steering *steering;
	unsigned int worker;
	unsigned int stray_count, update_count;
	struct stray strays[BURST];
	struct neighbour_update updates[2 * BURST];

	struct ip_reassembly ip_reassembly;

	struct rate resets, icmp_errors;
	uint8_t secret[NET_SECRET_BYTES];

	/* The local ports to choose from beside Linux. Both are 0 if it shares no netif. */
	struct port_range shared_ports;

	unsigned int netif_count, local_count;
	struct local_address locals[GYRE_PORTS_MAX * (NET_MAX_ADDRESSES + 1)];
	struct netif netifs[GYRE_PORTS_MAX];
};

#define FOR_EACH_NETIF(netif, net)                                \
	for (__typeof__(&(net)->netifs[0]) netif = (net)->netifs; \
	     (netif) < (net)->netifs + (net)->netif_count; (netif)++)

struct net_plan {
	unsigned int netif_count;
	struct netif_plan netifs[GYRE_PORTS_MAX];
	const struct tcp_settings *tcp;
	uint8_t secret[NET_SECRET_BYTES];
	struct steering *steering;
	unsigned int worker;
	uint32_t receive_packets;
	struct range_store *store;
};

/* The struct must start zeroed. net_destroy() also cleans up after a failed net_init(). */
int net_init(struct net *net, struct worker_context *ctx, const struct net_plan *plan);
void net_destroy(struct net *net);
size_t net_memory_bytes(const struct net_plan *plan);

/*
 * Makes every packet take the general code, in this layer and those above and below it. Tests call
 * it, before any connection opens, to check that the fast paths change nothing.
 */
void net_skip_fast_paths(struct net *net);

/* The most mbufs that reassembled packets and those waiting for a neighbour hold on a port. */
size_t net_mbufs_held(const struct net_settings *settings);

/*
 * Frees all neighbours, fragments and TIME-WAIT records. Once the flows have been freed too, every
 * pool is full again.
 */
void net_stop(struct net *net);

/*
 * Processes at most BURST frames from one port, and takes ownership of them. The caller must first
 * have collected the datagrams and strays of the previous call.
 */
void net_input(struct netif *netif, struct rte_mbuf **frames, unsigned int count);

/* Returns a random number that a peer cannot predict. */
uint64_t net_random(struct net *net);

/* Returns the index of ip among our addresses, ANY_LOCAL for the wildcard, or -EADDRNOTAVAIL. */
int net_find_local(const struct net *net, const struct ip_addr *ip);

/*
 * Converts a program's local address, which may be NULL, into a binding. The port is 0 if neither
 * the address nor default_port gives one.
 */
int net_resolve_binding(const struct net *net, const struct gyre_addr *local, uint16_t default_port,
			struct binding *binding);

/* claims.c. From now on, Gyre gets the port's packets even on an address that Linux has too. */
void net_claim_port(struct net *net, enum claim_protocol protocol, struct binding binding);
bool net_shares_address(const struct net *net, uint16_t local);

static inline const struct ip_addr *net_local_ip(const struct net *net, uint16_t local)
{
	return &net->locals[local].ip;
}

static inline struct netif *net_local_netif(const struct net *net, uint16_t local)
{
	return net->locals[local].netif;
}

/* How many frames wait in all the transmit queues. */
static inline unsigned int net_frames_queued(const struct net *net)
{
	unsigned int count = 0;

	FOR_EACH_NETIF(netif, net)
		count += netif->txq.count;
	return count;
}

/* The network's part of gyre_udp_send(). */
int net_udp_send(struct net *net, struct binding from, const struct gyre_addr *to, const void *data,
		 size_t len, struct refusal *refusal);

/* Call these before and after a datagram's handler. The second frees the datagram. */
void net_udp_accept(struct net *net, const struct datagram *datagram);
void net_udp_release(struct net *net, const struct datagram *datagram);

/* Drops a datagram for a port that has no socket, and answers it with "port unreachable". */
void net_udp_refuse(struct net *net, const struct datagram *datagram);

#endif
