/*
 * What all workers know about a target: its health and its counts. They share one record for each
 * target, and use it only through atomic operations. The list of records has a lock, so only the
 * blocking pool and the readers of metrics use that.
 */
#ifndef GYRE_PROXY_RECORDS_H
#define GYRE_PROXY_RECORDS_H

#include <gyre/addr.h>

#include <stdalign.h>
#include <stdatomic.h>
#include <sys/queue.h>

#define CACHE_LINE_BYTES 64

/* An address that is listed for two groups is two targets. */
struct target_key {
	struct gyre_addr addr, group;
};

/* A target must pass both tests, since one that answers only 503 still accepts its clients. */
enum test { TEST_CONNECT, TEST_HTTP, TEST_COUNT };

struct verdicts {
	alignas(uint32_t) bool is_failing[TEST_COUNT];
	uint8_t streak[TEST_COUNT]; /* results in a row that contradict is_failing */
};

struct health {
	_Atomic struct verdicts verdicts;
	atomic_bool is_slow;   /* it is alive, but does not accept within proxy.connect_timeout */
	atomic_bool is_probed; /* a worker is checking it */
	_Atomic uint64_t probed_us;   /* when the last check began */
	_Atomic uint64_t accepted_us; /* when it last accepted a connection */
	_Atomic uint64_t heard_us;    /* when it last sent or acknowledged bytes on a stream */
};

enum count {
	COUNT_STREAMS, /* those that are open or connecting */
	COUNT_CONNECTS,
	COUNT_CONNECT_FAILURES,
	COUNT_CHECKS,
	COUNT_CHECK_FAILURES,
	COUNT_BYTES_TO_UPSTREAM,
	COUNT_BYTES_TO_CLIENT,
	COUNT_KINDS,
};

/* Only one worker writes these. */
struct counts {
	_Atomic int64_t of[COUNT_KINDS];
};

struct record {
	struct target_key key;
	unsigned int holders, worker_count;
	TAILQ_ENTRY(record) link;
	struct health health;
	struct {
		alignas(CACHE_LINE_BYTES) struct counts counts;
	} workers[];
};

static inline bool verdicts_are_down(struct verdicts verdicts)
{
	return verdicts.is_failing[TEST_CONNECT] || verdicts.is_failing[TEST_HTTP];
}

static inline int64_t counts_get(const struct counts *counts, enum count kind)
{
	return atomic_load_explicit(&counts->of[kind], memory_order_relaxed);
}

static inline void counts_add(struct counts *counts, enum count kind, int64_t amount)
{
	atomic_store_explicit(&counts->of[kind], counts_get(counts, kind) + amount,
			      memory_order_relaxed);
}

/*
 * These three take the lock. A record lasts until each hold has been released. record_hold()
 * returns NULL if there is no memory, and record_release() accepts that.
 */
struct record *record_hold(const struct target_key *key, unsigned int worker_count);
void record_release(struct record *record);
void records_walk(void (*visit)(const struct record *record, void *arg), void *arg);

#endif
