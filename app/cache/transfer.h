/* Sends a large answer from its pinned item, no faster than the connection can pass it on. */
#ifndef CACHE_TRANSFER_H
#define CACHE_TRANSFER_H

#include "pin.h"
#include "request.h"

#include <gyre/types.h>

/* A transfer is zeroed when it ends. */
struct transfer {
	struct pin *pin;
	struct cursor cursor; /* in the value */
	uint32_t left;	      /* of the value's bytes */
};

/* Begins to send what follows the answer's head. The transfer takes over the pin. */
void transfer_begin(struct transfer *transfer, struct pin *pin);

/*
 * Sends more of the answer to the request. Returns 0 once all is sent and the transfer has ended,
 * or else the error of a send.
 */
int transfer_continue(struct transfer *transfer, struct gyre_conn *conn,
		      const struct request *request);

/* Releases the pin, if there is one. */
void transfer_end(struct transfer *transfer);

/*
 * Reserves a reply slot, as gyre_reply_reserve() does. If the send buffer could never hold len
 * bytes, it also resets the connection and logs why.
 */
int reserve_answer(struct gyre_conn *conn, size_t len, struct gyre_reply **reply);

#endif
