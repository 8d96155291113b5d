/*
 * The interface to one TCP connection. TCP knows no addresses and makes no callbacks. Its caller
 * gives it segments and the time, and then asks what it has to send and when its next timer is due.
 */
#ifndef GYRE_TCP_TCP_H
#define GYRE_TCP_TCP_H

#include "tcp/tcb.h"
#include "wire/tcp.h"

/* Set tcp->store before calling this. */
int tcp_context_init(struct tcp_context *tcp, const struct tcp_settings *settings,
		     uint32_t receive_packets);
void tcp_context_destroy(struct tcp_context *tcp);
size_t tcp_context_lazy_bytes(const struct tcp_settings *settings);

static inline void tcp_set_time(struct tcp_context *tcp, uint64_t now_us)
{
	tcp->now_us = now_us;
	tcp->now_ms = (uint32_t)(now_us / GYRE_MS);
}

/* The initial values that depend on a connection's tuple. The sizes include TCP options. */
struct tcp_start {
	uint32_t iss;
	uint32_t ts_offset;
	uint16_t mss;	  /* the largest segment that fits our MTU */
	uint16_t min_mss; /* the largest segment that fits every path */
};

void tcp_open_active(struct tcp_context *tcp, struct tcb *tcb, const struct tcp_start *start);
void tcp_open_passive(struct tcp_context *tcp, struct tcb *tcb, const struct tcp_start *start,
		      const struct segment *syn);

/* Lowers the receive window of an active open. Call it before the SYN has left. */
void tcp_limit_first_window(const struct tcp_context *tcp, struct tcb *tcb, uint64_t bytes);

/*
 * Processes an incoming segment, and sets *payload to NULL if it keeps the mbuf. If it returns
 * DROP_TCP_OLD_CONNECTION, the caller should send the reset that tcp_reset_for() builds.
 */
enum drop tcp_input(struct tcp_context *tcp, struct tcb *tcb, const struct segment *segment,
		    struct rte_mbuf **payload);

/* Call this after the handlers have been offered any new data, and before tcp_output(). */
void tcp_after_handlers(struct tcp_context *tcp, struct tcb *tcb);

/*
 * Fills in the header of the next segment to send, and returns its payload, which may be an empty
 * mbuf. Returns NULL if there is nothing to send.
 */
struct rte_mbuf *tcp_output(struct tcp_context *tcp, struct tcb *tcb, struct segment *segment);

/*
 * Call this after the output. A connection with nothing queued or due becomes idle, unless it has
 * a backoff to remember until its next RTT sample.
 */
static inline void tcp_after_output(struct tcp_context *tcp, struct tcb *tcb)
{
	const struct tcb_active *active = tcb->active;

	if (active->timer_us == NEVER && active->ack_us == NEVER && !active->flight.head &&
	    !active->unsent.head && !active->rcv_head && !active->reassembly &&
	    active->duplicate_len == 0 && active->dupacks_owed == 0 && active->backoff == 0)
		tcb_deactivate(tcp, tcb);
}

/* Call this instead of tcp_output() while there is no next hop, so that queued data times out. */
void tcp_on_next_hop_unknown(struct tcp_context *tcp, struct tcb *tcb);

uint64_t tcp_deadline_us(const struct tcp_context *tcp, const struct tcb *tcb);

/* Handles the timers that are due. It is harmless to call it when none is. */
void tcp_on_timer(struct tcp_context *tcp, struct tcb *tcb);

/*
 * ICMP has reported that our segment at seq could not be delivered, or was larger than mss. Both
 * functions do nothing and return false unless that segment is in flight (RFC 5927 4.1).
 */
bool tcp_on_unreachable(struct tcp_context *tcp, struct tcb *tcb, uint32_t seq, int error);
bool tcp_on_too_big(struct tcp_context *tcp, struct tcb *tcb, uint32_t seq, uint32_t mss);

/* Reports that the next hop does not answer. Returns whether that has closed the connection. */
bool tcp_on_no_neighbour(struct tcp_context *tcp, struct tcb *tcb);

/* Builds the reset for a segment that has no connection. Returns false if none may be sent. */
bool tcp_reset_for(const struct segment *segment, struct segment *reset);

/* Bytes that have been queued (see tcp/send.h) and not yet acknowledged. */
static inline uint32_t tcp_queued_bytes(const struct tcb *tcb)
{
	if (!tcb->active->flight.head)
		return tcb->active->unsent_bytes;
	return tcb->active->unsent_bytes + (tcb->snd_nxt - tcb->snd_una) -
	       !!(tcb->flags & TCB_FIN_SENT);
}

/*
 * Whether queued bytes are waiting for the peer's window. Only tcp.stall_timeout limits that wait.
 */
static inline bool tcp_awaits_window(const struct tcb *tcb)
{
	return tcb->active->flight.head ? tcb->snd_wnd == 0 : tcb->active->unsent.head != NULL;
}

/* Whether the timer has had to resend, or to probe the window, since the peer last took bytes. */
static inline bool tcp_has_backed_off(const struct tcb *tcb)
{
	return tcb->active->backoff > 0;
}

/* Whether the peer has closed its window, or has let the retransmission timer run out. */
static inline bool tcp_peer_has_paused(const struct tcb *tcb)
{
	return tcp_awaits_window(tcb) || tcp_has_backed_off(tcb);
}

/* Frees the out-of-order data. The peer sends it again, even if it has been SACKed. */
void tcp_discard_out_of_order(struct tcp_context *tcp, struct tcb *tcb);

/* Returns the contiguous bytes at the front of the receive queue. *len is 0 if there are none. */
static inline const char *tcp_peek(const struct tcb *tcb, uint32_t *len)
{
	*len = tcb->active->rcv_head ? tcb->active->rcv_head->data_len : 0;
	return tcb->active->rcv_head ? rte_pktmbuf_mtod(tcb->active->rcv_head, const char *) : NULL;
}

/* Copies the first len bytes of the receive queue, which must hold that many. */
void tcp_copy_received(const struct tcb *tcb, char *to, uint32_t len);

/*
 * Frees the first len received bytes. Even a len of 0 tells TCP that the reader is ready for more,
 * which can end a zero window.
 */
void tcp_consume(struct tcp_context *tcp, struct tcb *tcb, uint32_t len);

/* The CLOSE call of RFC 9293: we will send no more. */
void tcp_shutdown(struct tcp_context *tcp, struct tcb *tcb);

/*
 * Closes the connection with an errno, and schedules a reset if the peer has state for it. Received
 * bytes stay readable.
 */
void tcp_abort(struct tcp_context *tcp, struct tcb *tcb, int error);

/* Closes the connection as tcp_abort() does, but sends no reset. */
void tcp_close(struct tcp_context *tcp, struct tcb *tcb, int error);

/* Frees the unread bytes, and all else that a closed connection holds. */
void tcp_free(struct tcp_context *tcp, struct tcb *tcb);

static inline bool tcp_is_opening(const struct tcb *tcb)
{
	return tcb->state == TCP_SYN_SENT || tcb->state == TCP_SYN_RECEIVED;
}

#endif
