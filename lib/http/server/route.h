/* What the two ways of routing share: route.c searches a plain table, and router.c an index. */
#ifndef GYRE_HTTP_SERVER_ROUTE_H
#define GYRE_HTTP_SERVER_ROUTE_H

#include "http/server/request.h"

/* These hold every method that IANA has registered. */
#define HTTP_ALLOW_SIZE 512
#define HTTP_ALLOW_ROUTES_MAX 64

/* For each method that a request's path does allow, the earliest route, in the table's order. */
struct http_refusal {
	size_t count;
	bool lacks_some; /* there were more methods than this holds */
	const struct gyre_http_route *routes[HTTP_ALLOW_ROUTES_MAX];
};

/* Whether a segment of a pattern that starts with c stands for other text. */
static inline bool http_route_is_wildcard(char c)
{
	return c == ':' || c == '*';
}

static inline bool http_route_is_get(const char *method)
{
	return method[0] == 'G' && method[1] == 'E' && method[2] == 'T' && method[3] == '\0';
}

static inline bool http_route_allows(const struct gyre_http_route *route,
				     struct gyre_http_text method)
{
	if (route->method && http_route_is_get(route->method))
		return gyre_http_text_is(method, "GET") || gyre_http_text_is(method, "HEAD");
	return !route->method || gyre_http_text_is(method, route->method);
}

static inline void http_route_follow(const struct gyre_http_route *route,
				     struct gyre_http_request *request, void *arg)
{
	request->route = route->path;
	route->on_request(request, arg);
}

/* The routes must be of one table, and may be added in any order. */
void http_refusal_add(struct http_refusal *refusal, const struct gyre_http_route *route);

/* Answers 405, for a request whose path fits some of the routes and whose method fits none. */
void http_refusal_send(const struct http_refusal *refusal, struct gyre_http_request *request);

#endif
