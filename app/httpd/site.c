/*
 * Handles a request for a file: checks its method and path, then responds from the cache or starts
 * a transfer.
 */
#include "site.h"

#include "sibling.h"
#include "transfer.h"

#include <gyre/buf.h>
#include <gyre/log.h>
#include <gyre/metric.h>
#include <gyre/replay.h>
#include <gyre/slab.h>

#include <stdio.h>
#include <sys/param.h>

#define STREAMS_PER_EXPRESS_CHUNK 16
#define MAX_EXPRESS_CHUNKS 16

/* The library would copy a body under this size even if it was given the buffer. */
#define SMALL_BODY_BYTES 512

static size_t transfer_bytes(const struct settings *settings)
{
	return sizeof(struct transfer) +
	       (is_set(settings->access_log) ? sizeof(struct access_record) : 0);
}

static size_t express_chunk_count(const struct settings *settings)
{
	return MIN(settings->max_streams / STREAMS_PER_EXPRESS_CHUNK, MAX_EXPRESS_CHUNKS);
}

size_t site_memory_bytes(const struct settings *settings)
{
	size_t bytes = sizeof(struct hosts) + cache_memory_bytes(settings) +
		       settings->max_transfers * transfer_bytes(settings) +
		       settings->max_streams * TRANSFER_CHUNK_BYTES +
		       express_chunk_count(settings) * TRANSFER_EXPRESS_BYTES;

	return bytes + bytes / 4; /* for alignment, and what is lost at the ends of pages */
}

static int create_counter(struct site *site, const char *result, struct gyre_metric **metric)
{
	return gyre_metric_create(
		site->worker,
		GYRE_OPTS(gyre_metric_opts, .name = "gyre_httpd_cache_lookups_total",
			  .help = "Requests for a file, by whether the cache had it",
			  .type = GYRE_METRIC_COUNTER, .labels = {{"result", result}}),
		metric);
}

static void choose_boundary(struct site *site)
{
	unsigned char random[RESPONSE_BOUNDARY_SIZE / 2];

	gyre_random_bytes(random, sizeof(random));
	for (size_t i = 0; i < sizeof(random); i++)
		sprintf(site->boundary + 2 * i, "%02x", random[i]);
}

static int create_transfers(struct site *site, const struct settings *settings)
{
	size_t size = transfer_bytes(settings);

	if (settings->max_transfers == 0)
		return gyre_slab_create_per_conn(site->worker, size, &site->transfers);
	return gyre_slab_create(site->worker, size, settings->max_transfers, &site->transfers);
}

static int create_hosts(struct site *site)
{
	struct gyre_slab *slab;
	int err = gyre_slab_create(site->worker, sizeof(*site->hosts), 1, &slab);

	if (!err)
		site->hosts = memset(gyre_slab_get(slab), 0, sizeof(*site->hosts));
	return err;
}

static int prepare_for_files(struct site *site, const struct settings *settings)
{
	choose_boundary(site);
	site->chunk_count = settings->max_streams;
	TAILQ_INIT(&site->chunk_holders);
	TAILQ_INIT(&site->entry_holders);
	TAILQ_INIT(&site->descriptor_holders);
	TAILQ_INIT(&site->settling);
	TAILQ_INIT(&site->gzip_waiters);

	int err = descriptors_init(&site->descriptors, site->worker);

	if (!err)
		err = cache_init(&site->cache, site->worker, settings);
	if (!err)
		err = create_hosts(site);
	if (!err)
		err = create_transfers(site, settings);
	if (!err)
		err = gyre_slab_create(site->worker, TRANSFER_CHUNK_BYTES, settings->max_streams,
				       &site->chunks);
	if (!err && express_chunk_count(settings) > 0)
		err = gyre_slab_create(site->worker, TRANSFER_EXPRESS_BYTES,
				       express_chunk_count(settings), &site->express_chunks);
	if (!err)
		err = create_counter(site, "hit", &site->hits);
	if (!err)
		err = create_counter(site, "miss", &site->misses);
	return err;
}

int site_create(struct gyre_worker *worker, const struct settings *settings, struct site **created)
{
	struct gyre_slab *slab;
	struct site *site;
	int err = gyre_slab_create(worker, sizeof(*site), 1, &slab);

	if (err)
		return err;
	*created = site = gyre_slab_get(slab);
	*site = (struct site){.worker = worker};
	err = tally_init(&site->tally, worker);
	if (!err && is_set(settings->access_log))
		err = access_log_create(worker, settings->access_log, &site->log);
	if (!err && has_roots(settings))
		err = prepare_for_files(site, settings);
	if (!err)
		site_configure(site, settings);
	return err;
}

void site_configure(struct site *site, const struct settings *settings)
{
	if (!site->hosts)
		return;
	hosts_configure(site->hosts, settings);
	header_rules_init(&site->header_rules, &settings->headers);
	cache_configure(&site->cache, settings);
	site->serves_dot_files = settings->dot_files;
	site->index = settings->index;
}

void site_stop(struct site *site)
{
	if (site->hosts)
		cache_stop(&site->cache);
	descriptors_stop(&site->descriptors);
	if (site->log)
		log_file_stop(site->log);
}

void site_reopen_log(struct site *site)
{
	if (site->log)
		log_file_reopen(site->log);
}

static void log_request(struct site *site, const struct gyre_http_request *request,
			struct outcome outcome)
{
	struct access_record record;

	if (!site->log)
		return;
	access_record_fill(&record, request);
	access_log_add(site->log, &record, outcome);
}

/* Records a response that ended in its first callback, during which the clock stands still. */
static void finish_at_once(struct site *site, const struct gyre_http_request *request,
			   struct outcome outcome)
{
	tally_add_response(&site->tally, outcome.status, 0);
	log_request(site, request, outcome);
}

