/* Formats the lines of the access log. */
#include "access_log.h"

#include <inttypes.h>
#include <stdio.h>

/* The most that a line takes besides its record: the address, time, status and length. */
#define LINE_OVERHEAD 160

static const struct gyre_metric_opts dropped_metric = {
	.size = sizeof(dropped_metric),
	.name = "gyre_httpd_access_log_dropped_total",
	.help = "Lines of the access log that could not be written",
	.type = GYRE_METRIC_COUNTER,
};

int access_log_create(struct gyre_worker *worker, const char *path, struct log_file **log)
{
	return log_file_create(worker, "access log", path, &dropped_metric, log);
}

void access_record_fill(struct access_record *record, const struct gyre_http_request *request)
{
	char *at = log_file_quote(record->text, gyre_http_request_line(request), ACCESS_LINE_MAX);

	record->remote = gyre_http_remote(request);
	record->remote.port = 0;
	record->line_len = at - record->text;
	*at++ = ' ';
	at = log_file_quote(at, gyre_http_header(request, "referer", 0), ACCESS_HEADER_MAX);
	*at++ = ' ';
	at = log_file_quote(at, gyre_http_header(request, "user-agent", 0), ACCESS_HEADER_MAX);
	*at++ = '\n';
	record->len = at - record->text;
}

void access_log_add(struct log_file *log, const struct access_record *record,
		    struct outcome outcome)
{
	char *line = log_file_begin_line(log, record->len + LINE_OVERHEAD);
	char address[GYRE_ADDR_TEXT_SIZE];

	if (!line)
		return;

	int len = sprintf(line, "%s - - [%s +0000] %.*s %u %" PRIu64 "%.*s",
			  gyre_addr_format(&record->remote, address), log_file_timestamp(log),
			  (int)record->line_len, record->text, outcome.status, outcome.body_bytes,
			  (int)(record->len - record->line_len), record->text + record->line_len);

	log_file_end_line(log, (size_t)len);
}
