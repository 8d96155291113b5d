/*
 * The SEND call of RFC 9293: adding bytes to a connection's send queue. The caller has already
 * checked that the send budget has room. Nothing leaves until tcp_output() is asked.
 */
#ifndef GYRE_TCP_SEND_H
#define GYRE_TCP_SEND_H

#include "tcp/tcb.h"

/* Queues a copy of the bytes. New ranges are charged to *account, as in range_new(). */
static inline void tcp_send_copy(struct tcp_context *tcp, struct tcb *tcb, uint32_t *account,
				 const void *data, size_t len)
{
	range_queue_copy(tcp->store, account, &tcb_activate(tcp, tcb)->unsent, data, len, tcb->mss);
	tcb->active->unsent_bytes += len;
}

/* Takes over one range. */
static inline void tcp_send_range(struct tcp_context *tcp, struct tcb *tcb, struct range *range)
{
	range_queue_push(&tcb_activate(tcp, tcb)->unsent, range);
	tcb->active->unsent_bytes += range->len;
}

/* Takes over a whole queue of ranges, which hold len bytes in all, and leaves it empty. */
static inline void tcp_send_ranges(struct tcp_context *tcp, struct tcb *tcb,
				   struct range_queue *ranges, uint32_t len)
{
	range_queue_splice(&tcb_activate(tcp, tcb)->unsent, ranges);
	tcb->active->unsent_bytes += len;
}

/* The last range that is still unsent, or NULL. The caller may write into its range_room(). */
static inline const struct range *tcp_send_tail(const struct tcb *tcb)
{
	return tcb->active->unsent.tail;
}

/* Queues len bytes that the caller has written just after the end of tcp_send_tail(). */
static inline void tcp_send_extend_tail(struct tcb *tcb, uint32_t len)
{
	tcb->active->unsent.tail->len += len;
	tcb->active->unsent_bytes += len;
}

/*
 * How many bytes the path could take within about a round trip: what the peer's window has room
 * for, and what slow start could reach.
 */
static inline uint32_t tcp_send_path_bytes(const struct tcb *tcb)
{
	return RTE_MIN((uint64_t)tcb->snd_wnd, 2 * (uint64_t)tcb->cwnd);
}

/* Moves queued bytes into blocks of the budget, as range_spill() does. */
void tcp_send_spill(struct tcb *tcb, struct range_store *store, enum range_spill what);

/* Call this after the output. It keeps a slow peer from pinning a large gyre_buf. */
static inline void tcp_send_release_bufs(struct tcb *tcb, struct range_store *store)
{
	if (unlikely(tcb->active->unsent.head) &&
	    (range_pins_scarce_buf(tcb->active->unsent.head, SPILL_WAITING) ||
	     range_pins_scarce_buf(tcb->active->unsent.tail, SPILL_WAITING)))
		tcp_send_spill(tcb, store, SPILL_WAITING);
}

#endif
