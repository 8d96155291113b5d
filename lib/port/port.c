/* Finding, configuring, starting and closing the device. */
#include "port/port.h"

#include "mem/txq.h"
#include "port/filters.h"
#include "port/fit.h"

#include <signal.h>
#include <stdlib.h>

#include <rte_ethdev.h>

/*
 * The mbufs that a driver may hold outside its rings: its bulk caches, AF_XDP's fixed rings, and
 * the chains in a received burst.
 */
#define DRIVER_SLACK_MBUFS 6144

/* Occupies every free real-time signal, if the driver would otherwise use one; see quirks.c. */
void port_prepare(const char *devargs)
{
	struct sigaction action;

	if (!quirks_of(devargs).reads_only_after_signal)
		return;
	for (int signo = SIGRTMIN + 1; signo < SIGRTMAX; signo++)
		if (sigaction(signo, NULL, &action) == 0 && action.sa_handler == SIG_DFL)
			signal(signo, SIG_IGN);
}

/* With TSO, each frame that waits for the device may have an mbuf for each of its segments. */
static size_t mbufs_held(size_t descriptors, size_t tso_mbufs)
{
	return descriptors + DRIVER_SLACK_MBUFS + TXQ_DATA_FRAMES * tso_mbufs;
}

size_t port_mbufs_planned(const struct port_settings *settings)
{
	bool may_have_tso = settings->tso && settings->devargs && port_is_nic(settings->devargs);

	return mbufs_held(settings->rx_descriptors + settings->tx_descriptors,
			  may_have_tso ? TSO_MAX_MBUFS : 0);
}

/* Each member of a bond has rings of its own. */
size_t port_mbufs_held(const struct port *port)
{
	size_t members = 0;

	for (uint16_t id = 0; id < RTE_MAX_ETHPORTS; id++)
		members += port->is_member[id];
	return mbufs_held(RTE_MAX(members, (size_t)1) *
				  (port->rx_descriptors + port->tx_descriptors),
			  port->offloads.tso_mbufs);
}

static int find_port(uint16_t *id, const char *devargs, struct error *error)
{
	char name[RTE_ETH_NAME_MAX_LEN];
	struct rte_dev_iterator iterator;

	snprintf(name, sizeof(name), "%.*s", (int)strcspn(devargs, ","), devargs);
	RTE_ETH_FOREACH_MATCHING_DEV(*id, name, &iterator)
	{
		rte_eth_iterator_cleanup(&iterator);
		return 0;
	}
	if (!port_is_pci(devargs))
		return error_set(error, -ENODEV, "%s is not a network device; check --device",
				 name);
	return error_set(error, -ENODEV,
			 "DPDK has no driver that takes %s; run: gyre-ctl doctor --device %s", name,
			 name);
}

bool port_is_probed(const char *devargs)
{
	char name[RTE_ETH_NAME_MAX_LEN];
	uint16_t id;

	RTE_ETH_FOREACH_DEV(id)
	{
		if (rte_eth_dev_get_name_by_port(id, name) == 0 &&
		    port_is_same_device(name, devargs))
			return true;
	}
	return false;
}

int port_refused(const struct port *port, int err, const char *what, struct error *error)
{
	const char *section = port_section(port, "device");
	char advice[96] = "";

	if (port->is_nic && port->has_interrupts)
		snprintf(advice, sizeof(advice), "; try %s.interrupts = no", section);
	else if (port->offloads.tx_checksum || port->offloads.rx_checksum)
		snprintf(advice, sizeof(advice), "; try the switches in [%s] for its offloads",
			 section);
	return error_set(error, err, "the %s device refused %s: %s%s", port->driver, what,
			 rte_strerror(-err), advice);
}

int port_refused_net_key(const struct port *port, int err, const char *leaf, struct error *error)
{
	char key[64];

	snprintf(key, sizeof(key), "%s.%s", port_section(port, "net"), leaf);
	return port_refused(port, err, key, error);
}

/* If a device refuses the RSS that it declared, we do without, and steer packets in software. */
static int configure_device(struct port *port, struct error *error)
{
	struct rte_eth_conf conf = port_conf(port);
	int err = rte_eth_dev_configure(port->id, port->queues, port->queues, &conf);

	if (err < 0 && port->rss.hash_types) {
		port->rss = (struct rss){0};
		conf = port_conf(port);
		err = rte_eth_dev_configure(port->id, port->queues, port->queues, &conf);
	}
	if (err < 0)
		return port_refused(port, err, "its configuration", error);
	if (port->quirks.needs_mtu_call &&
	    (err = rte_eth_dev_set_mtu(port->id, port->request.mtu)) < 0)
		return port_refused_net_key(port, err, "mtu", error);
	return 0;
}

