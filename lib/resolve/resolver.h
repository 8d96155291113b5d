/* One worker's resolver: its cache of names, the names that wait for a query, and their lookups. */
#ifndef GYRE_RESOLVE_RESOLVER_H
#define GYRE_RESOLVE_RESOLVER_H

#include "resolve/query.h"

#include <gyre/metric.h>

#include <sys/queue.h>

/* docs/names.md states these limits and times. */
#define MAX_NAMES 2048U
#define MAX_PENDING_NAMES 1024U
#define MAX_WORKER_QUERIES 64U

/* One domain may have this part of the pending names, and of the queries. */
#define DOMAIN_SHARE_DIVISOR 4

#define ANSWER_FRESH_US (30 * GYRE_SEC)
#define ANSWER_UNCHECKED_US (120 * GYRE_SEC)
#define ANSWER_KEPT_US (3600 * GYRE_SEC)
#define NO_SUCH_NAME_KEPT_US (5 * GYRE_SEC)
#define FAILURE_KEPT_US GYRE_SEC
#define LOOKUP_TIMEOUT_US (10 * GYRE_SEC)

#define DOMAIN_BUCKETS 1024U
#define NAME_HASH_KEY_BYTES 16

/* The names whose last two labels hash alike. They probably have the same name servers. */
struct name_domain {
	uint16_t pending, queries;
};

struct name_entry {
	LIST_ENTRY(name_entry) in_bucket;
	TAILQ_ENTRY(name_entry) link; /* in the resolver's idle, queued or asking */
	TAILQ_HEAD(, gyre_lookup) lookups;
	struct name_domain *domain; /* NULL unless the name is pending: queued or being asked for */
	struct name_query *query;   /* NULL unless it is being asked for */
	uint64_t asked_us;	    /* when that query began */
	uint64_t checked_us;	    /* when the last query ended */
	uint64_t answered_us;	    /* when the last query that succeeded ended */
	int status;		    /* of the last query, or -ENODATA before the first */
	bool has_more;		    /* its last answer had more addresses than found can hold */
	struct gyre_addresses found;
	char name[GYRE_HOST_NAME_SIZE];
};

struct gyre_lookup {
	TAILQ_ENTRY(gyre_lookup) link;
	struct resolver *resolver;
	struct name_entry *entry; /* NULL once the lookup has its result */
	struct gyre_timer *timer; /* every way of ending goes through its one call */
	gyre_resolve_fn *done;	  /* NULL if the caller has gone */
	void *arg;
	bool skip_cache;
	uint16_t port;
	int status;
	struct gyre_addresses found;
};

enum resolver_metric {
	RESOLVER_HITS,
	RESOLVER_STALE_HITS,
	RESOLVER_MISSES,
	RESOLVER_ANSWERS,
	RESOLVER_NO_SUCH_NAMES,
	RESOLVER_FAILURES,
	RESOLVER_EVICTIONS,
	RESOLVER_PENDING,
	RESOLVER_METRICS,
};

TAILQ_HEAD(name_list, name_entry);

struct resolver {
	struct gyre_worker *worker;
	struct gyre_pool *pool;
	struct gyre_slab *entries, *lookups;
	struct gyre_timer *timer; /* NULL once the service has stopped */
	struct gyre_metric *metrics[RESOLVER_METRICS];
	int family;
	unsigned int names, pending, queries, max_queries;
	struct name_list idle;		 /* the least recently used is first */
	struct name_list queued, asking; /* the oldest is first */
	uint8_t hash_key[NAME_HASH_KEY_BYTES];
	struct name_domain domains[DOMAIN_BUCKETS];
	LIST_HEAD(name_bucket, name_entry) buckets[MAX_NAMES];
};

/* enable.c. Returns NULL before gyre_resolve_enable(). */
struct resolver *resolver_of(const struct gyre_worker *worker);

/* cache.c. name_cache_add() makes an idle entry, and evicts another if the cache is full. */
struct name_entry *name_cache_find(struct resolver *resolver, const char *name);
struct name_entry *name_cache_add(struct resolver *resolver, const char *name);
struct name_domain *name_cache_domain(struct resolver *resolver, const char *name);
void name_cache_store(struct resolver *resolver, struct name_entry *entry,
		      const struct name_query *query);

/* Whether the entry has addresses that are young enough to use while its name server is down. */
bool name_cache_has_addresses(const struct resolver *resolver, const struct name_entry *entry);

/* Returns 0 if the entry's addresses can be used at once, a recent failure, or else -ENODATA. */
int name_cache_use(struct resolver *resolver, struct name_entry *entry);

/* queue.c */
int name_queue_start(struct resolver *resolver);
bool name_queue_has_room(const struct resolver *resolver, const struct name_domain *domain);

/* Makes an idle entry pending. The queue must have room. */
void name_queue_add(struct resolver *resolver, struct name_entry *entry,
		    struct name_domain *domain);

/* Makes the entry idle again if its query has not begun and would be of use to nobody. */
void name_queue_drop_unwanted(struct resolver *resolver, struct name_entry *entry);

/* lookup.c. Gives the result of the entry's last query to each lookup that waits for it. */
void name_lookups_finish(struct name_entry *entry);

/* Cancels a lookup, whose done then never runs. */
void name_lookup_abandon(struct gyre_lookup *lookup);

#endif
