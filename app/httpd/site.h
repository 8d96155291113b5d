/* One worker's state for serving the files below the root. */
#ifndef HTTPD_SITE_H
#define HTTPD_SITE_H

#include "access_log.h"
#include "cache.h"
#include "descriptors.h"
#include "tally.h"

#include <limits.h>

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
	bool has_sweep;

	char boundary[RESPONSE_BOUNDARY_SIZE]; /* random, so that no file contains it */
	struct header_rules header_rules;
	bool serves_dot_files;
	char index[NAME_MAX + 1];
	char root[PATH_MAX]; /* empty without --root */
};

/* Returns how much of memory.application the site needs on each worker. */
size_t site_memory_bytes(const struct settings *settings);

int site_create(struct gyre_worker *worker, const struct settings *settings, struct site **site);
void site_stop(struct site *site);
void site_reopen_log(struct site *site);

/* These are on_request and on_refusal of gyre_http_opts. Their arg is the site. */
void site_serve(struct gyre_http_request *request, void *arg);
void site_log_refusal(struct gyre_http_request *request, unsigned int status, void *arg);

#endif
