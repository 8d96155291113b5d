/*
 * The TLS filter, which lies between a connection's stream and its program. Each function that
 * takes a connection is for one with CONN_TLS, unless it says otherwise.
 */
#ifndef GYRE_STREAM_TLS_H
#define GYRE_STREAM_TLS_H

#include "stream/conn.h"
#include "tls/record.h"

#include <gyre/log.h>

enum conn_tls_state {
	CONN_TLS_HANDSHAKING,
	CONN_TLS_OPEN,
	CONN_TLS_FAILED,
};

/* As conn_tls.last_alert, this has FIN sent without an alert before it. */
#define NO_ALERT UINT8_MAX

/* All that TLS adds to an idle connection. */
struct conn_tls {
	struct tls_session session;

	/* The record at the front of the stream. record_len is 0 unless it has been opened. */
	uint16_t record_len, plain_len, consumed;

	uint16_t open_len; /* of the plaintext in the last record, if that is not sealed yet */
	uint32_t data_end; /* once has_sent_end: the position of the last alert */
	uint32_t queued_plaintext; /* use conn_tls_queued_bytes() */

	uint8_t state;	     /* enum conn_tls_state */
	uint8_t last_alert;  /* the enum tls_alert to send before FIN, or NO_ALERT */
	uint8_t alpn_offset; /* in the endpoint's alpn.names */
	bool has_keys : 1;
	bool is_resumed : 1;
	bool has_client_cert : 1;
	bool has_gathered_record : 1; /* the gathered bytes end with a record that came in pieces */
	bool has_received_end : 1;    /* close_notify has been read */
	bool has_reported_shutdown : 1;
	bool has_sent_end : 1;
};

static_assert(sizeof(struct conn_tls) <= 240, "every TLS connection pays for this");

struct client_cert {
	char subject[TLS_SUBJECT_SIZE];
	char fingerprint[TLS_FINGERPRINT_SIZE];
};

/* The places for handshakes that have the library's state, and the connections that want one. */
struct handshake_slots {
	struct slab slab; /* of struct handshake */
	struct job_queue *jobs;
	struct list incoming_line, outgoing_line; /* of struct outbox */
	uint32_t incoming_count, outgoing_count;
	uint64_t timeout_us;  /* of an incoming handshake */
	struct list answered; /* of struct handshake, by when each last sent something */
	uint32_t leaving;     /* slots whose connection has gone, and that will soon be free */
	struct timer timer;   /* runs while anybody is in line */
};

/* What a worker has once it uses TLS. All of it is memory that costs nothing until it is used. */
struct tls_table {
	struct tls_aead *aead;
	size_t slot_count;		  /* of the worker's handles */
	struct conn_tls *conns;		  /* by handle slot */
	struct client_cert *client_certs; /* likewise */
	struct slab outboxes;
	struct handshake_slots slots;
	uint16_t sealer_waker;
	struct rate log_rates[2]; /* for outgoing connections, and for incoming ones */

	/* The connection whose on_open is running, and the name that was asked for. */
	const struct gyre_conn *opening;
	const char *opening_name;

	const struct gyre_conn *scratch_owner; /* whose record was last opened into scratch */
	alignas(RTE_CACHE_LINE_SIZE)
		uint8_t scratch[RTE_CACHE_LINE_SIZE + TLS_HANDSHAKE_RECORD_MAX];
	alignas(RTE_CACHE_LINE_SIZE) char lent_space[GYRE_SEND_IN_PLACE_MAX];
};

/* Where a record is opened to. There is room before it for the record's own prefix. */
static inline uint8_t *tls_table_plaintext(struct tls_table *table)
{
	return table->scratch + RTE_CACHE_LINE_SIZE;
}

static inline struct conn_tls *conn_tls(const struct gyre_conn *conn)
{
	return &conn_table(conn)->tls->conns[conn->handle_slot];
}

static inline struct tls_aead *conn_aead(const struct gyre_conn *conn)
{
	return conn_table(conn)->tls->aead;
}

/* For any connection: whether TCP's handshake, or the one of TLS after it, is still going on. */
static inline bool conn_is_opening(const struct gyre_conn *conn)
{
	return stream_is_opening(&conn->stream) ||
	       (unlikely(conn->flags & CONN_TLS) && conn_tls(conn)->state == CONN_TLS_HANDSHAKING);
}

/* The input is the held bytes, followed by the stream's unread ones. */
static inline uint32_t conn_tls_input_bytes(const struct gyre_conn *conn)
{
	return conn->pending->held_bytes + stream_unread_bytes(&conn->stream);
}

/*
 * For any connection. The program is not shown a part of a record, so its own timeouts cannot see
 * a peer that sends one byte by byte. Such bytes count as activity only once for each KiB.
 */