/* A bond adds its members when it is first configured, and declares no capabilities until then. */
static int add_bond_members(uint16_t id, const char *devargs, struct error *error)
{
	int err = rte_eth_dev_configure(id, 1, 1, &(struct rte_eth_conf){0});

	return err < 0 ? error_set(error, err, "can't make the bond %s; check its arguments",
				   devargs)
		       : 0;
}

/* The bond's devargs give each member's name, PCI address or port id. */
static void find_bond_members(struct port *port, const char *devargs)
{
	for (const char *member = devargs; (member = port_next_member(member));) {
		char *end;
		unsigned long number = strtoul(member, &end, 10);
		struct error unused;
		uint16_t id;

		if ((*end == ',' || *end == '\0') && number < RTE_MAX_ETHPORTS)
			port->is_member[number] = true;
		else if (find_port(&id, member, &unused) == 0)
			port->is_member[id] = true;
	}
}

int port_open(struct port *port, const struct port_request *request, struct error *error)
{
	const char *devargs = request->settings->devargs;
	struct rte_eth_dev_info info;
	uint16_t id;
	int err = find_port(&id, devargs, error);

	if (err == 0 && port_is_bond(devargs))
		err = add_bond_members(id, devargs, error);
	if (err < 0)
		return err;
	err = rte_eth_dev_info_get(id, &info);
	if (err < 0)
		return error_set(error, err, "%s does not answer: %s", devargs, rte_strerror(-err));

	err = port_fit(port, &info, request, error);
	port->id = id;
	if (port->is_bond)
		find_bond_members(port, devargs);
	port->placement = (struct placement){.socket = rte_eth_dev_socket_id(id),
					     .dma = port->is_nic || rte_eal_has_hugepages(),
					     .is_shared = port->quirks.uses_pool_on_own_thread,
					     .has_page_per_mbuf = port->quirks.needs_page_per_mbuf};
	if (err < 0 || (err = configure_device(port, error)) < 0)
		return err;
	interface_find(&port->interface, port->quirks.is_kernel_backed ? devargs : "",
		       info.if_index);
	filters_choose_mac(port);
	return filters_set_mac(port, error);
}

static int set_up_queue(const struct port *port, uint16_t queue)
{
	int socket = port->placement.socket;
	int err = rte_eth_rx_queue_setup(port->id, queue, port->rx_descriptors, socket, NULL,
					 port->users.pools[queue]);

	return err < 0 ? err
		       : rte_eth_tx_queue_setup(port->id, queue, port->tx_descriptors, socket,
						NULL);
}

static void set_rss_table(struct port *port)
{
	struct rte_eth_rss_reta_entry64 table[(UINT16_MAX + 1) / 2 / RTE_ETH_RETA_GROUP_SIZE];

	rss_write_reta(&port->rss, &port->users.rss_table, table);
	if (rte_eth_dev_rss_reta_update(port->id, table, port->rss.table_size) < 0)
		port->rss.table_size = 0;
}

static int start_device(struct port *port, struct error *error)
{
	int err = 0;

	for (uint16_t queue = 0; err == 0 && queue < port->queues; queue++)
		err = set_up_queue(port, queue);
	if (err < 0 && port->request.has_filter)
		return error_set(error, err,
				 "the %s device refused a queue or the XDP filter; it needs root, "
				 "Linux 5.9, and an interface that has no other XDP program; "
				 "kernel.filter = no does without it, and takes Linux's frames",
				 port->driver);
	if (err < 0)
		return port_refused(port, err, "a queue", error);
	err = rte_eth_dev_start(port->id);
	if (err < 0)
		return port_refused(port, err, "to start", error);
	if (port->rss.table_size)
		set_rss_table(port);
	return filters_open(port, error);
}

int port_start(struct port *port, const struct port_users *users, struct error *error)
{
	port->users = *users;

	int err = pcap_input_check(port, error) ?: start_device(port, error);

	if (err < 0 || !port->quirks.unmaps_rings_on_disconnect)
		return err;
	port->guard = memif_guard_create(port->id, port->queues, port->request.settings->devargs);
	return port->guard ? 0 : error_set(error, -errno, "can't watch the memif link: %m");
}

int port_start_again(struct port *port, struct error *error)
{
	int err = configure_device(port, error);

	if (err == 0)
		err = filters_set_mac(port, error);
	return err < 0 ? err : start_device(port, error);
}

void port_close(const struct port *port)
{
	if (port->is_down)
		return;
	interface_close(&port->interface);
	rte_eth_dev_stop(port->id);
	rte_eth_dev_close(port->id);

	/*
	 * A bond only stops its members, and some drivers keep their mbufs until they are closed.
	 */
	for (uint16_t id = 0; id < RTE_MAX_ETHPORTS; id++)
		if (port_has_member(port, id))
			rte_eth_dev_close(id);
}
