/*
 * One worker's proxy. Each worker resolves the names and balances its own clients. They share the
 * settings, and a record of each target's health and counts.
 */
#ifndef GYRE_PROXY_PROXY_H
#define GYRE_PROXY_PROXY_H

#include "groups.h"
#include "records.h"

#include <sys/queue.h>

#define MAX_TARGETS 256

/*
 * A full link can delay every SYN-ACK by more than proxy.connect_timeout, so that starting again
 * would never succeed. Retries and checks of a slow target get this many times as long.
 */
#define SLOW_TIMEOUT_FACTOR 4

/* A health check that this worker has under way. */
struct probe {
	struct gyre_conn *conn; /* NULL if there is none */
	uint64_t began_us;
	uint64_t answer_due_us; /* 0 until an HTTP request has been sent */
	struct gyre_http_parser parser;
};

/* A target is one address of an upstream. It keeps its slot, health and counts across reloads. */
struct target {
	struct target_key key;
	const char *name; /* the upstream's, in proxy.names; NULL if it was given as an address */
	uint64_t id;	  /* unique on this worker; 0 if the slot is free */
	uint32_t weight;
	enum role role;
	bool has_tcp_checks;
	int64_t credit; /* for weighted round robin */

	/* These point into the shared record, or at the two below until sharing.c has found it. */
	struct health *health;
	struct counts *counts;
	struct health own_health;
	struct counts own_counts;

	struct probe probe;
};

/* The shared record that a worker holds for one slot of its targets. */
struct hold {
	uint64_t target_id;
	struct target_key key;
	struct record *record;
};

/* What the connection log says about a stream. */
struct stream_summary {
	uint64_t arrived_us;
	uint64_t to_upstream_bytes, to_client_bytes;
	struct gyre_addr upstream; /* the one that accepted; zero until one has */
	unsigned int connects;
	int upstream_error; /* 0 unless the upstream failed after it had accepted */
	bool was_refused;   /* no upstream took the client */
};

/* A set of targets, with a bit for each slot of proxy.targets. */
struct target_set {
	uint64_t words[MAX_TARGETS / 64];
};

/* A host name that the upstreams use, and the state of its lookups. */
struct name {
	struct gyre_host host; /* its name is empty if the slot is free */
	struct gyre_addresses addresses;
	struct gyre_lookup *lookup;
	uint64_t due_us;
	bool is_new; /* its first lookup has not finished */
	bool is_failing;
};

struct metrics {
	struct gyre_metric *clients, *refused, *streams, *connect_failures;
	struct gyre_metric *to_upstream_bytes, *to_client_bytes;
	struct gyre_metric *up, *down, *draining_streams;
};

struct proxy {
	struct gyre_worker *worker;
	struct gyre_connector *connector, *prober;
	const struct gyre_tls *upstream_tls; /* NULL unless proxy.upstream_tls is set */
	struct gyre_timer *health_timer, *name_timer, *wait_timer;
	struct metrics metrics;
	struct gyre_slab *streams;
	struct log_file *connection_log;	     /* NULL without one */
	uint64_t checked_us;			     /* when the health checks last began */
	TAILQ_HEAD(waiting_streams, stream) waiting; /* streams that wait for a new name */

	uint64_t last_id;     /* the id of the target that was added last */
	unsigned int balance; /* the rule under which the targets' credits were earned */
	bool has_overflowed;
	unsigned int target_end; /* this slot and all later ones are free */
	struct target targets[MAX_TARGETS];
	struct name names[MAX_UPSTREAMS];
	struct groups groups;

	bool is_sharing; /* the job of sharing.c has the holds, or waits for room */
	bool owes_job;	 /* the holds have changed, but that job was refused */
	struct hold holds[MAX_TARGETS];
};

static inline const struct settings *proxy_settings(const struct proxy *proxy)
{
	return gyre_worker_settings(proxy->worker);
}

static inline bool target_is_down(const struct target *target)
{
	return verdicts_are_down(target->health->verdicts);
}

static inline bool target_is_shared(const struct target *target)
{
	return target->health != &target->own_health;
}

