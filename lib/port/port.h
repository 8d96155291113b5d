/* One Ethernet device: finding, configuring, starting and closing it. */
#ifndef GYRE_PORT_PORT_H
#define GYRE_PORT_PORT_H

#include "base/error.h"
#include "base/inbox.h"
#include "mem/mempool.h"
#include "port/interface.h"
#include "port/memif.h"
#include "port/pcap_input.h"
#include "port/quirks.h"
#include "port/rss.h"
#include "port/settings.h"
#include "wire/addr.h"
#include "wire/offload.h"

/* The most IP addresses that a port receives frames for. */
#define PORT_MAX_ADDRESSES 257

struct port_request {
	const struct port_settings *settings;
	uint16_t workers, mtu, vlan;
	bool has_ipv6, has_other_ports;
	bool has_tap, has_filter; /* the two ways in which Linux may share the port */
	char section[32];	  /* "port.NAME", or empty for the first port */
};

/* What the workers supply when the port starts. The port keeps a copy, to use in a restart. */
struct port_users {
	struct rte_mempool *pools[MAX_WORKERS]; /* indexed by queue */
	struct rss_table rss_table;
	const struct subnet *addresses;
	unsigned int address_count;
};

struct port {
	uint16_t id;
	/* The device has been removed or has not restarted yet, so nothing may call its driver. */
	atomic_bool is_down;
	const char *driver;
	struct rte_ether_addr mac;
	struct placement placement;
	bool is_nic, is_bond, has_lacp;
	bool is_member[RTE_MAX_ETHPORTS]; /* of the bond, by DPDK's port id */
	uint16_t rx_descriptors, tx_descriptors;
	uint16_t queues; /* queue pairs. Workers 0 to queues - 1 have one each */
	struct offloads offloads;
	uint64_t rx_flags, tx_flags; /* the enabled offloads, as DPDK's flags */
	uint32_t device_flags;	     /* RTE_ETH_DEV_INTR_LSC and the like */
	bool takes_chains;	     /* it can transmit a chain of mbufs as one frame */
	bool attaches_buffers;	     /* a gyre_buf can be sent without a copy */
	bool sleeps;		     /* idle workers sleep instead of polling */
	bool has_interrupts;
	bool lacks_groups; /* the device refused IPv6's multicast groups */
	uint64_t max_nap_us;
	struct memif_guard *guard; /* NULL unless the driver is memif; give it to a memif_watch */
	struct interface interface;
	struct pcap_input pcap_input;
	struct quirks quirks;
	struct rss rss;
	struct port_request request;
	struct port_users users;
};

/* Call this before DPDK starts. */
void port_prepare(const char *devargs);

/*
 * The most mbufs that one queue pair can hold. The first is an estimate from the settings, for use
 * before the device is known.
 */
size_t port_mbufs_planned(const struct port_settings *settings);
size_t port_mbufs_held(const struct port *port);

/* Whether DPDK has found the device. This may be called even if DPDK has failed to start. */
bool port_is_probed(const char *devargs);

int port_open(struct port *port, const struct port_request *request, struct error *error);
int port_start(struct port *port, const struct port_users *users, struct error *error);

/* Configures and starts a stopped port in the same way as before. */
int port_start_again(struct port *port, struct error *error);

/* Closes the device, which returns its mbufs to their pools. Does nothing if the port is down. */
void port_close(const struct port *port);

/* Sets the error to "the ... device refused <what>", with advice, and returns err. */
int port_refused(const struct port *port, int err, const char *what, struct error *error);

/* Does the same for a key such as net.mtu, given as "mtu", and names it as this port has it. */
int port_refused_net_key(const struct port *port, int err, const char *leaf, struct error *error);

/* The section of the configuration that has this port's key. first is that of the first port. */
static inline const char *port_section(const struct port *port, const char *first)
{
	return port->request.section[0] ? port->request.section : first;
}

static inline bool port_has_member(const struct port *port, uint16_t id)
{
	return port->is_member[id] && rte_eth_dev_is_valid_port(id);
}

#endif
