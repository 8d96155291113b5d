/*
 * A transfer is a response that takes more than one callback, because it waits for a pool or its
 * body is long. The body comes from an entry of the cache, or else is read from disk in chunks.
 *
 * A transfer whose client is slow keeps nothing that others need. transfer_disk.c takes its chunk
 * back, and sends it to the disk for the rest of its file if the cache needs the entry's memory.
 * transfer_descriptor.c takes its descriptor back.
 */
#ifndef HTTPD_TRANSFER_H
#define HTTPD_TRANSFER_H

#include "site.h"

#include <gyre/job.h>

/* The most that one job reads into an ordinary chunk, and into an express chunk. */
#define TRANSFER_CHUNK_BYTES (2 * GYRE_HTTP_SEND_MAX)
#define TRANSFER_EXPRESS_BYTES (8 * TRANSFER_CHUNK_BYTES)

/*
 * A slow client gets this much more than its connection asks for. Its window grows a little as it
 * fills, and the connection would otherwise ask again, for a read of less than a packet.
 */
#define TRANSFER_SLACK_BYTES 2048

/* The file that a request names. */
struct target {
	const char *root;
	size_t len;
	enum coding coding; /* that of the sibling which is sent in its place, or identity */
	bool is_index;	    /* the request named a folder, and path is its index file */
	char path[DISK_PATH_SIZE];
};

static inline struct location target_location(const struct target *target)
{
	return (struct location){target->root, target->path, target->len, target->coding};
}

/* What the next on_resume is to do. */
enum transfer_step {
	TRANSFER_OPEN,
	TRANSFER_FAIL,
	TRANSFER_BEGIN,
	TRANSFER_BODY,
};

/* While job is set, the pool's thread owns target.coding and the fields from version to unsent. */
struct transfer {
	struct cache_waiter waiter;
	struct site *site;
	struct gyre_http_deferred *deferred; /* NULL once the request is over */
	struct gyre_job *job;
	enum transfer_step step;
	bool is_waiting;	   /* waiter is on an entry's list */
	bool must_stream;	   /* the cache could not supply the file */
	bool has_settled;	   /* it has waited once for a file that had only just changed */
	bool expects_cache;	   /* the cache had room for the file when its open began */
	bool has_pin;		   /* on its entry */
	bool has_paused;	   /* its client has paused at least once */
	bool is_express;	   /* its chunk is an express chunk */
	bool is_descriptor_holder; /* descriptor_link is in the site's descriptor_holders */
	TAILQ_ENTRY(transfer) descriptor_link;
	uint64_t started_us, submitted_us;
	struct entry *entry; /* held, or NULL if the body comes from disk */

	/* The site's queue that the transfer has been in since queued_us, or NULL. */
	struct transfer_queue *queue;
	TAILQ_ENTRY(transfer) link;
	uint64_t queued_us;

	/* What an open needs to choose a sibling. The settings are copied when it begins. */
	struct accepted accepted;
	bool finds_siblings, may_gzip;

	/* The bytes that have been read from disk since the client last paused. */
	uint64_t burst_bytes;
	uint64_t read_us; /* when the last read ended, or 0 once the client wants the next */

	struct version version;
	struct version original; /* of the file itself, if version is that of a sibling */
	int error;
	struct descriptor *descriptor; /* without one, each job opens the file again */
	char *chunk;
	size_t chunk_len, chunk_sent;
	struct plan plan;
	unsigned int next_range;
	struct range unsent; /* what is left of the range before next_range */

	const char *type;
	struct outcome outcome;
	struct target target;
	struct access_record record[]; /* one with an access log, and otherwise none */
};

/*
 * Defers the request and starts its transfer. entry is the file's cache entry, or NULL for a miss.
 * Returns NULL, or else the key whose limit leaves no room for it.
 */
const char *transfer_start(struct site *site, struct gyre_http_request *request,
			   const struct target *target, struct entry *entry,
			   const struct conditions *conditions);

void transfer_free(struct transfer *transfer);
void transfer_on_opened(struct transfer *transfer);

/* Gives up the transfer's entry, and any wait for it, and starts again from the file on disk. */
void transfer_leave_entry(struct transfer *transfer);

/* This is in transfer_open.c. It is the job that opens the transfer's file, or a sibling of it. */
void transfer_run_open(struct gyre_job *job);

/* These two are in transfer_body.c. They send the head, and then the next piece of the body. */
void transfer_begin(struct transfer *transfer, struct gyre_http_request *request);
void transfer_continue(struct transfer *transfer, struct gyre_http_request *request);

/*
 * These are in transfer_descriptor.c. A job needs a claim first, which keeps the descriptor from
 * being taken back, or reserves one if there is room. A share, an unclaim or a release ends it.
 */
void transfer_claim_descriptor(struct transfer *transfer);
void transfer_unclaim_descriptor(struct transfer *transfer);
void transfer_share_descriptor(struct transfer *transfer);
void transfer_release_descriptor(struct transfer *transfer);

/*
 * The rest is in transfer_disk.c. These two start a job, after which on_resume follows. If there is
 * no room for the job, on_resume is called again once there is.
 */
void transfer_open(struct transfer *transfer, struct gyre_http_request *request);
void transfer_read(struct transfer *transfer, struct gyre_http_request *request, size_t demand);

/* Whether the client has paused, and has taken less than a chunk since. */
bool transfer_is_slow(const struct transfer *transfer);

/* Whether the client is so fast that a whole chunk is worth reading before it is wanted. */
bool transfer_reads_ahead(const struct transfer *transfer);

/* Notes that len bytes of the chunk have been sent, and frees it if it is not worth keeping. */
void transfer_consume_chunk(struct transfer *transfer, size_t len);
void transfer_free_chunk(struct transfer *transfer);

/* Resumes the transfer once the clock of file timestamps has moved on. */
void transfer_settle(struct transfer *transfer);

/* Has the transfer leave its large entry if that is not compressed soon. */
void transfer_limit_wait(struct transfer *transfer);

/* Allows the transfer's entry to be exchanged for the file on disk, until it is pinned. */
void transfer_offer_entry(struct transfer *transfer);
void transfer_pin_entry(struct transfer *transfer);
void transfer_dequeue(struct transfer *transfer);

#endif
