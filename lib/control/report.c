/* The memory that --check prints, the ready line, hints about the set-up, and the final counters.
 */
#include "control/report.h"

#include "observe/log_output.h"
#include "worker/eal.h"

#define ADDRESS_AND_PORTS_SIZE (GYRE_ADDR_TEXT_SIZE + GYRE_SERVICE_PORTS_MAX * sizeof(",65535"))

void report_memory(const struct config *config, FILE *out)
{
	struct sizing sizing = dataplane_size_budget(config, false);
	struct error problem;

	fprintf(out, "\n# Budget: %" PRIu64 " MiB for each worker, from %s\n",
		sizing.budget_bytes >> 20, sizing.source);
	fprintf(out,
		"# Slow streams: %" PRIu64 " with both queues full (%d KiB each), or %" PRIu64
		" paused downloads (%d KiB each)\n",
		sizing_streams(&sizing, config, BACKED_UP_STREAM_BYTES),
		BACKED_UP_STREAM_BYTES >> 10,
		sizing_streams(&sizing, config, PAUSED_DOWNLOAD_BYTES),
		PAUSED_DOWNLOAD_BYTES >> 10);
	fprintf(out,
		"# Memory for bytes that wait: up to %" PRIu64 " MiB more, taken as it is used\n",
		sizing.lazy_bytes >> 20);
	if (sizing_check_mapping(&sizing, &problem) < 0 ||
	    sizing_is_overcommitted(&sizing, &problem))
		fprintf(out, "# Warning: %s\n", problem.text);
	fprintf(out, "# Memory needed: %zu MiB of %s\n", dataplane_memory_bytes(config) >> 20,
		eal_wants_hugepages(config) ? "hugepages" : "ordinary memory, taken as it is used");
}

static void warn_of_shared_cpus(const struct dataplane *dataplane)
{
	int cpus = CPU_COUNT(&dataplane->group.config->cpus);

	if (dataplane->cpus.is_shared)
		log_say(GYRE_LOG_WARNING,
			"the %u threads of workers and cpu pools share %d CPU%s, which is slower; "
			"give more with --cpus",
			dataplane->cpus.first_tls_lcore - FIRST_WORKER_LCORE, cpus,
			cpus == 1 ? "" : "s");
}

static void warn_of_placement(const struct dataplane *dataplane, const struct device *device)
{
	int device_node = device->port.placement.socket;

	/* A virtual device has no node of its own: DPDK reports the node that probed it. */
	if (!device->port.is_nic || device_node < 0)
		return;
	for (unsigned int i = 0; i < dataplane->loop_count; i++) {
		int node = (int)rte_lcore_to_socket_id(FIRST_WORKER_LCORE + i);

		if (node != device_node) {
			log_say(GYRE_LOG_WARNING,
				"%sworker %u is on NUMA node %d and the NIC on node %d, "
				"which is slower; choose that node's CPUs with --cpus",
				device->prefix, i, node, device_node);
			return;
		}
	}
}

static void warn_of_link(const struct device *device)
{
	if (device->port.is_nic && !device->link.is_up)
		log_say(GYRE_LOG_WARNING,
			"%sthe link is down; check the cable and the switch's port",
			device->prefix);
	if (device->port.lacks_groups)
		log_say(GYRE_LOG_WARNING,
			"%sthe device refused IPv6's multicast groups, so neighbours may not "
			"find us; use fewer IPv6 addresses, or have the host trust this "
			"virtual function",
			device->prefix);
}

static void describe_steering(const struct port *port, unsigned int workers, char *text,
			      size_t size)
{
	if (workers == 1)
		snprintf(text, size, "1 worker");
	else
		snprintf(text, size, "%u workers on %u queue%s, steering=%s", workers, port->queues,
			 port->queues == 1 ? "" : "s", port->rss.table_size ? "rss" : "software");
}

static void describe_offloads(const struct queue *queue, char *text, size_t size)
{
	const struct offloads *offloads = &queue->port->offloads;

	snprintf(text, size, "%s%s%s%s%s", offloads->rx_checksum ? "+rx_checksum" : "",
		 offloads->tx_checksum ? "+tx_checksum" : "", offloads->tso_mbufs ? "+tso" : "",
		 offloads->vlan ? "+vlan" : "", queue->interrupt_fd >= 0 ? "+interrupts" : "");
}

/* The first device's address is followed by the service's ports, as in 192.0.2.1:80,443. */
static void describe_address(const struct config *config, const struct device *device,
			     char text[ADDRESS_AND_PORTS_SIZE])
{
	const struct net_settings *net = &config->ports[device->index].net;
	bool has_ports = device->index == 0;
	struct gyre_addr addr = ip_to_addr(&net->addresses[0].ip, has_ports ? config->port : 0);
	size_t len = strlen(gyre_addr_format(&addr, text));

	for (unsigned int i = 1; has_ports && config_service_port(config, i); i++)
		len += sprintf(text + len, ",%u", config_service_port(config, i));
}

