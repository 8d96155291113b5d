/* The proxy's own metrics. */
#include "proxy.h"

#define METRIC(kind, metric_name, text, ...)                                         \
	{                                                                            \
		.size = sizeof(struct gyre_metric_opts), .type = GYRE_METRIC_##kind, \
		.name = "gyre_proxy_" metric_name, .help = text, __VA_ARGS__         \
	}
#define BYTES(side) METRIC(COUNTER, "bytes_total", "Bytes passed on", .labels = {{"to", side}})
#define UPSTREAMS(state) \
	METRIC(GAUGE, "upstreams", "Addresses of upstreams", .labels = {{"state", state}})

#define EACH(kind, name, text, ...) \
	METRIC(kind, "upstream_" name, text, .labels = {{"upstream", ""}, {"for", ""}, __VA_ARGS__})

/* A metric that has a series for each record. */
struct family {
	struct gyre_metric_opts opts;
	void (*report)(const struct record *record, void *scrape);
	enum count count;
};

struct scrape {
	struct gyre_metric_sink *sink;
	const struct family *family;
};

static void report(const struct scrape *scrape, const struct record *record, const char *side,
		   int64_t value)
{
	char upstream[GYRE_ADDR_TEXT_SIZE], group[GYRE_ADDR_TEXT_SIZE];
	const char *labels[] = {gyre_addr_format(&record->key.addr, upstream),
				group_format(&record->key.group, group), side};

	gyre_metric_report(scrape->sink, labels, value);
}

static int64_t sum_of(const struct record *record, enum count count)
{
	int64_t sum = 0;

	for (unsigned int i = 0; i < record->worker_count; i++)
		sum += counts_get(&record->workers[i].counts, count);
	return sum;
}

static void report_up(const struct record *record, void *scrape)
{
	report(scrape, record, NULL, !verdicts_are_down(record->health.verdicts));
}

static void report_count(const struct record *record, void *arg)
{
	const struct scrape *scrape = arg;

	report(scrape, record, NULL, sum_of(record, scrape->family->count));
}

static void report_bytes(const struct record *record, void *scrape)
{
	report(scrape, record, "upstream", sum_of(record, COUNT_BYTES_TO_UPSTREAM));
	report(scrape, record, "client", sum_of(record, COUNT_BYTES_TO_CLIENT));
}

static void collect(struct gyre_metric_sink *sink, void *arg)
{
	struct scrape scrape = {sink, arg};

	records_walk(scrape.family->report, &scrape);
}

static struct family families[] = {
	{EACH(GAUGE, "up", "Whether an upstream counts as up"), .report = report_up},
	{EACH(GAUGE, "streams", "An upstream's open or connecting streams"), report_count,
	 COUNT_STREAMS},
	{EACH(COUNTER, "connects_total", "Connects to an upstream for clients"), report_count,
	 COUNT_CONNECTS},
	{EACH(COUNTER, "connect_failures_total", "Connects to an upstream for clients that failed"),
	 report_count, COUNT_CONNECT_FAILURES},
	{EACH(COUNTER, "checks_total", "Health checks of an upstream"), report_count, COUNT_CHECKS},
	{EACH(COUNTER, "check_failures_total", "Health checks of an upstream that failed"),
	 report_count, COUNT_CHECK_FAILURES},
	{EACH(COUNTER, "bytes_total", "Bytes passed on for an upstream", {"to", ""}),
	 .report = report_bytes},
};

int metrics_create(struct proxy *proxy)
{
	struct metrics *metrics = &proxy->metrics;
	const struct {
		struct gyre_metric **metric;
		struct gyre_metric_opts opts;
	} all[] = {
		{&metrics->clients, METRIC(COUNTER, "clients_total", "Clients accepted")},
		{&metrics->refused,
		 METRIC(COUNTER, "refused_total", "Clients that no upstream took")},
		{&metrics->streams, METRIC(GAUGE, "streams", "Clients connected now")},
		{&metrics->connect_failures,
		 METRIC(COUNTER, "connect_failures_total", "Connects for clients that failed")},
		{&metrics->to_upstream_bytes, BYTES("upstream")},
		{&metrics->to_client_bytes, BYTES("client")},
		{&metrics->up, UPSTREAMS("up")},
		{&metrics->down, UPSTREAMS("down")},
		{&metrics->draining_streams,
		 METRIC(GAUGE, "draining_streams", "Streams to upstreams that are draining")},
	};
	int err = 0;

	for (size_t i = 0; err == 0 && i < sizeof(all) / sizeof(*all); i++)
		err = gyre_metric_create(proxy->worker, &all[i].opts, all[i].metric);
	for (size_t i = 0; err == 0 && i < sizeof(families) / sizeof(*families); i++)
		err = gyre_metric_collect(&families[i].opts, collect, &families[i]);
	return err;
}
