/* Raw frames, which bypass the stack in both directions, and what a program needs to build them. */
#include "net/internal.h"
#include "wire/ether.h"
#include "worker/worker.h"

_Static_assert(GYRE_RAW_IN_PLACE_MAX <= RTE_MBUF_DEFAULT_DATAROOM, "a frame must fit one mbuf");

void gyre_raw_port_set_hook(struct gyre_worker *worker, unsigned int port, gyre_raw_fn *fn,
			    void *arg)
{
	CHECK_WORKER(&worker->ctx);

	struct raw_port *raw = &worker->raw[port];
	struct claims *claims = worker->net.netifs[port].claims;

	if (claims)
		__atomic_fetch_add(&claims->raw_hooks, (fn != NULL) - (raw->hook != NULL),
				   __ATOMIC_RELAXED);
	raw->hook = fn;
	raw->arg = arg;
	raw->is_diverted = fn || raw->has_tap;
}

static bool hook_takes(struct gyre_worker *worker, const struct raw_port *raw,
		       const struct rte_mbuf *frame)
{
	const void *bytes = rte_pktmbuf_mtod(frame, const void *);

	if (unlikely(frame->nb_segs > 1)) {
		if (frame->pkt_len > sizeof(worker->udp.joined))
			return false;
		bytes = rte_pktmbuf_read(frame, 0, frame->pkt_len, worker->udp.joined);
	}
	return raw->hook &&
	       CALL_PROGRAM(&worker->ctx, raw->hook, worker, bytes, frame->pkt_len, raw->arg);
}

unsigned int worker_show_raw(struct gyre_worker *worker, const struct raw_port *raw,
			     struct rte_mbuf **frames, unsigned int count)
{
	unsigned int left = 0, taken_count = 0;
	struct rte_mbuf *taken[BURST];

	if (worker->ctx.phase >= PHASE_STOPPED)
		return count;
	for (unsigned int i = 0; i < count; i++) {
		if (hook_takes(worker, raw, frames[i]))
			taken[taken_count++] = frames[i];
		else
			frames[left++] = frames[i];
	}
	if (taken_count > 0)
		rte_pktmbuf_free_bulk(taken, taken_count);
	return left;
}

size_t worker_longest_frame(const struct gyre_worker *worker, unsigned int port)
{
	return gyre_raw_port_mtu(worker, port) + RTE_ETHER_HDR_LEN + sizeof(struct rte_vlan_hdr);
}

/*
 * A NIC pads a short frame on the wire in any case, but we must do it first: mlx5 never takes a
 * frame of less than 19 bytes, and i40e's hardware stops the queue when it meets one.
 */
static void pad(const struct raw_port *raw, struct rte_mbuf *frame)
{
	if (unlikely(frame->pkt_len < MIN_FRAME_BYTES) && raw->is_nic) {
		uint16_t missing = MIN_FRAME_BYTES - frame->pkt_len;

		memset(rte_pktmbuf_append(frame, missing), 0, missing);
	}
}

static int check_raw_send(struct gyre_worker *worker, unsigned int port, size_t count)
{
	struct worker_context *ctx = &worker->ctx;

	if (ctx->phase >= PHASE_STOPPED)
		return -ESHUTDOWN;
	return txq_check_room(worker_txq(worker, port), count, program_refusal(ctx));
}

int gyre_raw_port_send(struct gyre_worker *worker, unsigned int port, const void *frame, size_t len)
{
	CHECK_WORKER(&worker->ctx);

	struct worker_context *ctx = &worker->ctx;

	if (len < RTE_ETHER_HDR_LEN || len > worker_longest_frame(worker, port))
		return -EMSGSIZE;

	int err = check_raw_send(worker, port, 1);

	if (err < 0)
		return err;

	struct rte_mbuf *mbuf = rte_pktmbuf_alloc(ctx->packets);

	if (!mbuf || !mbuf_append(mbuf, ctx->packets, frame, len)) {
		rte_pktmbuf_free(mbuf);
		return -ENOBUFS;
	}
	pad(&worker->raw[port], mbuf);
	txq_push(worker_txq(worker, port), mbuf);
	return 0;
}

