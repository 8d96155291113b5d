/*
 * Parses a connection's input, and reports each request's head and body to exchange.c.
 *
 * A deferred request's head is left unconsumed, so that on_resume can see its text, until the body
 * is asked for. A task has its own copy of the head.
 */
#include "http/server/http1.h"

/*
 * Copies what the head has said so far to where the handler's calls and the response look for it.
 */
static inline void apply_head(struct http1_exchange *exchange)
{
	const struct http_head *head = &exchange->head;

	exchange->base.body_length = head->framing.body_length;
	exchange->base.is_head = head->flags & HTTP_IS_HEAD;
	exchange->format.head_only = exchange->base.is_head;
	exchange->format.is_1_0 = head->framing.flags & HTTP_IS_1_0;
	exchange->format.closes = !http_framing_persists(&head->framing);
	exchange->format.awaits_continue = head->flags & HTTP_EXPECTS_CONTINUE;
}

/*
 * While the service is stopping, has the response say "Connection: close" if it is known to be the
 * last. That is so if the rest of this request covers all the input that came before the stop. It
 * can't be known for a chunked request whose end is still unread, or for a response that has begun.
 */
static void close_if_last_before_stop(struct http1_request *request, size_t head_left,
				      uint64_t body_left)
{
	size_t left = request->drain_left;

	if (left != SIZE_MAX && (left <= head_left || left - head_left <= body_left))
		http1_exchange_of(&request->base)->format.closes = true;
}

static bool is_lame_duck(const struct http1_request *request)
{
	return gyre_worker_is_lame_duck(request->base.server->worker);
}

/*
 * A lame duck ends each connection with a response that says so, unless further requests have come.
 * The client then goes back to the balancer. If the connection stayed open until the stop, the
 * client's next request could cross our FIN.
 */
static void close_if_nothing_follows(struct http1_request *request, size_t head_len,
				     uint64_t body_length)
{
	const struct gyre_conn *conn = request->base.conn;
	size_t arrived = gyre_conn_unread(conn) + gyre_conn_unopened(conn);

	if (arrived <= head_len || arrived - head_len <= body_length)
		http1_exchange_of(&request->base)->format.closes = true;
}

static void start_body(struct http1_exchange *exchange)
{
	exchange->body = http_body_start(exchange->base.body_length);
	exchange->in_body = true;
}

/* Follows a complete response to a request that has a body, which may have to be discarded. */
__attribute__((noinline)) static void discard_rest_of_body(struct http1_request *request)
{
	struct http1_exchange *exchange = http1_exchange_of(&request->base);

	if (!exchange->in_body)
		start_body(exchange);
	if (request->output.is_last || exchange->body.state == HTTP_BODY_COMPLETE)
		http1_request_drop_partial(request);
}

/* Follows a complete response. Frees the exchange, unless an unread body has to be discarded. */
static inline void end_exchange(struct http1_request *request)
{
	struct http1_exchange *exchange = http1_exchange_of(&request->base);

	if (!http1_format_is_usual(&exchange->format))
		request->output.is_last = http1_format_is_last(exchange->format);
	if (exchange->base.body_length != 0)
		discard_rest_of_body(request);
	else
		http1_request_drop_partial(request);
}

__attribute__((noinline)) void http1_fail(struct http1_request *request, unsigned int status,
					  int error)
{
	struct http1_exchange *exchange = http1_exchange_of(&request->base);

	apply_head(exchange);
	exchange->format.closes = true;
	request->output.is_last = true;

	/* Only without a length or chunks can the client not tell that a body was cut. */
	request->output.is_cut = (exchange->base.response == HTTP_RESPONSE_STREAMING ||
				  exchange->base.response == HTTP_RESPONSE_CUT) &&
				 exchange->base.unwritten == GYRE_HTTP_UNSIZED &&
				 exchange->format.is_1_0;
	http_exchange_fail(&request->base, status, error);
}

/* Returns false if the request has been refused, because max_partial_requests is reached. */
static bool keep_or_refuse(struct http1_request *request)
{
	if (http1_partial_keep(&request->base))
		return true;
	http1_fail(request, HTTP_UNAVAILABLE, -ENOBUFS);
	return false;
}

/* Readies the exchange for whatever a head may ask. Returns false if the request is refused. */
__attribute__((noinline)) static bool prepare_exchange(struct http1_request *request)
{
	struct http1_exchange *exchange = http1_exchange_of(&request->base);
	uint64_t body_length = exchange->head.framing.body_length;

	apply_head(exchange);
	close_if_last_before_stop(request, exchange->head.len,
				  body_length == GYRE_HTTP_UNSIZED ? 0 : body_length);
	if (request->drain_left == SIZE_MAX && is_lame_duck(request))
		close_if_nothing_follows(request, exchange->head.len, body_length);
	return body_length == 0 || keep_or_refuse(request);
}

