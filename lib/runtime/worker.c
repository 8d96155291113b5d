/* Making workers, and sizing their memory from the configuration. */
#include "runtime/worker.h"

#include <rte_malloc.h>
#include <sodium.h>

/* What attached buffers can add to the mbufs of a frame. */
#define MBUFS_FOR_ATTACHING 5

void crew_steer(struct crew *crew, unsigned int entries)
{
	steering_init(&crew->steering, crew->config->weights.of, crew->config->workers, entries);
}

int crew_init(struct crew *crew, const struct config *config, const struct gyre_service *service)
{
	memset(crew, 0, sizeof(*crew));
	crew->config = config;
	crew->service = service;
	crew->settings = config->program;

	int err = roster_init(&crew->roster, config->workers);

	crew_steer(crew, STEERING_MAX_ENTRIES);
	office_init(&crew->office, &crew->roster, &crew->steering, config->memory.mail);
	if (sodium_init() < 0)
		return -EIO;
	randombytes_buf(crew->secret, sizeof(crew->secret));
	randombytes_buf(crew->office.secret, sizeof(crew->office.secret));
	for (unsigned int i = 0; err == 0 && i < config->pool_count; i++) {
		err = pool_init(&crew->pools[i], &config->pools[i], i, &crew->roster);
		crew->pools[i].program_settings = &crew->settings;
	}
	return err;
}

void crew_destroy(struct crew *crew)
{
	for (unsigned int i = 0; i < crew->config->pool_count; i++)
		pool_destroy(&crew->pools[i]);
	if (office_close(&crew->office))
		roster_destroy(&crew->roster);
}

/*
 * One pool serves receiving and sending, each within its budget. The rest is the reserve: all that
 * can be held at once outside the budgets, so ARP, ACKs and resets never lack an mbuf.
 */
static size_t packet_count(const struct config *config, size_t device_mbufs)
{
	size_t in_caches =
		2 * (MEMPOOL_CACHE_OBJECTS * 3 / 2); /* the worker's and the main lcore's */
	size_t reserve = device_mbufs +
			 TXQ_FRAMES * (MBUFS_FOR_ATTACHING + mbufs_for_frame(config->net.mtu)) +
			 net_mbufs_held(&config->net) + TCP_LOAN_MBUFS + BURST +
			 mbufs_for_frame(MAX_DATAGRAM_BYTES) + in_caches;

	if (config->workers > 1)
		reserve += EXCHANGE_BURST_MBUFS + 2 * mbufs_for_frame(MAX_DATAGRAM_BYTES);

	return config->memory.receive_packets + config->memory.send_packets + reserve;
}

static struct host_plan plan_host(const struct config *config)
{
	return (struct host_plan){
		.net = {.settings = &config->net,
			.tcp = &config->tcp,
			.receive_budget = config->memory.receive_packets,
			.send_budget = config->memory.send_packets},
		.lane_count = config->pool_count,
		.service_port = config->port,
		.replies = config->memory.replies,
		.message_bytes = config->memory.message_buffers,
		.buffer_bytes = config->memory.shared_buffers,
		.application_bytes = config->memory.application,
	};
}

size_t worker_memory_bytes(const struct config *config, size_t device_mbufs, bool has_page_per_mbuf)
{
	struct host_plan plan = plan_host(config);
	size_t bytes = sizeof(struct gyre_worker) + host_memory_bytes(&plan) +
		       mempool_memory_bytes_for_packets(packet_count(config, device_mbufs),
							has_page_per_mbuf) +
		       timers_memory_bytes(config->memory.timers) +
		       waits_memory_bytes(config->memory.timers) +
		       mailer_memory_bytes(config->workers, config->memory.mail) +
		       exchange_memory_bytes(config->workers, config->memory.steering);

	for (unsigned int i = 0; i < config->pool_count; i++)
		bytes += lane_memory_bytes(&config->pools[i]);
	return bytes;
}

static int init(struct gyre_worker *worker, const struct link *link)
{
	struct crew *crew = worker->crew;
	const struct config *config = crew->config;
	struct core *core = &worker->core;
	struct host_plan plan = plan_host(config);

	core->worker = worker;
	core->inbox = &crew->roster.inboxes[worker->index];
	core->placement = link->placement;
	core->packets =
		mempool_create_for_packets(link->placement, packet_count(config, link->mbufs_held));
	list_init(&core->attachments);
	rooms_init(&core->rooms);
	wheel_init(&core->wheel);
	txq_advance(&core->txq, 0);
	if (!core->packets || timers_init(&worker->timers, core, config->memory.timers) < 0 ||
	    waits_init(&worker->waits, core, config->memory.timers) < 0)
		return -ENOMEM;

	for (unsigned int i = 0; i < config->pool_count; i++) {
		if (lane_init(&worker->lanes[i], &crew->pools[i], core) < 0)
			return -ENOMEM;
		crew->pools[i].lanes[worker->index] = &worker->lanes[i];
	}

	plan.net.worker = worker->index;
	plan.net.steering = &crew->steering;
	plan.net.mac = link->mac;
	plan.net.offloads = link->offloads;
	if (worker->index >= link->queues) { /* its frames reach the device as plain bytes */
		plan.net.offloads.tx_checksum = false;
		plan.net.offloads.tso_mbufs = 0;
	}
	plan.net.attach_buffers = link->attaches_buffers;
	memcpy(plan.net.secret, crew->secret, sizeof(plan.net.secret));
	if (host_init(&worker->host, core, worker->lanes, &plan) < 0 ||
	    mailer_init(&worker->mailer, &crew->office, worker->index, core,
			&worker->host.buffers) < 0)
		return -ENOMEM;
	return exchange_init(&worker->exchange, &worker->host.net,
			     &(struct exchange_plan){.roster = &crew->roster,
						     .all = crew->exchanges,
						     .queues = link->queues,
						     .bytes = config->memory.steering});
}

struct gyre_worker *worker_create(struct crew *crew, unsigned int index, const struct link *link)
{
	struct gyre_worker *worker = rte_zmalloc_socket(NULL, sizeof(*worker), RTE_CACHE_LINE_SIZE,
							link->placement.socket);

	if (!worker)
		return NULL;
	worker->crew = crew;
	worker->index = index;
	worker->is_on_nic = link->is_nic;
	worker->settings = crew->config->program;
	worker->lane_count = crew->config->pool_count;
	if (init(worker, link) < 0) {
		worker_destroy(worker);
		return NULL;
	}
	return worker;
}

void worker_destroy(struct gyre_worker *worker)
{
	exchange_destroy(&worker->exchange);
	mailer_destroy(&worker->mailer);
	host_destroy(&worker->host);
	for (unsigned int i = 0; i < worker->lane_count; i++)
		lane_destroy(&worker->lanes[i]);
	waits_destroy(&worker->waits);
	timers_destroy(&worker->timers);
	mempool_destroy(worker->core.packets);
	rte_free(worker);
}
