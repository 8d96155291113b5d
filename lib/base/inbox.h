/*
 * A worker's inbox: the one cache line through which other threads get its attention. The inbox
 * says which senders have put something in their rings. The worker polls only those rings, so an
 * idle turn costs the same however many threads there are.
 */
#ifndef GYRE_BASE_INBOX_H
#define GYRE_BASE_INBOX_H

#include "base/doorbell.h"

#include <stdint.h>

/* A set of workers must fit in a 64-bit mask. */
#define MAX_WORKERS 64

enum inbox_source { INBOX_STRAYS, INBOX_TO_SEND, INBOX_MAIL, INBOX_REPLIES, INBOX_SOURCES };

/*
 * The bits of inbox.requests. Each of the low ones stands for a port whose link has come up, so
 * that its addresses must be announced.
 */
#define REQUEST_ANNOUNCEMENT(port) (1U << (port))
#define REQUEST_KERNEL (1U << 15) /* the thread of lib/kernel has something for the worker */

struct inbox {
	alignas(RTE_CACHE_LINE_SIZE) struct doorbell bell;
	atomic_ushort requests;
	atomic_bool wants_logs_reopened;
	/* Set by a reload; the worker clears it once it has stopped using the old settings. */
	atomic_bool has_new_settings;
	_Atomic uint64_t senders[INBOX_SOURCES];
	/* A stack of shared buffers that have been released. */
	_Atomic(struct gyre_buf *) freed_bufs;

	/* How many connections the worker has. Only the worker writes this. */
	alignas(RTE_CACHE_LINE_SIZE) atomic_uint connections;
	atomic_bool is_stuck_on_mail; /* likewise; see mail/deadlock.c */
};

static inline void inbox_request(struct inbox *inbox, unsigned int request)
{
	atomic_fetch_or(&inbox->requests, request);
	doorbell_ring(&inbox->bell);
}

/* Call this after enqueueing. Senders whose numbers differ by a multiple of 64 share a bit. */
static inline void inbox_flag(struct inbox *inbox, enum inbox_source source, unsigned int sender)
{
	atomic_fetch_or(&inbox->senders[source], UINT64_C(1) << sender % MAX_WORKERS);
}

static inline void inbox_notify(struct inbox *inbox, enum inbox_source source, unsigned int sender)
{
	inbox_flag(inbox, source, sender);
	doorbell_ring(&inbox->bell);
}

/*
 * Returns whether any sender is waiting. *round is the mask of senders that the worker has yet to
 * visit. It is refilled only when it is empty, so that a busy sender cannot starve the others.
 */
static inline bool inbox_has_senders(struct inbox *inbox, enum inbox_source source, uint64_t *round)
{
	if (*round == 0 && atomic_load_explicit(&inbox->senders[source], memory_order_relaxed))
		*round = atomic_exchange(&inbox->senders[source], 0);
	return *round != 0;
}

static inline unsigned int take_lowest_bit(uint64_t *bits)
{
	unsigned int lowest = __builtin_ctzll(*bits);

	*bits &= *bits - 1;
	return lowest;
}

#endif
