/*
 * TLS 1.3 and 1.2, for listeners and connectors. A pool does each handshake, so none delays a
 * worker, and the worker then seals and opens the records itself. A handler sees only plaintext.
 *
 * Most servers need none of these calls. If tls.cert is set, each listener on the service's port
 * speaks TLS, or else also listens with TLS on tls.port if that is set too.
 *
 * on_open runs when the handshake is done. An incoming connection whose handshake fails is never
 * shown to the program. on_end follows only the peer's close_notify, and shutting down sends ours.
 * on_close can also get:
 *   -EKEYREJECTED  the server's certificate is not trusted, has expired or is for another name
 *   -EPROTO        the handshake failed in another way, or the peer sent an alert
 *   -EBADMSG       a record failed its check
 *   -ECONNRESET    the stream ended without close_notify, so it may have been cut
 */
#ifndef GYRE_TLS_H
#define GYRE_TLS_H

#include <gyre/types.h>

GYRE_BEGIN_DECLS

/* As gyre_conn_opts.tls, this keeps a listener on the service's port plain despite tls.cert. */
#define GYRE_TLS_OFF ((const struct gyre_tls *)1)

/* PEM files. The first has the certificate and then its chain. They may be one file. */
struct gyre_tls_cert {
	const char *cert_file, *key_file;
};

struct gyre_tls_opts {
	size_t size;

	/*
	 * A server needs at least one. It uses those that cover the name which the client asks for,
	 * or else the first. A client may have one, to show if the server asks.
	 */
	const struct gyre_tls_cert *certs;
	size_t cert_count;

	/*
	 * A PEM file of authorities. A client trusts these in place of the system's. A server lets
	 * in only the clients that have a certificate from one of them.
	 */
	const char *ca_file;

	bool allows_anonymous_clients; /* a server with a ca_file also lets in those that show none
					*/
	bool trusts_any_server; /* a client checks nothing, so anybody can read its traffic */
};

/*
 * Only from on_worker_start. These read the files, and do so again on each SIGHUP. The result lasts
 * as long as the service. Workers that give the same options share one, with its ticket keys. For a
 * client, opts may be NULL.
 *   -EINVAL  a file is missing or unusable; the log names it and says why
 *   -EPERM   not called from on_worker_start
 */
int gyre_tls_server_create(struct gyre_worker *worker, const struct gyre_tls_opts *opts,
			   const struct gyre_tls **tls);
int gyre_tls_client_create(struct gyre_worker *worker, const struct gyre_tls_opts *opts,
			   const struct gyre_tls **tls);

/*
 * Any thread but a worker. These read the files as the calls above would, and keep nothing. They
 * are for check_settings, so that --check finds a bad file. They return NULL, or what is wrong, in
 * a text that lasts until the thread's next such call.
 */
const char *gyre_tls_server_check(const struct gyre_tls_opts *opts);
const char *gyre_tls_client_check(const struct gyre_tls_opts *opts);

/* Returns the server's side that [tls] describes, or NULL if tls.cert is not set. */
const struct gyre_tls *gyre_worker_tls(const struct gyre_worker *worker);

/*
 * Call this right after gyre_connect(), before any send. The connection uses this client's side, or
 * its connector's if tls is NULL. It asks for the name, and the server's certificate must cover it.
 * Without a name, the certificate must cover the address.
 *   -EINVAL    there is no client's side, or the name is not a host's name or address
 *   -EALREADY  it is too late
 */
int gyre_connect_set_tls(struct gyre_conn *conn, const struct gyre_tls *tls, const char *name);

/* The most bytes that gyre_connect_send_preface() takes. */
#define GYRE_PREFACE_MAX ((size_t)1024)

/*
 * Sends bytes in the clear before the handshake of TLS, such as the header of the PROXY protocol.
 * Call it in the callback that called gyre_connect(), after any gyre_connect_set_tls(). Without
 * TLS it is an ordinary send.
 *   -EAGAIN    memory.budget is spent
 *   -EMSGSIZE  len is above GYRE_PREFACE_MAX
 *   -EALREADY  it is too late, or the connection has sent something
 */
int gyre_connect_send_preface(struct gyre_conn *conn, const void *data, size_t len);

/* Every string is constant, or lasts as its comment says. */
struct gyre_tls_info {
	size_t size;

	const char *version; /* "TLSv1.3" or "TLSv1.2" */
	const char *cipher;  /* "AES-128-GCM", "AES-256-GCM" or "CHACHA20-POLY1305" */
	const char *alpn;    /* the protocol that was agreed, or "" */
	bool is_resumed;

	/* The name that the client asked for, or "". It is known only during on_open. */
	const char *server_name;

	/*
	 * The subject of a client's certificate, as in "CN=ann,O=Example" (RFC 4514), and its
	 * SHA-256 in hex. Both are "" if it showed none, and last as long as the connection.
	 */
	const char *client_subject, *client_fingerprint;
};

/* Fills in *info, whose size you set first. Returns -ENOTCONN unless a handshake has been done. */
int gyre_conn_tls_info(const struct gyre_conn *conn, struct gyre_tls_info *info);

GYRE_END_DECLS

#endif
