/* Metrics whose series a function reports at each reading. */
#include "observe/registry.h"
#include "unit/test.h"

#include <rte_common.h>

#include <stdio.h>
#include <string.h>

#define GAUGE(metric_name, ...)                                                    \
	GYRE_OPTS(gyre_metric_opts, .name = metric_name, .help = "A test's gauge", \
		  .type = GYRE_METRIC_GAUGE, __VA_ARGS__)

static char page[256];
static unsigned int refusals;

static void ignore_family(__rte_unused struct metric_reader *reader)
{
}

static void print_sample(struct metric_reader *reader, const struct metric_sample *sample)
{
	size_t len = strlen(page);

	if (strcmp(reader->family.name, "rooms") != 0)
		return;
	assert_int_equal(sample->label_count, 1);
	snprintf(page + len, sizeof(page) - len, "%s=%s:%d ", sample->labels[0].name,
		 sample->labels[0].value, (int)sample->value);
}

static const char *read_rooms(void)
{
	page[0] = '\0';
	metric_read_registered(
		&(struct metric_reader){.on_family = ignore_family, .on_sample = print_sample});
	return page;
}

/* arg is a list of names that ends with NULL. */
static void report_rooms(struct gyre_metric_sink *sink, void *arg)
{
	const char **names = arg;

	for (int i = 0; names && names[i]; i++)
		refusals += gyre_metric_report(sink, &names[i], i + 1) == -EINVAL;
}

FIXTURE(.tear_down = metric_zero_registered);

TEST(each_reading_shows_the_series_that_exist_then)
{
	const char *names[] = {"red", "two\nlines", "blue", NULL}, *others[] = {"green", NULL};
	const struct gyre_metric_opts *opts = GAUGE("rooms", .labels = {{"room", ""}});

	assert_int_equal(gyre_metric_collect(opts, report_rooms, names), 0);
	assert_string_equal(read_rooms(), "room=red:1 room=blue:3 ");
	assert_int_equal(refusals, 1);
	names[1] = NULL;
	assert_string_equal(read_rooms(), "room=red:1 ");
	assert_int_equal(gyre_metric_collect(opts, report_rooms, others), 0);
	assert_string_equal(read_rooms(), "room=green:1 ");
	metric_zero_registered();
	assert_string_equal(read_rooms(), "");
}

TEST(a_name_is_either_collected_or_created)
{
	struct gyre_metric *metric;

	assert_int_equal(metric_register(METRIC_SHARED, GAUGE("created"), &metric), 0);
	assert_int_equal(gyre_metric_collect(GAUGE("created"), report_rooms, NULL), -EEXIST);
	assert_int_equal(gyre_metric_collect(GAUGE("collected"), report_rooms, NULL), 0);
	assert_int_equal(metric_register(METRIC_SHARED, GAUGE("collected"), &metric), -EEXIST);
}

TEST(a_collector_needs_a_function_and_cannot_be_a_histogram)
{
	struct gyre_metric_opts opts = *GAUGE("waits");

	assert_int_equal(gyre_metric_collect(&opts, NULL, NULL), -EINVAL);
	opts.type = GYRE_METRIC_HISTOGRAM;
	assert_int_equal(gyre_metric_collect(&opts, report_rooms, NULL), -EINVAL);
}
