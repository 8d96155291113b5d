/* Starting and stopping DPDK, the ports, the workers and the pools, in the right order. */
#include "worker/dataplane.h"

#include "worker/eal.h"
#include "worker/preflight.h"

#include <rte_launch.h>

/* Memory for a device's rings and DPDK's own tables. */
#define DPDK_OWN_BYTES ((size_t)32 << 20)

_Static_assert(NET_MAX_ADDRESSES + 1 <= PORT_MAX_ADDRESSES, "with the link-local address");

size_t dataplane_memory_bytes(const struct config *config)
{
	bool has_page_per_mbuf = false;
	size_t mbufs = 0;

	for (unsigned int i = 0; i < config->port_count; i++) {
		const char *devargs = config->ports[i].device.devargs ?: "";

		/* Without hugepages, DPDK keeps each object that a NIC reads within a small page.
		 */
		has_page_per_mbuf |= quirks_of(devargs).needs_page_per_mbuf ||
				     (port_is_nic(devargs) && !eal_wants_hugepages(config));
		mbufs += port_mbufs_planned(&config->ports[i].device);
	}

	size_t worker = worker_memory_bytes(config, mbufs, has_page_per_mbuf);

	return RTE_ALIGN_CEIL(config->port_count * DPDK_OWN_BYTES + config->workers * worker,
			      (size_t)1 << 20);
}

struct sizing dataplane_size_budget(const struct config *config, bool has_dpdk_started)
{
	struct sizing_limits limits =
		sizing_read_limits(config, dataplane_memory_bytes(config), has_dpdk_started);

	return sizing_choose(config, &limits);
}

static struct device_info describe_device(const struct port *port, unsigned int worker)
{
	struct device_info device = {.mac = port->mac,
				     .placement = port->placement,
				     .offloads = port->offloads,
				     .queues = port->queues,
				     .mbufs_held = port_mbufs_held(port),
				     .attaches_buffers = port->attaches_buffers,
				     .is_nic = port->is_nic};

	/* Without hugepages DPDK has one heap, however many NUMA nodes there are. */
	device.placement.socket = rte_eal_has_hugepages()
					  ? (int)rte_lcore_to_socket_id(FIRST_WORKER_LCORE + worker)
					  : SOCKET_ID_ANY;
	return device;
}

/* played is the device of a replay, or else NULL. */
static int add_worker(struct dataplane *dataplane, unsigned int index,
		      const struct device_info *played, struct error *error)
{
	const struct config *config = dataplane->group.config;
	struct device_info devices[GYRE_PORTS_MAX] = {0};

	FOR_EACH_DEVICE(device, dataplane)
		devices[device->index] = describe_device(&device->port, index);

	struct gyre_worker *worker = worker_create(&dataplane->group, index, played ?: devices);

	if (!worker)
		return error_set(error, -ENOMEM,
				 "can't get the %zu MiB that these settings need, and %zu MiB for "
				 "memory.budget; %slower the sizes in [memory] and [tcp]",
				 dataplane_memory_bytes(config) >> 20,
				 (size_t)dataplane->sizing.lazy_bytes >> 20,
				 rte_eal_has_hugepages() ? "reserve more hugepages or " : "");
	dataplane->loops[dataplane->loop_count++].worker = worker;
	return 0;
}

/* The budget is sized this late because only now is it known how much address space DPDK takes. */
static int add_workers(struct dataplane *dataplane, const struct device_info *played,
		       struct error *error)
{
	struct worker_group *group = &dataplane->group;

	dataplane->sizing = dataplane_size_budget(group->config, true);
	group->budget_bytes = dataplane->sizing.budget_bytes;

	int err = sizing_check_mapping(&dataplane->sizing, error);

	for (unsigned int i = 0; err == 0 && i < group->config->workers; i++)
		err = add_worker(dataplane, i, played, error);
	return err;
}

/* Makes the error name the port, and returns err. */
static int blame_device(const struct device *device, int err, struct error *error)
{
	struct error cause = *error;

	return error_set(error, err, "%s%s", device->prefix, cause.text);
}

static int share_with_linux(struct dataplane *dataplane, const struct device *device,
			    struct error *error)
{
	const char *tap = dataplane->group.config->ports[device->index].tap;
	const struct netif *netif = &dataplane->loops[0].worker->net.netifs[device->index];
	struct kernel *kernel = &dataplane->group.kernel;
	int err;

	if (tap)
		err = kernel_add_tap(kernel, netif, tap, error);
	else if (device->port.request.has_filter)
		err = kernel_add_filter(kernel, netif, device->port.interface.index, error);
	else
		return 0;
	for (unsigned int i = 0; err == 0 && i < dataplane->loop_count; i++)
		worker_share_port(dataplane->loops[i].worker, device->index,
				  &dataplane->loops[i].queues[device->index].taken);
	return err;
}

