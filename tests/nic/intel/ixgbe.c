/* ixgbe's transmit code, and the hardware's end of its ring. */
#include "nic/intel/intel.h"

#include <ixgbe_ethdev.h>
#include <ixgbe_rxtx.h>

#define L4_TYPE_MASK 0x1800
#define IP_LENGTH_MASK 0x1ff
#define LENGTH_MASK 0xffff

int ixgbe_logtype_init, ixgbe_logtype_driver;

static int set_up(struct tx_queue *queue, const struct rte_eth_txconf *conf)
{
	struct rte_eth_dev *dev = queue->nic->dev;

	intel_adapter(queue, sizeof(struct ixgbe_adapter));

	int err = ixgbe_dev_tx_queue_setup(dev, queue->id, queue->size, SOCKET_ID_ANY, conf);
	struct ixgbe_tx_queue *ring = queue->ring = dev->data->tx_queues[queue->id];

	if (err == 0)
		ring->tdt_reg_addr = &queue->tail;
	return err;
}

static void release(struct tx_queue *queue)
{
	queue->nic->dev->data->tx_queues[queue->id] = queue->ring;
	ixgbe_dev_tx_queue_release(queue->nic->dev, queue->id);
}

/* The hardware keeps two contexts for each queue, and a data descriptor names one. */
static struct ixgbe_adv_tx_context_desc *context_of(struct tx_queue *queue, uint32_t word)
{
	return (void *)queue->contexts[word >> IXGBE_ADVTXD_IDX_SHIFT & 1];
}

static void read_offloads(struct tx_queue *queue, const union ixgbe_adv_tx_desc *first,
			  struct rte_mbuf *request)
{
	uint32_t options = first->read.olinfo_status;
	const struct ixgbe_adv_tx_context_desc *context = context_of(queue, options);

	if (!(options & IXGBE_ADVTXD_POPTS_TXSM))
		return;
	request->l2_len = (context->vlan_macip_lens & LENGTH_MASK) >> IXGBE_ADVTXD_MACLEN_SHIFT;
	request->l3_len = context->vlan_macip_lens & IP_LENGTH_MASK;
	request->l4_len = (uint8_t)(context->mss_l4len_idx >> IXGBE_ADVTXD_L4LEN_SHIFT);
	request->tso_segsz = context->mss_l4len_idx >> IXGBE_ADVTXD_MSS_SHIFT;
	request->ol_flags =
		((context->type_tucmd_mlhl & L4_TYPE_MASK) == IXGBE_ADVTXD_TUCMD_L4T_TCP
			 ? RTE_MBUF_F_TX_TCP_CKSUM
			 : RTE_MBUF_F_TX_UDP_CKSUM) |
		(context->type_tucmd_mlhl & IXGBE_ADVTXD_TUCMD_IPV4 ? 0 : RTE_MBUF_F_TX_IPV6) |
		(options & IXGBE_ADVTXD_POPTS_IXSM ? RTE_MBUF_F_TX_IP_CKSUM : 0) |
		(first->read.cmd_type_len & IXGBE_ADVTXD_DCMD_TSE ? RTE_MBUF_F_TX_TCP_SEG : 0);
}

static void fetch(struct tx_queue *queue, struct dma_frame *frame)
{
	const struct ixgbe_tx_queue *ring = queue->ring;

	queue->fetched = queue->head;
	for (bool is_last = false; !is_last; queue->fetched = (queue->fetched + 1) % queue->size) {
		union ixgbe_adv_tx_desc descriptor = ring->tx_ring[queue->fetched];
		uint32_t command = descriptor.read.cmd_type_len;

		if (queue->fetched == queue->tail)
			nic_fault(queue->nic, "the tail is in the middle of a frame");
		if ((command & IXGBE_ADVTXD_DTYP_MASK) == IXGBE_ADVTXD_DTYP_CTXT) {
			memcpy(context_of(queue, descriptor.read.olinfo_status), &descriptor,
			       sizeof(descriptor));
			continue;
		}
		if (frame->count == 0)
			read_offloads(queue, &descriptor, &frame->request);
		dma_frame_add(queue, frame, descriptor.read.buffer_addr, command & LENGTH_MASK);
		is_last = command & IXGBE_TXD_CMD_EOP;
	}
}

static void complete(struct tx_queue *queue)
{
	const struct ixgbe_tx_queue *ring = queue->ring;
	volatile union ixgbe_adv_tx_desc *last =
		&ring->tx_ring[(queue->fetched + queue->size - 1) % queue->size];

	queue->head = queue->fetched;
	if (last->read.cmd_type_len & IXGBE_TXD_CMD_RS)
		__atomic_store_n(&last->wb.status, IXGBE_TXD_STAT_DD, __ATOMIC_RELEASE);
}

const struct tx_path ixgbe_path = {
	set_up, release, ixgbe_prep_pkts, ixgbe_xmit_pkts, ixgbe_dev_tx_done_cleanup,
	fetch,	complete};
