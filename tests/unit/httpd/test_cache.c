/* What the cache keeps in memory and on the pool, with a fake slab and a pool of one job. */
#include "cache.h"
#include "hosts.h"
#include "roots.h"
#include "unit/test.h"

#include <gyre/gyre.h>

#define LARGE_BYTES (2 * CACHE_FILE_MAX)

static struct cache cache;
static struct hosts hosts;
static struct gyre_job_opts last_job;
static _Alignas(max_align_t) char last_data[GYRE_JOB_DATA_SIZE];
static unsigned int jobs, wakes;
static bool is_stopping;

uint64_t gyre_worker_now_us(const struct gyre_worker *worker)
{
	(void)worker;
	return GYRE_SEC;
}

bool gyre_worker_is_stopping(const struct gyre_worker *worker)
{
	(void)worker;
	return is_stopping;
}

void *gyre_slab_get(struct gyre_slab *slab)
{
	(void)slab;
	return test_malloc(sizeof(struct entry));
}

void gyre_slab_put(struct gyre_slab *slab, void *object)
{
	(void)slab;
	test_free(object);
}

void gyre_metric_add(struct gyre_metric *metric, int64_t amount)
{
	(void)metric;
	(void)amount;
}

int gyre_job_submit(struct gyre_worker *worker, struct gyre_pool *pool,
		    const struct gyre_job_opts *opts, struct gyre_job **job)
{
	(void)worker;
	(void)pool;
	(void)job;
	last_job = *opts;
	memcpy(last_data, opts->data, opts->len);
	jobs++;
	return 0;
}

void *gyre_job_arg(const struct gyre_job *job)
{
	(void)job;
	return last_job.arg;
}

void *gyre_job_data(struct gyre_job *job)
{
	(void)job;
	return last_data;
}

static void reload(const char *root, const char *host)
{
	struct settings settings = {.root = root, .hosts = {.items = &host, .count = host != NULL}};

	assert_null(roots_check(&settings));
	hosts_configure(&hosts, &settings);
}

static void set_up(void)
{
	static struct entry *buckets[1 << 16];

	cache = (struct cache){.buckets = buckets, .max_bytes = FILE_GZIP_MAX, .gzip_level = 6};
	TAILQ_INIT(&cache.evictable);
	STAILQ_INIT(&cache.large_queue);
	jobs = wakes = 0;
	is_stopping = false;
	reload("/", NULL);
}

static struct entry *load_large(const char *path)
{
	struct location location = {hosts.default_root, path, strlen(path), CODING_IDENTITY};
	struct entry *entry =
		cache_load(&cache, location, &(struct version){.size = LARGE_BYTES}, GYRE_SEC);

	assert_non_null(entry);
	return entry;
}

static void count_wake(struct cache_waiter *waiter, bool is_loaded)
{
	(void)waiter;
	assert_true(is_loaded);
	wakes++;
}

FIXTURE(.set_up = set_up);

TEST(a_root_is_freed_once_no_host_and_no_cached_file_has_it)
{
	reload("/.", "a.test /./.");
	load_large("/a.js");
	reload("/", "a.test //");
	reload("/", "a.test //");
	assert_non_null(root_find("/."));
	assert_null(root_find("/./."));
	assert_string_equal(hosts_find_root(&hosts, (struct gyre_http_text){"a.test", 6}), "//");

	cache_stop(&cache);
	reload("/", NULL);
	assert_null(root_find("/."));
}

TEST(a_root_from_a_reload_that_was_refused_is_freed)
{
	assert_null(roots_check(&(struct settings){.root = "///"}));
	reload("/", NULL);
	assert_null(root_find("///"));
}

TEST(a_stop_drops_the_large_files_that_wait_to_be_compressed)
{
	const char *paths[] = {"/a.js", "/b.js", "/c.js"};
	struct cache_waiter waiters[3];

	for (size_t i = 0; i < 3; i++) {
		waiters[i] = (struct cache_waiter){.wants_gzip = true, .wake = count_wake};
		entry_wait(load_large(paths[i]), &waiters[i]);
	}
	last_job.done(NULL, 0);
	assert_int_equal(jobs, 2);
	assert_int_equal(wakes, 1);

	is_stopping = true;
	last_job.done(NULL, 0);
	assert_int_equal(jobs, 2);
	assert_int_equal(wakes, 3);
	cache_stop(&cache);
}
