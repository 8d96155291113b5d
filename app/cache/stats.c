/*
 * Reports the counts, with one table for the names of both stats and metrics. A stat has
 * memcached's name if memcached has that stat.
 */
#include "stats.h"

#include "decimal.h"
#include "settings.h"

#include <gyre/replay.h>
#include <gyre/service.h>
#include <gyre/worker.h>

#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Clients choose their dialect by this number, and libmemcached refuses one that starts with 0. */
#define MEMCACHED_VERSION "1.6.0"

#define LOOKUP(stat, command, result)                                                           \
	{                                                                                       \
		stat, "gyre_cache_lookups_total", "Keys looked up by commands", command, result \
	}
#define PLAIN(stat, metric, help)                            \
	{                                                    \
		stat, "gyre_cache_" metric, help, NULL, NULL \
	}

static const struct name {
	const char *stat, *metric, *help, *command, *result;
} names[COUNTS] = {
	[COUNT_GET_HITS] = LOOKUP("get_hits", "get", "hit"),
	[COUNT_GET_MISSES] = LOOKUP("get_misses", "get", "miss"),
	[COUNT_TOUCH_HITS] = LOOKUP("touch_hits", "touch", "hit"),
	[COUNT_TOUCH_MISSES] = LOOKUP("touch_misses", "touch", "miss"),
	[COUNT_DELETE_HITS] = LOOKUP("delete_hits", "delete", "hit"),
	[COUNT_DELETE_MISSES] = LOOKUP("delete_misses", "delete", "miss"),
	[COUNT_INCR_HITS] = LOOKUP("incr_hits", "incr", "hit"),
	[COUNT_INCR_MISSES] = LOOKUP("incr_misses", "incr", "miss"),
	[COUNT_DECR_HITS] = LOOKUP("decr_hits", "decr", "hit"),
	[COUNT_DECR_MISSES] = LOOKUP("decr_misses", "decr", "miss"),
	[COUNT_CAS_HITS] = LOOKUP("cas_hits", "cas", "hit"),
	[COUNT_CAS_MISSES] = LOOKUP("cas_misses", "cas", "miss"),
	[COUNT_CAS_CHANGED] = LOOKUP("cas_badval", "cas", "changed"),
	[COUNT_STORES] = PLAIN("cmd_set", "stores_total", "Commands that offered a value"),
	[COUNT_STORED] = PLAIN("total_items", "stored_total", "Values stored"),
	[COUNT_OVERSIZE] = PLAIN("store_too_large", "too_large_total", "Values above the limit"),
	[COUNT_FLUSHES] = PLAIN("cmd_flush", "flushes_total", "flush_all commands"),
	[COUNT_EVICTIONS] = PLAIN("evictions", "evictions_total", "Live items dropped for room"),
	[COUNT_EXPIRED] = PLAIN("reclaimed", "expired_total", "Expired items freed"),
	[COUNT_BAD_COMMANDS] =
		PLAIN("bad_commands", "bad_commands_total", "Unknown or malformed commands"),
	[COUNT_FORWARDED] =
		PLAIN("forwarded", "forwarded_total", "Keys that another worker was asked for"),
	[COUNT_ACCEPTED] = PLAIN("total_connections", "accepted_total", "Connections accepted"),
	[COUNT_CONNECTIONS] = PLAIN("curr_connections", "connections", "Open connections"),
	[COUNT_ITEMS] = PLAIN("curr_items", "items", "Items held"),
	[COUNT_BYTES] = PLAIN("bytes", "item_bytes", "The items' size, with keys and headers"),
	[COUNT_LIMIT_BYTES] =
		PLAIN("limit_maxbytes", "limit_bytes", "Memory for the items and their index"),
};

/* The longest line of a reply, and the most lines that do not come from the table above. */
#define STAT_LINE_MAX_BYTES (sizeof("STAT total_connections \r\n") + DECIMAL_MAX_BYTES)
#define OTHER_STATS 16

_Static_assert((COUNTS + OTHER_STATS) * STAT_LINE_MAX_BYTES + VERSION_MAX_BYTES <= STATS_MAX_BYTES,
	       "every reply fits");

