/* One request to a running server, and the messages of its answer. */
#ifndef CTL_LIVE_SESSION_H
#define CTL_LIVE_SESSION_H

#include "command.h"
#include "control/ctl/protocol.h"
#include "live/instance.h"

#include <stdio.h>

struct session {
	struct instance instance;
	int fd;

	/* If this is set, we flush it before each wait, and exit if its reader has gone. */
	FILE *output;

	char *data; /* the latest message, until the next is read */
	size_t len;

	json_t *result;			 /* set when the answer has ended with success */
	char error[CTL_MAX_ERROR_BYTES]; /* set when the answer has failed */

	char *buffer;
	size_t capacity, start, end;
};

/*
 * Connects and sends the request, taking ownership of the `arguments` object. Returns the answer's
 * first value, or exits.
 */
json_t *session_open(struct session *session, const char *command, json_t *arguments);

/* Reads the next message, which must be of this kind. Returns false at the end of the answer. */
bool session_next(struct session *session, enum ctl_message_kind kind);

/* Returns the next message as JSON, which the caller frees, or NULL at the end of the answer. */
json_t *session_next_json(struct session *session);

/* Arranges to ask the server to finish on SIGINT or SIGTERM, or after after_us unless that is 0. */
void session_end_on_signal(const struct session *session, uint64_t after_us);

/* Prints to standard error how many records were written, and how many the server lost. */
void session_report(const struct session *session, uint64_t count, const char *noun,
		    const char *verb);

/*
 * Opens a new stream on the file, or on standard output for "-", or exits. A new file is readable
 * only by its owner.
 */
FILE *open_output(const char *path);

/* Closes the session, and exits if the answer failed. */
void session_close(struct session *session);

/* Like session_close(), but also exits if the server stopped, since the list may be incomplete. */
void session_close_listing(struct session *session);

/* Runs a whole session for a command whose answer is one value, and returns that value. */
json_t *session_ask(struct instance *instance, const char *command, json_t *arguments);

#endif
