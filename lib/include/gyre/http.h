/*
 * An HTTP/1.1 server (RFC 9110 and 9112). Gyre reads the requests, refuses the malformed ones and
 * keeps the responses in order. While a client is not reading, its requests wait. So a handler is
 * never refused room for its response, and is never called twice unless it asks to be.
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
#include <gyre/task.h>
#include <gyre/tls.h>

GYRE_BEGIN_DECLS

struct gyre_http_request;
struct gyre_http_job;
struct gyre_http_deferred;
struct gyre_http_router;
struct gyre_http_canned;

/*
 * The most bytes that one callback may stream, and is sure to have room for. Count chunk framing,
 * and 256 for Gyre's headers.
 */
#define GYRE_HTTP_SEND_MAX ((size_t)32 * 1024)

/*
 * A handler that runs as a task; see gyre_http_run_task(). Return 0 once you have responded. If you
 * have not, a status from 400 to 599 is sent to the client. A negative errno is logged, and gives
 * 504 for -ETIMEDOUT, 503 for -EAGAIN and -ENOBUFS, and otherwise 500. Anything but 0 aborts a
 * response that is under way.
 */
typedef int gyre_http_task_fn(struct gyre_task *task, struct gyre_http_request *request, void *arg);

struct gyre_http_opts {
	size_t size;

	/*
	 * Required, unless on_task is set. A request's head has come. Respond, call
	 * gyre_http_offload(), defer or read the body; a request that is left without a response
	 * gets 500. A body that is not read is discarded.
	 */
	void (*on_request)(struct gyre_http_request *request, void *arg);
	void *arg;

	/* A longer request line gets 414. Default 8 KiB. */
	size_t max_request_line;

	/* A longer head, counting the request line, gets 431. Default 32 KiB, and at most 1 MiB. */
	size_t max_head;

	/* A longer body gets 413. Default 1 GiB. */
	uint64_t max_body;

	/*
	 * How many requests may be partly received or deferred at once. Beyond it, a request that
	 * has a body or arrives in parts gets 503. Default: one for each connection, so no limit.
	 */
	size_t max_partial_requests;

	/*
	 * How long a client has to send a whole head. After that, it may pause this long within the
	 * body, unless it has responses to read. A slower client gets 408. Default 30 s.
	 */
	uint64_t request_timeout_us;

	/* Closes a connection on which nothing moves and no response is due. Default 60 s. */
	uint64_t idle_timeout_us;

	/*
	 * Optional, for logging. Gyre has refused a request. The request's text is not available.
	 */
	void (*on_refusal)(struct gyre_http_request *request, unsigned int status, void *arg);

	/*
	 * A client that has sent FIN may be waiting for its response, or may have gone. Its
	 * deferred request ends after this long in which the handler has sent nothing and the
	 * client has had nothing to read. It gets 503 if the response has not begun. Default 30 s.
	 */
	uint64_t half_close_timeout_us;

	/* In place of on_request: runs every request as gyre_http_run_task() does, with arg. */
	gyre_http_task_fn *on_task;

	/* Zeroed bytes for each deferred request's gyre_http_state(); up to 64 KiB. */
	size_t state_size;

	/* As in gyre_conn_opts. Without it, the service's port follows the [tls] settings. */
	const struct gyre_tls *tls;
};

/*
 * Only from on_worker_start. Serves HTTP on local, which has the same meaning as in gyre_listen().
 * Unless listener is NULL, it gets an ordinary listener. Fails as gyre_listen(), gyre_slab_create()
 * and gyre_timer_every() do. Memory that a failed call took is freed when the worker stops.
 */
int gyre_http_listen(struct gyre_worker *worker, const struct gyre_addr *local,
		     const struct gyre_http_opts *opts, struct gyre_listener **listener);

/*
 * The next seven calls give text from the request's head, exactly as it was sent. Gyre owns the
 * text. It is available in on_request, throughout a task, and in the on_resume of a request whose
 * body was not asked for. In any other callback, its data is NULL.
 */