static void describe_device(const struct dataplane *dataplane, const struct device *device,
			    char *text, size_t size)
{
	const struct port *port = &device->port;
	char address[ADDRESS_AND_PORTS_SIZE], workers[64], offloads[64];

	describe_address(dataplane->group.config, device, address);
	describe_steering(port, dataplane->loop_count, workers, sizeof(workers));
	describe_offloads(&dataplane->loops[0].queues[device->index], offloads, sizeof(offloads));
	snprintf(text, size,
		 "%s on %.64s (" RTE_ETHER_ADDR_PRT_FMT
		 "), mtu=%u, descriptors=%u/%u, offloads=%s, %s",
		 address, port->driver, RTE_ETHER_ADDR_BYTES(&port->mac), port->request.mtu,
		 port->rx_descriptors, port->tx_descriptors, offloads[0] ? offloads + 1 : "none",
		 workers);
}

/* The ready line describes the first port. It comes last, after a line for each of the others. */
void report_ready(const struct dataplane *dataplane)
{
	const struct config *config = dataplane->group.config;
	struct error warning;
	char text[512];

	warn_of_shared_cpus(dataplane);
	FOR_EACH_DEVICE(device, dataplane)
		warn_of_placement(dataplane, device);
	if (sizing_is_overcommitted(&dataplane->sizing, &warning))
		log_say(GYRE_LOG_WARNING, "%s", warning.text);
	if (eal_telemetry_error())
		log_say(GYRE_LOG_WARNING,
			"no telemetry socket (%s); set RUNTIME_DIRECTORY, or metrics.telemetry=no",
			eal_telemetry_error());
	FOR_EACH_DEVICE(device, dataplane)
		warn_of_link(device);
	for (unsigned int i = 1; i < dataplane->device_count; i++) {
		describe_device(dataplane, &dataplane->devices[i], text, sizeof(text));
		log_announce("%s%s", dataplane->devices[i].prefix, text);
	}
	describe_device(dataplane, &dataplane->devices[0], text, sizeof(text));
	log_announce("ready: %s at %s, idle=%s, budget=%zuMiB", config->name, text,
		     dataplane->loops[0].sleeps ? "sleep" : "poll",
		     dataplane->group.budget_bytes >> 20);
}

bool report_start_failure(const struct dataplane *dataplane)
{
	for (unsigned int i = 0; i < dataplane->loop_count; i++) {
		int err = dataplane->loops[i].start_error;

		if (err < 0) {
			log_say(GYRE_LOG_ERROR, "on_worker_start failed: %s%s", strerror(-err),
				err == -ENOMEM
					? "; raise memory.application or lower tcp.max_connections"
					: "");
			return true;
		}
	}
	for (unsigned int i = 0; i < dataplane->group.config->pool_count; i++) {
		const struct gyre_pool *pool = &dataplane->group.pools[i];
		int err = atomic_load(&pool->start_error);

		if (err < 0) {
			log_say(GYRE_LOG_ERROR, "on_thread_start of pool.%s failed: %s",
				pool->settings.name, strerror(-err));
			return true;
		}
	}
	return false;
}

static void sum_counters(const struct dataplane *dataplane, struct counters *sum)
{
	*sum = (struct counters){0};
	for (unsigned int i = 0; i < dataplane->loop_count; i++) {
		const struct counters *counters = &dataplane->loops[i].worker->ctx.counters;

		for (unsigned int id = 0; id < COUNTERS; id++)
			sum->counts[id] += counter_read(&counters->counts[id]);
		for (unsigned int id = 0; id < DROPS; id++)
			sum->drops[id] += counter_read(&counters->drops[id]);
	}
}

bool report_unfinished_checksums(const struct dataplane *dataplane)
{
	struct counters sum;

	/* One corrupt packet in 65,536 looks unfinished by chance, so we require a majority. */
	sum_counters(dataplane, &sum);
	if (sum.counts[COUNT_RX_CHECKSUM_UNFINISHED] * 2 <= sum.drops[DROP_BAD_CHECKSUM])
		return false;
	log_say(GYRE_LOG_WARNING,
		"dropping TCP and UDP whose sender left the checksum to a NIC; on the "
		"kernel's end of the link, run: ethtool -K DEVICE tx off");
	return true;
}

void report_end_of_input(struct device *device)
{
	const struct pcap_input *input = &device->port.pcap_input;

	if (!pcap_input_has_just_ended(&device->port))
		return;
	if (input->has_tcp_session)
		log_say(GYRE_LOG_WARNING,
			"the input holds a recorded TCP session, which draws only resets because "
			"our sequence numbers differ from the recorded ones; use --replay FILE in "
			"place of --device");
	log_announce("%sthe pcap device's input has ended after %" PRIu64 " frame%s",
		     device->prefix, input->frames, input->frames == 1 ? "" : "s");
}

void report_counters(const struct dataplane *dataplane)
{
	struct counters sum;

	sum_counters(dataplane, &sum);
	for (unsigned int id = 0; id < COUNTERS; id++)
		if (sum.counts[id] > 0)
			log_announce("counter %s %" PRIu64 "", counter_names[id], sum.counts[id]);
	for (unsigned int id = 0; id < DROPS; id++)
		if (sum.drops[id] > 0)
			log_announce("drop %s %" PRIu64 "", drop_names[id], sum.drops[id]);
}
