/*
 * An HTTP/1.1 server (RFC 9110 and 9112). Gyre reads the requests, refuses the malformed ones and
 * keeps the responses in order. While a client does not read, its requests wait, so a handler is
 * never refused room for its response and is never called twice unless it asks to be.
 *
 * When the service stops, each connection closes once it has answered the requests that had begun
 * to arrive.
 *
 * A request belongs to Gyre, and a pointer to one lasts for the callback that received it. Unless
 * its comment says otherwise, a function here may be called only from that callback.
 */
#ifndef GYRE_HTTP_H
#define GYRE_HTTP_H

#include <gyre/http_text.h>
#include <gyre/worker.h>

GYRE_BEGIN_DECLS

struct gyre_http_request;
struct gyre_http_job;
struct gyre_http_deferred;

/* The most that one callback may send, with chunk framing and 256 bytes for Gyre's headers. */
#define GYRE_HTTP_SEND_MAX ((size_t)32 * 1024)

/* The most of a request's body that one call of on_body gets. */
#define GYRE_HTTP_PIECE_MAX ((size_t)16 * 1024)

/* The length of a body that is not known before it ends. */
#define GYRE_HTTP_UNSIZED UINT64_MAX

struct gyre_http_opts {
	size_t size;

	/*
	 * Required. A request's head has come. Respond, offload, defer or read the body; a request
	 * that is left without a response gets 500. A body that is not read is discarded.
	 */
	void (*on_request)(struct gyre_http_request *request, void *arg);
	void *arg;

	size_t max_request_line; /* else 414; default 8 KiB */
	size_t max_head;	 /* else 431; with the request line; default 32 KiB, up to 1 MiB */
	uint64_t max_body;	 /* else 413; default 1 GiB */

	/* Requests that are partly received or deferred at one time; more wait. Default 8192. */
	size_t max_partial_requests;

	/*
	 * For a whole head to come, and then for each KiB of the body to come or a KiB of the
	 * responses to be read; else 408. Default 30 s.
	 */
	uint64_t request_timeout_us;

	/* Closes a connection on which nothing moves and no response is due. Default 60 s. */
	uint64_t idle_timeout_us;

	/* Optional, for a log. Gyre has refused a request by itself. It has no text to show. */
	void (*on_refusal)(struct gyre_http_request *request, unsigned int status, void *arg);
};

/*
 * Only from on_worker_start. Serves HTTP on local, which is read as in gyre_listen(). The listener
 * is an ordinary one, and the argument may be NULL. Fails as gyre_listen(), gyre_slab_create() and
 * gyre_timer_every() do; memory that a failed call took is freed when the worker stops.
 */
int gyre_http_listen(struct gyre_worker *worker, const struct gyre_addr *local,
		     const struct gyre_http_opts *opts, struct gyre_listener **listener);

/*
 * Gyre owns the text that the next seven calls give, which is as it was sent. It is there in
 * on_request, and in the on_resume of a request whose body was not read; otherwise there is none.
 */
struct gyre_http_text gyre_http_method(const struct gyre_http_request *request);

/* Starts with "/", or is the "*" of OPTIONS. Escapes and dot segments are left as they came. */
struct gyre_http_text gyre_http_path(const struct gyre_http_request *request);

/* What follows the first "?". */
struct gyre_http_text gyre_http_query(const struct gyre_http_request *request);

/* The host and port of an absolute target, or else the Host header. */
struct gyre_http_text gyre_http_host(const struct gyre_http_request *request);

/* The value of the index-th header of this name, in any case, counting from 0. */
struct gyre_http_text gyre_http_header(const struct gyre_http_request *request, const char *name,
				       size_t index);

/* Gives each header in turn, and then false. Start with *cursor at 0. */
bool gyre_http_next_header(const struct gyre_http_request *request, size_t *cursor,
			   struct gyre_http_text *name, struct gyre_http_text *value);

/* The whole request line, without its CRLF. */
struct gyre_http_text gyre_http_request_line(const struct gyre_http_request *request);

