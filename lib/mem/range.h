/*
 * Outgoing bytes, kept as queues of ranges that can be split at any offset.
 *
 * A range lies in an mbuf, which can be transmitted as it is, while memory.send_packets lasts.
 * Otherwise it lies in a block of the budget, or in a gyre_buf. Wherever it lies, it is charged one
 * block.
 */
#ifndef GYRE_MEM_RANGE_H
#define GYRE_MEM_RANGE_H

#include "mem/budget.h"
#include "mem/buf.h"
#include "mem/packet_cache.h"

/* A copy fills each mbuf at least this far, which bounds the number of ranges that it needs. */
#define RANGE_MIN_FILL_BYTES 1024

/* For fewer bytes than this, a copy is cheaper than a reference to a gyre_buf. */
#define RANGE_MIN_SHARED_BYTES 512

enum range_flag {
	RANGE_SHARED = 1 << 0,	 /* it lies in a gyre_buf */
	RANGE_OPEN = 1 << 1,	 /* its mbuf has not been sent, so bytes may be appended */
	RANGE_WHOLE = 1 << 2,	 /* it starts its mbuf, so headers fit in front */
	RANGE_BORROWED = 1 << 3, /* it was split from the next range, which owns the memory */
	RANGE_IN_BLOCK = 1 << 4, /* it lies in a block of the budget */
};

/* What the sender had counted when it last sent a range. The times wrap. */
struct range_history {
	uint32_t delivered_bytes, lost_bytes, in_flight_bytes;
	uint32_t delivered_us, first_sent_us;
	bool is_app_limited;
};

struct range {
	struct range *next;
	char *data;
	union {
		struct rte_mbuf *packet;
		struct gyre_buf *buf;
		char *block;
	};
	uint32_t len;
	uint16_t flags; /* enum range_flag */

	/* The fields below belong to the sender. range_split() copies them and advances seq. */
	uint16_t marks;
	uint32_t seq; /* the position of its first byte in the stream */
	uint64_t sent_us;
	struct list link;

	/* Most ranges never touch these, which lie in a second cache line. */
	struct range *lower, *higher;
	struct range_history history;
};

struct range_queue {
	struct range *head, *tail;
};

struct range_store {
	struct budget *budget;
	struct packet_cache packets; /* sized so that it can't run out while packets_free lasts */
	uint32_t packets_free, max_packets;
	/* Splits are counted apart from the budget, so a queue can drain when that is spent. */
	uint32_t splits_free;
	uint32_t splits_reserved; /* for connections that cannot send anything without a split */
	struct slab ranges;
};

int range_store_init(struct range_store *store, struct budget *budget, struct rte_mempool *packets,
		     uint32_t max_packets, uint32_t connections);
void range_store_destroy(struct range_store *store);
size_t range_store_lazy_bytes(size_t blocks, size_t connections);

/* The most ranges that copying len bytes can add. */
static inline uint32_t ranges_for(size_t len)
{
	return (len + RANGE_MIN_FILL_BYTES - 1) / RANGE_MIN_FILL_BYTES;
}

/*
 * A new range is charged to *account, which is either the budget's free count or a reservation
 * taken from it. The caller must have checked that the account is large enough. Freeing a range
 * always credits the budget.
 */
struct range *range_new(struct range_store *store, uint32_t *account);
struct range *range_new_shared(struct range_store *store, uint32_t *account, struct gyre_buf *buf,
			       size_t offset, size_t len);

static __rte_always_inline struct range *range_place_in_packet(struct range_store *store,
							       uint32_t *account,
							       struct range *range,
							       struct rte_mbuf *packet)
{
	--*account;
	store->packets_free--;
	range->data = (char *)packet->buf_addr + RTE_PKTMBUF_HEADROOM;
	range->packet = packet;
	range->len = 0;
	range->flags = RANGE_OPEN | RANGE_WHOLE;
	range->marks = 0;
	slab_prefetch_next(&store->ranges, RTE_CACHE_LINE_SIZE);
	return range;
}