/* The addresses are taken from a worker, because only it has added the link-local one. */
static int start_device(struct dataplane *dataplane, struct device *device, struct error *error)
{
	const struct net_settings *net =
		&dataplane->loops[0].worker->net.netifs[device->index].settings;
	struct memif_watch *watch = &dataplane->memif_watch;
	struct port *port = &device->port;
	struct port_users users = {.addresses = net->addresses,
				   .address_count = net->address_count};
	int err = alerts_subscribe(&device->alerts, port, error);

	steering_fill_rss_table(&dataplane->group.steering, port->queues, &users.rss_table);
	for (unsigned int i = 0; i < port->queues; i++)
		users.pools[i] = dataplane->loops[i].worker->ctx.packets;
	if (err < 0 || (err = port_start(port, &users, error)) < 0 ||
	    (err = share_with_linux(dataplane, device, error)) < 0)
		return blame_device(device, err, error);
	if (port->guard)
		watch->guards[watch->count++] = port->guard;
	watch->has_other_users |= port->is_nic || port->is_bond;
	device->link = port_link_state(port);
	atomic_store(&dataplane->group.link_mbps[device->index], device->link.mbps);
	return 0;
}

static int start_devices(struct dataplane *dataplane, struct error *error)
{
	struct worker_group *group = &dataplane->group;
	int err = 0;

	for (unsigned int i = 0; err == 0 && i < dataplane->device_count; i++)
		err = start_device(dataplane, &dataplane->devices[i], error);
	if (err == 0 && (err = memif_watch_start(&dataplane->memif_watch)) < 0)
		error_set(error, err, "can't watch the memif link: %s", strerror(-err));
	return err
		       ?: kernel_start(&group->kernel, &group->config->kernel,
				       &group->lifecycle.inboxes[0], dataplane->loop_count, error);
}

static int open_device(struct dataplane *dataplane, unsigned int index, struct error *error)
{
	const struct config *config = dataplane->group.config;
	const struct port_config *wanted = &config->ports[index];
	struct device *device = &dataplane->devices[index];
	struct port_request request = {
		.settings = &wanted->device,
		.workers = config->workers,
		.mtu = wanted->net.mtu,
		.vlan = wanted->net.vlan,
		.has_ipv6 = net_has_ipv6(&wanted->net),
		.has_tap = wanted->tap != NULL,
		.has_filter = xdp_is_filtered(&config->kernel, wanted->device.devargs),
		.has_other_ports = config->port_count > 1};

	if (index > 0)
		snprintf(request.section, sizeof(request.section), "port.%s", wanted->name);

	int err = port_open(&device->port, &request, error);

	device->index = index;
	device->name = wanted->name;
	if (config->port_count > 1)
		snprintf(device->prefix, sizeof(device->prefix), "port %s: ", wanted->name);
	dataplane->device_count += device->port.driver != NULL;
	return err < 0 ? blame_device(device, err, error) : 0;
}

/* All ports share one steering table, so it is as small as the smallest of their RSS tables. */
static int open_devices(struct dataplane *dataplane, struct error *error)
{
	const struct config *config = dataplane->group.config;
	unsigned int entries = STEERING_MAX_ENTRIES;
	bool is_heap_ours = true;

	for (unsigned int i = 0; i < config->port_count; i++) {
		const struct port *port = &dataplane->devices[i].port;
		int err = open_device(dataplane, i, error);

		if (err < 0)
			return err;
		entries = RTE_MIN(entries, steering_entries_for(&port->rss));
		is_heap_ours &= !port->placement.dma &&
				!port_shares_memory(config->ports[i].device.devargs);
	}
	worker_group_steer(&dataplane->group, entries);
	if (is_heap_ours && eal_make_heap_private() < 0)
		return error_set(error, -ENOMEM, "can't map %zu MiB; lower the keys of [memory]",
				 dataplane_memory_bytes(config) >> 20);
	return 0;
}

static int start_dpdk(struct dataplane *dataplane, struct error *error)
{
	const struct config *config = dataplane->group.config;
	size_t bytes = dataplane_memory_bytes(config);
	struct sizing estimate = dataplane_size_budget(config, false);
	struct preflight preflight;
	int err =
		preflight_find(&preflight, config, eal_wants_hugepages(config) ? bytes : 0, error);

	if (err < 0)
		return err;
	err = eal_start(config, &dataplane->cpus, bytes, error);
	if ((err == -ENOMEM || err == -EACCES) && sizing_check_mapping(&estimate, error) < 0)
		return err;
	if (err == 0)
		err = open_devices(dataplane, error);
	if (err == 0)
		err = add_workers(dataplane, NULL, error);
	if (err == 0)
		err = start_devices(dataplane, error);
	if (err < 0 && !preflight_explain(&preflight, err, error))
		eal_explain(error);
	return err;
}

static int start_pools(struct dataplane *dataplane, struct error *error)
{
	struct worker_group *group = &dataplane->group;
	const struct config *config = group->config;
	unsigned int lcore = FIRST_WORKER_LCORE + config->workers;

	group->lacks_tls_lcores = !eal_has_lcores(dataplane->cpus.first_tls_lcore +
						  config->pools[config_tls_pool(config)].threads);

	unsigned int count = group->lacks_tls_lcores ? config_tls_pool(config) : config->pool_count;

	for (unsigned int i = 0; i < count; i++) {
		const struct pool_settings *pool = &config->pools[i];
		int err = pool_start_threads(&group->pools[i], lcore);

		if (err < 0)
			return error_set(error, err,
					 "can't start the threads of the pool %s: %s; use fewer "
					 "threads, or raise the limits on open files and processes",
					 pool->name, strerror(-err));
		if (pool->class == POOL_CPU)
			lcore += pool->threads;
	}
	return 0;
}