/* Acts on where the exchange stands after its callbacks. Returns how much of the head to consume.
 */
__attribute__((noinline)) static size_t follow_progress(struct http1_request *request,
							enum http_progress progress)
{
	struct http1_exchange *exchange = http1_exchange_of(&request->base);
	size_t head_left = exchange->in_body ? 0 : exchange->head.len;

	switch (progress) {
	case HTTP_ANSWERED:
		end_exchange(request);
		return head_left;
	case HTTP_ABORTED:
		http1_fail(request, 0, -ECANCELED);
		http1_request_drop_partial(request);
		return head_left;
	case HTTP_RETRY:
		http1_request_drop_partial(request);
		return 0;
	default:
		if (head_left == 0 ||
		    (!exchange->base.reader.on_body && !exchange->base.deferred->has_task))
			return 0;
		start_body(exchange);
		return head_left;
	}
}

/* Gives a complete head to the handler. Returns the bytes to consume. */
static size_t dispatch_request(struct http1_request *request, const struct http_head *parsed,
			       const char *bytes)
{
	struct http_request_head head = http1_describe_head(parsed, bytes);
	size_t head_len = parsed->len;
	enum http_progress progress;

	/* A new exchange is already right for a usual head, unless the service is leaving. */
	if ((!http_head_is_usual(parsed) || request->drain_left != SIZE_MAX ||
	     is_lame_duck(request)) &&
	    !prepare_exchange(request))
		return head_len;

	progress = http_exchange_start(&request->base, &head);

	/* The head has met its deadline. If a body follows, it gets a deadline of its own. */
	if (request->partial)
		http1_deadline_stop(request->partial);

	if (progress != HTTP_ANSWERED)
		return follow_progress(request, progress);
	end_exchange(request);
	return head_len;
}

size_t http1_receive_head(struct http1_request *request, struct http1_server *server,
			  struct http_head *head, const char *bytes, size_t len)
{
	size_t used = len;

	switch (http_parse_request_head(head, &server->head_limits, bytes, len, &server->index)) {
	case HTTP_HEAD_COMPLETE:
		return dispatch_request(request, head, bytes);
	case HTTP_HEAD_PARTIAL:
		return keep_or_refuse(request) ? 0 : len;
	case HTTP_HEAD_BLANK:
		used = head->len;
		break;
	case HTTP_HEAD_REFUSED:
		http1_fail(request, head->error_status, -EBADMSG);
		break;
	}
	http1_request_drop_partial(request);
	return used;
}

size_t http1_receive_body(struct http1_request *request, const char *bytes, size_t len)
{
	struct http1_server *server = http1_server_of(&request->base);
	struct http1_exchange *exchange = http1_exchange_of(&request->base);
	const struct gyre_http_deferred *deferred = exchange->base.deferred;
	enum http_progress progress = HTTP_WANTS_BODY;
	struct http_body *body = &exchange->body;
	struct gyre_http_text piece;
	struct http_body before;
	size_t used;

	if (!exchange->in_body)
		return follow_progress(request, HTTP_WANTS_BODY);
	if (deferred) {
		http1_invite_body(&request->base);
		len = len < deferred->body_allowed ? len : deferred->body_allowed;
	}
	close_if_last_before_stop(request, 0, body->remaining);
	before = *body;
	used = http_body_decode(body, &server->body_rules, bytes, len, &piece);
	http1_deadline_stop(request->partial); /* any progress earns a new deadline */
	if (piece.len > 0)
		progress = http_exchange_receive_body(&request->base, before.decoded, piece);
	if (request->base.keeps_piece) {
		*body = before;
		return 0;
	}

	if (body->state == HTTP_BODY_REFUSED) {
		http1_fail(request, body->error_status, http_body_error(body));
		http1_request_drop_partial(request);
		return used;
	}
	if (body->state == HTTP_BODY_COMPLETE)
		progress = http_exchange_end_body(&request->base);
	follow_progress(request, progress);
	return used;
}

size_t http1_resume_deferred(struct http1_request *request, const char *bytes)
{
	struct http1_exchange *exchange = http1_exchange_of(&request->base);
	struct http_request_head head;
	enum http_progress progress;

	if (exchange->base.response == HTTP_RESPONSE_NONE)
		close_if_last_before_stop(request, exchange->in_body ? 0 : exchange->head.len, 0);
	if (!exchange->in_body)
		head = http1_describe_head(&exchange->head, bytes);
	http1_server_of(&request->base)->index.count = 0; /* other heads have used it since */
	progress = http_exchange_resume(&request->base, exchange->in_body ? NULL : &head);

	/* A response that has made progress earns a new deadline. */
	if (request->base.allowance < GYRE_HTTP_SEND_MAX)
		http1_deadline_stop(request->partial);
	return follow_progress(request, progress);
}