struct gyre_http_text gyre_http_method(const struct gyre_http_request *request);

/* The path starts with "/", or is the "*" of OPTIONS. Escapes and dot segments are left alone. */
struct gyre_http_text gyre_http_path(const struct gyre_http_request *request);

/* The part of the target that follows the first "?". */
struct gyre_http_text gyre_http_query(const struct gyre_http_request *request);

/* The host and port of an absolute target, or else the Host header. */
struct gyre_http_text gyre_http_host(const struct gyre_http_request *request);

/* The value of the index-th header of this name, counting from 0. The name's case is ignored. */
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

/* Whether the request came over TLS. */
bool gyre_http_is_tls(const struct gyre_http_request *request);

/*
 * Does gyre_conn_tls_info() for the request's connection. A task must copy the client's subject and
 * fingerprint before it waits, because the connection may end meanwhile.
 *   -ENOTCONN  the request did not come over TLS
 *   -EPIPE     the task's request has ended
 */
int gyre_http_tls_info(const struct gyre_http_request *request, struct gyre_tls_info *info);

/* An element of a table for gyre_http_route() or gyre_http_router_create(). */
struct gyre_http_route {
	const char *method; /* NULL matches any method, and "GET" also matches HEAD */

	/*
	 * Starts with "/", and is compared with the path as it was sent. A segment ":name" stands
	 * for any one segment that is not empty. A last segment "*name" stands for all the rest.
	 */
	const char *path;

	void (*on_request)(struct gyre_http_request *request, void *arg);
};

/*
 * Only from on_request. Passes the request and arg to the first route that matches. If only the
 * method is wrong, answers 405 with Allow. If no path matches, does nothing and returns false.
 */
bool gyre_http_route(struct gyre_http_request *request, const struct gyre_http_route *routes,
		     size_t count, void *arg);

/*
 * Only where the heap is allowed: in main(), on_worker_start, a job or a thread of
 * your own, but not in a handler. Copies a table of routes with its strings,
 * and indexes it. The router never changes, so all workers may share it.
 *   -EINVAL  there are over 65,536 routes, or one has no on_request, or has a path that does not
 *            start with "/", has over 32 segments or goes on after "*name"
 *   -ENOMEM  the heap is full
 */
int gyre_http_router_create(const struct gyre_http_route *routes, size_t count,
			    struct gyre_http_router **router);

/* Only where the heap is allowed, once no worker uses the router. It may be NULL. */
void gyre_http_router_free(struct gyre_http_router *router);

/*
 * Only from on_request. Does what gyre_http_route() does with the router's table, without looking
 * at the routes that do not fit the path.
 */
bool gyre_http_dispatch(struct gyre_http_request *request, const struct gyre_http_router *router,
			void *arg);

/*
 * Only from a route's on_request. Gives the text that ":name" or "*name" matched, still escaped.
 * Its data is NULL if the route has no such name.
 */
struct gyre_http_text gyre_http_route_value(const struct gyre_http_request *request,
					    const char *name);

struct gyre_http_field {
	const char *name;
	const char *value;
};

/* Headers that are checked and formatted once, for any number of responses. It may be copied. */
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
 * Sends a whole response, whose body may have up to tcp.send_buffer bytes. If a request is left
 * without a response after a failure, the log says why.
 *   -EINVAL    a status out of range, a body with 204, 205 or 304, a header that is Gyre's to
 *              write, a name that is not a token, or a control character such as a line break
 *   -EMSGSIZE  the head is above 8 KiB, or the body is above tcp.send_buffer
 *   -EAGAIN    the response is above GYRE_HTTP_SEND_MAX, and memory.budget is spent: call
 *              gyre_http_retry(), or leave it and the client gets 503
 *   -EALREADY  the request has a response, or has failed
 */
int gyre_http_respond(struct gyre_http_request *request, const struct gyre_http_response *response);

