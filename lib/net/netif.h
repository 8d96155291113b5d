/*
 * A netif is one port as one worker's stack sees it: its addresses, routes, neighbours and transmit
 * queue. Flows, listeners and TCP's memory are shared by all ports, and are in struct net.
 *
 * Each of our addresses belongs to one netif. A packet is accepted only on the netif of its
 * destination address, and leaves by the netif of its source address (RFC 1122 3.3.4.2).
 */
#ifndef GYRE_NET_NETIF_H
#define GYRE_NET_NETIF_H

#include "mem/txq.h"
#include "net/claims.h"
#include "net/neighbour.h"
#include "net/route_cache.h"
#include "net/settings.h"
#include "wire/offload.h"

#include <stdatomic.h>

struct netif {
	struct net *net;
	struct rte_ether_addr mac;
	bool has_usual_frames; /* they have no VLAN tag, so IPv4 can take the fast paths */
	struct offloads offloads;
	/* Most packets are for the first IPv4 address. Without one, its index is -EADDRNOTAVAIL. */
	uint32_t first_v4_be;
	int first_v4_local;
	uint16_t index;	      /* the port's number */
	uint16_t first_local; /* the index in net.locals of settings.addresses[0] */
	/* Points to txq.attachments, or is NULL if the device cannot send from a gyre_buf. */
	struct list *attachments;
	struct txq txq;
	struct neighbours neighbours;
	struct route_cache_entry route_cache[1 << ROUTE_CACHE_BITS];
	struct net_settings settings;
	/* The flows that found txq full, oldest first, and their one place among its waiters. */
	struct list parked_flows;
	struct waiter room_waiter;
	struct claims *claims;	   /* NULL unless Linux shares the port */
	atomic_bool is_restarting; /* the control thread sets this while it restarts the device */
};

struct netif_plan {
	const struct net_settings *settings;
	struct rte_ether_addr mac;
	struct offloads offloads;
	bool attach_buffers;
};

/* Announces the port's addresses on its link, and resolves its gateways' Ethernet addresses. */
void netif_announce(struct netif *netif);

/* Returns the index in net.locals of one of the port's addresses, or -EADDRNOTAVAIL. */
static inline int netif_find_address(const struct netif *netif, const struct ip_addr *ip)
{
	for (unsigned int i = 0; i < netif->settings.address_count; i++)
		if (ip_equal(&netif->settings.addresses[i].ip, ip))
			return netif->first_local + (int)i;
	return -EADDRNOTAVAIL;
}

static inline int netif_find_v4_address(const struct netif *netif, uint32_t v4_be)
{
	struct ip_addr ip = ip_from_v4(v4_be);

	return likely(v4_be == netif->first_v4_be) ? netif->first_v4_local
						   : netif_find_address(netif, &ip);
}

/* Does what net_find_local() does, but only among this port's addresses. */
int netif_find_local(const struct netif *netif, const struct ip_addr *ip);

/*
 * Returns the index of the source address for sending to remote through this port: local itself,
 * or the port's best if local is ANY_LOCAL. Returns -EINVAL if remote cannot be another host's
 * address, and -ENETUNREACH if the port has no route to it.
 */
int netif_choose_local(const struct netif *netif, uint16_t local, const struct ip_addr *remote);

#endif