int gyre_raw_port_send_in_place(struct gyre_worker *worker, unsigned int port, struct iovec *frames,
				size_t count)
{
	CHECK_WORKER(&worker->ctx);

	size_t longest = RTE_MIN(worker_longest_frame(worker, port), GYRE_RAW_IN_PLACE_MAX);
	struct txq *txq = worker_txq(worker, port);
	struct rte_mbuf **mbufs = txq->frames + txq->count;

	if (count > GYRE_RAW_BURST_MAX)
		return -EINVAL;
	for (size_t i = 0; i < count; i++)
		if (frames[i].iov_len - RTE_ETHER_HDR_LEN > longest - RTE_ETHER_HDR_LEN)
			return -EMSGSIZE;

	int err = check_raw_send(worker, port, count);

	if (err < 0 || count == 0)
		return err;
	if (rte_pktmbuf_alloc_bulk(worker->ctx.packets, mbufs, count) < 0)
		return -ENOBUFS;
	for (size_t i = 0; i < count; i++) {
		struct rte_mbuf *mbuf = mbufs[i];

		mbuf->pkt_len = mbuf->data_len = frames[i].iov_len;
		pad(&worker->raw[port], mbuf);
		frames[i].iov_base = rte_pktmbuf_mtod(mbuf, void *);
	}
	txq->count += count;
	txq->data_room -= count;
	return 0;
}

void gyre_raw_port_mac(const struct gyre_worker *worker, unsigned int port,
		       uint8_t mac[GYRE_MAC_BYTES])
{
	CHECK_WORKER(&worker->ctx);
	memcpy(mac, worker->net.netifs[port].mac.addr_bytes, GYRE_MAC_BYTES);
}

int gyre_raw_port_next_hop(struct gyre_worker *worker, unsigned int port,
			   const struct gyre_addr *remote, uint8_t mac[GYRE_MAC_BYTES])
{
	CHECK_WORKER(&worker->ctx);

	struct netif *netif = &worker->net.netifs[port];
	struct ip_addr ip = ip_from_addr(remote);
	int local = netif_choose_local(netif, ANY_LOCAL, &ip);

	if (local < 0)
		return local;
	if (worker->ctx.phase >= PHASE_STOPPED)
		return -ESHUTDOWN;

	const struct neighbour *neighbour = neighbour_use(netif, route_next_hop(netif, &ip));

	if (!neighbour_has_mac(neighbour))
		return neighbour->state == NEIGHBOUR_ASKING ? -EINPROGRESS : -EHOSTUNREACH;
	memcpy(mac, neighbour->mac.addr_bytes, GYRE_MAC_BYTES);
	return 0;
}

size_t gyre_raw_port_mtu(const struct gyre_worker *worker, unsigned int port)
{
	CHECK_WORKER(&worker->ctx);
	return worker->net.netifs[port].settings.mtu;
}

uint16_t gyre_raw_port_vlan(const struct gyre_worker *worker, unsigned int port)
{
	CHECK_WORKER(&worker->ctx);
	return worker->net.netifs[port].settings.vlan;
}

uint64_t gyre_raw_port_link_speed(const struct gyre_worker *worker, unsigned int port)
{
	return atomic_load(&worker->group->link_mbps[port]) * UINT64_C(1000000);
}

uint64_t gyre_raw_port_dropped(const struct gyre_worker *worker, unsigned int port)
{
	CHECK_WORKER(&worker->ctx);
	return worker->net.netifs[port].txq.dropped;
}

void gyre_raw_set_hook(struct gyre_worker *worker, gyre_raw_fn *fn, void *arg)
{
	CHECK_WORKER(&worker->ctx);
	gyre_raw_port_set_hook(worker, 0, fn, arg);
}

int gyre_raw_send(struct gyre_worker *worker, const void *frame, size_t len)
{
	CHECK_WORKER(&worker->ctx);
	return gyre_raw_port_send(worker, 0, frame, len);
}

int gyre_raw_send_in_place(struct gyre_worker *worker, struct iovec *frames, size_t count)
{
	CHECK_WORKER(&worker->ctx);
	return gyre_raw_port_send_in_place(worker, 0, frames, count);
}

void gyre_raw_mac(const struct gyre_worker *worker, uint8_t mac[GYRE_MAC_BYTES])
{
	CHECK_WORKER(&worker->ctx);
	gyre_raw_port_mac(worker, 0, mac);
}

int gyre_raw_next_hop(struct gyre_worker *worker, const struct gyre_addr *remote,
		      uint8_t mac[GYRE_MAC_BYTES])
{
	CHECK_WORKER(&worker->ctx);
	return gyre_raw_port_next_hop(worker, 0, remote, mac);
}

size_t gyre_raw_mtu(const struct gyre_worker *worker)
{
	CHECK_WORKER(&worker->ctx);
	return gyre_raw_port_mtu(worker, 0);
}

uint16_t gyre_raw_vlan(const struct gyre_worker *worker)
{
	CHECK_WORKER(&worker->ctx);
	return gyre_raw_port_vlan(worker, 0);
}

uint64_t gyre_raw_link_speed(const struct gyre_worker *worker)
{
	return gyre_raw_port_link_speed(worker, 0);
}
