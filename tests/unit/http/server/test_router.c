/* A router must choose as gyre_http_route() does, and as a plain reading of the patterns says. */
#include "client.h"

#include "http/server/request.h"

#include <stdio.h>
#include <stdlib.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define TABLES 200
#define ROUTES 24
#define REQUESTS 60
#define PATH_SIZE 160

static struct gyre_http_route routes[ROUTES];
static char patterns[ROUTES][PATH_SIZE];
static struct gyre_http_router *router;
static bool uses_router;
static const char *last_pattern;
static unsigned int seed;

static void tear_down(void)
{
	gyre_http_router_free(router);
	router = NULL;
	client_tear_down();
}

FIXTURE(.tear_down = tear_down);

static void say_pattern(struct gyre_http_request *request, void *arg)
{
	struct gyre_http_field headers[] = {{"Route", request->route}};

	assert_ptr_equal(arg, &seed);
	last_pattern = request->route;
	gyre_http_respond(request, RESPONSE(.headers = headers, .header_count = 1));
}

static void on_request(struct gyre_http_request *request, void *arg)
{
	(void)arg;
	if (!(uses_router ? gyre_http_dispatch(request, router, &seed)
			  : gyre_http_route(request, routes, ROUTES, &seed)))
		gyre_http_respond(request, RESPONSE(.status = 404));
}

#define PICK(array) (array)[rand_r(&seed) % COUNT(array)]

/* The last two differ only in the middle, which a router's keys leave out. */
static void write_path(char *out, bool is_pattern)
{
	static const char *const segments[] = {"",
					       "a",
					       "a",
					       "a",
					       "abc",
					       "a:b",
					       "users",
					       ":id",
					       ":id",
					       ":ids",
					       ":",
					       "*rest",
					       "12345678-one-12345678",
					       "12345678-two-12345678"};

	for (int left = 1 + rand_r(&seed) % 3; left > 0; left--) {
		const char *segment = PICK(segments);

		out += sprintf(out, "/%s", segment);
		if (is_pattern && segment[0] == '*')
			return;
	}
}

static bool fits(const char *pattern, const char *path)
{
	while (*pattern == '/' && *path == '/') {
		size_t want = strcspn(++pattern, "/"), have = strcspn(++path, "/");

		if (*pattern == '*')
			return true;
		if (*pattern == ':' ? have == 0 : want != have || memcmp(pattern, path, want) != 0)
			return false;
		pattern += want;
		path += have;
	}
	return !*pattern && !*path;
}

/* Writes a part of the response that is due. */
static void predict(char *out, const char *method, const char *path)
{
	sprintf(out, " 404 ");
	for (size_t i = 0; i < ROUTES; i++) {
		const char *allowed = routes[i].method ?: method;

		if (!fits(routes[i].path, path))
			continue;
		sprintf(out, " 405 ");
		if (strcmp(allowed, method) == 0 ||
		    (strcmp(allowed, "GET") == 0 && strcmp(method, "HEAD") == 0)) {
			sprintf(out, "Route: %s\r\n", routes[i].path);
			return;
		}
	}
}

static void ask_both(void)
{
	static const char *const methods[] = {"GET", "GET", "HEAD", "PUT", "POST"};
	char path[PATH_SIZE] = "", request[2 * PATH_SIZE], expected[2 * PATH_SIZE], plain[1024];
	const char *method = PICK(methods);

	write_path(path, false);
	predict(expected, method, path);
	sprintf(request, "%s %s HTTP/1.1\r\nHost: a\r\n\r\n", method, path);
	uses_router = false;
	client_send(request);
	snprintf(plain, sizeof(plain), "%s", client_receive());
	assert_non_null(strstr(plain, expected));
	uses_router = true;
	client_send(request);
	assert_received(plain);
}

TEST(a_router_and_a_plain_table_both_take_the_first_route_that_fits)
{
	static const char *const methods[] = {"GET", "GET", "HEAD", "PUT", NULL};

	client_connect(.on_request = on_request);
	for (int table = 0; table < TABLES; table++) {
		for (size_t i = 0; i < ROUTES; i++) {
			write_path(patterns[i], true);
			routes[i] =
				(struct gyre_http_route){PICK(methods), patterns[i], say_pattern};
		}
		gyre_http_router_free(router);
		assert_int_equal(gyre_http_router_create(routes, ROUTES, &router), 0);
		for (int i = 0; i < REQUESTS; i++)
			ask_both();
	}
}