static void launch(struct dataplane *dataplane, unsigned int index)
{
	const struct cpu_plan *cpus = &dataplane->cpus;
	struct loop *loop = &dataplane->loops[index];
	unsigned int lcore = FIRST_WORKER_LCORE + index;

	loop->sleeps = true;
	FOR_EACH_DEVICE(device, dataplane) {
		struct queue *queue = &loop->queues[loop->port_count++];

		queue_init(queue, &device->port, index, worker_txq(loop->worker, device->index));
		queue_open(queue);
		loop->sleeps &= device->port.sleeps;
	}
	loop->shares_cpu = cpus_is_shared(cpus, lcore, cpus->lcores);
	loop->shares_with_worker =
		cpus_is_shared(cpus, lcore, FIRST_WORKER_LCORE + dataplane->loop_count);
	rte_eal_remote_launch(loop_run, loop, lcore);
}

static int plan_threads(struct dataplane *dataplane, const struct config *config,
			const struct gyre_service *service, struct error *error)
{
	int err = worker_group_init(&dataplane->group, config, service);

	dataplane->started_s = time(NULL);
	if (err < 0)
		return error_set(error, err, "can't start: %s", strerror(-err));
	err = cpus_plan(&dataplane->cpus, config, error);
	return err < 0 ? err : cpus_claim(&config->cpus, error);
}

int dataplane_open_stepped(struct dataplane *dataplane, const struct config *config,
			   const struct gyre_service *service, const struct device_info *played,
			   struct error *error)
{
	int err = plan_threads(dataplane, config, service, error);

	if (err < 0)
		return err;
	err = eal_start(config, &dataplane->cpus, dataplane_memory_bytes(config), error);
	if (err < 0) {
		eal_explain(error);
		return err;
	}
	err = add_workers(dataplane, played, error);
	if (err < 0)
		return err;
	mail_hub_open(&dataplane->group.hub);
	for (unsigned int i = 0; i < config->pool_count; i++)
		pool_make_stepped(&dataplane->group.pools[i]);
	return start_pools(dataplane, error);
}

int dataplane_start(struct dataplane *dataplane, const struct config *config,
		    const struct gyre_service *service, struct error *error)
{
	int err = plan_threads(dataplane, config, service, error);

	if (err < 0 || (err = start_dpdk(dataplane, error)) < 0)
		return err;
	mail_hub_open(&dataplane->group.hub);
	err = start_pools(dataplane, error);
	for (unsigned int i = 0; err == 0 && i < dataplane->loop_count; i++)
		launch(dataplane, i);
	return err;
}

/* The memif ports go first, because their watch blocks a thread that a NIC may need to close. */
void dataplane_close_devices(struct dataplane *dataplane)
{
	kernel_stop(&dataplane->group.kernel);
	memif_watch_hold(&dataplane->memif_watch);
	FOR_EACH_DEVICE(device, dataplane)
		if (device->port.guard)
			port_close(&device->port);
	memif_watch_end(&dataplane->memif_watch);
	FOR_EACH_DEVICE(device, dataplane)
		if (!device->port.guard)
			port_close(&device->port);
}

/*
 * DPDK's memory, which holds the workers, is freed only when the process exits. rte_eal_cleanup()
 * would unmap it while DPDK's own interrupt and telemetry threads are still running.
 */
void dataplane_close(struct dataplane *dataplane, FILE *out)
{
	bool is_any_down = false, loses_packets = false;

	for (unsigned int i = 0; i < dataplane->loop_count; i++) {
		struct loop *loop = &dataplane->loops[i];

		rte_eal_wait_lcore(FIRST_WORKER_LCORE + i);
		for (unsigned int port = 0; port < loop->port_count; port++)
			if (!dataplane->devices[port].port.is_down)
				queue_close(&loop->queues[port]);
	}
	for (unsigned int i = 0; i < dataplane->group.config->pool_count; i++)
		pool_stop_threads(&dataplane->group.pools[i]);
	dataplane_close_devices(dataplane);
	FOR_EACH_DEVICE(device, dataplane) {
		is_any_down |= device->port.is_down;
		loses_packets |= device->port.quirks.miscounts_mbufs_at_stop;
	}

	/* A port that is down cannot return the mbufs in its rings, so they would look leaked. */
	for (unsigned int i = 0; i < dataplane->loop_count && !is_any_down; i++) {
		struct gyre_worker *worker = dataplane->loops[i].worker;

		worker->lost_packets = loses_packets;
		worker_report_leaks(worker, out);
	}
	for (unsigned int i = 0; i < dataplane->loop_count; i++)
		conn_table_destroy_tls(&dataplane->loops[i].worker->conns);
	kernel_destroy(&dataplane->group.kernel);
	worker_group_destroy(&dataplane->group);
}