/*
 * Only where the heap is allowed, as for gyre_http_router_create(). Checks, copies and formats a
 * response that is always the same. All workers may share the result. Fails as gyre_http_respond()
 * does, with -EMSGSIZE above GYRE_HTTP_SEND_MAX, and with -ENOMEM.
 */
int gyre_http_canned_create(const struct gyre_http_response *response,
			    struct gyre_http_canned **canned);

/* Only where the heap is allowed, once no worker uses the response. It may be NULL. */
void gyre_http_canned_free(struct gyre_http_canned *canned);

/*
 * Sends what gyre_http_respond() would send for the original response, with the current date. Fails
 * only with -EALREADY.
 */
int gyre_http_respond_canned(struct gyre_http_request *request,
			     const struct gyre_http_canned *canned);

/*
 * Sends a response's head, for a body of length bytes, or GYRE_HTTP_UNSIZED, that follows through
 * gyre_http_write(). The body ends when the request's last callback returns. If it is then short
 * of length, the connection closes. Fails as gyre_http_respond() does, and with -EINVAL if
 * response->len is not 0.
 */
int gyre_http_respond_begin(struct gyre_http_request *request,
			    const struct gyre_http_response *response, uint64_t length);

/*
 * Copies data to the body of the response.
 *   -EINVAL    no response is under way, or the body would pass its length
 *   -EMSGSIZE  this callback would pass GYRE_HTTP_SEND_MAX; unless a later write succeeds, the
 *              response is aborted when it ends
 */
int gyre_http_write(struct gyre_http_request *request, const void *data, size_t len);

/*
 * Adds part of a buffer to the body by reference, as gyre_conn_send_buf() does, or copies it if the
 * connection has no room. The caller keeps its own reference. Fails as gyre_http_write() does, and
 * with -EINVAL if the part is out of bounds.
 */
int gyre_http_write_buf(struct gyre_http_request *request, struct gyre_buf *buf, size_t offset,
			size_t len);

/*
 * Cuts a streamed response short, so that the client knows that it is not whole: the connection
 * closes without the last chunk, or with a reset for HTTP/1.0. What has been written still arrives.
 * If no response is under way, it does what gyre_http_end() does.
 */
void gyre_http_abort(struct gyre_http_request *request);

struct gyre_http_body_opts {
	size_t size;

	/*
	 * Required. Gets the next piece of the body, without chunk framing. A piece has from 1 to
	 * GYRE_HTTP_PIECE_MAX bytes, and data lasts for the call.
	 */
	void (*on_body)(struct gyre_http_request *request, uint64_t offset, const void *data,
			size_t len, void *arg);

	/*
	 * Optional. Runs exactly once, after the last on_body. status is 0 if the whole body came.
	 * Otherwise nothing more can be sent, and status is:
	 *   -EBADMSG     the chunk framing is malformed
	 *   -EMSGSIZE    the body or its trailers are above their limit
	 *   -ETIMEDOUT   the client was too slow
	 *   -ECONNRESET  the connection ended first
	 *   -ECANCELED   you aborted the response, or ended a deferred one, first
	 */
	void (*on_end)(struct gyre_http_request *request, int status, void *arg);

	void *arg;
};

/*
 * From on_request, before responding, or from on_resume. Asks for the body, even an empty one, and
 * sends "100 Continue" if the client waits for that. So a request that is deferred first, to check
 * a token, has not been invited to send it. The response may start in any of the callbacks.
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
 *   -EMSGSIZE  len is above GYRE_HTTP_SEND_MAX, bound is above 1 MiB, or the response might not
 *              fit in tcp.send_buffer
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
 * Call this from on_request after any of Gyre's calls was refused with -EAGAIN, and then return.
 * Gyre holds the connection until that call has room, and then calls on_request again with the same
 * request. Fails with -EALREADY if the body has been asked for, or the request has a response.
 *
 * Any callback of a deferred request may call it too. Gyre then calls on_resume instead.
 */
