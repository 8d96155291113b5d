/* One connection from gyre-ctl: a line of JSON comes in, and messages go out. Nothing blocks. */
#ifndef GYRE_CONTROL_CTL_CLIENT_H
#define GYRE_CONTROL_CTL_CLIENT_H

#include "control/ctl/ctl.h"
#include "control/ctl/protocol.h"

#include <jansson.h>

struct client {
	struct ctl *ctl;
	struct watch watch;
	struct list link;
	uint32_t wanted; /* the epoll events that we wait for */
	uint64_t accepted_us;
	bool has_request, has_shut_down;
	bool is_answered; /* the answer is complete, so close once it has been sent */
	struct query *query;
	struct reload_waiter reload_waiter;

	char *buffer; /* holds the request, and later the output */
	size_t capacity, len, sent;
};

int client_create(struct ctl *ctl, int fd);
void client_destroy(struct client *client);

/* Sends an error on a connection that has no struct client, and closes it. */
void client_refuse(int fd, const char *reason);

/* Refuses a client that has not sent its request in time. */
void client_check_timeout(struct client *client, uint64_t now_us);

/*
 * Queues a message of len bytes, and returns where the caller must write those. Returns NULL if the
 * answer has already ended or memory has run out.
 */
void *client_reserve(struct client *client, enum ctl_message_kind kind, size_t len);
void client_send(struct client *client, enum ctl_message_kind kind, const void *data, size_t len);

/* Takes ownership of the value. A NULL value is taken to mean that memory ran out. */
void client_send_json(struct client *client, enum ctl_message_kind kind, json_t *value);
void client_fail(struct client *client, const char *format, ...) __rte_format_printf(2, 3);

/* Sends an answer that consists of one value, and takes ownership of that value. */
void client_answer(struct client *client, json_t *value);

/* Returns whether so much output is queued that no more should be produced for now. */
bool client_is_full(const struct client *client);

/* Writes as much as the socket takes. Returns false if the client has ended and been freed. */
bool client_flush(struct client *client);

/* Runs the command that the request names. The request is NULL if it was not valid JSON. */
void commands_run(struct client *client, json_t *request);

/* Each of these starts a query, or sends the client an error. */
void command_conns(struct client *client, json_t *request);
void command_neighbours(struct client *client, json_t *request);
void command_capture(struct client *client, json_t *request);
void command_trace(struct client *client, json_t *request);

/* upkeep.c */
void command_drain(struct client *client, json_t *request);
void command_reload(struct client *client, json_t *request);

#endif
