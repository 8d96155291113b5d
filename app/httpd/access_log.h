/* One worker's access log, in the combined format. The blocking pool writes it, in batches. */
#ifndef HTTPD_ACCESS_LOG_H
#define HTTPD_ACCESS_LOG_H

#include "log_file.h"
#include "response.h"

/* The request line and each header are cut to these many bytes, counted after escaping. */
#define ACCESS_LINE_MAX 1024
#define ACCESS_HEADER_MAX 512

/*
 * The request's part of a log line. It is a copy, because the line may be written after the
 * request's text has gone.
 */
struct access_record {
	struct gyre_addr remote;
	size_t line_len, len;
	char text[ACCESS_LINE_MAX + 2 * ACCESS_HEADER_MAX + sizeof("\"\" \"\" \"\"\n")];
};

/* Call this only from on_worker_start. A path of "-" means standard output. */
int access_log_create(struct gyre_worker *worker, const char *path, struct log_file **log);

void access_record_fill(struct access_record *record, const struct gyre_http_request *request);

/* Adds a line without waiting. While the batch is full, lines are dropped and counted. */
void access_log_add(struct log_file *log, const struct access_record *record,
		    struct outcome outcome);

#endif