int gyre_http_retry(struct gyre_http_request *request);

struct gyre_http_defer_opts {
	size_t size;

	/*
	 * Required. Follows gyre_http_resume(), once the client wants more bytes. Respond, call
	 * gyre_http_offload(), write more of a response, or do nothing yet. It may always send
	 * GYRE_HTTP_SEND_MAX, but gyre_http_demand() says how much is worth sending.
	 */
	void (*on_resume)(struct gyre_http_request *request, void *arg);

	/*
	 * Optional. Runs last, and exactly once: when the request has ended and its jobs are over.
	 * status is 0 if the response has ended, -ECANCELED if it was cut by gyre_http_abort(), and
	 * -ECONNRESET or -ETIMEDOUT if the connection ended first. half_close_timeout_us also gives
	 * -ETIMEDOUT. A body that fails gives the status of its on_end.
	 */
	gyre_wake_fn *on_release;

	void *arg; /* default: gyre_http_state() */

	/*
	 * Optional. The client has sent FIN, so it may have gone; and the service has begun to
	 * stop. Each runs at most once, also if that happened before the request was deferred. To
	 * end the request, call gyre_http_resume().
	 */
	void (*on_peer_shutdown)(struct gyre_http_deferred *deferred, void *arg);
	void (*on_drain)(struct gyre_http_deferred *deferred, void *arg);
};

/*
 * From on_request, on_body, or on_end with status 0. Keeps the request until its response is whole
 * or gyre_http_end() is called. Use it for a response that has to wait for something, or that is
 * too long for one callback. The connection's later requests wait. Unless the body is being read,
 * no timeout runs until the client sends FIN, which starts half_close_timeout_us.
 *
 * *deferred lasts until on_release, which comes whenever the client chooses to leave. So give a
 * timer, a mail or another connection a gyre_http_handle, and give a job to gyre_http_submit().
 *   -EAGAIN    max_partial_requests is set, and the worker already has that many
 *   -EINVAL    no on_resume
 *   -EALREADY  it is deferred, or it has a whole response
 */
int gyre_http_defer(struct gyre_http_request *request, const struct gyre_http_defer_opts *opts,
		    struct gyre_http_deferred **deferred);

/* Returns the listener's state_size bytes, which last until on_release returns, or else NULL. */
void *gyre_http_state(const struct gyre_http_deferred *deferred);

/*
 * Returns the arg of the request's deferral, or NULL if gyre_http_defer() has not kept it. With it,
 * on_refusal can tell that a request is one whose on_release is still to come.
 */
void *gyre_http_defer_arg(const struct gyre_http_request *request);

/* Names a deferred request without keeping it. Copy it anywhere. All zeroes names no request. */
struct gyre_http_handle {
	uint64_t opaque[4];
};

/* From any callback of the worker. */
struct gyre_http_handle gyre_http_deferred_handle(struct gyre_http_deferred *deferred);

/*
 * From any callback of the worker. Returns the handle's request, or NULL if that has ended or is
 * another worker's. It never returns a later request, even one on the same connection.
 */
struct gyre_http_deferred *gyre_http_find(struct gyre_worker *worker,
					  struct gyre_http_handle handle);

/*
 * From any callback of the worker. Runs fn on the pool with the deferral's arg, and then has
 * on_resume called, once all the request's jobs are done. If the request ends first, a job that has
 * not started is cancelled, and on_release waits for one that has. So fn may use gyre_http_state().
 * Fails as gyre_job_submit() does, and with -EPIPE if the request has ended.
 */
int gyre_http_submit(struct gyre_http_deferred *deferred, struct gyre_pool *pool,
		     void (*fn)(void *arg));

/*
 * From any callback of the worker. Lets on_body have only len more bytes, in place of any earlier
 * limit. 0 pauses the body, so that the client's window closes, and SIZE_MAX, which is how a
 * request starts, removes the limit. request_timeout_us does not run during a pause, and the end of
 * a chunked body is not seen until the pause is over.
 */
