/* HTTP/1's struct http_protocol, and those of its functions that deal with a request's head. */
#include "http/server/http1.h"

static struct http1_request_copy *copy_of(const struct gyre_http_request *request)
{
	return GYRE_CONTAINER_OF(request, struct http1_request_copy, request.base);
}

/* The only detached requests that have a head are copies. */
static struct http_field_index *index_of(const struct gyre_http_request *request)
{
	return request->is_detached ? &copy_of(request)->index : &http1_server_of(request)->index;
}

static struct gyre_http_text http1_head_part(const struct gyre_http_request *request,
					     enum http_head_part part)
{
	const struct http_head *head = &http1_exchange_of(request)->head;
	const char *bytes = http1_head_bytes(request);

	if (part == HTTP_PART_REQUEST_LINE)
		return http_text(bytes, http_end_of_line(bytes + head->fields));
	return http_span_text(bytes, part == HTTP_PART_QUERY ? head->query : head->host);
}

static struct gyre_http_text http1_find_header(const struct gyre_http_request *request,
					       const char *name, size_t index)
{
	return http_head_find_field(&http1_exchange_of(request)->head, http1_head_bytes(request),
				    index_of(request), name, index);
}

static bool http1_next_header(const struct gyre_http_request *request, size_t *cursor,
			      struct gyre_http_text *name, struct gyre_http_text *value)
{
	return http_head_next_field(&http1_exchange_of(request)->head, http1_head_bytes(request),
				    index_of(request), cursor, name, value);
}

/* RFC 9110 7.8: Upgrade counts only if Connection names it, and never in HTTP/1.0. */
static bool http1_may_upgrade(const struct gyre_http_request *request)
{
	return !http1_exchange_of(request)->format.is_1_0 && request->exchange->body_length == 0 &&
	       http_request_lists(request, "connection", "upgrade");
}

static int http1_demand(struct gyre_http_request *request, size_t *len)
{
	return gyre_conn_demand(request->conn, len);
}

static size_t http1_copy_size(const struct gyre_http_request *request)
{
	return sizeof(struct http1_request_copy) + http1_exchange_of(request)->head.len;
}

static void http1_copy(const struct gyre_http_request *request, struct gyre_http_request *to)
{
	const struct http_head *head = &http1_exchange_of(request)->head;
	struct http1_request_copy *copy = copy_of(to);

	memcpy(copy->bytes, http1_head_bytes(request), head->len);
	copy->head = http1_describe_head(head, copy->bytes);
	copy->index.count = 0;
	copy->request.base = *request;
	copy->request.base.head = &copy->head;
	copy->request.base.is_detached = true;
	copy->request.output = (struct http1_output){.conn = request->conn};
	copy->request.partial = NULL;
}

const struct http_protocol http1_protocol = {
	.head_part = http1_head_part,
	.find_header = http1_find_header,
	.next_header = http1_next_header,
	.invite_body = http1_invite_body,
	.send_response = http1_send_response,
	.send_canned = http1_send_canned,
	.send_head = http1_send_head,
	.send_body = http1_send_body,
	.end_body = http1_end_body,
	.framing_len = http1_framing_len,
	.submit_job = http1_submit_job,
	.may_upgrade = http1_may_upgrade,
	.upgrade = http1_upgrade,
	.demand = http1_demand,
	.defer = http1_defer,
	.reserve = http1_partial_reserve,
	.update = http1_defer_update,
	.release = http1_defer_release,
	.copy_size = http1_copy_size,
	.copy = http1_copy,
};
