/* A program's own metrics. They are exported with Gyre's, to Prometheus, telemetry and gyre-ctl. */
#ifndef GYRE_METRIC_H
#define GYRE_METRIC_H

#include <gyre/types.h>

GYRE_BEGIN_DECLS

/* One series: a name with one value for each label. */
struct gyre_metric;

enum gyre_metric_type {
	/* A counter only rises. Its name must end with _total, and no other type's name may. */
	GYRE_METRIC_COUNTER = 1,
	GYRE_METRIC_GAUGE,
	GYRE_METRIC_HISTOGRAM,
};

#define GYRE_METRIC_MAX_LABELS 4
#define GYRE_METRIC_MAX_BOUNDS 32

struct gyre_metric_label {
	/* Spelled like a metric's name. "worker", "le", "quantile" and "value" are reserved. */
	const char *name;
	const char *value; /* up to 127 bytes of printable ASCII */
};

struct gyre_metric_opts {
	size_t size;

	/*
	 * Up to 63 lower-case letters, digits and underscores, with a letter first. It may not end
	 * with _bucket, _sum or _count, or start with gyre_worker_, gyre_pool_, gyre_nic_ or
	 * gyre_service_.
	 */
	const char *name;
	const char *help; /* required: up to 255 bytes of printable ASCII */
	enum gyre_metric_type type;

	/* The list ends at the first label without a name. */
	struct gyre_metric_label labels[GYRE_METRIC_MAX_LABELS];

	/* Values are divided by this when exported: GYRE_SEC shows microseconds as seconds. */
	uint64_t divisor;

	/* The upper bounds of a histogram's buckets, in rising order. Default: 1, 2, 4 ... 2^24. */
	const uint64_t *bounds;
	size_t bound_count;
};

/*
 * Makes a series, or finds it if it exists. It lasts as long as the process.
 *
 * With a worker, call it from on_worker_start. The series gains the label "worker", and only that
 * worker may update it, which takes a few instructions. With NULL, call it from any thread that may
 * block and use the heap. Then any thread may update the series, which is an atomic operation.
 *   -EINVAL  a rule above is broken
 *   -EEXIST  the name is in use with other options or other label names, or would have series
 *            both with a worker and without
 *   -ENOSPC  there are 256 names, or 16,384 series
 *   -EPERM   on_worker_start has returned
 */
int gyre_metric_create(struct gyre_worker *worker, const struct gyre_metric_opts *opts,
		       struct gyre_metric **metric);

/*
 * Adds to a counter or a gauge. A counter ignores an amount below 0. This function and the next two
 * do nothing to a metric of another type.
 */
void gyre_metric_add(struct gyre_metric *metric, int64_t amount);

/* Sets a gauge. */
void gyre_metric_set(struct gyre_metric *metric, int64_t value);

/* Records a value in a histogram. */
void gyre_metric_observe(struct gyre_metric *metric, uint64_t value);

/* Where a collector reports its series. It is valid during the collector's call. */
struct gyre_metric_sink;

typedef void gyre_metric_collect_fn(struct gyre_metric_sink *sink, void *arg);

/*
 * Any thread that may block and use the heap. Makes a counter or a gauge whose series come and go,
 * such as one for each upstream. Whenever the metrics are read, collect runs on a thread that is
 * no worker, and reports the series that exist then. It must not make a metric, and it and arg must
 * stay valid for as long as the process. Calling this again replaces both.
 *
 * The labels of opts give only the names, with "" for each value. This fails as
 * gyre_metric_create() does, with -EINVAL for a histogram, and with -EEXIST if that call has made a
 * series of this name.
 */
int gyre_metric_collect(const struct gyre_metric_opts *opts, gyre_metric_collect_fn *collect,
			void *arg);

/*
 * Any thread that is running a collector. Reports one series, which has a text in label_values for
 * each label. Report each series once. Returns -EINVAL if a text is not a valid label's value.
 */
int gyre_metric_report(struct gyre_metric_sink *sink, const char *const *label_values,
		       int64_t value);

GYRE_END_DECLS

#endif
