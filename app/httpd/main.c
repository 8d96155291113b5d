/* gyre-httpd: an HTTP/1.1 server. This file holds its settings and starts it. */
#include "demo.h"
#include "gzip.h"
#include "readiness.h"
#include "roots.h"
#include "site.h"

#include <gyre/gyre.h>

#include <inttypes.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/resource.h>

#define KIB UINT64_C(1024)
#define MIB (KIB * KIB)

#define SETTING(name, field, kind, value, ...)                                         \
	GYRE_SETTING(.key = "httpd." name, .offset = offsetof(struct settings, field), \
		     .type = GYRE_SETTING_##kind, .default_value = value, __VA_ARGS__)

#define RELOADABLE(...) SETTING(__VA_ARGS__, .options = GYRE_SETTING_RELOADABLE)

static const struct gyre_setting setting_table[] = {
	RELOADABLE("root", root, TEXT, NULL, .flag = "root",
		   .help = "the folder to serve files from, unless httpd.host gives another"),
	RELOADABLE("host", hosts, TEXTS, NULL, .max = HOSTS_MAX, .check = host_check,
		   .help = "a virtual host and its folder, as 'example.com /srv/example'"),
	RELOADABLE("index", index, TEXT, "index.html",
		   .help = "the file that stands for its folder"),
	RELOADABLE("dot_files", dot_files, BOOL, "no",
		   .help = "serve files and folders whose names start with a dot"),
	RELOADABLE("header", headers, TEXTS, NULL, .max = HEADER_RULES_MAX,
		   .check = header_rule_check,
		   .help = "a response header for some paths, as '/assets/* Name: value'"),
	SETTING("access_log", access_log, TEXT, NULL, .flag = "access-log",
		.help = "the file that gets a line for each request; - is standard output"),
	SETTING("cache_size", cache_size, SIZE, "128 MiB", .max = 32 * KIB * MIB,
		.help = "each worker's memory for files; 0 turns off the cache, and gzip with it"),
	RELOADABLE("gzip_level", gzip_level, COUNT, "6", .max = 12,
		   .help = "how hard to compress text; 0 turns gzip off"),
	RELOADABLE("precompressed", precompressed, BOOL, "yes",
		   .help = "send FILE.br or FILE.gz in place of FILE to a client that accepts it"),
	SETTING("max_transfers", max_transfers, COUNT, "0", .max = MIB,
		.help = "responses that miss the cache or pass 31 KiB; more get 503; 0 for no "
			"limit"),
	SETTING("max_streams", max_streams, COUNT, "256", .min = 1, .max = MIB,
		.help = "of those, the ones that use the disk at one moment; they take turns"),
	SETTING("demo", demo, BOOL, "no", .flag = "demo",
		.help = "serve /plaintext, /echo, /ws, /work?us=N and /sleep?ms=N"),
	SETTING("inline", on_worker, BOOL, "no", .flag = "inline",
		.help = "with --demo, run /work and /sleep on the worker instead of the pools"),
	SETTING("max_request_line", max_request_line, SIZE, "8 KiB", .min = 64, .max = KIB * KIB,
		.help = "the longest request line; a longer one gets 414"),
	SETTING("max_head", max_head, SIZE, "32 KiB", .min = 64, .max = KIB * KIB,
		.help = "the largest request line and headers together; more gets 431"),
	SETTING("max_body", max_body, SIZE, "1 GiB", .min = 1,
		.help = "the largest request body; a larger one gets 413"),
	SETTING("max_partial_requests", max_partial_requests, COUNT, "0", .max = 1 << 28,
		.help = "requests that are deferred or arriving; more get 503; 0 for no limit"),
	SETTING("request_timeout", request_timeout_us, DURATION, "30s", .min = GYRE_MS,
		.max = GYRE_TIMER_MAX_US,
		.help = "for a request's head, and each pause in its body; slower gets 408"),
	SETTING("half_close_timeout", half_close_timeout_us, DURATION, "30s", .min = GYRE_MS,
		.max = GYRE_TIMER_MAX_US,
		.help = "for a response that makes no progress after the client's FIN"),
	SETTING("idle_timeout", idle_timeout_us, DURATION, "60s", .min = GYRE_MS,
		.max = GYRE_TIMER_MAX_US, .help = "after which a silent connection is closed"),
};

/* A server that starts without roots sets no memory aside for files. */
static atomic_bool has_started_without_roots;

static void serve_demo(struct gyre_http_request *request, void *site)
{
	if (!demo_serve(request, false))
		site_serve(request, site);
}

static void serve_demo_inline(struct gyre_http_request *request, void *site)
{
	if (!demo_serve(request, true))
		site_serve(request, site);
}

static int start(struct gyre_worker *worker, void *arg)
{
	const struct settings *settings = gyre_worker_settings(worker);
	void (*demo)(struct gyre_http_request *, void *) =
		settings->on_worker ? serve_demo_inline : serve_demo;
	struct gyre_http_opts opts = {
		.size = sizeof(opts),
		.on_request = settings->demo ? demo : site_serve,
		.on_refusal = site_log_refusal,
		.max_request_line = settings->max_request_line,
		.max_head = settings->max_head,
		.max_body = settings->max_body,
		.max_partial_requests = settings->max_partial_requests,
		.half_close_timeout_us = settings->half_close_timeout_us,
		.request_timeout_us = settings->request_timeout_us,
		.idle_timeout_us = settings->idle_timeout_us,
	};
	struct site *site;
	int err = site_create(worker, settings, &site);

	(void)arg;
	atomic_store(&has_started_without_roots, !has_roots(settings));
	if (!err && has_roots(settings) && gyre_worker_index(worker) == 0)
		err = readiness_start(worker);
	if (err)
		return err;
	gyre_worker_set_state(worker, site);
	opts.arg = site;
	err = gyre_http_listen(worker, NULL, &opts, NULL);
	return err == 0 && settings->demo ? demo_start(worker) : err;
}

static void stop(struct gyre_worker *worker, void *arg)
{
	(void)arg;
	site_stop(gyre_worker_state(worker));
}

static void reopen_logs(struct gyre_worker *worker, void *arg)
{
	(void)arg;
	site_reopen_log(gyre_worker_state(worker));
}

static void reload(struct gyre_worker *worker, void *arg)
{
	(void)arg;
	site_configure(gyre_worker_state(worker), gyre_worker_settings(worker));
}

static const char *check_settings(const void *given)
{
	const struct settings *settings = given;
	const char *index = settings->index ? settings->index : "";
	const char *problem = header_rules_check(&settings->headers);

	if (!problem)
		problem = hosts_check(&settings->hosts);
	if (problem)
		return problem;
	if (index[strspn(index, ".")] == '\0' || strchr(index, '/') || strlen(index) > NAME_MAX)
		return "httpd.index must be a file's name, without a folder";
	if (is_set(settings->access_log) && strlen(settings->access_log) >= PATH_MAX)
		return "httpd.access_log is too long";
	if (has_roots(settings) && atomic_load(&has_started_without_roots))
		return "the server started without httpd.root or httpd.host, so the first one "
		       "needs a restart";
	return roots_check(settings);
}

static void set_mebibytes(struct gyre_defaults *defaults, const char *key, uint64_t bytes)
{
	char value[32];

	snprintf(value, sizeof(value), "%" PRIu64 "MiB", (bytes + MIB - 1) / MIB);
	gyre_defaults_set(defaults, key, value);
}

/*
 * There are more shared buffers than the cache can hold, because their pool has gaps, and because
 * an evicted buffer is not free until the bytes that were sent from it are acknowledged.
 */
static void adjust_defaults(const void *given, struct gyre_defaults *defaults)
{
	const struct settings *settings = given;

	if (!has_roots(settings))
		return;
	set_mebibytes(defaults, "memory.shared_buffers", settings->cache_size / 4 * 5 + 16 * MIB);
	set_mebibytes(defaults, "memory.application", site_memory_bytes(settings) + 128 * MIB);
}

/*
 * Each file that is being streamed is held open, and the usual soft limit is only 1024 descriptors.
 */
static void raise_open_file_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

int main(int argc, char **argv)
{
	static const struct gyre_pool_opts cpu_pool =
		GYRE_POOL(.name = "cpu", .pool_class = GYRE_POOL_CPU,
			  .on_thread_start = gzip_start_thread, .on_thread_stop = gzip_stop_thread);
	static const struct gyre_service service = {
		.size = sizeof(service),
		.summary = "An HTTP/1.1 server for static files",
		.port = 80,
		.on_worker_start = start,
		.on_worker_stop = stop,
		.on_worker_reload = reload,
		.on_worker_reopen_logs = reopen_logs,
		.settings = setting_table,
		.settings_count = sizeof(setting_table) / sizeof(setting_table[0]),
		.settings_size = sizeof(struct settings),
		.check_settings = check_settings,
		.adjust_defaults = adjust_defaults,
		.pools = &cpu_pool,
		.pool_count = 1,
	};

	raise_open_file_limit();
	if (demo_init() != 0) {
		fputs("gyre-httpd: out of memory\n", stderr);
		return 1;
	}
	return gyre_main(argc, argv, &service);
}
