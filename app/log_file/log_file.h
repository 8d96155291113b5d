/*
 * One worker's end of a file that gets a line for each request or connection. The blocking pool
 * writes it in batches, so the worker never waits. gyre-httpd and gyre-proxy share this.
 */
#ifndef LOG_FILE_H
#define LOG_FILE_H

#include <gyre/http_text.h>
#include <gyre/metric.h>

struct log_file;

/*
 * Call this only from on_worker_start. title is a constant that names the file in messages, such as
 * "access log". A path of "-" means standard output. dropped describes the counter of lost lines.
 */
int log_file_create(struct gyre_worker *worker, const char *title, const char *path,
		    const struct gyre_metric_opts *dropped, struct log_file **log);

/* Writes the remaining lines and closes the file. Call it from on_worker_stop. */
void log_file_stop(struct log_file *log);

/* Makes the pool reopen the file at once, which releases a file that has been rotated away. */
void log_file_reopen(struct log_file *log);

/*
 * Returns max_len bytes in which to write a line with its newline. Pass its length to
 * log_file_end_line(). While the batch is full, this counts a dropped line and returns NULL.
 */
char *log_file_begin_line(struct log_file *log, size_t max_len);
void log_file_end_line(struct log_file *log, size_t len);

/* Returns the time in UTC, as in "06/Nov/1994:08:49:37". */
const char *log_file_timestamp(struct log_file *log);

/*
 * Writes the text in quotes, escaped as nginx does it, so that a client cannot end the field or the
 * line, or send control codes to a terminal. At most max_len bytes go between the quotes, and a
 * text that had to be cut ends in "\...". max_len must be at least 4. Returns the end of what it
 * wrote.
 */
char *log_file_quote(char *at, struct gyre_http_text text, size_t max_len);

#endif
