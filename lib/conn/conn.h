/* A connection as the program sees it: a flow, its callbacks, its replies and its waits. */
#ifndef GYRE_CONN_CONN_H
#define GYRE_CONN_CONN_H

#include "conn/host.h"

enum conn_flag {
	CONN_PREPARED = 1 << 0,
	CONN_OWNED = 1 << 1,	  /* the program knows of it, and on_close is still to come */
	CONN_PAUSED = 1 << 2,	  /* by the program */
	CONN_WANTS_MORE = 1 << 3, /* on_data could not use the bytes shown */
	CONN_READ_DONE = 1 << 4,  /* on_end has run, or the program has closed */
	CONN_SHUT = 1 << 5,	  /* no more sends; FIN follows the replies */
	CONN_CLOSING = 1 << 6,
	CONN_WANTS_WRITABLE = 1 << 7,
	CONN_ABOVE_HIGH_WATER = 1 << 8,
	CONN_WAS_HELD = 1 << 9, /* it has been waiting on us, which is not being idle */
	CONN_WENT_IDLE = 1 << 10,
	CONN_DRAINS = 1 << 11,	    /* on_data is shown nothing that starts at drain_seq or later */
	CONN_HOLDS_DRAIN = 1 << 12, /* this phase of stopping waits for it */
	CONN_HAS_DRAIN_SEQ = 1 << 13,
	CONN_ENDS_WITH_RESET = 1 << 14, /* in place of FIN, once all else is acknowledged */
	CONN_LINGERS = 1 << 15,		/* deadline_us recedes as the peer takes what is queued */
};

/* What is still to be done for it, in the next pass over the ready flows. */
enum conn_work {
	WORK_HIGH_WATER = 1 << 0,
	WORK_ROOM = 1 << 1,
	WORK_DRAIN = 1 << 2,
	WORK_READ = 1 << 3,
};

/* Where in the stream some bytes want to go. */
enum claim {
	CLAIM_SEND,
	CLAIM_RESERVE,
	CLAIM_OLDEST_REPLY,
	CLAIM_LATER_REPLY,
};

struct gyre_conn {
	struct flow flow;
	uint16_t flags;
	uint8_t work;
	uint8_t wanted_claim;
	uint16_t reply_count;
	uint16_t serial;	 /* tells it from the last connection that had its tuple */
	uint32_t deferred_bytes; /* reserved for replies, or queued behind one */
	uint32_t shown;		 /* unconsumed bytes that on_data has seen */
	uint32_t partial_start;
	uint32_t wanted_bytes;	  /* what on_writable waits for */
	struct gyre_buf *partial; /* a message being gathered, from partial_start to its size */
	void *state;
	struct gyre_reply *oldest_reply, *newest_reply;

	uint64_t active_us;
	uint64_t deadline_us; /* to connect, to linger or for the peer's FIN; 0 if none */
	struct timer timer;

	struct waiter reader; /* on_data was refused something */
	struct waiter writer; /* for the send budget */
	struct list waiters;  /* for room on this connection */
	uint32_t handle_slot;
	uint32_t drain_seq;
	struct gyre_job *jobs;
	struct gyre_mail *last_errand; /* of the sends by mail that wait for room */
};

_Static_assert(sizeof(struct gyre_conn) <= 488, "with its bucket, a connection fits 512 bytes");

static inline struct profile *conn_profile(const struct gyre_conn *conn)
{
	return owner_of(conn->flow.origin, struct profile, origin);
}

static inline const struct gyre_conn_opts *conn_opts(const struct gyre_conn *conn)
{
	return &conn_profile(conn)->opts;
}

static inline struct host *conn_host(const struct gyre_conn *conn)
{
	return conn_profile(conn)->host;
}

static inline struct core *conn_core(const struct gyre_conn *conn)
{
	return conn_host(conn)->core;
}

static inline bool conn_is_broken(const struct gyre_conn *conn)
{
	return conn->flow.tcb.state == TCP_CLOSED;
}

static inline bool conn_has_sent_all(const struct gyre_conn *conn)
{
	return conn->flow.tcb.flags & TCB_FIN_SENT && tcp_queued_bytes(&conn->flow.tcb) == 0;
}

static inline bool conn_wants_fin(const struct gyre_conn *conn)
{
	return (conn->flags & (CONN_SHUT | CONN_ENDS_WITH_RESET)) == CONN_SHUT &&
	       !conn->oldest_reply;
}

/* With no work, this still sends what is queued and sets the timer. */
static inline void conn_schedule(struct gyre_conn *conn, unsigned int work)
{
	conn->work |= work;
	flow_mark_ready(&conn_host(conn)->net, &conn->flow);
}

/* Runs one of the callbacks that take only the connection, if the program has set it. */
static inline void conn_call(struct gyre_conn *conn, void (*callback)(struct gyre_conn *conn))
{
	if (callback) {
		rooms_forget_refusal(&conn_core(conn)->rooms);
		callback(conn);
	}
}

/* serve.c */
void conn_prepare(struct gyre_conn *conn);
void conn_adopt(struct gyre_conn *conn);
void conn_wake_reader(struct waiter *waiter);
void conn_wake_writer(struct waiter *waiter);

/* close.c */
void conn_fail(struct gyre_conn *conn, int error);

/* drain.c */
void conn_join_drain(struct gyre_conn *conn);
void conn_update_drain(struct gyre_conn *conn);
void conn_release_drain(struct gyre_conn *conn);

/* jobs.c */
void conn_on_job_done(struct gyre_conn *conn);
void conn_cancel_jobs(struct gyre_conn *conn);

/* deadline.c */
void conn_set_deadline(struct gyre_conn *conn, uint64_t after_us);
void conn_start_linger(struct gyre_conn *conn);
void conn_set_timer(struct gyre_conn *conn);
void conn_on_timer(struct timer *timer);

/* receive.c. Shows on_data or on_end what there is, once, and sets WORK_READ if more is to do. */
void conn_read(struct gyre_conn *conn);
void conn_stop_reading(struct gyre_conn *conn);

/* admit.c. 0 if len bytes may be added now; otherwise as a send, with on_writable armed. */
int conn_admit(struct gyre_conn *conn, size_t len, enum claim claim);
void conn_end_overdraft(struct gyre_conn *conn);
void conn_note_queued(struct gyre_conn *conn);
void conn_on_room(struct gyre_conn *conn);
void conn_on_new_oldest_reply(struct gyre_conn *conn);
void conn_wake_waiters(struct gyre_conn *conn);

#endif
