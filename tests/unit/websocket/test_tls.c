/* Sockets over TLS, where bytes can have arrived that the server cannot read yet. */
#include "masked.h"
#include "unit/test.h"

#include <gyre/gyre.h>
#include <gyre/test.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

#define INTERVAL_US (21 * GYRE_SEC) /* the default, and one tick */

static struct gyre_ws_server server;
static struct gyre_test *test;
static unsigned int messages, close_code;

static int count_message(struct gyre_ws *ws, enum gyre_ws_type type, const void *data, size_t len)
{
	messages++;
	return 0;
}

static void note_ending(struct gyre_ws *ws, const struct gyre_ws_ending *ending)
{
	close_code = ending->code;
}

static void accept_socket(struct gyre_http_request *request, void *arg)
{
	struct gyre_ws *ws;

	assert_int_equal(gyre_ws_accept(request, &server, &ws), 0);
}

static int start(struct gyre_worker *worker, void *arg)
{
	const struct gyre_ws_opts opts = {
		.size = sizeof(opts), .on_message = count_message, .on_close = note_ending};
	const struct gyre_http_opts http = {.size = sizeof(http), .on_request = accept_socket};

	return gyre_ws_serve(worker, &server, &opts) ?: gyre_http_listen(worker, NULL, &http, NULL);
}

/* The server's window is smaller than a full record, so such a record takes two round trips. */
static struct gyre_test_peer *open_client(void)
{
	static const struct gyre_service service = {
		.size = sizeof(service), .port = 443, .on_worker_start = start};

	messages = close_code = 0;
	test = gyre_test_start(&service, GYRE_OPTS(gyre_test_opts, .tls = true,
						   .flags = "--set tcp.receive_buffer=8k"));

	struct gyre_test_peer *client =
		gyre_test_connect(test, GYRE_OPTS(gyre_test_client_opts, .tls = true));

	gyre_test_send(client, "GET / HTTP/1.1\r\nHost: a\r\nUpgrade: websocket\r\n"
			       "Connection: upgrade\r\nSec-WebSocket-Version: 13\r\n"
			       "Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n\r\n");
	assert_memory_equal(gyre_test_await_text(client, "\r\n\r\n"), "HTTP/1.1 101", 12);
	gyre_test_run_for(test, 100 * GYRE_MS);
	return client;
}

/* A client that has vanished receives nothing, so a ping shows as a segment that is resent. */
static bool has_pinged(void)
{
	return gyre_test_metric(test, "gyre_worker_tcp_resent_total") > 0;
}

TEST(a_peer_that_falls_silent_between_records_is_pinged)
{
	gyre_test_vanish(open_client());
	gyre_test_run_for(test, 2 * INTERVAL_US);
	assert_true(has_pinged());
	gyre_test_end(test);
}

TEST(a_peer_in_the_middle_of_a_record_has_the_stall_timeout_in_place_of_a_ping)
{
	static uint8_t payload[16000], frame[sizeof(payload) + 14];
	struct gyre_test_peer *client = open_client();

	gyre_test_send_bytes(client, frame, put_masked(frame, BINARY, payload, sizeof(payload)));
	gyre_test_vanish(client);
	gyre_test_run_for(test, 5 * INTERVAL_US);
	assert_int_equal(messages, 0);
	assert_false(has_pinged());
	assert_int_equal(close_code, 0);
	gyre_test_run_for(test, INTERVAL_US);
	assert_int_equal(close_code, GYRE_WS_ABNORMAL);
	gyre_test_end(test);
}
