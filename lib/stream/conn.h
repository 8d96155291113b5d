/* A connection as the program sees it: a stream, with its handlers, reply slots and waiters. */
#ifndef GYRE_STREAM_CONN_H
#define GYRE_STREAM_CONN_H

#include "stream/stream.h"
#include "stream/table.h"

enum conn_flag {
	CONN_PREPARED = 1 << 0,	  /* conn_prepare() has run */
	CONN_OWNED = 1 << 1,	  /* the program knows of it, and on_close is still to come */
	CONN_PAUSED = 1 << 2,	  /* by gyre_conn_pause() */
	CONN_WANTS_MORE = 1 << 3, /* on_data could not use the bytes that it was shown */
	CONN_READ_DONE = 1 << 4,  /* on_end has run, or the program has closed it */
	CONN_SHUT = 1 << 5,	  /* it takes no more sends, and FIN follows the last reply */
	CONN_CLOSING = 1 << 6,
	CONN_WANTS_WRITABLE = 1 << 7,
	CONN_ABOVE_HIGH_WATER = 1 << 8,
	CONN_WAS_HELD = 1 << 9, /* it has been waiting for us, which does not count as idle time */
	CONN_TLS = 1 << 10,	/* its bytes pass through the filter of stream/tls.h */
	CONN_DRAINS =
		1 << 11, /* on_data is shown no message that starts at or after drain_position */
	CONN_HOLDS_DRAIN = 1 << 12, /* this phase of stopping waits for it */
	CONN_HAS_DRAIN_POSITION = 1 << 13,
	CONN_ENDS_WITH_RESET = 1 << 14, /* in place of FIN, once every byte is acknowledged */
	CONN_LINGERS = 1 << 15,		/* deadline_us moves on while the peer acknowledges bytes */
};

/* What conn_dispatch() has yet to do for a connection. It takes the lowest bit first. */
enum conn_work {
	WORK_TIMER = 1 << 0,
	WORK_HIGH_WATER = 1 << 1,
	WORK_ROOM = 1 << 2, /* some of its queued bytes have gone, so a refused send may now fit */
	WORK_DRAIN = 1 << 3,
	WORK_PEER_SHUTDOWN = 1 << 4,
	WORK_READ = 1 << 5,
};

/* The kinds of call that add bytes to a connection. Admission treats them differently. */
enum write_kind {
	WRITE_SEND,
	WRITE_RESERVE,
	WRITE_OLDEST_REPLY,
	WRITE_LATER_REPLY,
	WRITE_DEMAND, /* gyre_conn_demand(), which adds nothing but asks how much is worth adding */
	WRITE_CLAIM,  /* gyre_conn_claim() */
};

/*
 * What holds up the output of a TLS connection. It has one of these during its handshake, and later
 * only while sealing waits for the budget, or a shared buffer for the path.
 */
struct outbox {
	struct gyre_conn *conn;
	struct range_queue unsealed; /* plaintext whose turn has come */
	uint32_t unsealed_bytes;     /* these are counted in deferred_bytes too */
	struct waiter waiter;	     /* queued while it waits for a block */

	/* Only the handshake uses the fields below. */
	struct list line; /* linked while it waits for a slot */
	uint64_t in_line_since_us;
	struct handshake *handshake; /* NULL until it has one */
	const struct gyre_tls *context;
	char server_name[TLS_NAME_SIZE]; /* that an outgoing connection asks for, or "" */
};

/*
 * What a connection has begun and not finished, or waits for. Most connections have nothing of the
 * kind most of the time, and share conn_nothing_pending. conn_pending() returns a connection's own
 * record, to write to, and conn_dispatch() takes that back once it is empty again.
 */
struct conn_pending {
	struct gyre_conn *conn;
	struct message *partial;	 /* a message that is being gathered, or NULL */
	struct gyre_reply *newest_reply; /* the open slots form a ring, so its next is the oldest */
	uint32_t deferred_bytes;	 /* reserved for reply slots, or queued behind one */
	uint32_t shown;			 /* how many of the unconsumed bytes on_data has seen */
	uint32_t wanted_bytes;		 /* the size that on_writable waits for */
	uint8_t wanted_kind;		 /* the enum write_kind that on_writable waits for */
	bool is_woken;			 /* gyre_conn_wake() has asked for a call of on_data */
	uint16_t reply_count;		 /* of open slots */
	uint64_t deadline_us; /* to connect, to linger or for the peer's FIN; 0 if none */
	struct job_group jobs;
	struct gyre_mail *last_remote_op; /* the newest of the sends by mail that wait for room */
	struct waiter reader; /* queued while on_data waits for something that it was refused */
	struct waiter writer; /* queued while a send waits for the worker's budget or slots */
	struct list waiters;  /* others who wait for room on this connection */
	/* The position in the stream of the first byte that came after the drain began. */
	uint32_t drain_position;
	bool has_reported_broken;

