/*
 * Parses the head of an HTTP/1 request. The head stays in the caller's input until it is whole, and
 * the parser remembers offsets into it, not pointers. So the input may move and grow between calls,
 * and the way it was split does not change the result, and no line is searched again and again.
 */
#ifndef GYRE_HTTP_PARSER_REQUEST_HEAD_H
#define GYRE_HTTP_PARSER_REQUEST_HEAD_H

#include "http/parser/field_index.h"
#include "http/parser/message.h"

/* All are in bytes. */
struct http_head_limits {
	uint32_t request_line; /* with its CRLF; must not be above head */
	uint32_t head;	       /* from the request line to the empty line, inclusive */
	uint64_t body;	       /* the highest Content-Length */
};

/* A part of a head. Only the method starts at offset 0, so that offset marks an absent part. */
struct http_span {
	uint32_t offset;
	uint32_t len;
};

enum http_head_flag {
	HTTP_IS_HEAD = 1 << 0, /* the method is HEAD */
	HTTP_HAS_HOST = 1 << 1,
	HTTP_EXPECTS_CONTINUE = 1 << 2,
	HTTP_EXPECTS_OTHER = 1 << 3,
};

/* The parser's state and its result. It starts as all zeroes. */
struct http_head {
	uint32_t len;	   /* bytes in the lines that have been parsed */
	uint32_t searched; /* the next line does not end before this offset */
	uint32_t method_len;
	uint32_t fields; /* the offset of the line after the request line */
	struct http_span path, query, host;
	uint16_t flags;	       /* enum http_head_flag */
	uint16_t error_status; /* after HTTP_HEAD_REFUSED, the status to answer with */
	struct http_framing framing;
};

enum http_head_result {
	HTTP_HEAD_PARTIAL,  /* call again with the same bytes and more */
	HTTP_HEAD_COMPLETE, /* the head is the first head->len bytes */
	HTTP_HEAD_BLANK,    /* an empty line (RFC 9112 2.2): skip head->len bytes and start again */
	HTTP_HEAD_REFUSED,
};

/* index need not last from one call to the next. It belongs to the head once that is complete. */
enum http_head_result http_parse_request_head(struct http_head *head,
					      const struct http_head_limits *limits,
					      const char *bytes, size_t len,
					      struct http_field_index *index);

/* Does the same without the scanner, on any CPU. It goes on from wherever the scanner stopped. */
enum http_head_result http_parse_request_lines(struct http_head *head,
					       const struct http_head_limits *limits,
					       const char *bytes, size_t len);

/* Whether it has a Host, and no body, HEAD, expectation or wish to close, as most requests do. */
static inline bool http_head_is_usual(const struct http_head *head)
{
	return head->flags == HTTP_HAS_HOST && !(head->framing.flags & ~HTTP_ASKS_KEEP_ALIVE);
}

static inline struct http_span http_span(const char *bytes, struct gyre_http_text text)
{
	return (struct http_span){text.data - bytes, text.len};
}

static inline struct gyre_http_text http_span_text(const char *bytes, struct http_span span)
{
	return (struct gyre_http_text){span.offset ? bytes + span.offset : NULL, span.len};
}

/* Parses the first line, whose CR or LF is at end. Returns 0, or the status that refuses it. */
unsigned int http_parse_request_line(struct http_head *head, const char *line, const char *end);

#endif
