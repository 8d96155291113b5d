/* A worker's part in sharing a port with Linux: passing frames to the thread, and taking its own.
 */
#include "base/ring.h"
#include "kernel/judge.h"
#include "wire/ether.h"
#include "worker/worker.h"

/* How many frames may pass at once before kernel.rate applies. */
#define RATE_BURST 512
#define NS_PER_US 1000

void worker_share_port(struct gyre_worker *worker, unsigned int port, const uint64_t *taken)
{
	const struct kernel_port *shared = &worker->group->kernel.ports[port];

	worker->taps[port].taken = taken;
	worker->net.netifs[port].claims = shared->claims;
	worker->net.shared_ports = worker->group->config->kernel.ports;
	worker->raw[port].has_tap = worker->raw[port].is_diverted = shared->tap != NULL;
}

/* The rate is kept in nanoseconds, since frames may be only a few microseconds apart. */
static enum drop pass_to_linux(struct gyre_worker *worker, unsigned int port,
			       const struct rte_mbuf *frame)
{
	const struct kernel *kernel = &worker->group->kernel;
	uint32_t kind = port << KERNEL_PORT_SHIFT;

	if (!rate_allows(&worker->taps[port].rate, worker->ctx.now_us * NS_PER_US,
			 GYRE_SEC * NS_PER_US / kernel->settings->rate, RATE_BURST))
		return DROP_KERNEL_RATE;
	if (frame->ol_flags & RTE_MBUF_F_RX_VLAN_STRIPPED)
		kind |= KERNEL_HAD_TAG | frame->vlan_tci;
	if ((frame->ol_flags & RTE_MBUF_F_RX_L4_CKSUM_MASK) == RTE_MBUF_F_RX_L4_CKSUM_NONE)
		kind |= KERNEL_LACKS_CHECKSUM;
	return channel_put_packet(kernel->to_linux[worker->index], kind, frame) ? DROP_NONE
										: DROP_KERNEL_FULL;
}

static enum verdict judge_mbuf(struct claims *claims, const struct rte_mbuf *frame)
{
	const uint8_t *bytes = rte_pktmbuf_mtod(frame, const uint8_t *);
	bool is_stripped = frame->ol_flags & RTE_MBUF_F_RX_VLAN_STRIPPED;

	return judge_frame(claims, (struct view){bytes, bytes + frame->data_len},
			   is_stripped ? frame->vlan_tci & VLAN_ID_MASK : 0);
}

unsigned int worker_pass_unclaimed(struct gyre_worker *worker, unsigned int port,
				   struct rte_mbuf **frames, unsigned int count)
{
	struct counters *counters = &worker->ctx.counters;
	unsigned int left = 0, passed = 0;

	for (unsigned int i = 0; i < count; i++) {
		enum verdict verdict = judge_mbuf(worker->net.netifs[port].claims, frames[i]);

		if (verdict != FOR_GYRE) {
			enum drop drop = pass_to_linux(worker, port, frames[i]);

			if (drop)
				count_drop(counters, drop);
			passed += !drop;
		}
		if (verdict == FOR_LINUX)
			rte_pktmbuf_free(frames[i]);
		else
			frames[left++] = frames[i];
	}
	if (passed > 0) {
		count_many(counters, COUNT_KERNEL_PASSED, passed);
		doorbell_ring(&worker->group->kernel.bell);
	}
	return left;
}

/* Takes a burst out of the port's channel, and returns its size. */
static unsigned int read_burst(struct gyre_worker *worker, unsigned int port,
			       struct rte_mbuf **frames)
{
	struct rte_ring *channel = worker->group->kernel.ports[port].from_linux;
	unsigned int count = 0;
	struct record record;

	for (unsigned int n = 0; n < BURST && channel_open(channel, &record); n++) {
		if (record.len > worker_longest_frame(worker, port))
			count_drop(&worker->ctx.counters, DROP_KERNEL_TOO_LONG);
		else if ((frames[count] = record_read_packet(&record, worker->ctx.packets)))
			count++;
		else
			count_drop(&worker->ctx.counters, DROP_KERNEL_FULL);
		channel_close(channel, &record);
	}
	doorbell_ring(&worker->group->kernel.bell); /* the thread may be waiting for room */
	return count;
}

/*
 * Linux may have one burst in the transmit queue, even when Gyre's data has filled its own part of
 * it. So on a saturated link, neither shuts the other out.
 */
static unsigned int transmit_for_linux(struct gyre_worker *worker, unsigned int port)
{
	struct txq *txq = worker_txq(worker, port);
	struct tap_state *tap = &worker->taps[port];
	uint64_t gone = *tap->taken + txq->dropped;
	struct rte_mbuf *frames[BURST];

	if (txq->count > TXQ_RESET_FRAMES || gone < tap->burst_end)
		return 0;

	unsigned int count = read_burst(worker, port, frames);

	for (unsigned int i = 0; i < count; i++)
		txq_push(txq, frames[i]);
	tap->burst_end = gone + txq->count;
	count_many(&worker->ctx.counters, COUNT_KERNEL_SENT, count);
	return 1;
}

/* Linux has taken the tag off these copies. */
static unsigned int receive_copies(struct gyre_worker *worker, unsigned int port)
{
	struct rte_mbuf *frames[BURST];
	unsigned int count = read_burst(worker, port, frames);

	for (unsigned int i = 0; i < count; i++) {
		frames[i]->ol_flags = RTE_MBUF_F_RX_VLAN_STRIPPED;
		frames[i]->vlan_tci = worker->net.netifs[port].settings.vlan;
	}
	return worker_receive(worker, port, frames, count);
}

unsigned int worker_serve_kernel(struct gyre_worker *worker)
{
	struct kernel *kernel = &worker->group->kernel;
	unsigned int work = 0;

	count_drops(&worker->ctx.counters, DROP_KERNEL_DOWN, atomic_exchange(&kernel->refused, 0));
	for (unsigned int port = 0; port < worker->net.netif_count; port++) {
		const struct kernel_port *shared = &kernel->ports[port];

		if (!shared->claims || ring_is_empty(shared->from_linux) ||
		    worker->ctx.phase >= PHASE_STOPPED)
			continue;
		work += (shared->tap ? transmit_for_linux : receive_copies)(worker, port);
		if (!ring_is_empty(shared->from_linux))
			atomic_fetch_or(&worker->ctx.inbox->requests, REQUEST_KERNEL);
	}
	return work;
}
