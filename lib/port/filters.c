/* Setting the device's receive filters. */
#include "port/filters.h"

#include "wire/ndp.h"

void filters_choose_mac(struct port *port)
{
	const struct rte_ether_addr *given = &port->request.settings->mac;

	rte_eth_macaddr_get(port->id, &port->mac);

	/* The kernel's end of the link has the device's address, so ours must differ. */
	if (port->quirks.shares_mac_with_kernel)
		port->mac.addr_bytes[RTE_ETHER_ADDR_LEN - 2] ^= 0x80;
	if (!rte_is_zero_ether_addr(given))
		port->mac = *given;
}

static int set_mac(uint16_t id, struct rte_ether_addr wanted)
{
	struct rte_ether_addr current;

	rte_eth_macaddr_get(id, &current);
	if (rte_is_same_ether_addr(&current, &wanted))
		return 0;

	int err = rte_eth_dev_default_mac_addr_set(id, &wanted);

	return err == -ENOTSUP ? rte_eth_promiscuous_enable(id) : err;
}

int filters_set_mac(const struct port *port, struct error *error)
{
	int err = port->quirks.has_no_filters ? 0 : set_mac(port->id, port->mac);

	/* With LACP, the bond gives its address only to the members whose links come up first. */
	for (uint16_t id = 0; err == 0 && port->has_lacp && id < RTE_MAX_ETHPORTS; id++)
		if (port_has_member(port, id))
			err = set_mac(id, port->mac);
	if (err == -ENOTSUP && !port->is_nic)
		return 0; /* a virtual device that supports neither call has no filter */
	return err < 0 ? port_refused(port, err, "its Ethernet address", error) : 0;
}

/*
 * Lists the all-nodes group and each IPv6 address's solicited-node group, and returns how many
 * there are. Duplicates are left out, because mlx5 refuses a list that has any.
 */
static unsigned int list_groups(const struct port_users *users, struct rte_ether_addr *groups)
{
	unsigned int count = 0;

	groups[count++] = ndp_multicast_mac(&ndp_all_nodes);
	for (unsigned int i = 0; i < users->address_count; i++) {
		struct ip_addr group = ndp_solicited_node(&users->addresses[i].ip);
		unsigned int first = 0;

		groups[count] = ndp_multicast_mac(&group);
		while (!rte_is_same_ether_addr(&groups[first], &groups[count]))
			first++;
		count += first == count && !ip_is_v4(&users->addresses[i].ip);
	}
	return count;
}

/*
 * Linux refuses all-multicast mode to an untrusted virtual function, yet reports success. So the
 * device is also given the list of groups. A bond does not pass that list on, so each of its
 * members gets it directly.
 */
static void join_groups(struct port *port)
{
	struct rte_ether_addr groups[PORT_MAX_ADDRESSES + 1]; /* one more for the all-nodes group */
	unsigned int count = list_groups(&port->users, groups);

	port->lacks_groups =
		port->interface.index && interface_join(&port->interface, groups, count) < 0;
	for (uint16_t id = 0; port->is_nic && id < RTE_MAX_ETHPORTS; id++) {
		if (port->is_bond ? !port_has_member(port, id) : id != port->id)
			continue;

		int err = rte_eth_dev_set_mc_addr_list(id, groups, count);

		port->lacks_groups |= err < 0 && err != -ENOTSUP;
	}
}

int filters_open(struct port *port, struct error *error)
{
	int err = 0;

	if (port->quirks.has_no_filters)
		return 0;
	if (port->request.has_ipv6)
		join_groups(port);

	/*
	 * Neighbour discovery uses multicast. A bond with LACP treats broadcasts as multicast too.
	 * Behind a TAP, Linux may join any group.
	 */
	if ((port->request.has_ipv6 || port->is_bond || port->request.has_tap) &&
	    !port->quirks.has_broken_all_multicast)
		rte_eth_allmulticast_enable(port->id);
	if (port->rx_flags & RTE_ETH_RX_OFFLOAD_VLAN_FILTER)
		err = rte_eth_dev_vlan_filter(port->id, port->request.vlan, true);
	return err < 0 ? port_refused_net_key(port, err, "vlan", error) : 0;
}
