/* Giving a worker and its connections their TLS state, taking it back, and gyre/tls.h's calls. */
#include "mem/lazy.h"
#include "stream/reply.h"
#include "stream/tls_slots.h"

#include <gyre/opts.h>

/* Every failure is counted, but a crowd must not fill the log. */
#define LOG_BURST 10
#define LOG_INTERVAL_US GYRE_SEC

int conn_table_enable_tls(struct conn_table *table, struct job_queue *jobs,
			  const struct tls_settings *settings)
{
	struct tls_table *tls = lazy_map(sizeof(*tls));

	if (!tls)
		return -ENOMEM;
	table->tls = tls;
	tls->slot_count = (size_t)table->net->flow_slab.count + 1; /* slots count from 1 */
	tls->aead = tls_aead_create(TLS_AEAD_FASTEST);
	tls->conns = lazy_map(tls->slot_count * sizeof(*tls->conns));
	tls->client_certs = lazy_map(tls->slot_count * sizeof(*tls->client_certs));
	if (!tls->aead || !tls->conns || !tls->client_certs ||
	    slab_init_lazy(&tls->outboxes, tls->slot_count, sizeof(struct outbox)) < 0 ||
	    handshake_slots_init(&tls->slots, jobs, settings) < 0) {
		conn_table_destroy_tls(table);
		return -ENOMEM;
	}
	tls->sealer_waker = wait_queues_add_waker(&table->ctx->wait_queues, conn_wake_sealer);
	return 0;
}

void conn_table_destroy_tls(struct conn_table *table)
{
	struct tls_table *tls = table->tls;

	if (!tls)
		return;
	slab_destroy(&tls->slots.slab);
	slab_destroy(&tls->outboxes);
	lazy_unmap(tls->client_certs, tls->slot_count * sizeof(*tls->client_certs), 0);
	lazy_unmap(tls->conns, tls->slot_count * sizeof(*tls->conns), 0);
	tls_aead_destroy(tls->aead);
	lazy_unmap(tls, sizeof(*tls), 0);
	table->tls = NULL;
}

uint32_t conn_table_handshakes(const struct conn_table *table)
{
	return table->tls ? slab_in_use(&table->tls->slots.slab) : 0;
}

/* The slab has one for every connection, so this cannot fail. */
struct outbox *conn_outbox(struct gyre_conn *conn)
{
	struct tls_table *table = conn_table(conn)->tls;
	struct outbox *outbox = conn->pending->outbox;

	if (outbox)
		return outbox;
	outbox = slab_take(&table->outboxes);
	memset(outbox, 0, offsetof(struct outbox, server_name) + 1);
	outbox->conn = conn;
	outbox->waiter.waker = table->sealer_waker;
	conn_pending(conn)->outbox = outbox;
	return outbox;
}

void conn_free_outbox(struct gyre_conn *conn)
{
	struct conn_table *table = conn_table(conn);
	struct outbox *outbox = conn->pending->outbox;

	if (!outbox)
		return;
	conn_leave_slots(conn);
	list_remove(&outbox->waiter.link);
	range_queue_clear(&table->store, &outbox->unsealed);
	slab_put(&table->tls->outboxes, outbox);
	conn_pending(conn)->outbox = NULL;
}

/* struct gyre_conn has no room for a pointer, so the state is found by the handle's slot. */
void conn_tls_attach(struct gyre_conn *conn, const struct gyre_tls *context)
{
	gyre_conn_handle(conn);
	conn->flags |= CONN_TLS;
	*conn_tls(conn) = (struct conn_tls){.state = CONN_TLS_HANDSHAKING,
					    .last_alert = TLS_ALERT_CLOSE_NOTIFY};
	conn_outbox(conn)->context = context;
}

/* For a handshake that ended because its stream did. */
static void count_lost_handshake(struct gyre_conn *conn)
{
	struct counters *counters = &conn_context(conn)->counters;

	if (stream_error(&conn->stream) == ETIMEDOUT)
		count_one(counters, COUNT_TLS_HANDSHAKES_TIMED_OUT);
	else if (stream_error(&conn->stream) == ECONNRESET)
		count_one(counters, COUNT_TLS_HANDSHAKES_ABANDONED);
}

void conn_tls_release(struct gyre_conn *conn)
{
	struct conn_tls *tls = conn_tls(conn);

	/* An outgoing connection without a slot may not even have connected. */
	if (tls->state == CONN_TLS_HANDSHAKING &&
	    (stream_is_incoming(&conn->stream) || conn->pending->outbox->handshake))
		count_lost_handshake(conn);
	conn_free_outbox(conn);
	tls_session_wipe(tls->has_keys ? conn_aead(conn) : NULL, &tls->session);
	conn->flags &= ~CONN_TLS;
}

