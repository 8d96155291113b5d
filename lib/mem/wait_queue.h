/*
 * Back-pressure inside the library: queues of those who wait for a limited resource.
 *
 * A function that can fail with -EAGAIN takes a struct refusal, and fills it in only when it does
 * fail so. The refusal names the queue to wait in, so the caller need not know which of several
 * limits it met. mem/boundary.h carries this across the public API.
 */
#ifndef GYRE_MEM_WAIT_QUEUE_H
#define GYRE_MEM_WAIT_QUEUE_H

#include "base/list.h"

#include <errno.h>
#include <stdint.h>

#define MAX_WAKERS 8

struct waiter {
	struct list link;
	struct wait_queue *queue; /* the one that it waits in, or that has woken it */
	uint32_t need;
	uint16_t kind;	/* copied from the refusal, for the owner of a plain list to read */
	uint16_t waker; /* from wait_queues_add_waker() */
};

/* The waiters for one counted resource, first come first served. */
struct wait_queue {
	struct list waiters;
	struct list passed_over; /* were woken but found the resource taken; they go first again */
	struct list link;	 /* in wait_queues.active while anyone waits */
	const uint32_t *free;	 /* how much of the resource is left */
	uint32_t keep;		 /* how much of *free these waiters may not have */
	uint32_t served;	 /* how many waiters have had their turn; it wraps around */
};

/* Why a call failed with -EAGAIN: what its caller must wait for. */
struct refusal {
	struct list *waiters;
	struct wait_queue *queue; /* NULL if waiters is a plain list, which its owner wakes */
	uint32_t need;
	uint32_t kind;
};

/* Schedules the work that a waiter stands for. It must not run any of the program's code. */
typedef void waker_fn(struct waiter *waiter);

/* All the wait queues of one worker. */
struct wait_queues {
	struct list active;
	unsigned int waker_count;
	waker_fn *wakers[MAX_WAKERS];
};

void wait_queues_init(struct wait_queues *queues);
void wait_queue_init(struct wait_queue *queue, const uint32_t *free, uint32_t keep);

/*
 * Returns the number to put in waiter.waker. Waiters hold a number and not the function's address,
 * which keeps them to 32 bytes.
 */
uint16_t wait_queues_add_waker(struct wait_queues *queues, waker_fn *waker);

static inline bool wait_queue_is_active(const struct wait_queue *queue)
{
	return list_is_linked(&queue->link);
}

/* Whether the waiter at the front needs more than there is. */
bool wait_queue_is_blocked(const struct wait_queue *queue);

/* Refuses a call that needs this much of the queue's resource. Returns -EAGAIN. */
static inline int wait_queue_refuse(struct wait_queue *queue, uint32_t need,
				    struct refusal *refusal)
{
	*refusal = (struct refusal){.waiters = &queue->waiters, .queue = queue, .need = need};
	return -EAGAIN;
}

/* Refuses a call for a limit that is not a count. The list's owner decides when to wake it. */
static inline int wait_list_refuse(struct list *waiters, uint32_t need, uint32_t kind,
				   struct refusal *refusal)
{
	*refusal = (struct refusal){.waiters = waiters, .need = need, .kind = kind};
	return -EAGAIN;
}

/* Queues the waiter where the refusal says, and takes it out of any other queue. */
void waiter_enqueue(struct wait_queues *queues, struct waiter *waiter,
		    const struct refusal *refusal);

static inline bool waiter_is_queued(const struct waiter *waiter)
{
	return list_is_linked(&waiter->link);
}

bool waiter_confirm_slow(struct wait_queues *queues, struct waiter *waiter);

/*
 * Call this before acting on a wake-up. It returns false if someone else has taken the resource in
 * the meantime. The waiter then returns to the front of its queue, so that it cannot starve.
 */
static inline bool waiter_confirm(struct wait_queues *queues, struct waiter *waiter)
{
	return !waiter->queue || waiter_confirm_slow(queues, waiter);
}

static inline void waiter_wake(const struct wait_queues *queues, struct waiter *waiter)
{
	list_remove(&waiter->link);
	queues->wakers[waiter->waker](waiter);
}

/* Wakes all the waiters of a plain list, in order. */
static inline void wait_list_wake_all(const struct wait_queues *queues, const struct list *waiters)
{
	while (!list_is_empty(waiters))
		waiter_wake(queues, container_of(waiters->next, struct waiter, link));
}

/* Wakes all the queue's waiters in order, room or not, for when a retry would get an error. */
void wait_queue_wake_all(const struct wait_queues *queues, struct wait_queue *queue);

/* Wakes as many waiters as each resource now has room for, and returns how many it woke. */
unsigned int wait_queues_wake(struct wait_queues *queues);

#endif
