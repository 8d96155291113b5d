/* Walks through the lines of a request's head, and applies the rules that only requests have. */
#include "http/parser/request_head.h"

#include "http/parser/scan.h"

/* RFC 9112 3.2: a second Host header, or an invalid one, gets 400. */
static unsigned int read_host(struct http_head *head, const char *bytes,
			      struct gyre_http_text value)
{
	if ((head->flags & HTTP_HAS_HOST) ||
	    http_skip(value.data, HTTP_AUTHORITY) != value.data + value.len)
		return HTTP_BAD_REQUEST;
	head->flags |= HTTP_HAS_HOST;

	/* RFC 9112 3.2.2: the host in an absolute target overrides the header. */
	if (head->host.offset == 0)
		head->host = http_span(bytes, value);
	return 0;
}

/* RFC 9110 10.1.1: the Expect header is ignored in HTTP/1.0. */
static void read_expectations(struct http_head *head, struct gyre_http_text list)
{
	struct gyre_http_text expectation;

	if (head->framing.flags & HTTP_IS_1_0)
		return;
	while (gyre_http_list_next(&list, &expectation))
		head->flags |= http_is_word(expectation, "100-continue") ? HTTP_EXPECTS_CONTINUE
									 : HTTP_EXPECTS_OTHER;
}

/*
 * Takes note of a header whose syntax is right. Returns 0, or the status that refuses it. A name
 * that is added here must also be added to is_notable() in scan.c.
 */
static inline unsigned int read_field(struct http_head *head, const char *bytes,
				      struct gyre_http_text name, struct gyre_http_text value)
{
	if (http_is_word(name, "host"))
		return read_host(head, bytes, value);
	if (!http_framing_read_field(&head->framing, HTTP_REQUEST, name, value))
		return HTTP_BAD_REQUEST;
	if (http_is_word(name, "expect"))
		read_expectations(head, value);
	return 0;
}

/* Returns 0, or the status that refuses the line. */
static unsigned int parse_field(struct http_head *head, const char *bytes, const char *line,
				const char *end)
{
	struct gyre_http_text name, value;

	if (!http_field_split(line, end, &name, &value) || http_has_control(value))
		return HTTP_BAD_REQUEST;
	return read_field(head, bytes, name, value);
}

/* Makes the checks that need all the headers. Returns 0, or the status that refuses the head. */
static inline unsigned int check_whole_head(struct http_head *head,
					    const struct http_head_limits *limits)
{
	struct http_framing *framing = &head->framing;

	/* RFC 9112 3.2: HTTP/1.1 requires a Host header. */
	if (!(head->flags & HTTP_HAS_HOST) && !(framing->flags & HTTP_IS_1_0))
		return HTTP_BAD_REQUEST;

	switch (http_framing_finish(framing, HTTP_REQUEST)) {
	case HTTP_ENDS_AT_LENGTH:
		if (framing->body_length == 0)
			head->flags &= ~HTTP_EXPECTS_CONTINUE;
		else if (framing->body_length > limits->body ||
			 framing->body_length == HTTP_LENGTH_OVERFLOW)
			return HTTP_CONTENT_TOO_LARGE;
		break;
	case HTTP_ENDS_AT_LAST_CHUNK:
		if (framing->flags & HTTP_OTHER_CODING)
			return HTTP_NOT_IMPLEMENTED;
		break;
	default:
		return HTTP_BAD_REQUEST;
	}
	return head->flags & HTTP_EXPECTS_OTHER ? HTTP_EXPECTATION_FAILED : 0;
}

static enum http_head_result refuse(struct http_head *head, unsigned int status)
{
	head->error_status = status;
	return HTTP_HEAD_REFUSED;
}

/*
 * RFC 9112 2.2 lets a bare LF end a line. Scripts end every line so, or only the empty one, as echo
 * does. But after a request line with CRLF, a proxy may have taken a header's bare LF for part of
 * its value, and so have missed the header that follows. That is refused.
 */
