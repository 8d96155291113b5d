/*
 * Plays one client of the real HTTP server. It replaces the public calls that the server uses, so
 * that a test can make any of them fail at the moment it chooses.
 */
#ifndef TESTS_HTTP_CLIENT_H
#define TESTS_HTTP_CLIENT_H

#include "unit/http/check.h"

#define GET(path) "GET " path " HTTP/1.1\r\nHost: a\r\n\r\n"
#define POST(fields) "POST / HTTP/1.1\r\nHost: a\r\n" fields "\r\n\r\n"
#define OK(length) "HTTP/1.1 200 OK\r\nContent-Length: " #length "\r\n\r\n"
#define REFUSAL(line, length, phrase)                                                          \
	"HTTP/1.1 " line " " phrase "\r\nContent-Type: text/plain\r\nContent-Length: " #length \
	"\r\nConnection: close\r\n\r\n" phrase

struct client {
	/* A test sets these. After clearing one of the flags, call client_wake(). */
	bool is_lame_duck;
	bool is_full;	    /* the connection refuses claims, demands and sends */
	bool refuses_sends; /* it grants claims, but refuses every send that is not claimed */
	bool pool_is_full;
	bool is_held_up;
	size_t send_buffer; /* 0 means any size */
	size_t unread;	    /* what gyre_conn_queued() returns */

	/* A test reads these. */
	bool closed;	/* the server has sent its FIN */
	bool was_reset; /* it has sent a reset instead */
	unsigned int resumes;
	unsigned int sends_in_place, sends_by_reference;
	unsigned int objects_held; /* taken from slabs since the server started, and not put back */
};

extern struct client client;
extern struct gyre_pool *const client_pool;

#define client_connect(...) client_connect_to(GYRE_OPTS(gyre_http_opts, __VA_ARGS__))
void client_connect_to(const struct gyre_http_opts *opts);

void client_send(const char *text);
void client_send_bytewise(const char *text);
void client_half_close(void);
void client_reset(void);
void client_drain(void);
void client_wake(void);
void client_turn(void); /* calls on_data for a connection that has been resumed */
void client_wait(unsigned int seconds);

/* Returns what the server has sent since the last call, without its Date lines. */
const char *client_receive(void);
const char *client_receive_dated(void); /* with them */

#define assert_received(text) assert_string_equal(client_receive(), text)

/* Ends the connection, and checks that the server has given back all that it took. */
void client_tear_down(void);

#endif