/* The length of the request's body: 0 without one, GYRE_HTTP_UNSIZED if it is chunked. */
uint64_t gyre_http_body_length(const struct gyre_http_request *request);

struct gyre_worker *gyre_http_worker(const struct gyre_http_request *request);

struct gyre_addr gyre_http_remote(const struct gyre_http_request *request);

/* An element of a table for gyre_http_route(). */
struct gyre_http_route {
	const char *method; /* NULL for any; "GET" takes HEAD too */

	/*
	 * Starts with "/", and is compared with the path as it was sent. A segment ":name" stands
	 * for any one that is not empty. A last segment "*name" stands for all the rest.
	 */
	const char *path;

	void (*on_request)(struct gyre_http_request *request, void *arg);
};

/*
 * Only from on_request. Passes the request and arg to the first route that fits it. If only the
 * method is wrong, answers 405 with Allow. Returns false, having done nothing, if no path fits.
 */
bool gyre_http_route(struct gyre_http_request *request, const struct gyre_http_route *routes,
		     size_t count, void *arg);

/* Only from a route's on_request. What ":name" or "*name" stood for, still escaped; or none. */
struct gyre_http_text gyre_http_route_value(const struct gyre_http_request *request,
					    const char *name);

struct gyre_http_field {
	const char *name;
	const char *value;
};

/* Headers that are checked and written out once, for any number of responses. A plain value. */
struct gyre_http_prepared {
	uint64_t opaque[32];
};

/*
 * Any thread. content_type may be NULL. Checks as gyre_http_respond() does, and gives -EMSGSIZE if
 * the lines take more than 248 bytes. After a failure, *prepared holds no headers.
 */
int gyre_http_prepare(struct gyre_http_prepared *prepared, const char *content_type,
		      const struct gyre_http_field *headers, size_t header_count);

/*
 * The caller keeps all that a response points to; Gyre copies it during the call. Gyre writes Date,
 * Content-Length, Transfer-Encoding and Connection itself, and leaves out the body for HEAD.
 */
struct gyre_http_response {
	size_t size;

	unsigned int status;	  /* from 200 to 599; default 200 */
	const char *content_type; /* optional */

	const struct gyre_http_field *headers;
	size_t header_count;

	const void *body;
	size_t len;

	const struct gyre_http_prepared *prepared; /* optional; goes before the other headers */
};

/*
 * Sends a whole response.
 *   -EINVAL    a status out of range, a body with 204, 205 or 304, a header that is Gyre's to
 *              write, a name that is not a token, or a control character such as a line break
 *   -EMSGSIZE  the head is above 8 KiB, or this callback would pass GYRE_HTTP_SEND_MAX
 *   -EALREADY  the request has a response, or has failed
 */
int gyre_http_respond(struct gyre_http_request *request, const struct gyre_http_response *response);

/*
 * Sends a response's head, for a body of length bytes, or GYRE_HTTP_UNSIZED, that follows through
 * gyre_http_write(). It ends when the request's last callback returns; if it is then short of
 * length, the connection closes. Fails as above, and with -EINVAL if response->len is not 0.
 */
int gyre_http_respond_begin(struct gyre_http_request *request,
			    const struct gyre_http_response *response, uint64_t length);

/*
 * Copies data to the body of the response.
 *   -EINVAL    no response is under way, or the body would pass its length
 *   -EMSGSIZE  this callback would pass GYRE_HTTP_SEND_MAX
 */
int gyre_http_write(struct gyre_http_request *request, const void *data, size_t len);

/*
 * The same by reference, unless the connection has no room; see gyre_conn_send_buf(). The caller
 * keeps its own reference. Also -EINVAL if out of bounds.
 */
int gyre_http_write_buf(struct gyre_http_request *request, struct gyre_buf *buf, size_t offset,
			size_t len);

struct gyre_http_body_opts {
	size_t size;

	/* Required. The next piece, never empty, without chunk framing. data lasts for the call. */
	void (*on_body)(struct gyre_http_request *request, uint64_t offset, const void *data,
			size_t len, void *arg);