	/* Only TLS uses the fields below. */
	uint32_t held_bytes; /* of a record that is not whole yet; they follow the end of partial */
	uint32_t late_bytes; /* of plaintext, in records that came after the drain began */
	struct outbox *outbox;
};

extern const struct conn_pending conn_nothing_pending;

struct gyre_conn {
	struct stream stream;
	const struct conn_pending *pending;
	uint16_t flags; /* enum conn_flag */
	uint8_t work;	/* enum conn_work */
	/* If set, on_close gets this errno as soon as our FIN is queued, and TCP goes on alone. */
	uint8_t early_error;
	uint32_t handle_slot;
	const struct gyre_handlers *handlers;
	void *state;
	uint64_t active_us; /* when the idle timeout last started */
	struct timer timer;
};

_Static_assert(sizeof(struct gyre_conn) <= FLOW_BYTES, "lib/net allocates it as a flow");

/* pending.c */
struct conn_pending *conn_take_pending(struct gyre_conn *conn);
void conn_free_pending(struct gyre_conn *conn);
void conn_free_pending_if_empty(struct gyre_conn *conn);

static inline bool conn_has_pending(const struct gyre_conn *conn)
{
	return conn->pending != &conn_nothing_pending;
}

static inline struct conn_pending *conn_pending(struct gyre_conn *conn)
{
	return conn_has_pending(conn) ? (struct conn_pending *)conn->pending
				      : conn_take_pending(conn);
}

static inline struct gyre_conn *conn_of_flow(const struct flow *flow)
{
	return container_of(flow, struct gyre_conn, stream.flow);
}

static inline struct endpoint *conn_endpoint(const struct gyre_conn *conn)
{
	return container_of(conn->stream.flow.origin, struct endpoint, origin);
}

static inline struct conn_table *conn_table(const struct gyre_conn *conn)
{
	return conn_endpoint(conn)->table;
}

static inline struct worker_context *conn_context(const struct gyre_conn *conn)
{
	return conn_table(conn)->ctx;
}

/* The callbacks and limits that the connection has now. Call conn_prepare() first. */
static inline const struct gyre_conn_opts *conn_opts(const struct gyre_conn *conn)
{
	return &conn->handlers->opts;
}

/* How many bytes of an unfinished message have been moved out of the stream. */
static inline uint32_t conn_gathered_bytes(const struct gyre_conn *conn)
{
	return message_len(conn->pending->partial);
}

/* tls_send.c */
uint32_t conn_tls_queued_bytes(const struct gyre_conn *conn);

/* How many of the program's bytes are in the stream. That leaves out what TLS has added. */
static inline uint32_t conn_streamed_bytes(const struct gyre_conn *conn)
{
	return unlikely(conn->flags & CONN_TLS) ? conn_tls_queued_bytes(conn)
						: stream_queued_bytes(&conn->stream);
}

static inline uint32_t conn_unsealed_bytes(const struct gyre_conn *conn)
{
	return unlikely(conn->pending->outbox) ? conn->pending->outbox->unsealed_bytes : 0;
}

/* The writer's waits for something spare give way to this kind, and start again after it. */
static inline bool conn_waits_for_budget(const struct gyre_conn *conn)
{
	const struct conn_table *table = conn_table(conn);

	return waiter_is_queued(&conn->pending->writer) &&
	       (conn->pending->writer.queue == &table->send_waiters ||
		conn->pending->writer.queue == &table->reserve_waiters);
}

/*
 * Whether the connection is simply open, with nothing pending and no state that its flags record.
 * The fast paths of this layer are for such a connection. After net_skip_fast_paths() there is
 * none, because each keeps its struct conn_pending.
 */
static inline bool conn_is_simple(const struct gyre_conn *conn)
{
	return (conn->flags & ~CONN_TLS) == (CONN_PREPARED | CONN_OWNED) && !conn_has_pending(conn);
}

/* The same, and without TLS. */
static inline bool conn_is_plain(const struct gyre_conn *conn)
{
	return conn->flags == (CONN_PREPARED | CONN_OWNED) && !conn_has_pending(conn);
}

/*
 * Sends FIN if the program has shut the connection down and no reply slot is still open. With TLS,
 * conn_tls_flush() does that instead.
 */
static inline void conn_shutdown_if_due(struct gyre_conn *conn)
{
	if ((conn->flags & (CONN_SHUT | CONN_ENDS_WITH_RESET | CONN_TLS)) == CONN_SHUT &&
	    !conn->pending->newest_reply)
		stream_shutdown(&conn->stream);
}

/* Has conn_dispatch() visit it. Even with no work, that sends what is queued and sets the timer. */
static inline void conn_schedule(struct gyre_conn *conn, unsigned int work)
{
	conn->work |= work;
	flow_mark_ready(stream_net(&conn->stream), &conn->stream.flow);
}

/* Runs one of the callbacks that take only the connection, if the program has set it. */
static inline void conn_call(struct gyre_conn *conn, void (*callback)(struct gyre_conn *conn))
{
	if (callback)
		CALL_PROGRAM(conn_context(conn), callback, conn);
}