static bool may_end_in_bare_lf(const struct http_head *head, const char *bytes, bool is_empty)
{
	return is_empty || head->fields == 0 ||
	       !http_line_ends_in_crlf(bytes, bytes + head->fields - 1);
}

/*
 * Takes the next line if it ends within limit, and points *end at its CRLF or LF. too_long is the
 * status for a line that passes the limit. Returns HTTP_HEAD_COMPLETE if the line is whole.
 */
static inline enum http_head_result take_line(struct http_head *head, const char *bytes, size_t len,
					      size_t limit, unsigned int too_long, const char **end)
{
	const char *line = bytes + head->len;
	const char *line_feed =
		http_find_line_feed(bytes, len < limit ? len : limit, &head->searched);

	if (!line_feed)
		return len < limit ? HTTP_HEAD_PARTIAL : refuse(head, too_long);
	head->len = head->searched;
	*end = line_feed - http_line_ends_in_crlf(line, line_feed);
	if (*end != line_feed)
		return HTTP_HEAD_COMPLETE;
	if (!may_end_in_bare_lf(head, bytes, line == line_feed))
		return refuse(head, HTTP_BAD_REQUEST);

	/* Even if a proxy has read this head differently, no request can be smuggled behind it. */
	head->framing.flags |= HTTP_ASKS_CLOSE;
	return HTTP_HEAD_COMPLETE;
}

__attribute__((noinline)) enum http_head_result
http_parse_request_lines(struct http_head *head, const struct http_head_limits *limits,
			 const char *bytes, size_t len)
{
	enum http_head_result result;
	unsigned int error_status = 0;
	const char *end = NULL;

	if (head->len == 0) {
		result = take_line(head, bytes, len, limits->request_line, HTTP_URI_TOO_LONG, &end);
		if (result != HTTP_HEAD_COMPLETE)
			return result;
		if (end == bytes)
			return HTTP_HEAD_BLANK;
		head->fields = head->len;
		error_status = http_parse_request_line(head, bytes, end);
	}
	while (error_status == 0) {
		const char *line = bytes + head->len;

		result = take_line(head, bytes, len, limits->head, HTTP_FIELDS_TOO_LARGE, &end);
		if (result != HTTP_HEAD_COMPLETE)
			return result;
		if (end == line) {
			error_status = check_whole_head(head, limits);
			break;
		}
		error_status = parse_field(head, bytes, line, end);
	}
	return error_status ? refuse(head, error_status) : HTTP_HEAD_COMPLETE;
}

/* Reads the headers that the scanner has marked. Returns 0, or the status that refuses one. */
__attribute__((noinline)) static unsigned int read_notable(struct http_head *head,
							   const char *bytes,
							   const struct http_field_index *index,
							   uint64_t notable)
{
	for (; notable; notable &= notable - 1) {
		size_t number = __builtin_ctzll(notable);
		unsigned int error_status =
			read_field(head, bytes, http_indexed_name(index, bytes, number),
				   http_indexed_value(index, bytes, number));

		if (error_status) {
			head->len = head->searched = index->lines[number + 1].offset;
			return error_status;
		}
	}
	return 0;
}

enum http_head_result http_parse_request_head(struct http_head *head,
					      const struct http_head_limits *limits,
					      const char *bytes, size_t len,
					      struct http_field_index *index)
{
	size_t allowed = len < limits->head ? len : limits->head;
	struct http_scan scan = {0};
	unsigned int error_status;

	index->count = 0;
	if (http_can_scan && head->searched == 0 && allowed >= HTTP_SCAN_MIN_BYTES)
		scan = http_scan_head(head, limits, bytes, allowed, index);
	if (scan.notable) {
		error_status = read_notable(head, bytes, index, scan.notable);
		if (error_status)
			return refuse(head, error_status);
	}
	if (!scan.has_ended)
		return http_parse_request_lines(head, limits, bytes, len);
	error_status = http_head_is_usual(head) ? 0 : check_whole_head(head, limits);
	return error_status ? refuse(head, error_status) : HTTP_HEAD_COMPLETE;
}