	/*
	 * Optional. After the last on_body, exactly once. status is 0 if the whole body came.
	 * Otherwise nothing more can be sent, the connection closes, and status is:
	 *   -EBADMSG     the chunk framing is malformed
	 *   -EMSGSIZE    the body or its trailers are above their limit
	 *   -ETIMEDOUT   the client was too slow
	 *   -ECONNRESET  the connection ended first
	 */
	void (*on_end)(struct gyre_http_request *request, int status, void *arg);

	void *arg;
};

/*
 * Only from on_request, before responding. Asks for the body, even an empty one, and sends
 * "100 Continue" if the client waits for that. The response may start in any of the callbacks.
 *   -EINVAL    no on_body
 *   -EALREADY  the body has been asked for, or the request has a response
 */
int gyre_http_read_body(struct gyre_http_request *request, const struct gyre_http_body_opts *opts);

/* Runs on a pool, at most once. job and data, which may be unaligned, last for the call. */
typedef void gyre_http_job_fn(struct gyre_http_job *job, const void *data, size_t len);

/*
 * From on_request, on_end or on_resume. Copies data and leaves the response to fn. bound is the
 * most that the response's body, content type and headers will take, with 4 more for each header.
 * Later requests are handled meanwhile. If the connection ends first, fn may not run.
 *   -EAGAIN    no room now: call gyre_http_retry(), or respond with 503
 *   -EINVAL    no pool, or no fn
 *   -EMSGSIZE  len or bound is above GYRE_HTTP_SEND_MAX, or the response might not fit in
 *              tcp.send_buffer
 *   -EALREADY  the body is still being read, or the request has a response
 *   -EPIPE, -ESHUTDOWN  the connection is broken, or the service has stopped
 */
int gyre_http_offload(struct gyre_http_request *request, struct gyre_pool *pool,
		      gyre_http_job_fn *fn, const void *data, size_t len, size_t bound);

/*
 * Only on the pool, from the job's function; a job that returns without a response gets 500.
 * Fails as gyre_http_respond() does, with -EMSGSIZE for a response above the bound.
 */
int gyre_http_job_respond(struct gyre_http_job *job, const struct gyre_http_response *response);

/*
 * From on_request, after any of Gyre's calls was refused with -EAGAIN; return next. Holds the
 * connection until that call has room, then calls on_request again, from its start, with the
 * same request. -EALREADY if the body has been asked for, or the request has a response.
 *
 * Any callback of a deferred request may call it too, and then it is on_resume that follows.
 */
int gyre_http_retry(struct gyre_http_request *request);

struct gyre_http_defer_opts {
	size_t size;

	/*
	 * Required. Follows gyre_http_resume(), once the client has room for GYRE_HTTP_SEND_MAX.
	 * Respond, offload, write more of a response, or do nothing yet.
	 */
	void (*on_resume)(struct gyre_http_request *request, void *arg);

	/*
	 * Optional. The last callback, exactly once. status is 0 if the response has ended, and
	 * -ECONNRESET or -ETIMEDOUT if the connection ended first.
	 */
	gyre_wake_fn *on_release;

	void *arg;
};

/*
 * From on_request, or from on_end with status 0. Keeps the request until its response is whole or
 * gyre_http_end() is called, for an answer that waits for something or is of any length. The
 * connection's later requests wait, and no timeout runs. *deferred lasts until on_release.
 *   -EAGAIN    the worker has max_partial_requests
 *   -EINVAL    no on_resume
 *   -EALREADY  it is deferred, its body is still being read, or it has a whole response
 */
int gyre_http_defer(struct gyre_http_request *request, const struct gyre_http_defer_opts *opts,
		    struct gyre_http_deferred **deferred);

/* From any callback of the worker, even on_resume. Asks for one on_resume; calls don't add up. */
void gyre_http_resume(struct gyre_http_deferred *deferred);

/*
 * Makes this callback a deferred request's last. An unsized body ends there. A sized one that is
 * short closes the connection, and a request without a response gets 500.
 */
void gyre_http_end(struct gyre_http_request *request);

GYRE_END_DECLS

#endif