void gyre_http_allow_body(struct gyre_http_deferred *deferred, size_t len);

/*
 * From any callback of the worker, even on_resume. Asks for one call of on_resume. Asking again
 * before that call has no further effect.
 */
void gyre_http_resume(struct gyre_http_deferred *deferred);

/*
 * From any callback of the worker. Sets *len to how many more bytes the client could take within
 * about a round trip, as gyre_conn_demand() does. That may be more than one callback can send.
 * Produce no more than that, and a client that stops reading costs only a few KiB. In on_resume,
 * ask before you write.
 *   -EAGAIN  enough is queued; on_resume follows when more is wanted
 *   -EPIPE   the connection is broken; on_release follows
 */
int gyre_http_demand(struct gyre_http_deferred *deferred, size_t *len);

/*
 * Makes this callback a deferred request's last. An unsized body ends there. A sized body that is
 * short closes the connection, and a request without a response gets 500.
 */
void gyre_http_end(struct gyre_http_request *request);

/*
 * Only from on_request or a route, before anything else is done with the request. Runs fn as a task
 * until it first waits, and keeps the request until fn returns. The worker needs
 * gyre_tasks_enable(). If no stack can be had, the client gets 503, and if the head is above 64
 * KiB, 431. If the client leaves before its response is whole, the task is cancelled.
 *
 * The task and its children may use the request throughout, and its text lasts as long. The calls
 * that respond and write take any length, and wait for the client as gyre_await_room() does. They
 * also fail with -EPIPE once no more is wanted: the request has ended, or was HEAD and has its
 * head. One child at a time may send, and one may read. The calls that take callbacks give
 * -EALREADY.
 *
 * After the task's deadline, a write fails as any wait does, and aborts the response. But
 * gyre_http_respond() still sends a response that needs no waiting, such as a 504 or a 408. It
 * lets no other work go first either, so do not retry it in a loop.
 */
void gyre_http_run_task(struct gyre_http_request *request, gyre_http_task_fn *fn, void *arg);

/*
 * Waits for some of the request's body, and copies up to size bytes, which must not be 0. Sets
 * *len, to 0 at the body's end. The first call sends "100 Continue" if the client waits for that.
 * Fails as a wait does, with a status of on_end, or with -ENOBUFS if the body is slow and older
 * slow peers hold their whole share of the stacks. A task that returns that error answers 503.
 */
int gyre_await_body(struct gyre_task *task, struct gyre_http_request *request, void *buffer,
		    size_t size, size_t *len);

/* Waits for all the rest of the body. Fails with -EMSGSIZE if that is more than size bytes. */
int gyre_await_whole_body(struct gyre_task *task, struct gyre_http_request *request, void *buffer,
			  size_t size, size_t *len);

/*
 * Returns whether this is an HTTP/1.1 request without a body that asks to switch to this protocol
 * (RFC 9110 7.8). It needs the request's text.
 */
bool gyre_http_wants_upgrade(const struct gyre_http_request *request, const char *protocol);

struct gyre_http_upgrade_opts {
	size_t size;

	const char *protocol; /* such as "websocket" */

	/* Sent beside Upgrade and Connection, which Gyre writes. */
	const struct gyre_http_field *headers;
	size_t header_count;

	const struct gyre_handlers *handlers; /* from gyre_handlers_create() */
};

/*
 * From on_request, on_resume or a task. Sends 101, and gives the connection the handlers, as
 * gyre_conn_set_handlers() does, with a NULL state. You may then set its state and send at once.
 * The bytes that follow the request go to the new on_data. Fails as gyre_http_respond() does, and:
 *   -EINVAL  no handlers, or gyre_http_wants_upgrade() is false
 *   -EPIPE   the connection is broken
 */
int gyre_http_upgrade(struct gyre_http_request *request, const struct gyre_http_upgrade_opts *opts,
		      struct gyre_conn **conn);

GYRE_END_DECLS

#endif