static inline bool target_has_http_checks(const struct proxy *proxy, const struct target *target)
{
	return is_set(proxy_settings(proxy)->health_path) && !target->has_tcp_checks;
}

static inline bool target_set_has(const struct target_set *set, size_t slot)
{
	return set->words[slot / 64] >> slot % 64 & 1;
}

static inline void target_set_add(struct target_set *set, size_t slot)
{
	set->words[slot / 64] |= UINT64_C(1) << slot % 64;
}

static inline void target_set_remove(struct target_set *set, size_t slot)
{
	set->words[slot / 64] &= ~(UINT64_C(1) << slot % 64);
}

/* targets.c: updates the table of targets from the settings and the resolved names. */
void targets_update(struct proxy *proxy);

/* sharing.c: call sharing_update() after the targets have changed. Only the other two may block. */
void sharing_start(struct proxy *proxy);
void sharing_update(struct proxy *proxy);
void sharing_stop(struct proxy *proxy);

/*
 * connect.c: client is NULL for a health check. target_connect() fails as gyre_connect() does, or
 * with -ENOBUFS if memory.budget is spent, and then leaves *conn alone.
 */
int upstream_tls_create(struct proxy *proxy);
int target_connect(const struct proxy *proxy, const struct target *target,
		   const struct gyre_conn *client, struct gyre_conn **conn);

/*
 * balance.c: balance_pick() returns a target of the client's group that is not in tried, or NULL if
 * there is none. It prefers a target that is up, and then a primary to a backup. It never returns
 * one that is draining.
 */
struct target *balance_pick(struct proxy *proxy, const struct gyre_conn *client,
			    const struct target_set *tried);
bool balance_can_pick(struct proxy *proxy, const struct gyre_conn *client,
		      const struct target_set *tried);

/* Says why a client that has tried no target can have none. */
const char *balance_describe_lack(const struct proxy *proxy, const struct gyre_conn *client);

/*
 * health.c: status is the result of a connect, made either for a check or for a client, and
 * began_us is when that connect began. health_record_connect() returns whether that result says
 * anything about the target. A failure is a text for the log, or NULL after a success.
 */
bool health_record_connect(struct proxy *proxy, struct target *target, int status,
			   uint64_t began_us);
void health_record(struct proxy *proxy, struct target *target, enum test test, const char *failure);
void health_reload(struct proxy *proxy);
void health_show(struct proxy *proxy);
void health_note_time(_Atomic uint64_t *time_us, uint64_t now_us);
uint64_t health_recent_us(const struct proxy *proxy, uint64_t began_us);
void health_allow_slow_connect(const struct proxy *proxy, struct gyre_conn *conn);
const char *health_describe(int status);

/* probe.c */
int probes_start(struct proxy *proxy);
void probes_schedule(struct proxy *proxy);
void probes_stop(struct proxy *proxy);
void probe_cancel(struct target *target);

/*
 * proxy_protocol.c: sends the header, if the settings ask for one, and fails as
 * gyre_connect_send_preface() does. client is NULL for a health check.
 */
int proxy_protocol_send(const struct proxy *proxy, struct gyre_conn *upstream,
			const struct gyre_conn *client);

/* connection_log.c: status is that of the client's on_close. */
int connection_log_start(struct proxy *proxy);
void connection_log_add(const struct proxy *proxy, const struct gyre_conn *client,
			const struct stream_summary *summary, int status);

/* listen.c: fills in the tls of opts, and listens wherever the settings say. */
int listeners_start(struct proxy *proxy, struct gyre_conn_opts *opts);

/* resolver.c */
int resolver_start(struct proxy *proxy);
void resolver_reload(struct proxy *proxy);
const struct name *resolver_find(struct proxy *proxy, const char *text);
bool resolver_has_new_names(const struct proxy *proxy);

/* stream.c */
int streams_start(struct proxy *proxy);

/* opening.c */
void opening_wake(struct proxy *proxy);

/* metrics.c */
int metrics_create(struct proxy *proxy);

#endif