int stats_init(struct stats *stats, struct gyre_worker *worker)
{
	int err = 0;

	*stats = (struct stats){.pid = gyre_is_replay() ? 1 : getpid(),
				.started_us = gyre_worker_now_us(worker)};
	snprintf(stats->version, sizeof(stats->version), MEMCACHED_VERSION "-gyre-%s",
		 gyre_version());
	for (size_t i = 0; i < COUNTS && err == 0; i++) {
		const struct name *name = &names[i];
		struct gyre_metric_opts opts = {.size = sizeof(opts),
						.name = name->metric,
						.help = name->help,
						.type = i < COUNT_FIRST_GAUGE ? GYRE_METRIC_COUNTER
									      : GYRE_METRIC_GAUGE};

		if (name->command) {
			opts.labels[0] = (struct gyre_metric_label){"command", name->command};
			opts.labels[1] = (struct gyre_metric_label){"result", name->result};
		}
		err = gyre_metric_create(worker, &opts, &stats->metrics[i]);
	}
	return err;
}

void stats_publish(struct stats *stats, const uint64_t *counts)
{
	for (size_t i = 0; i < COUNTS; i++) {
		gyre_metric_add(stats->metrics[i], (int64_t)(counts[i] - stats->published[i]));
		stats->published[i] = counts[i];
	}
}

void stats_reset(struct stats *stats, const uint64_t *counts)
{
	memcpy(stats->at_reset, counts, COUNT_FIRST_GAUGE * sizeof(counts[0]));
}

void stats_since_reset(const struct stats *stats, const uint64_t *counts, uint64_t *out)
{
	for (size_t i = 0; i < COUNTS; i++)
		out[i] = counts[i] - stats->at_reset[i];
}

static char *write_stat(char *at, const char *name, uint64_t value)
{
	at = stpcpy(stpcpy(stpcpy(at, "STAT "), name), " ");
	return stpcpy(decimal_write(at, value), "\r\n");
}

static uint64_t max_connections(const struct gyre_worker *worker)
{
	return (uint64_t)gyre_worker_max_connections(worker) * gyre_worker_count(worker);
}

size_t stats_format(const struct stats *stats, const struct gyre_worker *worker,
		    const uint64_t *totals, uint64_t unix_s, char out[STATS_MAX_BYTES])
{
	char *at = write_stat(out, "pid", stats->pid);

	at = write_stat(at, "uptime", (gyre_worker_now_us(worker) - stats->started_us) / GYRE_SEC);
	at = write_stat(at, "time", unix_s);
	at = stpcpy(stpcpy(stpcpy(at, "STAT version "), stats->version), "\r\n");
	at = write_stat(at, "pointer_size", 8 * sizeof(void *));
	at = write_stat(at, "threads", gyre_worker_count(worker));
	at = write_stat(at, "max_connections", max_connections(worker));
	at = write_stat(at, "cmd_get", totals[COUNT_GET_HITS] + totals[COUNT_GET_MISSES]);
	at = write_stat(at, "cmd_touch", totals[COUNT_TOUCH_HITS] + totals[COUNT_TOUCH_MISSES]);
	for (size_t i = 0; i < COUNTS; i++)
		at = write_stat(at, names[i].stat, totals[i]);
	return stpcpy(at, "END\r\n") - out;
}

size_t stats_format_settings(const struct gyre_worker *worker, uint16_t port,
			     char out[STATS_MAX_BYTES])
{
	const struct settings *settings = gyre_worker_settings(worker);
	char *at = write_stat(out, "maxbytes", settings->memory_bytes);

	at = write_stat(at, "maxconns", max_connections(worker));
	at = write_stat(at, "tcpport", port);
	at = write_stat(at, "num_threads", gyre_worker_count(worker));
	at = write_stat(at, "item_size_max", settings->max_value_bytes);

	/* The seconds are rounded up, because 0 means never. */
	at = write_stat(at, "idle_timeout", (settings->idle_timeout_us + GYRE_SEC - 1) / GYRE_SEC);
	at = stpcpy(at, "STAT udpport 0\r\n"
			"STAT evictions on\r\n"
			"STAT cas_enabled yes\r\n"
			"STAT flush_enabled yes\r\n"
			"STAT auth_enabled_sasl no\r\n"
			"STAT binding_protocol ascii\r\n");
	return stpcpy(at, "END\r\n") - out;
}
