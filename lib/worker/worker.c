/* Making workers, and sizing their memory from the configuration. */
#include "worker/worker.h"

#include <rte_malloc.h>

/* The most mbufs that sending gyre_bufs by reference adds to one frame. */
#define MBUFS_FOR_ATTACHING 5

/*
 * The size of the mbuf pool. It serves receiving and sending, each up to its own key. The rest is
 * as large as all that can be held at once besides, so ARP, ACKs and resets never lack an mbuf.
 */
static size_t packet_count(const struct config *config, size_t device_mbufs)
{
	/* The worker and the main lcore each have a mempool cache, which can overfill by half. */
	size_t in_caches = 2 * (MEMPOOL_CACHE_OBJECTS * 3 / 2);
	size_t reserve = device_mbufs + TCP_OVERCOMMIT_MBUFS + BURST +
			 mbufs_for_frame(MAX_DATAGRAM_BYTES) + in_caches;

	for (unsigned int port = 0; port < config->port_count; port++) {
		const struct net_settings *net = &config->ports[port].net;

		reserve += TXQ_FRAMES * (MBUFS_FOR_ATTACHING + mbufs_for_frame(net->mtu)) +
			   net_mbufs_held(net);
	}
	if (config->workers > 1)
		reserve += FORWARDER_BURST_MBUFS + 2 * mbufs_for_frame(MAX_DATAGRAM_BYTES);

	return config->memory.receive_packets + config->memory.send_packets + reserve;
}

static struct net_plan plan_net(const struct config *config)
{
	struct net_plan plan = {
		.netif_count = config->port_count,
		.tcp = &config->tcp,
		.receive_packets = config->memory.receive_packets,
	};

	for (unsigned int port = 0; port < config->port_count; port++)
		plan.netifs[port].settings = &config->ports[port].net;
	return plan;
}

static struct conn_table_plan plan_conns(const struct config *config, unsigned int worker,
					 size_t budget_bytes)
{
	return (struct conn_table_plan){
		.worker = worker,
		.service_port = config->port,
		.max_connections = config->tcp.max_connections,
		.send_packets = config->memory.send_packets,
		.budget_bytes = budget_bytes,
		.replies = config->memory.replies,
		.message_bytes = config->memory.message_buffers,
	};
}

struct stacks_plan worker_plan_stacks(const struct gyre_worker *worker)
{
	const struct config *config = worker->group->config;

	return (struct stacks_plan){
		.stack_bytes = config->task.stack_size,
		.count = config->task.stacks,
		.workers = config->workers,
		.budget_bytes = worker->group->budget_bytes,
	};
}

size_t worker_memory_bytes(const struct config *config, size_t device_mbufs, bool has_page_per_mbuf)
{
	struct net_plan net = plan_net(config);
	struct conn_table_plan conns = plan_conns(config, 0, 0);
	size_t bytes = sizeof(struct gyre_worker) + net_memory_bytes(&net) +
		       conn_table_memory_bytes(&conns) +
		       buf_store_memory_bytes(config->memory.shared_buffers) +
		       config->memory.application +
		       mempool_memory_bytes_for_packets(packet_count(config, device_mbufs),
							has_page_per_mbuf) +
		       timers_memory_bytes(config->memory.timers) +
		       room_waits_memory_bytes(config->memory.timers) +
		       mailer_memory_bytes(config->workers, config->memory.mail) +
		       forwarder_memory_bytes(config->workers, config->port_count,
					      config->memory.steering);

	for (unsigned int i = 0; i < config->pool_count; i++)
		bytes += job_queue_memory_bytes(&config->pools[i]);
	return bytes;
}

size_t worker_lazy_bytes(const struct config *config, size_t budget_bytes)
{
	struct conn_table_plan conns = plan_conns(config, 0, budget_bytes);

	return conn_table_lazy_bytes(&conns) + tcp_context_lazy_bytes(&config->tcp) +
	       ip_reassembly_lazy_bytes();
}

/* An mbuf may arrive on one port and leave by another, so one pool must suit every device. */
static int init_context(struct gyre_worker *worker, const struct device_info *devices)
{
	const struct config *config = worker->group->config;
	struct worker_context *ctx = &worker->ctx;
	size_t device_mbufs = 0;

	ctx->worker = worker;
	ctx->inbox = &worker->group->lifecycle.inboxes[worker->index];
	ctx->placement.socket = devices[0].placement.socket;
	for (unsigned int port = 0; port < config->port_count; port++) {
		ctx->placement.dma |= devices[port].placement.dma;
		ctx->placement.is_shared |= devices[port].placement.is_shared;
		ctx->placement.has_page_per_mbuf |= devices[port].placement.has_page_per_mbuf;
		device_mbufs += devices[port].mbufs_held;
	}
	ctx->packets =
		mempool_create_for_packets(ctx->placement, packet_count(config, device_mbufs));
	wait_queues_init(&ctx->wait_queues);
	wheel_init(&ctx->wheel);
	return ctx->packets ? 0 : -ENOMEM;
}

