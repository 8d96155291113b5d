/* Registering, updating and reading a program's metrics. */
#include "observe/registry.h"

#include "base/role.h"

#include <gyre/opts.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include <rte_branch_prediction.h>
#include <rte_common.h>

#define MAX_FAMILIES 256
#define MAX_SERIES 16384

struct family {
	char name[METRIC_NAME_SIZE], help[256];
	enum gyre_metric_type type;
	bool is_shared;
	uint64_t divisor;
	size_t bound_count, label_count;
	uint64_t bounds[GYRE_METRIC_MAX_BOUNDS];
	char label_names[GYRE_METRIC_MAX_LABELS][METRIC_NAME_SIZE];
	bool is_collected;
	gyre_metric_collect_fn *collect; /* NULL unless is_collected */
	void *collect_arg;
};

struct gyre_metric_sink {
	struct metric_reader *reader;
	const struct family *family;
};

struct gyre_metric {
	uint8_t type;
	bool is_shared;
	const struct family *family;
	uint64_t value; /* for a histogram, the sum */
	uint64_t buckets[GYRE_METRIC_MAX_BOUNDS + 1];

	struct gyre_metric *next; /* in order of worker, and then of registration */
	int worker;
	char label_values[GYRE_METRIC_MAX_LABELS][METRIC_VALUE_SIZE];
};

/* This lock protects the lists of families and series. Updating a metric does not take it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct family families[MAX_FAMILIES];
static struct gyre_metric *series[MAX_FAMILIES];
static size_t family_count, series_count;

/*
 * The whole struct is zeroed first, so that is_same_family() can compare its arrays with memcmp().
 */
static void fill_family(struct family *family, int worker, const struct gyre_metric_opts *opts)
{
	memset(family, 0, sizeof(*family));
	snprintf(family->name, sizeof(family->name), "%s", opts->name);
	snprintf(family->help, sizeof(family->help), "%s", opts->help);
	family->type = opts->type;
	family->is_shared = worker == METRIC_SHARED;
	family->divisor = opts->divisor ? opts->divisor : 1;
	if (opts->type == GYRE_METRIC_HISTOGRAM) {
		family->bound_count = opts->bounds ? opts->bound_count : METRIC_DEFAULT_BOUNDS;
		memcpy(family->bounds, opts->bounds ? opts->bounds : metric_powers_of_two,
		       family->bound_count * sizeof(uint64_t));
	}
	for (size_t i = 0; i < GYRE_METRIC_MAX_LABELS && opts->labels[i].name; i++)
		snprintf(family->label_names[family->label_count++], METRIC_NAME_SIZE, "%s",
			 opts->labels[i].name);
}

static bool is_same_family(const struct family *a, const struct family *b)
{
	return a->type == b->type && a->is_shared == b->is_shared && a->divisor == b->divisor &&
	       a->is_collected == b->is_collected && strcmp(a->help, b->help) == 0 &&
	       a->bound_count == b->bound_count &&
	       memcmp(a->bounds, b->bounds, sizeof(a->bounds)) == 0 &&
	       memcmp(a->label_names, b->label_names, sizeof(a->label_names)) == 0;
}

static int add_series(size_t index, const struct gyre_metric *wanted, struct gyre_metric **metric)
{
	struct gyre_metric **link = &series[index];

	for (; *link && (*link)->worker <= wanted->worker; link = &(*link)->next) {
		if ((*link)->worker == wanted->worker &&
		    memcmp((*link)->label_values, wanted->label_values,
			   sizeof(wanted->label_values)) == 0) {
			*metric = *link;
			return 0;
		}
	}
	if (series_count == MAX_SERIES)
		return -ENOSPC;

	struct gyre_metric *made = aligned_alloc(
		RTE_CACHE_LINE_SIZE, RTE_ALIGN_CEIL(sizeof(*made), RTE_CACHE_LINE_SIZE));

	if (!made)
		return -ENOMEM;
	*made = *wanted;
	made->next = *link;
	*metric = *link = made;
	series_count++;
	return 0;
}

/* Returns the family's index, or an error. A new one is put at family_count, but is not counted. */
static int place_family(const struct family *family)
{
	size_t index = 0;

	while (index < family_count && strcmp(families[index].name, family->name) != 0)
		index++;
	if (index == MAX_FAMILIES)
		return -ENOSPC;
	if (index == family_count)
		families[index] = *family;
	return is_same_family(&families[index], family) ? (int)index : -EEXIST;
}

static int find_or_add_metric(int worker, const struct gyre_metric_opts *opts,
			      struct gyre_metric **metric)
{
	struct family family;

	fill_family(&family, worker, opts);

	int index = place_family(&family);

	if (index < 0)
		return index;

	struct gyre_metric wanted = {.type = family.type,
				     .is_shared = family.is_shared,
				     .family = &families[index],
				     .worker = worker};

	for (size_t i = 0; i < family.label_count; i++)
		snprintf(wanted.label_values[i], METRIC_VALUE_SIZE, "%s", opts->labels[i].value);

	int err = add_series(index, &wanted, metric);

	family_count += err == 0 && (size_t)index == family_count;
	return err;
}

