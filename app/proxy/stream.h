/* A stream, which opening.c finds an upstream for and stream.c then relays. */
#ifndef GYRE_PROXY_STREAM_H
#define GYRE_PROXY_STREAM_H

#include "proxy.h"

/*
 * The state of the client's connection points to this. So does the upstream connection's, while
 * both connections exist.
 */
struct stream {
	struct gyre_conn *client, *upstream;
	struct target *target; /* valid only while its id equals target_id */
	uint64_t target_id;
	bool is_open;
	struct stream_summary summary;

	/* These fields are used only until an upstream has accepted. */
	uint64_t connect_began_us;
	unsigned int attempts; /* not counting those that found the target busy */
	int last_failure;
	struct target_set tried;
	uint64_t tried_last_id;	 /* proxy.last_id when tried was last cleared */
	uint64_t waits_until_us; /* 0 unless the stream is in proxy.waiting */
	TAILQ_ENTRY(stream) link;
};

static inline struct proxy *proxy_of(const struct stream *stream)
{
	return gyre_conn_arg(stream->client);
}

/* Returns the stream's target, or NULL if that has been removed since the connect. */
static inline struct target *target_of(const struct stream *stream)
{
	return stream->target->id == stream->target_id ? stream->target : NULL;
}

static inline void stream_count(const struct stream *stream, enum count kind, int64_t amount)
{
	if (target_of(stream))
		counts_add(stream->target->counts, kind, amount);
}

/* opening.c: call opening_retry() with the status of a connect that has failed. */
int opening_start(struct proxy *proxy);
void opening_try_next(struct stream *stream);
void opening_retry(struct stream *stream, int status);
void opening_stop_waiting(struct stream *stream);

#endif
