/* The settings of the configuration's [net] section. */
#ifndef GYRE_NET_SETTINGS_H
#define GYRE_NET_SETTINGS_H

#include "wire/addr.h"

#define NET_MAX_ADDRESSES 256
#define NET_MAX_GATEWAYS 2 /* one for each family */

#define NET_MAX_ROUTES 64

struct port_range {
	uint16_t first, last;
};

struct route {
	struct subnet to;
	struct ip_addr via;
};

struct net_settings {
	struct subnet addresses[NET_MAX_ADDRESSES + 1]; /* the stack may add a link-local address */
	unsigned int address_count;
	struct ip_addr gateways[NET_MAX_GATEWAYS];
	unsigned int gateway_count;
	struct route routes[NET_MAX_ROUTES];
	unsigned int route_count;
	uint64_t mtu;
	uint64_t vlan;
	uint64_t max_neighbours;
	uint64_t neighbour_lifetime_us; /* a neighbour's address is checked again after this long */
};

static inline bool net_has_ipv6(const struct net_settings *settings)
{
	for (unsigned int i = 0; i < settings->address_count; i++)
		if (!ip_is_v4(&settings->addresses[i].ip))
			return true;
	return false;
}

/*
 * Whether router is reached directly from our address. A /32 or /128 subnet cannot contain a
 * router. So any router of the same IP version and scope is assumed to be on the link, as with
 * Linux's onlink routes.
 */
static inline bool net_address_takes_router(const struct subnet *ours, const struct ip_addr *router)
{
	return ours->prefix_bits == 128 && ip_is_v4(&ours->ip) == ip_is_v4(router) &&
	       ip_is_link_local(&ours->ip) == ip_is_link_local(router);
}

#endif