/* The router's copy of a pattern is altered, which only a walk through the table would notice. */
TEST(a_wrong_method_does_not_make_a_router_look_at_other_paths)
{
	static const struct gyre_http_route table[] = {{"PUT", "/a/:id", say_pattern},
						       {"GET", "/b/:id", say_pattern},
						       {"DELETE", "/a/1", say_pattern},
						       {"PATCH", "/*all", say_pattern}};

	assert_int_equal(gyre_http_router_create(table, COUNT(table), &router), 0);
	uses_router = true;
	client_connect(.on_request = on_request);
	client_send(GET("/b/1"));
	assert_received("HTTP/1.1 200 OK\r\nRoute: /b/:id\r\nContent-Length: 0\r\n\r\n");
	*strchr((char *)last_pattern, 'b') = 'a';
	client_send("POST /a/1 HTTP/1.1\r\nHost: a\r\n\r\n");
	assert_received("HTTP/1.1 405 Method Not Allowed\r\nAllow: PUT, DELETE, PATCH\r\n"
			"Content-Length: 0\r\n\r\n");
}

TEST(allow_names_each_method_once_however_many_routes_have_it)
{
	static struct gyre_http_route table[300];

	/* A search comes to the first route last. */
	for (size_t i = 0; i < COUNT(table); i++)
		table[i] = (struct gyre_http_route){i > 0 ? "B" : "A", i > 0 ? "/a" : "/:id",
						    say_pattern};
	table[COUNT(table) - 2].method = "A";
	table[COUNT(table) - 1].method = "C";
	assert_int_equal(gyre_http_router_create(table, COUNT(table), &router), 0);
	uses_router = true;
	client_connect(.on_request = on_request);
	client_send(GET("/a"));
	assert_non_null(strstr(client_receive(), "\r\nAllow: A, B, C\r\n"));
}

TEST(allow_names_head_once_if_it_has_a_route_beside_that_of_get)
{
	static const struct gyre_http_route table[] = {{"HEAD", "/a", say_pattern},
						       {"GET", "/a", say_pattern},
						       {"HEAD", "/b", say_pattern}};

	assert_int_equal(gyre_http_router_create(table, COUNT(table), &router), 0);
	uses_router = true;
	client_connect(.on_request = on_request);
	client_send("PUT /a HTTP/1.1\r\nHost: a\r\n\r\n");
	assert_non_null(strstr(client_receive(), "\r\nAllow: GET, HEAD\r\n"));
	client_send(GET("/b"));
	assert_non_null(strstr(client_receive(), "\r\nAllow: HEAD\r\n"));
}

TEST(an_allow_that_cannot_hold_every_method_ends_with_a_whole_one)
{
	static struct gyre_http_route table[70];
	static char methods[COUNT(table)][sizeof("METHOD-00")];

	for (size_t i = 0; i < COUNT(table); i++) {
		snprintf(methods[i], sizeof(methods[i]), "METHOD-%02zu", i);
		table[i] = (struct gyre_http_route){methods[i], "/a", say_pattern};
	}
	assert_int_equal(gyre_http_router_create(table, COUNT(table), &router), 0);
	uses_router = true;
	client_connect(.on_request = on_request);
	client_send(GET("/a"));
	assert_non_null(strstr(client_receive(), ", METHOD-44, METHOD-45\r\n"));
}

TEST(a_router_keeps_its_own_copy_of_the_table)
{
	char method[] = "PUT", path[] = "/a/:id";
	struct gyre_http_route route = {method, path, say_pattern};

	assert_int_equal(gyre_http_router_create(&route, 1, &router), 0);
	method[0] = path[1] = 'x';
	route.on_request = NULL;
	uses_router = true;
	client_connect(.on_request = on_request);
	client_send("PUT /a/1 HTTP/1.1\r\nHost: a\r\n\r\n");
	assert_received("HTTP/1.1 200 OK\r\nRoute: /a/:id\r\nContent-Length: 0\r\n\r\n");
}

TEST(neither_an_empty_router_nor_a_wildcard_fits_the_asterisk)
{
	uses_router = true;
	client_connect(.on_request = on_request);
	for (size_t count = 0; count <= 1; count++) {
		gyre_http_router_free(router);
		gyre_http_router_create(&(struct gyre_http_route){NULL, "/*all", say_pattern},
					count, &router);
		client_send("OPTIONS * HTTP/1.1\r\nHost: a\r\n\r\n");
		assert_received("HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n");
	}
}

TEST(a_router_refuses_an_invalid_table)
{
	static const struct gyre_http_route invalid[] = {
		{"GET", NULL, say_pattern},
		{"GET", "a", say_pattern},
		{"GET", "/*rest/more", say_pattern},
		{"GET", "/1/2/3/4/5/6/7/8/9/0/1/2/3/4/5/6/7/8/9/0/1/2/3/4/5/6/7/8/9/0/1/2/3",
		 say_pattern},
		{"GET", "/", NULL},
	};

	for (size_t i = 0; i < COUNT(invalid); i++)
		assert_int_equal(gyre_http_router_create(&invalid[i], 1, &router), -EINVAL);
	assert_int_equal(gyre_http_router_create(invalid, 65537, &router), -EINVAL);
}
