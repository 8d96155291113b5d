/*
 * A worker is one polling thread, pinned to a CPU, with its own queue on each port, TCP stack,
 * timers and memory. One pass of its loop is called a turn.
 */
#ifndef GYRE_WORKER_H
#define GYRE_WORKER_H

#include <gyre/addr.h>

GYRE_BEGIN_DECLS

/* Any thread. Return this worker's number, from 0, and the number of workers. */
unsigned int gyre_worker_index(const struct gyre_worker *worker);
unsigned int gyre_worker_count(const struct gyre_worker *worker);

/*
 * Any thread. Returns the fraction of the flows, and of gyre_pick_by_key()'s keys, that this worker
 * takes. It is from 0 to 1, and follows service.weights.
 */
double gyre_worker_share(const struct gyre_worker *worker);

/* Any thread. Returns tcp.max_connections, the most connections that the worker can have. */
size_t gyre_worker_max_connections(const struct gyre_worker *worker);

/*
 * Any thread. Gets one of the service's addresses, with port 0. index counts from 0, through the
 * addresses of each Ethernet port in turn; past the last one the call returns -ENOENT.
 */
int gyre_worker_address(const struct gyre_worker *worker, unsigned int index,
			struct gyre_addr *addr);

/* Returns the monotonic time, as read at the start of this turn. */
uint64_t gyre_worker_now_us(const struct gyre_worker *worker);

/*
 * Any thread, once workers are starting. Reads the same monotonic clock afresh, in nanoseconds. In
 * a replay, where time stands still during a callback, each reading adds a microsecond.
 */
uint64_t gyre_now_ns(void);

/* Any thread. Returns the time that the worker has spent in turns that had work. */
uint64_t gyre_worker_busy_us(const struct gyre_worker *worker);

/*
 * Returns whether the service has begun to stop. Work that could go on for ever, such as a long
 * poll, should then come to an end, since the drain may be waiting for it.
 */
bool gyre_worker_is_stopping(const struct gyre_worker *worker);

/*
 * Any thread. Returns whether gyre-ctl drain is in force. The service still accepts and serves, but
 * is about to be stopped. A protocol that can ask its clients to connect again should do so now.
 */
bool gyre_worker_is_lame_duck(const struct gyre_worker *worker);

#define GYRE_UNREADY_REASON_MAX 255

/*
 * Makes /readyz fail with this reason, so that a balancer sends its clients elsewhere. NULL takes
 * the reason back. /readyz fails while any worker has one, and the service works on as before.
 *
 * The reason is copied. One of over GYRE_UNREADY_REASON_MAX bytes is shortened, and ends in "...".
 * Bytes that are not printable ASCII are shown escaped, as in the log.
 */
void gyre_worker_set_unready(struct gyre_worker *worker, const char *reason);

/* A pointer of the program's own for each worker; NULL until set. */
void *gyre_worker_state(const struct gyre_worker *worker);
void gyre_worker_set_state(struct gyre_worker *worker, void *state);

/* Returns the program's settings (see gyre/setting.h), which are valid during this callback. */
const void *gyre_worker_settings(const struct gyre_worker *worker);

/* Returns whether it had work. */
typedef bool gyre_poll_fn(struct gyre_worker *worker, void *arg);

/*
 * Calls fn in every turn, for work that needs finer timing than a timer gives. It stays until it is
 * replaced or the service has stopped; a NULL fn removes it. A worker that has a poll function
 * never sleeps.
 */
void gyre_worker_set_poll(struct gyre_worker *worker, gyre_poll_fn *fn, void *arg);

/* The callback of a wait, a timer or a walk. status is 0 or -ECANCELED. */
typedef void gyre_wake_fn(struct gyre_worker *worker, int status, void *arg);

/*
 * Waits for room in the queue or budget that has just refused a call with -EAGAIN. Call it right
 * after the refusal. fn runs exactly once: with 0 when it is worth trying again, or with -ECANCELED
 * if the service stops first. Callers that wait for the same resource are woken in order.
 *
 * A connection may close during the wait, so keep its handle in arg, not its pointer. on_data does
 * not need this call, because it can return 0 instead.
 *   -EINVAL     nothing was refused in this callback
 *   -ENOBUFS    the worker has memory.timers such waits
 *   -ESHUTDOWN  the service has stopped
 */
int gyre_room_wait(struct gyre_worker *worker, gyre_wake_fn *fn, void *arg);

GYRE_END_DECLS

#endif
