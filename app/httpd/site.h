/* One worker's state for serving the files below the roots. */
#ifndef HTTPD_SITE_H
#define HTTPD_SITE_H

#include "access_log.h"
#include "cache.h"
#include "descriptors.h"
#include "hosts.h"
#include "tally.h"

TAILQ_HEAD(transfer_queue, transfer);

struct site {
	struct gyre_worker *worker;
	struct log_file *log; /* NULL without an access log */
	struct gyre_metric *hits, *misses;
	struct tally tally;
	struct cache cache;
	struct descriptors descriptors;
	struct gyre_slab *transfers, *chunks;
	size_t chunk_count, chunks_in_use;
	struct gyre_slab *express_chunks; /* NULL if max_streams is too small for any */

	/* Transfers that have a descriptor and no job. The first has gone longest without a read.
	 */
	struct transfer_queue descriptor_holders;

	/* The sweep looks at these queues. In each, the oldest transfer is first. */
	struct transfer_queue chunk_holders; /* have a chunk to send */
	struct transfer_queue entry_holders; /* could read their file from disk instead */
	struct transfer_queue settling;	     /* wait because their file has only just changed */
	struct transfer_queue gzip_waiters;  /* wait for a large file to be compressed */
	bool has_sweep;

	char boundary[RESPONSE_BOUNDARY_SIZE]; /* random, so that no file contains it */

	/* site_configure() sets these. They point into the settings that it was given. */
	struct hosts *hosts; /* NULL if the server started without roots */
	struct header_rules header_rules;
	bool serves_dot_files;
	const char *index;
};

/* Returns how much of memory.application the site needs on each worker. */
size_t site_memory_bytes(const struct settings *settings);

int site_create(struct gyre_worker *worker, const struct settings *settings, struct site **site);

/* Takes the reloadable settings. Transfers that have begun keep their root and their file. */
void site_configure(struct site *site, const struct settings *settings);

void site_stop(struct site *site);
void site_reopen_log(struct site *site);

/* These are on_request and on_refusal of gyre_http_opts. Their arg is the site. */
void site_serve(struct gyre_http_request *request, void *arg);
void site_log_refusal(struct gyre_http_request *request, unsigned int status, void *arg);

#endif