/* dispatch.c. lib/net makes a connection as a zeroed flow, and conn_prepare() fills in the rest. */
void conn_prepare(struct gyre_conn *conn);
void conn_adopt(struct gyre_conn *conn);
/* Runs on_open, or refuses a connection whose listener has closed. */
void conn_open(struct gyre_conn *conn);
void conn_wake_sealer(struct waiter *waiter);
void conn_wake_reader(struct waiter *waiter);
void conn_wake_writer(struct waiter *waiter);

/* close.c. Resets the connection. on_close follows, with the negative of error. */
void conn_fail(struct gyre_conn *conn, int error);

/* drain.c */
void conn_join_drain(struct gyre_conn *conn);
void conn_apply_drain_policy(struct gyre_conn *conn);
void conn_update_drain(struct gyre_conn *conn);
void conn_release_drain(struct gyre_conn *conn);

/* deadline.c */
void conn_set_deadline(struct gyre_conn *conn, uint64_t after_us);
void conn_start_linger(struct gyre_conn *conn);
void conn_extend_linger(struct gyre_conn *conn);
void conn_set_timer(struct gyre_conn *conn);
void conn_on_timer(struct timer *timer);
void conn_check_deadlines(struct gyre_conn *conn);

/* jobs.c. A connection that has too many jobs gets no reply slot until one of them is done. */
void conn_add_job(struct gyre_conn *conn, struct gyre_job *job);
bool conn_has_too_many_jobs(const struct gyre_conn *conn);
/* Once the first is true, the second holds up reading, in place of any other wait. */
bool conn_has_its_share(const struct gyre_conn *conn);
void conn_wait_for_share(struct gyre_conn *conn);

/* receive.c. conn_read() runs on_data or on_end once, and sets WORK_READ if there is more. */
void conn_read(struct gyre_conn *conn);
/* The rest of conn_read(), after on_data has been shown the first len unread bytes in place. */
void conn_finish_read(struct gyre_conn *conn, const char *data, uint32_t len, size_t consumed);
void conn_stop_reading(struct gyre_conn *conn);
/* Makes room in the message buffer for extra more bytes, or starts to wait for that. */
bool conn_grow_partial(struct gyre_conn *conn, uint32_t extra, bool has_waited);
void conn_release_partial(struct gyre_conn *conn);
/* Returns false if the reader waits, or has been woken and found its room taken again. */
bool conn_may_read(struct gyre_conn *conn);

/* send.c. These do the work of gyre_conn_send() and gyre_conn_send_buf(). */
int conn_send(struct gyre_conn *conn, const void *data, size_t len, struct refusal *refusal);
int conn_send_buf(struct gyre_conn *conn, struct gyre_buf *buf, size_t offset, size_t len,
		  struct refusal *refusal);

/*
 * admit.c. conn_admit() returns 0 if len bytes may be added now. Otherwise it returns the error of
 * gyre_conn_send(), and after -EAGAIN it arranges for on_writable. conn_admit_claimed() does the
 * same for gyre_conn_send_claimed(), and ends the claim.
 */
int conn_admit(struct gyre_conn *conn, size_t len, enum write_kind kind, struct refusal *refusal);
int conn_admit_claimed(struct gyre_conn *conn, size_t len);
/* Does the same for gyre_conn_sendv_extra(). */
int conn_admit_extra(struct gyre_conn *conn, const struct iovec *pieces, size_t count,
		     struct refusal *refusal);
/* Makes the budget's reserve large enough for sends of this size. */
void conn_table_allow_send_buffer(struct conn_table *table, size_t bytes);
void conn_on_room(struct gyre_conn *conn);
void conn_on_new_oldest_reply(struct gyre_conn *conn);

/* The fast path of conn_admit(): a simple connection with nothing queued, and enough budget. */
static inline bool conn_takes_at_once(const struct gyre_conn *conn, size_t len)
{
	const struct conn_table *table = conn_table(conn);

	return conn_is_simple(conn) && stream_has_nothing_queued(&conn->stream) &&
	       !stream_is_closed(&conn->stream) && len <= conn_opts(conn)->send_buffer &&
	       table->budget.free >= table->send_waiters.keep + ranges_for(len);
}

static inline size_t conn_queued_bytes(const struct gyre_conn *conn)
{
	return conn_streamed_bytes(conn) + conn->pending->deferred_bytes;
}

/* Call this after adding bytes to a connection. */
static inline void conn_note_queued(struct gyre_conn *conn)
{
	if (unlikely(conn_queued_bytes(conn) >= conn_opts(conn)->high_water) &&
	    !(conn->flags & CONN_ABOVE_HIGH_WATER)) {
		conn->flags |= CONN_ABOVE_HIGH_WATER;
		conn->work |= WORK_HIGH_WATER;
	}
	conn->active_us = conn_context(conn)->now_us;
	conn_schedule(conn, 0);
}

#endif