/* The pools from which the program takes timers, waits, buffers, slabs, jobs and mail. */
static int init_program_pools(struct gyre_worker *worker)
{
	struct worker_group *group = worker->group;
	const struct memory_settings *memory = &group->config->memory;
	struct worker_context *ctx = &worker->ctx;

	worker->slabs = (struct user_slabs){.ctx = ctx, .bytes_left = memory->application};
	if (timers_init(&worker->timers, ctx, memory->timers) < 0 ||
	    room_waits_init(&worker->room_waits, ctx, memory->timers) < 0 ||
	    buf_store_init(&worker->buffers, ctx, memory->shared_buffers) < 0)
		return -ENOMEM;
	for (unsigned int i = 0; i < group->config->pool_count; i++) {
		if (job_queue_init(&worker->job_queues[i], &group->pools[i], ctx) < 0)
			return -ENOMEM;
		group->pools[i].job_queues[worker->index] = &worker->job_queues[i];
	}
	return mailer_init(&worker->mailer, &group->hub, worker->index, ctx, &worker->buffers);
}

static int init_sockets(struct gyre_worker *worker)
{
	const struct config *config = worker->group->config;
	struct conn_table_plan plan =
		plan_conns(config, worker->index, worker->group->budget_bytes);
	struct conn_services services = {
		.ctx = &worker->ctx,
		.net = &worker->net,
		.job_queues = worker->job_queues,
		.buffers = &worker->buffers,
		.slabs = &worker->slabs,
		.room_waits = &worker->room_waits,
	};

	task_table_init(&worker->tasks, &worker->ctx, &worker->conns);
	worker->conns.further_ports = config->service_ports + 1;
	worker->conns.further_port_count = RTE_MAX(config->service_port_count, 1U) - 1;
	udp_table_init(&worker->udp, &worker->ctx, &worker->net, config->port);
	return conn_table_init(&worker->conns, &services, &plan);
}

static void fit_to_device(struct netif_plan *plan, const struct device_info *device,
			  unsigned int worker)
{
	plan->mac = device->mac;
	plan->offloads = device->offloads;
	plan->attach_buffers = device->attaches_buffers;
	/* A worker without a queue forwards its frames as plain bytes, which lose their flags. */
	if (worker >= device->queues) {
		plan->offloads.tx_checksum = false;
		plan->offloads.tso_mbufs = 0;
	}
}

static int init_network(struct gyre_worker *worker, const struct device_info *devices)
{
	struct worker_group *group = worker->group;
	struct net_plan plan = plan_net(group->config);
	struct forwarder_plan forwarding = {.lifecycle = &group->lifecycle,
					    .all = group->forwarders,
					    .bytes = group->config->memory.steering};

	plan.worker = worker->index;
	plan.steering = &group->steering;
	plan.store = &worker->conns.store;
	memcpy(plan.secret, group->secret, sizeof(plan.secret));
	for (unsigned int port = 0; port < plan.netif_count; port++) {
		fit_to_device(&plan.netifs[port], &devices[port], worker->index);
		forwarding.queues[port] = devices[port].queues;
		worker->raw[port].is_nic = devices[port].is_nic;
	}
	if (net_init(&worker->net, &worker->ctx, &plan) < 0)
		return -ENOMEM;
	return forwarder_init(&worker->forwarder, &worker->net, &forwarding);
}

struct gyre_worker *worker_create(struct worker_group *group, unsigned int index,
				  const struct device_info *devices)
{
	struct gyre_worker *worker = rte_zmalloc_socket(NULL, sizeof(*worker), RTE_CACHE_LINE_SIZE,
							devices[0].placement.socket);

	if (!worker)
		return NULL;
	worker->group = group;
	worker->index = index;
	group->workers[index] = worker;
	worker->settings = group->config->program;
	worker->job_queue_count = config_tls_pool(group->config);
	if (init_context(worker, devices) < 0 || init_program_pools(worker) < 0 ||
	    init_sockets(worker) < 0 || init_network(worker, devices) < 0) {
		worker_destroy(worker);
		return NULL;
	}
	return worker;
}

void worker_destroy(struct gyre_worker *worker)
{
	worker->ctx.owner = (struct role){0};
	task_table_destroy(&worker->tasks);
	forwarder_destroy(&worker->forwarder);
	mailer_destroy(&worker->mailer);
	net_destroy(&worker->net);
	conn_table_destroy(&worker->conns);
	user_slabs_destroy(&worker->slabs);
	buf_store_destroy(&worker->buffers);
	for (unsigned int i = 0; i < RTE_DIM(worker->job_queues); i++)
		job_queue_destroy(&worker->job_queues[i]);
	room_waits_destroy(&worker->room_waits);
	timers_destroy(&worker->timers);
	mempool_destroy(worker->ctx.packets);
	rte_free(worker);
}
