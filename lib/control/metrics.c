/* The walk of all metrics, and those of the service and the device. */
#include "control/metrics.h"

#include "base/log.h"
#include "port/statistics.h"

const char *const metric_type_names[] = {[GYRE_METRIC_COUNTER] = "counter",
					 [GYRE_METRIC_GAUGE] = "gauge",
					 [GYRE_METRIC_HISTOGRAM] = "histogram"};

void metrics_begin_counter(struct metric_reader *reader, const char *name, const char *help)
{
	metric_begin(reader, (struct metric_family){name, help, .type = GYRE_METRIC_COUNTER});
}

void metrics_begin_gauge(struct metric_reader *reader, const char *name, const char *help)
{
	metric_begin(reader, (struct metric_family){name, help, .type = GYRE_METRIC_GAUGE});
}

void metrics_begin_times(struct metric_reader *reader, const char *name, const char *help)
{
	metric_begin(reader, (struct metric_family){name, help, GYRE_METRIC_HISTOGRAM, GYRE_SEC,
						    metric_powers_of_two, METRIC_DEFAULT_BOUNDS});
}

void metrics_put_sample(struct metric_reader *reader, int worker, const char *label,
			const char *text, struct metric_sample *sample)
{
	char digits[] = {(char)('0' + worker / 10), (char)('0' + worker % 10), '\0'};

	RTE_BUILD_BUG_ON(MAX_WORKERS > 100);
	sample->label_count = 0;
	if (worker != METRIC_SHARED)
		sample->labels[sample->label_count++] =
			(struct gyre_metric_label){"worker", digits + (worker < 10)};
	if (label)
		sample->labels[sample->label_count++] = (struct gyre_metric_label){label, text};
	reader->on_sample(reader, sample);
	sample->label_count = 0;
}

void metrics_put(struct metric_reader *reader, int worker, const char *label, const char *text,
		 int64_t value)
{
	metrics_put_sample(reader, worker, label, text, &(struct metric_sample){.value = value});
}

void metrics_add_histogram(const struct metric_reader *reader, struct metric_sample *sample,
			   const struct log2_histogram *histogram)
{
	for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++)
		sample->buckets[RTE_MIN(i, reader->family.bound_count)] +=
			peek(histogram->buckets[i]);
	sample->value += (int64_t)peek(histogram->sum);
}

const char *metrics_format(const struct metric_family *family, double value,
			   char text[METRIC_NUMBER_SIZE])
{
	snprintf(text, METRIC_NUMBER_SIZE, "%.15g",
		 value / (double)RTE_MAX(family->divisor, UINT64_C(1)));

	/* The program may have chosen a locale with a decimal comma. */
	char *comma = strchr(text, ',');

	if (comma)
		*comma = '.';
	return text;
}

static void put_gauge(struct metric_reader *reader, const char *name, const char *help,
		      int64_t value)
{
	metrics_begin_gauge(reader, name, help);
	metrics_put(reader, METRIC_SHARED, NULL, NULL, value);
}

static void put_counter(struct metric_reader *reader, const char *name, const char *help,
			uint64_t value)
{
	metrics_begin_counter(reader, name, help);
	metrics_put(reader, METRIC_SHARED, NULL, NULL, (int64_t)value);
}

static void walk_service(const struct dataplane *dataplane, struct metric_reader *reader)
{
	metrics_begin_gauge(reader, "gyre_service_info", "Always 1, with the library's version");
	metrics_put(reader, METRIC_SHARED, "version", GYRE_VERSION, 1);
	put_gauge(reader, "gyre_service_start_time_seconds", "When it started, since 1970",
		  dataplane->started_s);
	put_gauge(reader, "gyre_service_ready", "1 while /readyz succeeds",
		  dataplane_why_not_ready(dataplane) == NULL);
	put_gauge(reader, "gyre_service_stuck_threads", "Threads that fail /healthz now",
		  atomic_load(&dataplane->stuck_threads));
	put_counter(reader, "gyre_service_stalls_total", "Times that a thread was found stuck",
		    atomic_load(&dataplane->stalls));
	metrics_begin_counter(reader, "gyre_service_log_drops_total", "Messages that the log lost");
	metrics_put(reader, METRIC_SHARED, "reason", "rate", (int64_t)log_dropped(LOG_DROP_RATE));
	metrics_put(reader, METRIC_SHARED, "reason", "full", (int64_t)log_dropped(LOG_DROP_FULL));
}

static void put_xstat(const char *name, uint64_t value, void *reader)
{
	metrics_put(reader, METRIC_SHARED, "name", name, (int64_t)value);
}

static void walk_statistics(const struct dataplane *dataplane, struct metric_reader *reader)
{
	struct rte_eth_stats stats;

	if (rte_eth_stats_get(dataplane->port.id, &stats) < 0)
		return;
	put_counter(reader, "gyre_nic_rx_packets_total", "Packets that the device received",
		    stats.ipackets);
	put_counter(reader, "gyre_nic_rx_bytes_total", "Their bytes", stats.ibytes);
	put_counter(reader, "gyre_nic_tx_packets_total", "Packets that the device sent",
		    stats.opackets);
	put_counter(reader, "gyre_nic_tx_bytes_total", "Their bytes", stats.obytes);
	put_counter(reader, "gyre_nic_rx_missed_total", "Packets lost to a full receive ring",
		    stats.imissed);
	put_counter(reader, "gyre_nic_rx_errors_total", "Damaged packets", stats.ierrors);
	put_counter(reader, "gyre_nic_tx_errors_total", "Packets that it failed to send",
		    stats.oerrors);
	put_counter(reader, "gyre_nic_rx_no_buffer_total", "Times that the driver lacked an mbuf",
		    stats.rx_nombuf);

	/* Some drivers have levels among their counts. */
	metrics_begin_gauge(reader, "gyre_nic_xstat", "Whatever else the driver counts");
	port_read_xstats(&dataplane->port, put_xstat, reader);
}

static void walk_device(const struct dataplane *dataplane, struct metric_reader *reader)
{
	put_gauge(reader, "gyre_nic_link_up", "1 while the link is up", dataplane->link.is_up);
	put_counter(reader, "gyre_nic_restarts_total", "Times that the device was restarted",
		    atomic_load(&dataplane->restarts));
	if (port_borrow(&dataplane->port)) {
		walk_statistics(dataplane, reader);
		port_give_back();
	}
}

void metrics_walk(const struct dataplane *dataplane, struct metric_reader *reader)
{
	walk_service(dataplane, reader);
	metrics_walk_workers(dataplane, reader);
	metrics_walk_pools(dataplane, reader);
	if (dataplane->has_port)
		walk_device(dataplane, reader);
	metric_read_registered(reader);
}
