/* Formats the lines of the connection log. */
#include "log_file.h"
#include "proxy.h"

#include <inttypes.h>
#include <stdio.h>

/* Enough for any subject that the library accepts, even if every byte of it is escaped. */
#define MAX_SUBJECT_BYTES 2048
#define MAX_LINE_BYTES (MAX_SUBJECT_BYTES + 512)

static const struct gyre_metric_opts dropped_metric = {
	.size = sizeof(dropped_metric),
	.name = "gyre_proxy_connection_log_dropped_total",
	.help = "Lines of the connection log that could not be written",
	.type = GYRE_METRIC_COUNTER,
};

int connection_log_start(struct proxy *proxy)
{
	const char *path = proxy_settings(proxy)->connection_log;

	if (!is_set(path))
		return 0;
	return log_file_create(proxy->worker, "connection log", path, &dropped_metric,
			       &proxy->connection_log);
}

/* An upstream's failure ends its client too, so it comes before the client's own status. */
static const char *outcome_of(const struct stream_summary *summary, int client_status)
{
	if (summary->was_refused)
		return "no_upstream";
	switch (summary->upstream_error ? summary->upstream_error : client_status) {
	case 0:
		return "ok";
	case -ETIMEDOUT:
		return "timed_out";
	case -ECANCELED:
		return "stopped";
	case -ENOBUFS:
		return "shed";
	default:
		return summary->upstream_error ? "upstream_failed" : "client_failed";
	}
}

static struct gyre_http_text subject_of(const struct gyre_conn *client)
{
	struct gyre_tls_info tls = {.size = sizeof(tls)};

	if (gyre_conn_tls_info(client, &tls) < 0 || !tls.client_subject[0])
		return (struct gyre_http_text){0};
	return (struct gyre_http_text){tls.client_subject, strlen(tls.client_subject)};
}

void connection_log_add(const struct proxy *proxy, const struct gyre_conn *client,
			const struct stream_summary *summary, int status)
{
	struct log_file *log = proxy->connection_log;
	char *line = log ? log_file_begin_line(log, MAX_LINE_BYTES) : NULL, *at = line;

	if (!line)
		return;

	struct gyre_addr remote = gyre_conn_remote(client), local = gyre_conn_local(client);
	uint64_t lasted_ms = (gyre_worker_now_us(proxy->worker) - summary->arrived_us) / GYRE_MS;
	char texts[3][GYRE_ADDR_TEXT_SIZE];

	at += sprintf(at, "%s [%s +0000] %s %s %s %u %" PRIu64 " %" PRIu64 " %" PRIu64 ".%03u ",
		      gyre_addr_format(&remote, texts[0]), log_file_timestamp(log),
		      gyre_addr_format(&local, texts[1]),
		      summary->upstream.port ? gyre_addr_format(&summary->upstream, texts[2]) : "-",
		      outcome_of(summary, status), summary->connects, summary->to_upstream_bytes,
		      summary->to_client_bytes, lasted_ms / 1000, (unsigned int)(lasted_ms % 1000));
	at = log_file_quote(at, subject_of(client), MAX_SUBJECT_BYTES);
	*at++ = '\n';
	log_file_end_line(log, (size_t)(at - line));
}
