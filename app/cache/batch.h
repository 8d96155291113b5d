/*
 * A batch: consecutive requests of one connection, which starts with one that needs another worker.
 *
 * The connection is paused while its batch runs. Room for all the answers is reserved first, so a
 * batch waits only for other workers and never for a client. No crowd of slow clients can therefore
 * use up the batches, or the mail, reply slots and buffers that they hold.
 */
#ifndef CACHE_BATCH_H
#define CACHE_BATCH_H

#include "client.h"

#define BATCH_MAX_COMMANDS 64

/* A batch has this much space of its own for keys and values, and for answers. */
#define BATCH_INPUT_BYTES (8 << 10)
#define BATCH_ANSWER_BYTES (16 << 10)

/* With shared buffers it takes this much, or more for a command that goes by itself. */
#define BATCH_MAX_INPUT_BYTES (64 << 10)
#define BATCH_MAX_ANSWER_BYTES (256 << 10)

/* These stand in for the index of a key's owner. */
#define NO_WORKER UINT8_MAX
#define EVERY_WORKER (UINT8_MAX - 1)

/* Each has its own cache line, because different workers write to neighbouring commands. */
struct batch_command {
	_Alignas(64) struct request request;
	uint32_t answer_len; /* if it is above the batch's stride, the fetch is to be run again */
	bool is_hit;
};

_Static_assert(sizeof(struct batch_command) == 64, "a command takes one cache line");

/* A place in the connection's input. */
struct input_mark {
	struct parser parser;
	uint32_t offset;
};

struct batch {
	/* The connection's worker sets these, and other workers read them during a round. */
	char *answers; /* command i has stride bytes, at i * stride */
	uint32_t stride;
	uint8_t count;
	uint8_t round_start, round_end;
	bool is_logged;
	uint8_t owners[BATCH_MAX_COMMANDS];

	/* The owner sets one of these if the only command is a fetch whose answer does not fit. */
	bool is_pin_refused;
	struct pin *pin;
	uint32_t head_len; /* with a pin, answers holds the head of the answer */

	/* The rest, up to commands, is for the connection's worker alone. */
	struct shard *origin;
	struct gyre_reply *reply;
	struct gyre_buf *buf; /* NULL if the batch's own space is enough */
	STAILQ_ENTRY(batch) link;
	uint64_t unmailed; /* the workers that have yet to be told of this round */
	char *input;	   /* where the next key or value is copied to */
	uint32_t input_left;
	uint32_t unfit_len; /* of the answer that cut the batch short, or 0 */
	uint8_t mail_due;
	bool has_failed;
	struct input_mark marks[BATCH_MAX_COMMANDS + 1]; /* before each command, and at the end */

	struct batch_command commands[BATCH_MAX_COMMANDS];
	char input_space[BATCH_INPUT_BYTES];
	_Alignas(64) char answer_space[BATCH_ANSWER_BYTES];
};

/* The first request in a connection's unconsumed input. */
struct first_request {
	const struct request *request;
	struct input_mark end;
	unsigned int owner;
};

/* Creates the worker's slab of batches. Call it from on_worker_start. */
int batch_create_slab(struct shard *shard);

/* Returns how many bytes of input would fill a batch that starts with this request. */
size_t batch_input_wanted(const struct first_request *first);

/*
 * Makes a batch of the requests at the start of data, and pauses the connection. Call it from
 * on_data, with the client's parser at the start of data. After an error nothing has happened.
 */
int batch_create(struct gyre_conn *conn, const char *data, size_t len,
		 const struct first_request *first, struct batch **created);

/* Sends the answers of the first count commands, resumes the connection and frees the batch. */
void batch_finish(struct batch *batch);

/*
 * Resets the connection, because the service has stopped. Another worker may yet find the batch in
 * the log, so it is freed only by batch_free_cancelled(), from on_worker_stop.
 */
void batch_cancel(struct batch *batch);
void batch_free_cancelled(struct shard *shard);

#endif