void site_log_refusal(struct gyre_http_request *request, unsigned int status, void *arg)
{
	struct outcome outcome = {status, gyre_http_status_phrase(status).len};
	struct transfer *transfer = gyre_http_defer_arg(request);
	struct site *site = arg;

	if (transfer) {
		transfer->outcome = outcome; /* which is recorded when the transfer is released */
		return;
	}
	tally_add_status(&site->tally, status);
	log_request(site, request, outcome);
}

/*
 * Whether a name in the path starts with a dot, other than the /.well-known/ of RFC 8615. The path
 * must be clean, so that it has no escapes or dot segments.
 */
static bool has_dot_name(const char *path)
{
	static const char well_known[] = "/.well-known/";
	const char *dot = strstr(path, "/.");

	if (dot == path && strncmp(path, well_known, sizeof(well_known) - 1) == 0)
		dot = strstr(path + 1, "/.");
	return dot != NULL;
}

static const char *root_for(const struct site *site, const struct gyre_http_request *request)
{
	const struct hosts *hosts = site->hosts;

	if (!hosts)
		return NULL;
	return hosts->count > 0 ? hosts_find_root(hosts, gyre_http_host(request))
				: hosts->default_root;
}

/* Returns 0, or the status that refuses the request. */
static unsigned int read_target(const struct site *site, const struct gyre_http_request *request,
				struct target *target)
{
	struct gyre_http_text method = gyre_http_method(request);
	int len;

	target->root = root_for(site, request);
	if (!target->root)
		return 404;
	if (!gyre_http_text_is(method, "GET") && !gyre_http_text_is(method, "HEAD"))
		return 405;
	len = gyre_http_clean_path(gyre_http_path(request), target->path, sizeof(target->path));
	if (len < 0)
		return len == -ENAMETOOLONG ? 414 : 400;
	if (!site->serves_dot_files && has_dot_name(target->path))
		return 404;

	target->len = len;
	target->coding = CODING_IDENTITY;
	target->is_index = target->path[len - 1] == '/';
	if (target->is_index) {
		target->len += strlen(site->index);
		if (target->len >= sizeof(target->path))
			return 414;
		memcpy(target->path + len, site->index, target->len - len + 1);
	}
	return 0;
}

/*
 * Sends the whole response from the cache. Returns false, having done nothing, if that would take
 * more than this one callback.
 *
 * A small body is written into the packet together with the head. A larger one is sent by reference
 * to its buffer, although the library copies that too on virtio, gve, AF_XDP and bonds.
 */
static bool serve_at_once(struct site *site, struct gyre_http_request *request,
			  const struct target *target, const struct entry *entry,
			  const struct conditions *conditions)
{
	struct outcome outcome = {.status = 200};
	struct gyre_buf *buf;
	struct headers headers;
	struct plan plan;
	bool has_body;

	if (!entry_is_ready(entry, conditions_allow_gzip(conditions)))
		return false;
	plan_make(&plan, conditions, &entry->file, entry->gzip.len);
	has_body = response_has_body(&plan, conditions);
	header_rules_match(&site->header_rules, request, target->path, target->len, &headers);
	if (!response_fits_at_once(&plan, conditions, &headers))
		return false;

	buf = plan.is_gzip ? entry->gzip.first : entry->plain.first;
	if (has_body && plan.status == 200 && plan.ranges[0].len < SMALL_BODY_BYTES) {
		gyre_http_respond(
			request,
			GYRE_OPTS(gyre_http_response, .prepared = &entry->file.whole[plan.is_gzip],
				  .headers = headers.fields, .header_count = headers.count,
				  .body = gyre_buf_data(buf), .len = plan.ranges[0].len));
	} else {
		outcome = response_begin(request, &entry->file, &plan, &headers, site->boundary);
		if (has_body)
			gyre_http_write_buf(request, buf, plan.ranges[0].first, plan.ranges[0].len);
	}
	if (has_body)
		outcome.body_bytes = plan.ranges[0].len;
	finish_at_once(site, request, outcome);
	return true;
}

static void serve_later(struct site *site, struct gyre_http_request *request,
			const struct target *target, struct entry *entry,
			const struct conditions *conditions)
{
	const char *limit = transfer_start(site, request, target, entry, conditions);

	if (!limit)
		return;
	gyre_log(GYRE_LOG_WARNING, "%s is reached: answered 503 for %s", limit, target->path);
	finish_at_once(site, request, response_send_error(request, 503));
}

/* Returns the fresh entry that can supply the body, which may be that of a sibling, or NULL. */
static struct entry *find_entry(struct site *site, struct target *target,
				const struct conditions *conditions)
{
	struct entry *entry = cache_find(&site->cache, target_location(target));

	if (entry && entry->version.siblings != 0) {
		struct accepted accepted = conditions_codings(conditions);

		target->coding =
			sibling_choose(&accepted, entry->version.siblings, entry->file.may_gzip);
		if (target->coding != CODING_IDENTITY)
			entry = cache_find(&site->cache, target_location(target));
	}
	return entry && entry_can_supply(entry, conditions_allow_gzip(conditions)) ? entry : NULL;
}

void site_serve(struct gyre_http_request *request, void *arg)
{
	struct site *site = arg;
	struct target target;
	struct conditions conditions;
	struct entry *entry;
	unsigned int refusal = read_target(site, request, &target);

	if (refusal) {
		finish_at_once(site, request, response_send_error(request, refusal));
		return;
	}
	response_read_conditions(request, &conditions);
	entry = find_entry(site, &target, &conditions);
	gyre_metric_add(entry ? site->hits : site->misses, 1);
	if (!entry || !serve_at_once(site, request, &target, entry, &conditions))
		serve_later(site, request, &target, entry, &conditions);
}
