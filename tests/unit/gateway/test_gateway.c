/* The gateway, with its own main() and a real database, in the test kit. */
#include "audit.h"

#include <stdio.h>

#define HELLO "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello"
#define CHUNKED "Transfer-Encoding: chunked\r\n"

FIXTURE(.set_up = enter_folder, .tear_down = leave_folder);

static struct gyre_test *test;
static struct gyre_test_upstream *upstream;

static void start(const char *flags)
{
	test = gyre_test_start_main(gateway_main, GYRE_OPTS(gyre_test_opts, .flags = flags,
							    .wall_clock_us = fresh_minute_us()));
	upstream = gyre_test_listen(test, UPSTREAM);
}

static void send_head(struct gyre_test_peer *client, const char *line, const char *token,
		      const char *headers)
{
	char head[512];

	snprintf(head, sizeof(head), "%s HTTP/1.1\r\nHost: api\r\nAuthorization: %s\r\n%s\r\n",
		 line, token, headers);
	gyre_test_send(client, head);
}

/* Makes a client that sends the head of a request with the user's token. */
static struct gyre_test_peer *ask(unsigned int user, const char *line, const char *headers)
{
	struct gyre_test_peer *client = gyre_test_connect(test, NULL);

	send_head(client, line, make_token(user, SECRET), headers);
	return client;
}

static unsigned int status_of(struct gyre_test_peer *client)
{
	return gyre_test_await_response(client)->status;
}

TEST(a_good_token_is_relayed_and_audited)
{
	start(GATEWAY_FLAGS);
	gyre_test_set_response(upstream, HELLO);
	assert_string_equal(gyre_test_await_response(ask(42, "GET /a?b", ""))->body, "hello");
	assert_string_equal(audit_rows(), "42|200|GET /a?b HTTP/1.1\n");
	gyre_test_end(test);
}

TEST(a_scripts_request_is_relayed_in_strict_form_wherever_it_is_cut_and_nothing_behind_it)
{
	char text[256];

	start(GATEWAY_FLAGS);

	struct gyre_test_peer *origin = NULL;

	for (int cut = 1, len = sizeof(text); cut < len; cut++) {
		struct gyre_test_peer *client = gyre_test_connect(test, NULL);

		len = snprintf(text, sizeof(text),
			       "PUT  /a?b  HTTP/1.1 \nHost: api\nAuthorization: %s\r\nA:\nB: b\n"
			       "Content-Length: 2\n\nhiGET /behind HTTP/1.1\r\nHost: api\r\n\r\n",
			       make_token(cut, SECRET));
		gyre_test_send_bytes(client, text, cut);
		gyre_test_run_for(test, GYRE_MS);
		gyre_test_send(client, text + cut);
		origin = origin ?: gyre_test_await_accept(upstream);

		const char *relayed = gyre_test_await_text(origin, "\r\n\r\nhi");

		assert_memory_equal(relayed, "PUT /a?b HTTP/1.1\r\n", 19);
		assert_non_null(strstr(relayed, "\r\nA: \r\nB: b\r\n"));
		for (const char *at = relayed; (at = strchr(at, '\n')); at++)
			assert_int_equal(at[-1], '\r');
		gyre_test_send(origin, HELLO);
		assert_string_equal(
			gyre_test_header(gyre_test_await_response(client), "Connection"), "close");
		gyre_test_await_close(client);
		assert_null(gyre_test_take_response(client));
		assert_null(gyre_test_take_request(origin));
		gyre_test_shutdown(client);
	}
	assert_null(strstr(audit_rows(), "behind"));
	gyre_test_end(test);
}

TEST(a_bad_token_gets_401_and_is_not_asked_for_its_body)
{
	char other_user[80], too_long[90];

	start(GATEWAY_FLAGS);
	snprintf(other_user, sizeof(other_user), "Bearer 0043%s", make_token(42, SECRET) + 11);
	snprintf(too_long, sizeof(too_long), "%sx", make_token(42, SECRET));

	const char *tokens[] = {"", "Bearer 0042.", other_user, too_long, make_token(42, "guess")};
	struct gyre_test_peer *client = gyre_test_connect(test, NULL);

	gyre_test_send(client, "GET / HTTP/1.1\r\nHost: api\r\n\r\n");
	assert_int_equal(status_of(client), 401);
	for (size_t i = 0; i < sizeof(tokens) / sizeof(*tokens); i++) {
		client = gyre_test_connect(test, NULL);
		send_head(client, "PUT /", tokens[i],
			  "Expect: 100-continue\r\nContent-Length: 9\r\n");
		assert_int_equal(status_of(client), 401);
	}
	assert_null(gyre_test_take_accept(upstream));
	assert_string_equal(audit_rows(), "");
	gyre_test_end(test);
}

