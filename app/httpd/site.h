/* One worker's view of the root. What the cache has ready is answered here, at once. */
#ifndef HTTPD_SITE_H
#define HTTPD_SITE_H

#include "access_log.h"
#include "cache.h"

#include <limits.h>

struct site {
	struct gyre_worker *worker;
	struct access_log *log; /* or NULL */
	struct gyre_metric *hits, *misses;
	struct cache cache;
	struct gyre_slab *transfers, *chunks;
	char boundary[ANSWER_BOUNDARY_SIZE]; /* random, so that no file holds it */
	char index[NAME_MAX + 1];
	char root[PATH_MAX]; /* if it is empty, there are no files */
};

/* Of memory.application, for each worker. */
size_t site_memory_bytes(const struct settings *settings);

int site_create(struct gyre_worker *worker, const struct settings *settings, struct site **site);
void site_stop(struct site *site);
void site_reopen_log(struct site *site);

/* For gyre_http_opts, whose arg is the site. */
void site_serve(struct gyre_http_request *request, void *arg);
void site_note_refusal(struct gyre_http_request *request, unsigned int status, void *arg);

#endif
