/* Parses the first line of a request: its method, target and version (RFC 9112 3). */
#include "http/parser/request_head.h"

/* The version with the space before it. */
#define SUFFIX_LEN (1 + HTTP_VERSION_LEN)

/* RFC 9112 3 lets several spaces stand for one. A tab is refused, as it is by nginx. */
static struct gyre_http_text without_spaces(const char *start, const char *end)
{
	while (start < end && *start == ' ')
		start++;
	while (start < end && end[-1] == ' ')
		end--;
	return http_text(start, end);
}

/*
 * Parses the start of an absolute target (RFC 9112 3.2.2). Returns where its path starts, or NULL.
 */
static const char *parse_scheme_and_host(struct http_head *head, const char *line, const char *at)
{
	struct gyre_http_text scheme = http_text(at, http_skip(at, HTTP_TOKEN));
	const char *host;

	if (!gyre_http_name_is(scheme, "http") && !gyre_http_name_is(scheme, "https"))
		return NULL;
	at += scheme.len;
	if (memcmp(at, "://", 3) != 0)
		return NULL;
	host = at + 3;
	at = http_skip(host, HTTP_AUTHORITY);

	/* RFC 9110 4.2.1 and 4.2.4: the host must not be empty, and must have no userinfo. */
	if (at == host || *host == ':' || (*at != '/' && *at != '?' && *at != ' '))
		return NULL;
	head->host = http_span(line, http_text(host, at));
	return at;
}

/* end points at the space after the target. That space stops every http_skip() here. */
static unsigned int parse_target(struct http_head *head, const char *line, const char *at,
				 const char *end)
{
	const char *part;

	if (*at != '/')
		at = parse_scheme_and_host(head, line, at);
	if (!at)
		return HTTP_BAD_REQUEST;

	part = at;
	at = http_skip(part, HTTP_PATH);
	head->path = http_span(line, http_text(part, at));
	if (*at == '?') {
		part = at + 1;
		at = http_skip(part, HTTP_QUERY);
		head->query = http_span(line, http_text(part, at));
	}
	return at == end ? 0 : HTTP_BAD_REQUEST;
}

unsigned int http_parse_request_line(struct http_head *head, const char *line, const char *end)
{
	struct gyre_http_text method = http_text(line, http_skip(line, HTTP_TOKEN));
	struct gyre_http_text rest = without_spaces(line + method.len, end), target;
	const char *suffix;
	unsigned int error_status;

	if (method.len == 0 || line[method.len] != ' ' || rest.len <= SUFFIX_LEN)
		return HTTP_BAD_REQUEST;
	head->method_len = method.len;
	if (gyre_http_text_is(method, "HEAD"))
		head->flags |= HTTP_IS_HEAD;

	suffix = rest.data + rest.len - SUFFIX_LEN;
	target = without_spaces(rest.data, suffix);
	if (*suffix != ' ')
		return HTTP_BAD_REQUEST;
	error_status = http_version_parse(&head->framing, suffix + 1);
	if (error_status)
		return error_status;

	/* RFC 9110 9.3.6: a 2xx from a handler would promise a tunnel, which Gyre can't provide. */
	if (gyre_http_text_is(method, "CONNECT"))
		return HTTP_NOT_IMPLEMENTED;

	/* RFC 9112 3.2.4: only OPTIONS may have "*" as its target. */
	if (gyre_http_text_is(target, "*") && gyre_http_text_is(method, "OPTIONS")) {
		head->path = http_span(line, target);
		return 0;
	}
	return parse_target(head, line, target.data, target.data + target.len);
}
