/* One worker's access log, in the combined format. The blocking pool writes it, in batches. */
#ifndef HTTPD_ACCESS_LOG_H
#define HTTPD_ACCESS_LOG_H

#include "answer.h"

/* Each is cut after so many bytes, counting escapes. */
#define ACCESS_LINE_MAX 1024
#define ACCESS_HEADER_MAX 512

/* A request's part of its line, taken while its text is there. */
struct access_note {
	struct gyre_addr remote;
	size_t line_len, len;
	char text[ACCESS_LINE_MAX + 2 * ACCESS_HEADER_MAX + sizeof("\"\" \"\" \"\"\n")];
};

struct access_log;

/* Only from on_worker_start. "-" is standard output. */
int access_log_create(struct gyre_worker *worker, const char *path, struct access_log **log);

/* From on_worker_stop. Writes what is left. */
void access_log_stop(struct access_log *log);

/* Has the pool open the file again now, and so let go of one that has been rotated away. */
void access_log_reopen(struct access_log *log);

void access_note_take(struct access_note *note, const struct gyre_http_request *request);

/* Never waits: while the disk is behind by a whole batch, lines are dropped and counted. */
void access_log_add(struct access_log *log, const struct access_note *note, struct outcome outcome);

#endif