void conn_tls_fail(struct gyre_conn *conn, int error, uint8_t alert)
{
	struct conn_tls *tls = conn_tls(conn);

	tls->last_alert = alert;
	conn->early_error = conn->early_error ?: error;
	conn_free_outbox(conn);
	if (conn_has_pending(conn))
		replies_abandon(conn);
	/* The state changes last, so that a handshake keeps its deadline in place of the linger. */
	gyre_conn_close(conn);
	tls->state = CONN_TLS_FAILED;
}

/* Anybody can make an incoming connection fail, so that is no cause for a warning. */
void conn_tls_log_failure(struct gyre_conn *conn, const char *what, const char *detail)
{
	struct conn_table *table = conn_table(conn);
	bool is_incoming = stream_is_incoming(&conn->stream);
	struct gyre_addr remote = gyre_conn_remote(conn);
	char text[GYRE_ADDR_TEXT_SIZE];

	if (rate_allows(&table->tls->log_rates[is_incoming], table->ctx->now_us, LOG_INTERVAL_US,
			LOG_BURST))
		gyre_log(is_incoming ? GYRE_LOG_INFO : GYRE_LOG_WARNING, "TLS %s %s: %s: %s",
			 is_incoming ? "from" : "to", gyre_addr_format(&remote, text), what,
			 detail);
}

/* A preface before TLS shows only in the stream's own count. */
static bool is_unused_connect(const struct gyre_conn *conn)
{
	return !stream_is_incoming(&conn->stream) && stream_is_opening(&conn->stream) &&
	       !(conn->flags & CONN_SHUT) && !conn->pending->newest_reply &&
	       conn_queued_bytes(conn) == 0 && stream_queued_bytes(&conn->stream) == 0;
}

int gyre_connect_set_tls(struct gyre_conn *conn, const struct gyre_tls *context, const char *name)
{
	CHECK_WORKER(conn_context(conn));
	if (!is_unused_connect(conn))
		return -EALREADY;
	context = context ?: conn_endpoint(conn)->tls;
	if (!context || context == GYRE_TLS_OFF || !tls_context_is_client(context) ||
	    !conn_table(conn)->tls || (name && !tls_is_server_name(name)))
		return -EINVAL;
	conn_tls_attach(conn, context);
	snprintf(conn->pending->outbox->server_name, TLS_NAME_SIZE, "%s", name ?: "");
	return 0;
}

int gyre_connect_send_preface(struct gyre_conn *conn, const void *data, size_t len)
{
	CHECK_WORKER(conn_context(conn));

	struct budget *budget = &conn_table(conn)->budget;

	if (!is_unused_connect(conn))
		return -EALREADY;
	if (len > GYRE_PREFACE_MAX)
		return -EMSGSIZE;
	if (!(conn->flags & CONN_TLS) || len == 0)
		return gyre_conn_send(conn, data, len);
	if (budget_spare(budget) < ranges_for(len))
		return -EAGAIN;
	stream_write(&conn->stream, &budget->free, data, len);
	return 0;
}

int gyre_conn_tls_info(const struct gyre_conn *conn, struct gyre_tls_info *theirs)
{
	CHECK_WORKER(conn_context(conn));

	static const char *const cipher_names[] = {[TLS_AES_128_GCM] = "AES-128-GCM",
						   [TLS_AES_256_GCM] = "AES-256-GCM",
						   [TLS_CHACHA20_POLY1305] = "CHACHA20-POLY1305"};

	if (!(conn->flags & CONN_TLS) || !conn_tls(conn)->has_keys)
		return -ENOTCONN;
	if (theirs->size < sizeof(theirs->size))
		return -EINVAL;

	const struct tls_table *table = conn_table(conn)->tls;
	const struct conn_tls *tls = conn_tls(conn);
	const struct client_cert *cert = &table->client_certs[conn->handle_slot];
	struct gyre_tls_info info = {
		.size = theirs->size,
		.version = tls->session.is_tls13 ? "TLSv1.3" : "TLSv1.2",
		.cipher = cipher_names[tls->session.cipher],
		.alpn = conn_endpoint(conn)->alpn.names + tls->alpn_offset,
		.is_resumed = tls->is_resumed,
		.server_name = table->opening == conn ? table->opening_name : "",
		.client_subject = tls->has_client_cert ? cert->subject : "",
		.client_fingerprint = tls->has_client_cert ? cert->fingerprint : "",
	};

	memset(theirs, 0, info.size);
	memcpy(theirs, &info, RTE_MIN(info.size, sizeof(info)));
	return 0;
}
