/* Decides which status and which bytes a request for a file gets (RFC 9110 12.5.3, 13 and 14). */
#ifndef HTTPD_PLAN_H
#define HTTPD_PLAN_H

#include "file.h"

#define PLAN_MAX_RANGES 16

/* The parts of a request that affect its plan. An absent header has NULL data. */
struct conditions {
	struct gyre_http_text if_match, if_none_match;
	struct gyre_http_text if_modified_since, if_unmodified_since;
	struct gyre_http_text if_range, range;
	bool has_any; /* at least one of the headers above is present */
	bool has_duplicate;
	bool accepts_gzip;
	bool is_head;
	struct accepted accepted;
};

struct range {
	uint64_t first, len;
};

struct plan {
	unsigned int status; /* 200, 206, 304, 400, 412 or 416 */
	bool is_gzip;
	unsigned int range_count; /* 1 for the whole file, and 0 if none of it is sent */
	struct range ranges[PLAN_MAX_RANGES];
};

void conditions_add_header(struct conditions *conditions, struct gyre_http_text name,
			   struct gyre_http_text value);

/* Ranges refer to the uncompressed bytes, so a request with a Range header gets no coding. */
static inline bool conditions_allow_gzip(const struct conditions *conditions)
{
	return conditions->accepts_gzip && !conditions->range.data;
}

static inline struct accepted conditions_codings(const struct conditions *conditions)
{
	return conditions->range.data ? (struct accepted){0} : conditions->accepted;
}

/* gzip_size is the size of the compressed variant, or 0 if there is none. */
void plan_make(struct plan *plan, const struct conditions *conditions, const struct file *file,
	       uint64_t gzip_size);

#endif
