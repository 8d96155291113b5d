/* Creates workers, passes frames to and from them, and stops them. */
#include "testkit/engine/node.h"

#include "testkit/engine/nic.h"

#include <rte_eal.h>

#define MAX_TURNS_TO_STOP 1000000

void node_start_dpdk(void)
{
	static char *argv[] = {
		"test",	       "--no-huge",	      "-m1024", "--no-pci", "--no-telemetry",
		"--no-shconf", "--log-level=*:error", NULL};
	cpu_set_t cpus;

	/* DPDK pins its caller to the first CPU, where all test programs would then compete. */
	sched_getaffinity(0, sizeof(cpus), &cpus);
	RTE_VERIFY(rte_eal_init(RTE_DIM(argv) - 1, argv) >= 0);
	sched_setaffinity(0, sizeof(cpus), &cpus);
}

bool node_load(struct node *node, const struct gyre_service *service, int argc, char **argv,
	       FILE *out)
{
	*node = (struct node){.service = *service};
	for (uint8_t port = 0; port < GYRE_PORTS_MAX; port++)
		node->links[port] = (struct device_info){.mac = {{2, 0, 0, 0, port, 2}},
							 .placement.socket = SOCKET_ID_ANY,
							 .queues = 1,
							 .mbufs_held = 1024,
							 .attaches_buffers = true};
	return config_load(&node->config, &node->service, argc, argv, out, out) == CONFIG_RUN;
}

bool node_try_create(struct node *node, uint64_t seed)
{
	struct worker_group *group = &node->group;

	if (worker_group_init(group, &node->config, &node->service) < 0) {
		worker_group_destroy(group);
		config_free(&node->config);
		return false;
	}
	memset(group->secret, 0, sizeof(group->secret));
	memcpy(group->secret, &seed, sizeof(seed));
	memcpy(group->hub.secret, group->secret, sizeof(group->hub.secret));
	for (unsigned int i = 0; i < node->config.workers; i++) {
		node->workers[i] = worker_create(group, i, node->links);
		RTE_VERIFY(node->workers[i]);
	}
	node->worker = node->workers[0];
	mail_hub_open(&group->hub);
	return true;
}

int node_start_workers(struct node *node, uint64_t now_us)
{
	int failure = 0;

	for (unsigned int i = 0; i < node->config.workers; i++) {
		int err = worker_start(node->workers[i], now_us);

		failure = err < 0 ? err : failure;
	}
	return failure;
}

struct rte_mbuf *worker_frame(const struct gyre_worker *worker, const void *bytes, size_t len,
			      size_t bytes_per_mbuf)
{
	struct rte_mbuf *head = NULL;
	size_t offset = 0;

	do {
		struct rte_mbuf *mbuf = rte_pktmbuf_alloc(worker->ctx.packets);
		size_t part = RTE_MIN(len - offset, bytes_per_mbuf);

		RTE_VERIFY(mbuf);
		memcpy(rte_pktmbuf_append(mbuf, part), (const char *)bytes + offset, part);
		offset += part;
		if (head)
			RTE_VERIFY(rte_pktmbuf_chain(head, mbuf) == 0);
		else
			head = mbuf;
	} while (offset < len);
	return head;
}

size_t worker_take_frame_on(struct gyre_worker *worker, unsigned int port, void *bytes,
			    size_t capacity)
{
	struct netif *netif = &worker->net.netifs[port];

	if (netif->txq.count == 0 || !forwarder_has_queue(&worker->forwarder, port))
		return 0;
	RTE_VERIFY(netif->txq.frames[0]->nb_segs == 1 || netif->attachments);
	return nic_take_frame(&netif->txq, &netif->offloads, bytes, capacity);
}

static void run_job(struct gyre_thread *thread, struct gyre_job *job, uint64_t now_us)
{
	pool_thread_set_self(thread);
	pool_thread_run(thread, job, now_us);
	pool_thread_set_self(NULL);
	pool_thread_post_back(thread, job, now_us);
}

bool node_run_job(struct gyre_pool *pool, uint64_t now_us)
{
	struct gyre_job *job = pool_thread_claim(&pool->thread_table[0], now_us);

	if (job)
		run_job(&pool->thread_table[0], job, now_us);
	return job;
}

/* Every thread gets a turn, because any of them may have been left with a batch of jobs. */
unsigned int node_run_jobs(struct node *node)
{
	uint64_t now_us = node->worker->ctx.now_us;
	unsigned int count = 0;

	for (unsigned int i = 0; i < node->config.pool_count; i++) {
		struct gyre_pool *pool = &node->group.pools[i];

		for (unsigned int index = 0; index < pool->settings.threads; index++) {
			struct gyre_thread *thread = &pool->thread_table[index];

			for (struct gyre_job *job; (job = pool_thread_claim(thread, now_us));
			     count++)
				run_job(thread, job, now_us);
		}
	}
	return count;
}

static void discard_output(struct gyre_worker *worker)
{
	FOR_EACH_NETIF(netif, &worker->net) {
		rte_pktmbuf_free_bulk(netif->txq.frames, netif->txq.count);
		txq_advance(&netif->txq, netif->txq.count);
	}
}

static void turn_until_ended(struct node *node)
{
	for (unsigned int turns = 0, ended = 0; ended < node->config.workers; turns++) {
		RTE_VERIFY(turns < MAX_TURNS_TO_STOP);
		ended = 0;
		for (unsigned int i = 0; i < node->config.workers; i++) {
			struct gyre_worker *worker = node->workers[i];

			worker_turn(worker, NULL, 0, worker->ctx.now_us);
			discard_output(worker);
			ended += worker->ctx.phase == PHASE_ENDED;
		}
		node_run_jobs(node);
	}
}

void node_stop(struct node *node)
{
	node_advance(node, PHASE_STOPPED);
	turn_until_ended(node);
	for (unsigned int i = 0; i < node->config.workers; i++) {
		worker_finish(node->workers[i]);
		discard_output(node->workers[i]);
	}
}

unsigned int node_destroy(struct node *node, FILE *out)
{
	unsigned int workers = node->config.workers, leaks = 0;

	for (unsigned int i = 0; i < workers; i++)
		leaks += worker_report_leaks(node->workers[i], out);
	for (unsigned int i = 0; i < workers; i++)
		worker_destroy(node->workers[i]);
	node->worker = NULL;
	worker_group_destroy(&node->group);
	config_free(&node->config);
	return leaks;
}
