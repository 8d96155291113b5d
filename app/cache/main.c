/* gyre-cache: a server of memcached's text protocol. This file holds its settings and starts it. */
#include "batch.h"
#include "session.h"
#include "settings.h"

#include <gyre/gyre.h>

#include <inttypes.h>
#include <stdio.h>

#define MAX_MEMORY_BYTES (UINT64_C(512) << 30)
#define MIN_VALUE_LIMIT_BYTES 1024

/*
 * memory.application is the worker's share of the items' pages, plus the fraction that a slab adds
 * to them, plus OTHER_BYTES for batches and connections.
 */
#define OTHER_BYTES (UINT64_C(32) << 20)
#define SLAB_OVERHEAD (1.0 / 512)

static const struct gyre_setting setting_table[] = {
	GYRE_SETTING(.key = "cache.memory", .flag = "memory", .type = GYRE_SETTING_SIZE,
		     .offset = offsetof(struct settings, memory_bytes), .default_value = "256MiB",
		     .min = STORE_MIN_BYTES, .max = MAX_MEMORY_BYTES,
		     .help = "for the items and their index, on all workers together"),
	GYRE_SETTING(.key = "cache.max_item_size", .flag = "max-item-size",
		     .type = GYRE_SETTING_SIZE,
		     .offset = offsetof(struct settings, max_value_bytes), .default_value = "1MiB",
		     .min = MIN_VALUE_LIMIT_BYTES, .max = VALUE_MAX_BYTES,
		     .help = "above which a value is refused"),
	GYRE_SETTING(.key = "cache.idle_timeout", .type = GYRE_SETTING_DURATION,
		     .offset = offsetof(struct settings, idle_timeout_us), .default_value = "0",
		     .max = GYRE_TIMER_MAX_US,
		     .help = "after which a silent connection is closed; 0 is never"),
};

/* These are memcached's. */
static const struct gyre_short_flag short_flags[] = {
	{'m', "memory", "MiB"},
	{'p', "port", NULL},
	{'I', "max-item-size", NULL},
	{0},
};

static void size_memory(const void *arg, struct gyre_defaults *defaults)
{
	const struct settings *settings = arg;
	double bytes = settings->memory_bytes * gyre_defaults_worker_share(defaults);
	char text[sizeof("18446744073709551615MiB")];

	snprintf(text, sizeof(text), "%" PRIu64 "MiB",
		 ((uint64_t)(bytes * (1 + SLAB_OVERHEAD)) + OTHER_BYTES) >> 20);
	gyre_defaults_set(defaults, "memory.application", text);
}

static void stop(struct gyre_worker *worker, void *arg)
{
	struct shard *shard = gyre_worker_state(worker);

	(void)arg;
	if (shard)
		batch_free_cancelled(shard);
	shard_destroy(shard);
}

static int start(struct gyre_worker *worker, void *arg)
{
	const struct settings *settings = gyre_worker_settings(worker);
	int err = shard_create(worker, settings);
	struct shard *shard = gyre_worker_state(worker);

	if (err == 0)
		err = batch_create_slab(shard);
	if (err == 0)
		err = session_listen(shard, settings->idle_timeout_us);
	if (err == 0)
		err = shard_start(shard);
	if (err < 0)
		stop(worker, arg);
	return err;
}

int main(int argc, char **argv)
{
	return gyre_main(
		argc, argv,
		GYRE_OPTS(gyre_service, .summary = "A cache that speaks memcached's text protocol",
			  .port = 11211, .on_worker_start = start, .on_worker_stop = stop,
			  .settings = setting_table,
			  .settings_count = sizeof(setting_table) / sizeof(setting_table[0]),
			  .settings_size = sizeof(struct settings), .short_flags = short_flags,
			  .adjust_defaults = size_memory));
}
