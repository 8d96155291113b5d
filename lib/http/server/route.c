/* Chooses a handler by a request's method and path, from a plain table. */
#include "http/server/route.h"
#include "http/parser/status.h"
#include "http/parser/syntax.h"

#include <gyre/log.h>

static bool match_pattern(const char *pattern, struct gyre_http_text path)
{
	const char *at = path.data, *end = at + path.len;

	for (bool starts_segment = false; *pattern;) {
		const char *start = at;

		if (!starts_segment || !http_route_is_wildcard(*pattern)) {
			if (at == end || *at++ != *pattern)
				return false;
			starts_segment = *pattern++ == '/';
			continue;
		}
		while (at < end && (*pattern == '*' || *at != '/'))
			at++;
		if (at == start && *pattern == ':')
			return false;
		pattern = strchrnul(pattern, '/');
	}
	return at == end;
}

/* A path that is being compared with one pattern after another. */
struct probe {
	struct gyre_http_text path;
	size_t plain_len; /* so many bytes at its start are known to hold no ":" or "*" */
};

/*
 * Most patterns equal the path, or differ from it before their first wildcard. Neither kind needs
 * match_pattern(). A path never holds a NUL, so the comparison stops at the pattern's end.
 */
static inline bool path_matches(const char *pattern, struct probe *probe)
{
	struct gyre_http_text path = probe->path;
	size_t same = 0;

#pragma GCC unroll 4
	for (; same < path.len; same++)
		if (pattern[same] != path.data[same])
			break;
	if (same == path.len && pattern[same] == '\0')
		return true;
	while (probe->plain_len < same && !http_route_is_wildcard(path.data[probe->plain_len]))
		probe->plain_len++;
	return (probe->plain_len < same || http_route_is_wildcard(pattern[same])) &&
	       match_pattern(pattern, path);
}

void http_refusal_add(struct http_refusal *refusal, const struct gyre_http_route *route)
{
	size_t at = 0;

	while (at < refusal->count && strcmp(refusal->routes[at]->method, route->method) != 0)
		at++;
	if (at == HTTP_ALLOW_ROUTES_MAX) {
		refusal->lacks_some = true;
		at--;
	}

	/* The route takes a new place, or that of a later one, and then moves up to its own. */
	if (at == refusal->count)
		refusal->count++;
	else if (refusal->routes[at] < route)
		return;
	for (; at > 0 && refusal->routes[at - 1] > route; at--)
		refusal->routes[at] = refusal->routes[at - 1];
	refusal->routes[at] = route;
}

static bool allows_get(const struct http_refusal *refusal)
{
	for (size_t i = 0; i < refusal->count; i++)
		if (http_route_is_get(refusal->routes[i]->method))
			return true;
	return false;
}

/* Returns false if a method had to be left out. */
static bool list_methods(const struct http_refusal *refusal, char list[HTTP_ALLOW_SIZE])
{
	char *end = list;

	*end = '\0';
	for (size_t i = 0; i < refusal->count; i++) {
		const char *method = refusal->routes[i]->method, *comma = end > list ? ", " : "";

		if (strcmp(method, "HEAD") == 0 && allows_get(refusal))
			continue;
		method = http_route_is_get(method) ? "GET, HEAD" : method;
		if (end - list + strlen(comma) + strlen(method) >= HTTP_ALLOW_SIZE)
			return false;
		end = stpcpy(stpcpy(end, comma), method);
	}
	return !refusal->lacks_some;
}

/* RFC 9110 15.5.6: a 405 must list the methods that the path does allow. */
void http_refusal_send(const struct http_refusal *refusal, struct gyre_http_request *request)
{
	char methods[HTTP_ALLOW_SIZE];
	struct gyre_http_field allow = {"Allow", methods};

	if (!list_methods(refusal, methods))
		gyre_log(GYRE_LOG_WARNING,
			 "Allow for %s is incomplete; it holds up to %d methods and %d bytes",
			 refusal->routes[0]->path, HTTP_ALLOW_ROUTES_MAX, HTTP_ALLOW_SIZE - 1);
	gyre_http_respond(request, GYRE_OPTS(gyre_http_response, .status = HTTP_METHOD_NOT_ALLOWED,
					     .headers = &allow, .header_count = 1));
}

__attribute__((noinline)) static void
refuse_method(struct gyre_http_request *request, const struct gyre_http_route *routes, size_t count)
{
	struct probe probe = {.path = gyre_http_path(request)};
	struct http_refusal refusal = {0};

	for (size_t i = 0; i < count; i++)
		if (path_matches(routes[i].path, &probe))
			http_refusal_add(&refusal, &routes[i]);
	http_refusal_send(&refusal, request);
}

bool gyre_http_route(struct gyre_http_request *request, const struct gyre_http_route *routes,
		     size_t count, void *arg)
{
	struct probe probe = {.path = gyre_http_path(request)};
	bool has_path = false;

	for (size_t i = 0; probe.path.data && i < count; i++) {
		if (!path_matches(routes[i].path, &probe))
			continue;
		has_path = true;
		if (http_route_allows(&routes[i], gyre_http_method(request))) {
			http_route_follow(&routes[i], request, arg);
			return true;
		}
	}
	if (has_path)
		refuse_method(request, routes, count);
	return has_path;
}

/* Returns the next wildcard in a pattern, after its first byte, or NULL. */
static const char *find_wildcard(const char *pattern)
{
	const char *mark = *pattern ? strpbrk(pattern + 1, ":*") : NULL;

	while (mark && mark[-1] != '/')
		mark = strpbrk(mark + 1, ":*");
	return mark;
}

/* The route has matched, so the text between wildcards is as long in the path as in the pattern. */
struct gyre_http_text gyre_http_route_value(const struct gyre_http_request *request,
					    const char *name)
{
	const char *pattern = request->route, *mark, *at, *end;
	struct gyre_http_text value = {0};

	if (!pattern || !request->head)
		return value;
	at = request->head->path.data;
	end = at + request->head->path.len;
	while ((mark = find_wildcard(pattern)) && mark - pattern <= end - at) {
		const char *start = at + (mark - pattern), *wanted = name;

		for (at = *mark == '*' ? end : start; at < end && *at != '/';)
			at++;
		for (pattern = mark + 1; *pattern && *pattern != '/' && *pattern == *wanted;
		     wanted++)
			pattern++;
		if (!*wanted && (!*pattern || *pattern == '/'))
			value = http_text(start, at);
		else
			pattern = strchrnul(pattern, '/');
	}
	return value;
}