static inline bool conn_tls_is_dripping(const struct gyre_conn *conn)
{
	uint32_t held = conn->pending->held_bytes;

	return held > 0 && conn_tls_input_bytes(conn) / 1024 == held / 1024;
}

/* The unconsumed plaintext of the record at the front. TCP may have dropped that record since. */
static inline uint32_t conn_tls_unread_bytes(const struct gyre_conn *conn)
{
	const struct conn_tls *tls = conn_tls(conn);

	return tls->record_len > 0 && tls->record_len <= stream_unread_bytes(&conn->stream)
		       ? tls->plain_len - tls->consumed
		       : 0;
}

/* tls_conn.c. This makes a plain connection that has sent nothing a TLS one. */
void conn_tls_attach(struct gyre_conn *conn, const struct gyre_tls *context);
/* Frees all that TLS has given the connection, and makes it a plain one again. */
void conn_tls_release(struct gyre_conn *conn);
/* Sends what is sealed, the alert and FIN. on_close follows, with the negative of error. */
void conn_tls_fail(struct gyre_conn *conn, int error, uint8_t alert);
void conn_tls_log_failure(struct gyre_conn *conn, const char *what, const char *detail);
/* Returns the connection's outbox, and first makes one if it has none. */
struct outbox *conn_outbox(struct gyre_conn *conn);
void conn_free_outbox(struct gyre_conn *conn);

/* tls_handshake.c. The first is for any connection whose TCP has opened, and that is to use TLS. */
void conn_tls_begin_handshake(struct gyre_conn *conn);
void conn_tls_continue_handshake(struct gyre_conn *conn, bool has_waited);
/* Whether the connection has a handshake that waits for a slot or for the pool. */
bool conn_tls_awaits_pool(const struct gyre_conn *conn);

/* tls_receive.c. Call this before each read. It returns false if there is nothing more to do. */
bool conn_tls_prepare_read(struct gyre_conn *conn, bool has_waited);
/* The fast path of conn_read(), for a simple connection. Returns false if that has to be called. */
bool conn_tls_read_packet(struct gyre_conn *conn);
/* Passes over the records at the front that have no data. */
void conn_tls_look_ahead(struct gyre_conn *conn);
void conn_tls_consume(struct gyre_conn *conn, uint32_t len);
/* For a reader that wants more than has been opened. */
void conn_tls_gather_record(struct gyre_conn *conn, bool has_waited);
size_t conn_tls_drain_left(const struct gyre_conn *conn);
/* Returns true once, although both close_notify and FIN may come. */
bool conn_tls_take_peer_shutdown(struct gyre_conn *conn);

void conn_tls_copy_input(const struct gyre_conn *conn, void *to, uint32_t len);
/* Moves the stream's unread bytes to the held ones, or starts to wait for the memory. */
void conn_tls_hold_input(struct gyre_conn *conn, bool has_waited);
/* len must cover all the held bytes. */
void conn_tls_discard_input(struct gyre_conn *conn, uint32_t len);
void conn_tls_forget_input(struct gyre_conn *conn);

/* tls_send.c. This needs no more than ranges_for(len) of *account. */
void conn_tls_write(struct gyre_conn *conn, uint32_t *account, const void *data, size_t len);
/* Whether this much of a shared buffer is worth sealing now. */
bool conn_tls_path_takes(const struct gyre_conn *conn, size_t len);
/* For a connection without a reply slot. It takes the blocks from the budget. */
void conn_tls_write_buf(struct gyre_conn *conn, struct gyre_buf *buf, size_t offset, size_t len);
/*
 * The fast path for a stream with nothing queued. If len bytes fit one record, the caller may write
 * them into a new range, after room for the record's prefix, and hand that over.
 */
bool conn_tls_fits_record(const struct gyre_conn *conn, size_t len);
void conn_tls_write_first_record(struct gyre_conn *conn, struct range *range, size_t len);
/* Takes over ranges whose len bytes are counted in deferred_bytes, and leaves the queue empty. */
void conn_tls_write_deferred(struct gyre_conn *conn, struct range_queue *ranges, uint32_t len);
void conn_tls_seal_outbox(struct gyre_conn *conn);
/* Returns whether the budget has this many blocks. If not, WORK_ROOM follows when it has. */
bool conn_tls_await_blocks(struct gyre_conn *conn, uint32_t blocks);
/* Call this before stream_flush(). */
void conn_tls_flush(struct gyre_conn *conn);
/* Whether a stream that has failed had delivered all of the program's bytes. */
bool conn_tls_lost_only_close_notify(const struct gyre_conn *conn);

#endif