int metric_register(int worker, const struct gyre_metric_opts *given, struct gyre_metric **metric)
{
	struct gyre_metric_opts opts;
	int err = gyre_opts_read(&opts, sizeof(opts), given);

	if (err < 0)
		return err;
	if (!metric || !metric_opts_are_valid(&opts))
		return -EINVAL;
	pthread_mutex_lock(&lock);
	err = find_or_add_metric(worker, &opts, metric);
	pthread_mutex_unlock(&lock);
	return err;
}

int gyre_metric_collect(const struct gyre_metric_opts *given, gyre_metric_collect_fn *collect,
			void *arg)
{
	struct gyre_metric_opts opts;
	struct family family;
	int err = gyre_opts_read(&opts, sizeof(opts), given);

	if (err < 0)
		return err;
	if (!collect || !metric_opts_are_valid(&opts) || opts.type == GYRE_METRIC_HISTOGRAM)
		return -EINVAL;
	fill_family(&family, METRIC_SHARED, &opts);
	family.is_collected = true;
	pthread_mutex_lock(&lock);

	int index = place_family(&family);

	if (index >= 0) {
		families[index].collect = collect;
		families[index].collect_arg = arg;
		family_count += (size_t)index == family_count;
	}
	pthread_mutex_unlock(&lock);
	return RTE_MIN(index, 0);
}

int gyre_metric_report(struct gyre_metric_sink *sink, const char *const *label_values,
		       int64_t value)
{
	struct metric_sample sample = {.label_count = sink->family->label_count, .value = value};

	for (size_t i = 0; i < sample.label_count; i++) {
		if (!metric_label_value_is_valid(label_values[i]))
			return -EINVAL;
		sample.labels[i] =
			(struct gyre_metric_label){sink->family->label_names[i], label_values[i]};
	}
	sink->reader->on_sample(sink->reader, &sample);
	return 0;
}

static void add_to(const struct gyre_metric *metric, uint64_t *number, uint64_t amount)
{
	if (unlikely(metric->is_shared))
		__atomic_fetch_add(number, amount, __ATOMIC_RELAXED);
	else
		__atomic_store_n(number, *number + amount, __ATOMIC_RELAXED);
}

#define CHECK_METRIC(metric) \
	CHECK_ROLE((metric)->is_shared ? (struct role){0} : WORKER_ROLE((metric)->worker))

void gyre_metric_add(struct gyre_metric *metric, int64_t amount)
{
	CHECK_METRIC(metric);
	if (metric->type == GYRE_METRIC_COUNTER ? amount >= 0 : metric->type == GYRE_METRIC_GAUGE)
		add_to(metric, &metric->value, amount);
}

void gyre_metric_set(struct gyre_metric *metric, int64_t value)
{
	CHECK_METRIC(metric);
	if (metric->type == GYRE_METRIC_GAUGE)
		__atomic_store_n(&metric->value, value, __ATOMIC_RELAXED);
}

void gyre_metric_observe(struct gyre_metric *metric, uint64_t value)
{
	CHECK_METRIC(metric);

	size_t low = 0, high = metric->family->bound_count;

	if (metric->type != GYRE_METRIC_HISTOGRAM)
		return;
	while (low < high) {
		size_t middle = (low + high) / 2;

		if (value <= metric->family->bounds[middle])
			high = middle;
		else
			low = middle + 1;
	}
	add_to(metric, &metric->buckets[low], 1);
	add_to(metric, &metric->value, value);
}

static void read_series(struct metric_reader *reader, const struct gyre_metric *metric)
{
	const struct family *family = metric->family;
	struct metric_sample sample = {
		.value = (int64_t)__atomic_load_n(&metric->value, __ATOMIC_RELAXED)};
	char worker[16];

	snprintf(worker, sizeof(worker), "%d", metric->worker);
	if (!metric->is_shared)
		sample.labels[sample.label_count++] = (struct gyre_metric_label){"worker", worker};
	for (size_t i = 0; i < family->label_count; i++)
		sample.labels[sample.label_count++] =
			(struct gyre_metric_label){family->label_names[i], metric->label_values[i]};
	for (size_t i = 0; i <= family->bound_count; i++)
		sample.buckets[i] = __atomic_load_n(&metric->buckets[i], __ATOMIC_RELAXED);
	reader->on_sample(reader, &sample);
}

void metric_read_registered(struct metric_reader *reader)
{
	pthread_mutex_lock(&lock);
	for (size_t i = 0; i < family_count; i++) {
		const struct family *family = &families[i];

		metric_begin(reader, (struct metric_family){family->name, family->help,
							    family->type, family->divisor,
							    family->bounds, family->bound_count});
		for (const struct gyre_metric *metric = series[i]; metric; metric = metric->next)
			read_series(reader, metric);
		if (family->collect)
			family->collect(&(struct gyre_metric_sink){reader, family},
					family->collect_arg);
	}
	pthread_mutex_unlock(&lock);
}

void metric_zero_registered(void)
{
	pthread_mutex_lock(&lock);
	for (size_t i = 0; i < family_count; i++) {
		families[i].collect = NULL;
		for (struct gyre_metric *metric = series[i]; metric; metric = metric->next) {
			metric->value = 0;
			memset(metric->buckets, 0, sizeof(metric->buckets));
		}
	}
	pthread_mutex_unlock(&lock);
}