/* The fast path of range_new(), which calls no function. Returns NULL if it would have to. */
static __rte_always_inline struct range *range_new_at_hand(struct range_store *store,
							   uint32_t *account)
{
	if (unlikely(store->packets_free == 0 || !packet_is_cached(&store->packets) ||
		     !store->ranges.free_list))
		return NULL;

	struct range *range = slab_take(&store->ranges);

	return range_place_in_packet(store, account, range, packet_alloc_cached(&store->packets));
}

/* The part of range_release() for a range that has no mbuf of its own. */
void range_release_elsewhere(struct range_store *store, const struct range *range);

/* Releases the memory that a range owns, and the charge for it. */
static __rte_always_inline void range_release(struct range_store *store, const struct range *range)
{
	if (unlikely(range->flags & (RANGE_BORROWED | RANGE_SHARED | RANGE_IN_BLOCK))) {
		range_release_elsewhere(store, range);
		return;
	}
	store->budget->free++;
	store->packets_free++;
	packet_free_seg(&store->packets, range->packet);
}

static __rte_always_inline void range_free(struct range_store *store, struct range *range)
{
	range_release(store, range);
	slab_put(&store->ranges, range);
}

/*
 * Appends a copy of the bytes. Each mbuf is filled to segment_bytes, so that it makes one packet.
 */
void range_queue_copy(struct range_store *store, uint32_t *account, struct range_queue *queue,
		      const void *data, size_t len, uint32_t segment_bytes);

/* How many more bytes can be appended to the range. Returns 0 if range is NULL. */
uint32_t range_room(const struct range *range, uint32_t segment_bytes);

/*
 * Shortens a queued range to len bytes, and inserts the remainder after it as a new range. Returns
 * false if the budget for splits is spent.
 */
bool range_split(struct range_store *store, struct range_queue *queue, struct range *range,
		 uint32_t len);

enum range_spill {
	SPILL_WAITING, /* the ranges that are the last to hold a gyre_buf, if those are scarce */
	SPILL_STALLED, /* also the ranges in mbufs, and those in any scarce gyre_buf */
};

/*
 * Copies a queued range into a block, if it is of that kind and the budget allows, to free the
 * memory that the NIC can reach. No range may be borrowing its memory. Returns true if it has split
 * the range, because that was larger than a block.
 */
bool range_spill(struct range_store *store, struct range_queue *queue, struct range *range,
		 enum range_spill what);

/* Whether this range, which may be NULL, is in a gyre_buf that such a spill would let go of. */
static inline bool range_pins_scarce_buf(const struct range *range, enum range_spill what)
{
	return range && range->flags & RANGE_SHARED && buf_is_scarce(range->buf) &&
	       (what == SPILL_STALLED || buf_has_one_holder(range->buf));
}

/* The same, if the buffer's pool has also run out. */
static inline bool range_pins_exhausted_pool(const struct range *range, enum range_spill what)
{
	return range_pins_scarce_buf(range, what) && buf_store_is_exhausted(range->buf->store);
}

void range_queue_clear(struct range_store *store, struct range_queue *queue);

static inline void range_queue_push(struct range_queue *queue, struct range *range)
{
	range->next = NULL;
	*(queue->head ? &queue->tail->next : &queue->head) = range;
	queue->tail = range;
}

static inline struct range *range_queue_pop(struct range_queue *queue)
{
	struct range *range = queue->head;

	queue->head = range->next;
	if (!queue->head)
		queue->tail = NULL;
	return range;
}

/* Moves every range in from to the end of queue, and leaves from empty. */
static inline void range_queue_splice(struct range_queue *queue, struct range_queue *from)
{
	if (!from->head)
		return;
	*(queue->head ? &queue->tail->next : &queue->head) = from->head;
	queue->tail = from->tail;
	*from = (struct range_queue){0};
}

#endif
