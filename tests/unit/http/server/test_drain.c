/* When the service stops, requests that had begun are answered, and then the connection closes. */
#include "client.h"

FIXTURE(.tear_down = client_tear_down);

#define LAST(length) "HTTP/1.1 200 OK\r\nContent-Length: " #length "\r\nConnection: close\r\n\r\n"

static void answer(struct gyre_http_request *request, void *arg)
{
	(void)arg;
	gyre_http_respond(request, RESPONSE(.status = 200));
}

static void ignore_piece(struct gyre_http_request *request, uint64_t offset, const void *data,
			 size_t len, void *arg)
{
	(void)request, (void)offset, (void)data, (void)len, (void)arg;
}

static void answer_at_end(struct gyre_http_request *request, int status, void *arg)
{
	if (status == 0)
		answer(request, arg);
}

static void read_body(struct gyre_http_request *request, void *arg)
{
	(void)arg;
	gyre_http_read_body(request, GYRE_OPTS(gyre_http_body_opts, .on_body = ignore_piece,
					       .on_end = answer_at_end));
}

static void answer_on_pool(struct gyre_http_job *job, const void *data, size_t len)
{
	(void)data, (void)len;
	gyre_http_job_respond(job, RESPONSE(.status = 200));
}

static void offload(struct gyre_http_request *request, void *arg)
{
	(void)arg;
	if (gyre_http_offload(request, client_pool, answer_on_pool, NULL, 0, 0) == -EAGAIN)
		gyre_http_retry(request);
}

static void drain_and_stay_open(void)
{
	client_drain();
	assert_false(client.closed);
}

static void assert_ends_with(const char *text)
{
	assert_received(text);
	assert_true(client.closed);
	assert_int_equal(client.objects_held, 0);
}

TEST(an_idle_connection_closes_at_once)
{
	client_connect(.on_request = answer);
	client_send(GET("/"));
	client_drain();
	assert_ends_with(OK(0));
}

TEST(a_head_under_way_is_answered_and_the_request_behind_it_is_not)
{
	client_connect(.on_request = answer);
	client_send("G");
	drain_and_stay_open();
	client_send("ET / HTTP/1.1\r\nHost: a\r\n\r\n" GET("/"));
	assert_ends_with(LAST(0));
}

TEST(a_sized_body_under_way_is_read_and_answered)
{
	client_connect(.on_request = read_body);
	client_send(POST("Content-Length: 4") "ab");
	drain_and_stay_open();
	client_send_bytewise("cd" GET("/"));
	assert_ends_with(LAST(0));
}

TEST(a_chunked_body_under_way_is_read_and_answered)
{
	client_connect(.on_request = read_body);
	client_send(POST("Transfer-Encoding: chunked") "2\r\nab\r\n");
	drain_and_stay_open();
	client_send("0\r\n\r\n" GET("/"));
	assert_ends_with(LAST(0));
}

TEST(a_body_that_is_being_discarded_is_not_awaited)
{
	client_connect(.on_request = answer);
	client_send(POST("Content-Length: 4") "ab");
	client_drain();
	assert_ends_with(OK(0));
}

TEST(requests_behind_a_full_pool_are_answered_and_only_the_last_says_close)
{
	client_connect(.on_request = offload);
	client.pool_is_full = true;
	client_send(GET("/") POST("Content-Length: 2") "ab" POST("Content-Length: 2") "ab");
	drain_and_stay_open();
	client_send(GET("/"));
	client.pool_is_full = false;
	client_wake();
	assert_ends_with(OK(0) OK(0) LAST(0));
}

TEST(a_last_request_that_could_not_be_known_as_such_still_ends_the_connection)
{
	client_connect(.on_request = offload);
	client.pool_is_full = true;
	client_send(GET("/") POST("Transfer-Encoding: chunked") "2\r\nab\r\n");
	drain_and_stay_open();
	client.pool_is_full = false;
	client_wake();
	assert_ends_with(OK(0) OK(0));
}

TEST(a_trailing_empty_line_is_not_a_request_under_way)
{
	client_connect(.on_request = offload);
	client.pool_is_full = true;
	client_send(GET("/") "\r\n");
	drain_and_stay_open();
	client.pool_is_full = false;
	client_wake();
	assert_ends_with(OK(0));
}

TEST(the_close_waits_for_a_request_that_was_refused_room)
{
	client_connect(.on_request = answer);
	client.is_full = true;
	client_send(GET("/"));
	drain_and_stay_open();
	client_send(GET("/"));
	client.is_full = false;
	client_wake();
	assert_ends_with(LAST(0));
}

TEST(a_lame_duck_answers_every_request_that_has_come_and_the_last_says_close)
{
	client_connect(.on_request = answer);
	client.is_lame_duck = true;
	client_send(GET("/") POST("Content-Length: 2") "ab" GET("/"));
	assert_ends_with(OK(0) OK(0) LAST(0));
}

TEST(a_lame_duck_keeps_an_idle_connection_until_its_next_request)
{
	client_connect(.on_request = answer);
	client_send(GET("/"));
	client.is_lame_duck = true;
	client_wait(2);
	assert_false(client.closed);
	client_send(POST("Content-Length: 2") "ab");
	assert_ends_with(OK(0) LAST(0));
}
