/* Filling, splitting, spilling and freeing ranges. */
#include "mem/range.h"

_Static_assert(BLOCK_BYTES >= PACKET_DATA_BYTES, "a block holds whatever an mbuf's range does");

/* Splits that each connection could make although the rest are spent. */
#define RESERVED_SPLITS_PER_CONN 4

#define RANGE_BYTES RTE_CACHE_LINE_ROUNDUP(sizeof(struct range))

static size_t split_count(size_t blocks, size_t connections)
{
	return blocks + RESERVED_SPLITS_PER_CONN * connections;
}

int range_store_init(struct range_store *store, struct budget *budget, struct rte_mempool *packets,
		     uint32_t max_packets, uint32_t connections)
{
	store->budget = budget;
	store->packets.pool = packets;
	packet_cache_attach(&store->packets, false);
	store->max_packets = store->packets_free = max_packets;
	store->splits_free = split_count(budget_blocks(budget), connections);
	store->splits_reserved = RESERVED_SPLITS_PER_CONN * connections;
	return slab_init_lazy(&store->ranges, (size_t)budget_blocks(budget) + store->splits_free,
			      RANGE_BYTES);
}

void range_store_destroy(struct range_store *store)
{
	slab_destroy(&store->ranges);
}

size_t range_store_lazy_bytes(size_t blocks, size_t connections)
{
	return (blocks + split_count(blocks, connections)) * RANGE_BYTES;
}

static void place_in_block(struct range_store *store, struct range *range)
{
	range->data = range->block = budget_take_block(store->budget);
	range->flags = RANGE_IN_BLOCK | (range->flags & RANGE_OPEN);
}

struct range *range_new(struct range_store *store, uint32_t *account)
{
	struct range *range = slab_take(&store->ranges);

	if (likely(store->packets_free > 0)) {
		struct rte_mbuf *packet = packet_alloc(&store->packets);

		RTE_VERIFY(packet);
		return range_place_in_packet(store, account, range, packet);
	}
	--*account;
	range->len = 0;
	range->flags = RANGE_OPEN;
	range->marks = 0;
	place_in_block(store, range);
	return range;
}

struct range *range_new_shared(struct range_store *store, uint32_t *account, struct gyre_buf *buf,
			       size_t offset, size_t len)
{
	struct range *range = slab_take(&store->ranges);

	--*account;
	range->data = buf->data + offset;
	range->buf = gyre_buf_ref(buf);
	range->len = len;
	range->flags = RANGE_SHARED;
	range->marks = 0;
	return range;
}

void range_release_elsewhere(struct range_store *store, const struct range *range)
{
	if (range->flags & RANGE_BORROWED) {
		store->splits_free++;
		return;
	}
	store->budget->free++;
	if (range->flags & RANGE_SHARED)
		gyre_buf_unref(range->buf);
	else
		budget_put_block(store->budget, range->block);
}

uint32_t range_room(const struct range *range, uint32_t segment_bytes)
{
	if (!range || !(range->flags & RANGE_OPEN))
		return 0;

	const char *end = range->data + range->len;

	if (unlikely(range->flags & RANGE_IN_BLOCK))
		return range->block + BLOCK_BYTES - end;

	/* If segments are too small or too large to have an mbuf each, the mbuf is filled up. */
	bool one_each = segment_bytes >= RANGE_MIN_FILL_BYTES && segment_bytes <= PACKET_DATA_BYTES;
	const char *limit = (char *)range->packet->buf_addr + RTE_PKTMBUF_HEADROOM +
			    (one_each ? segment_bytes : PACKET_DATA_BYTES);

	return end < limit ? limit - end : 0;
}

void range_queue_copy(struct range_store *store, uint32_t *account, struct range_queue *queue,
		      const void *data, size_t len, uint32_t segment_bytes)
{
	const char *from = data;

	while (len > 0) {
		size_t room = range_room(queue->tail, segment_bytes);

		if (room == 0) {
			range_queue_push(queue, range_new(store, account));
			room = range_room(queue->tail, segment_bytes);
		}

		size_t part = RTE_MIN(len, room);

		memcpy(queue->tail->data + queue->tail->len, from, part);
		queue->tail->len += part;
		from += part;
		len -= part;
	}
}

bool range_split(struct range_store *store, struct range_queue *queue, struct range *range,
		 uint32_t len)
{
	if (store->splits_free == 0)
		return false;
	store->splits_free--;

	struct range *rest = slab_get(&store->ranges);

	*rest = *range;
	rest->data += len;
	rest->len -= len;
	rest->seq += len;
	rest->flags &= ~RANGE_WHOLE;
	range->next = rest;
	range->len = len;
	range->flags = (range->flags & ~(RANGE_OPEN | RANGE_WHOLE)) | RANGE_BORROWED;
	if (queue->tail == range)
		queue->tail = rest;
	return true;
}

void range_queue_clear(struct range_store *store, struct range_queue *queue)
{
	while (queue->head)
		range_free(store, range_queue_pop(queue));
}

/* Copies a range of at most a block into a block of its own. The budget must have one free. */
static void move_to_block(struct range_store *store, struct range *range)
{
	struct range old = *range;

	store->budget->free--;
	place_in_block(store, range);
	memcpy(range->data, old.data, old.len);
	range_release(store, &old);
}

static bool should_spill(const struct range *range, enum range_spill what)
{
	if (range->flags & RANGE_SHARED)
		return range_pins_scarce_buf(range, what);
	return what == SPILL_STALLED && !(range->flags & RANGE_IN_BLOCK);
}

/*
 * Moving only a part of a range would free nothing. If a range has to go on pinning a pool that has
 * run out, that is a shortage of the budget.
 */
static bool can_afford_spill(struct budget *budget, const struct range *range,
			     enum range_spill what)
{
	uint32_t blocks = (range->len + BLOCK_BYTES - 1) / BLOCK_BYTES;

	if (budget_spare(budget) >= RTE_MAX(blocks, 1U))
		return true;
	if (range_pins_exhausted_pool(range, what))
		budget_report_shortfall(budget, budget->reserve + blocks);
	return false;
}

bool range_spill(struct range_store *store, struct range_queue *queue, struct range *range,
		 enum range_spill what)
{
	bool must_split = range->len > BLOCK_BYTES;

	if (!should_spill(range, what) || !can_afford_spill(store->budget, range, what) ||
	    (must_split && !range_split(store, queue, range, BLOCK_BYTES)))
		return false;
	move_to_block(store, range);
	return must_split;
}