TEST(two_workers_share_one_quota_for_each_user_and_minute)
{
	start(GATEWAY_FLAGS " --workers 2");
	gyre_test_set_response(upstream, HELLO);

	struct gyre_test_peer *clients[] = {gyre_test_connect(test, NULL),
					    gyre_test_connect(test, NULL)};

	for (unsigned int i = 0; i < 604; i++) {
		send_head(clients[i % 2], "GET /", make_token(42, SECRET), "");
		assert_int_equal(status_of(clients[i % 2]), i < 600 ? 200 : 429);
	}
	assert_int_equal(status_of(ask(43, "GET /", "")), 200);
	gyre_test_run_for(test, 60 * GYRE_SEC);
	assert_int_equal(status_of(ask(42, "GET /", "")), 200);
	assert_string_equal(query("SELECT count(*) FROM audit"), "602\n");
	gyre_test_end(test);
}

TEST(a_client_that_leaves_is_audited)
{
	start(GATEWAY_FLAGS);

	struct gyre_test_peer *client = ask(42, "DELETE /all", "");
	struct gyre_test_peer *origin = gyre_test_await_accept(upstream);

	gyre_test_await_request(origin);
	gyre_test_reset(client);
	assert_int_equal(gyre_test_await_close(origin), GYRE_TEST_RESET);
	gyre_test_end(test);
	assert_string_equal(audit_rows(), "42|503|DELETE /all HTTP/1.1\n");
}

TEST(a_dead_upstream_gives_502_and_a_silent_one_504)
{
	start(GATEWAY_FLAGS);
	gyre_test_set_mode(upstream, GYRE_TEST_REFUSES);
	assert_int_equal(status_of(ask(1, "GET /", "")), 502);
	gyre_test_set_mode(upstream, GYRE_TEST_ACCEPTS);
	assert_int_equal(status_of(ask(2, "GET /", "")), 504);
	assert_string_equal(audit_rows(), "1|502|GET / HTTP/1.1\n2|504|GET / HTTP/1.1\n");
	gyre_test_end(test);
}

TEST(quotes_in_a_request_line_are_stored_as_text)
{
	start(GATEWAY_FLAGS);
	gyre_test_set_response(upstream, HELLO);
	assert_int_equal(status_of(ask(7, "GET /o'clock?');--%27''", "")), 200);
	assert_string_equal(audit_rows(), "7|200|GET /o'clock?');--%27'' HTTP/1.1\n");
	gyre_test_end(test);
}

TEST(each_piece_of_a_body_is_passed_on_before_the_next_comes)
{
	start(GATEWAY_FLAGS);

	struct gyre_test_peer *client = ask(42, "PUT /", CHUNKED);
	struct gyre_test_peer *origin = gyre_test_await_accept(upstream);

	gyre_test_send(client, "5\r\nfirst\r\n");
	gyre_test_await_text(origin, "first");
	gyre_test_send(client, "4\r\nlast\r\n0\r\n\r\n");
	gyre_test_await_text(origin, "last\r\n0\r\n\r\n");
	gyre_test_send(origin, "HTTP/1.1 200 OK\r\n" CHUNKED "\r\n5\r\nearly\r\n");
	gyre_test_await_text(client, "early");
	gyre_test_send(origin, "4\r\nlate\r\n0\r\n\r\n");
	gyre_test_await_text(client, "late\r\n0\r\n\r\n");
	gyre_test_end(test);
}

TEST(a_full_pool_is_a_wait_and_no_response_leaves_before_its_row)
{
	struct gyre_test_peer *clients[20];

	start(GATEWAY_FLAGS " --set pool.cpu.depth=2 --set pool.db.depth=2");
	gyre_test_set_response(upstream, HELLO);
	gyre_test_hold_jobs(test, "cpu");
	gyre_test_hold_jobs(test, "db");
	for (unsigned int i = 0; i < 20; i++)
		clients[i] = ask(i, "GET /", "");
	gyre_test_run_for(test, GYRE_SEC);
	gyre_test_release_jobs(test, "cpu");
	gyre_test_run_for(test, GYRE_SEC);
	for (unsigned int i = 0; i < 20; i++)
		assert_string_equal(gyre_test_unread(clients[i], NULL), "");
	gyre_test_release_jobs(test, "db");
	for (unsigned int i = 0; i < 20; i++)
		assert_int_equal(status_of(clients[i]), 200);
	assert_string_equal(query("SELECT count(DISTINCT user) FROM audit"), "20\n");
	gyre_test_end(test);
}

TEST(a_response_that_cannot_be_audited_is_withheld)
{
	start(GATEWAY_FLAGS);
	gyre_test_set_response(upstream, HELLO);
	query("BEGIN EXCLUSIVE");
	assert_int_equal(status_of(ask(1, "GET /", "")), 500);
	assert_non_null(strstr(gyre_test_log(test), "an HTTP task failed"));
	query("COMMIT");
	assert_int_equal(status_of(ask(2, "GET /", "")), 200);
	assert_string_equal(audit_rows(), "2|200|GET / HTTP/1.1\n");
	gyre_test_end(test);
}
