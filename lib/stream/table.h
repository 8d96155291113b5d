/* The connection table: all the TCP connections of one worker, and the memory that they share. */
#ifndef GYRE_STREAM_TABLE_H
#define GYRE_STREAM_TABLE_H

#include "base/handle.h"
#include "jobs/job_queue.h"
#include "mem/boundary.h"
#include "mem/message.h"
#include "mem/room_wait.h"
#include "mem/user_slab.h"
#include "stream/endpoint.h"
#include "stream/reclaim.h"

#define MAX_HANDLERS 64

/* One call of gyre_conn_walk(), gyre_listener_walk() or gyre_handlers_walk(). */
struct walk {
	struct list link;
	gyre_visit_fn *visit;
	gyre_wake_fn *done;
	void *arg;
	const struct gyre_handlers *handlers; /* NULL visits every connection */
	uint16_t generation;		      /* that those handlers must have */
	size_t bucket;			      /* the next of the flow table's to visit */
};

/* Follows requests through their connections while a trace runs. */
struct conn_observer {
	/* Runs on_data in the library's place, and returns its result. */
	size_t (*run_on_data)(struct conn_observer *observer, struct gyre_conn *conn,
			      const void *data, size_t len);
	/* The slot's bytes, and those queued behind it, have been written to the stream. */
	void (*on_reply_released)(struct conn_observer *observer, const struct gyre_conn *conn,
				  const struct gyre_reply *slot);
	/* The connection has sent what it could in this turn, and may be freed next. */
	void (*on_dispatched)(struct conn_observer *observer, const struct gyre_conn *conn);
};

/* The parts of the worker that connections use and do not own. */
struct conn_services {
	struct worker_context *ctx;
	struct net *net;
	struct job_queue *job_queues; /* by pool index */
	struct buf_store *buffers;    /* the program's */
	struct user_slabs *slabs;
	struct room_waits *room_waits;
};

struct conn_table {
	struct worker_context *ctx;
	struct net *net;
	struct conn_observer *observer; /* or NULL */
	struct list woken;		/* ready connections that go before the others */

	/* stream/admit.c says who may have how much of the budget. */
	struct range_store store;
	struct range *lent;		/* between gyre_conn_send_begin() and its commit */
	uint32_t lent_blocks;		/* set aside in its place, for a TLS connection */
	struct wait_queue send_waiters; /* with nothing queued, whose bytes could leave at once */
	struct wait_queue reserve_waiters; /* for a reply slot's blocks */
	struct wait_queue seal_waiters;	   /* for blocks to seal TLS records into */
	struct budget budget;

	struct slab pendings; /* of struct conn_pending */
	struct slab replies;
	/* Connections that hold some already, and may have more only once there is enough spare. */
	struct wait_queue spare_block_waiters, spare_slot_waiters;
	struct message_store messages;
	struct reclaim reclaim;
	struct handle_table handles;
	struct slab walk_slab;
	struct list walks;
	uint32_t holding_drain; /* how many connections this phase of stopping waits for */
	void (*sweep)(struct flow *flow); /* what this phase has yet to do to some connections */
	size_t sweep_bucket;
	/* Counters of the incoming connections that the program has been given, and has lost. */
	uint64_t clients_begun, clients_ended;
	atomic_uint reset_at_stop; /* how many connections the last phase of stopping has reset */
	struct tls_table *tls;	   /* NULL until conn_table_enable_tls() */
	const struct gyre_tls *service_tls;	  /* what [tls] describes, or NULL */
	uint64_t tls_failures[TLS_FAILURE_COUNT]; /* counters, by cause */
	uint16_t service_port, tls_port;
	const uint16_t *further_ports; /* the rest of service.port, if that is a list */
	unsigned int further_port_count;
	uint16_t reader_waker, writer_waker;

	struct job_queue *job_queues;
	struct buf_store *buffers;
	struct user_slabs *slabs;
	struct room_waits *room_waits;

	struct endpoint endpoints[MAX_BINDINGS];
	unsigned int handlers_count;
	struct gyre_handlers handlers[MAX_HANDLERS]; /* from gyre_handlers_create() */
};

struct conn_table_plan {
	unsigned int worker;
	uint16_t service_port;
	uint32_t max_connections, send_packets, replies;
	size_t budget_bytes, message_bytes;
};

/* The table starts zeroed. conn_table_destroy() also undoes a conn_table_init() that failed. */
int conn_table_init(struct conn_table *table, const struct conn_services *services,
		    const struct conn_table_plan *plan);
void conn_table_destroy(struct conn_table *table);
size_t conn_table_memory_bytes(const struct conn_table_plan *plan);
size_t conn_table_lazy_bytes(const struct conn_table_plan *plan);

/* Call the first at start-up, if at all. The last counts the handshakes that have a slot. */
int conn_table_enable_tls(struct conn_table *table, struct job_queue *jobs,
			  const struct tls_settings *settings);
void conn_table_destroy_tls(struct conn_table *table);
uint32_t conn_table_handshakes(const struct conn_table *table);

/* Runs the callbacks of ready connections and sends their segments. Returns how many it took. */
unsigned int conn_table_dispatch(struct conn_table *table);

/* Each of these does the work of the public function with a like name. */
int conn_table_listen(struct conn_table *table, const struct gyre_addr *local,
		      const struct gyre_conn_opts *opts, struct gyre_listener **listener);
int conn_table_add_connector(struct conn_table *table, const struct gyre_conn_opts *opts,
			     struct gyre_connector **connector);
int conn_table_add_handlers(struct conn_table *table, const struct gyre_conn_opts *opts,
			    struct gyre_handlers **handlers);
int conn_table_walk(struct conn_table *table, const struct walk *wanted, struct refusal *refusal);
int conn_table_submit_job(struct conn_table *table, const struct gyre_pool *pool,
			  const struct gyre_job_opts *opts, struct gyre_job **job,
			  struct refusal *refusal);

/* Does one turn's share of the oldest walk. Returns the work done. */
unsigned int conn_table_continue_walk(struct conn_table *table);

/*
 * These begin each phase of stopping, and say whether it is over. The callbacks that a phase causes
 * run later, in conn_table_dispatch().
 */
void conn_table_drain(struct conn_table *table);
bool conn_table_is_drained(const struct conn_table *table);
void conn_table_close(struct conn_table *table);
bool conn_table_is_closed(const struct conn_table *table);
void conn_table_stop(struct conn_table *table);
bool conn_table_is_stopped(const struct conn_table *table);

/* Applies the present phase to one more turn's share of the connections. Returns the work done. */
unsigned int conn_table_continue_sweep(struct conn_table *table);

#endif
