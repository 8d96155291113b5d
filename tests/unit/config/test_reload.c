/* Loading the file again: which changes take effect, and which wait for a restart. */
#include "harness.h"

#define START_ARGS "--device=net_tap0", "--address=198.18.0.2/24"

struct limits {
	uint64_t soft, hard;
};

static const struct gyre_setting settings[] = {
	GYRE_SETTING(.key = "app.soft", .type = GYRE_SETTING_COUNT,
		     .offset = offsetof(struct limits, soft), .options = GYRE_SETTING_RELOADABLE),
	GYRE_SETTING(.key = "app.hard", .type = GYRE_SETTING_COUNT,
		     .offset = offsetof(struct limits, hard)),
};

static struct config fresh;
static char report[2048]; /* the keys that need a restart, and then any error */

static const char *check_limits(const void *values)
{
	const struct limits *limits = values;

	return limits->soft > limits->hard ? "soft is above hard" : NULL;
}

static bool start_and_reload(const char *before, const char *after)
{
	service.settings = settings;
	service.settings_count = RTE_DIM(settings);
	service.settings_size = sizeof(struct limits);
	service.check_settings = check_limits;
	load(before, strlen(before), ARGS(START_ARGS));
	assert_accepted();
	write_file(after, strlen(after));
	memset(report, 0, sizeof(report));

	FILE *stream = fmemopen(report, sizeof(report) - 1, "w");
	bool is_accepted = config_reload(&fresh, &config, &service, stream, stream);

	fclose(stream);
	return is_accepted;
}

static void free_fresh(void)
{
	config_free(&fresh);
}

FIXTURE(.tear_down = free_fresh);

TEST(only_reloadable_settings_change_and_the_others_are_named)
{
	assert_true(start_and_reload("[app]\nsoft = 1\nhard = 5\n", "[app]\nsoft = 2\nhard = 6\n"));
	assert_string_equal(report, "app.hard\n");
	assert_int_equal(((struct limits *)fresh.program)->soft, 2);
	assert_int_equal(((struct limits *)fresh.program)->hard, 5);
}

TEST(another_spelling_of_a_value_is_no_change)
{
	assert_true(
		start_and_reload("[tcp]\nlinger = 1s\n", "[tcp]\nlinger = 1000ms\nbacklog = 4k\n"));
	assert_string_equal(report, "");
}

TEST(an_automatic_budget_changes_only_when_it_is_given_a_size)
{
	assert_true(start_and_reload("[memory]\nbudget = auto\n", ""));
	assert_string_equal(report, "");
	free_fresh();
	assert_true(start_and_reload("", "[memory]\nbudget = 1GiB\n"));
	assert_string_equal(report, "memory.budget\n");
}

TEST(a_pool_that_comes_or_goes_needs_a_restart)
{
	assert_true(start_and_reload("[pool.old]\nclass = cpu\n", "[pool.new]\nclass = cpu\n"));
	assert_string_equal(report, "pool.new.class\npool.old.class\n");
}

TEST(the_mixture_of_new_and_running_values_must_be_valid)
{
	assert_false(start_and_reload("[app]\nhard = 5\n", "[app]\nsoft = 7\nhard = 9\n"));
	assert_contains(report, "gyre: test.ini: until a restart brings in the other changes: soft "
				"is above hard\n");
}

static void refuse_soft_as_port(const void *values, struct gyre_defaults *defaults)
{
	uint64_t soft = ((const struct limits *)values)->soft;

	gyre_defaults_set(defaults, "tcp.linger", "3s");
	if (soft == gyre_defaults_port(defaults, 0))
		gyre_defaults_refuse(defaults, "soft is the port");
}

TEST(new_settings_must_suit_the_running_ports)
{
	service.adjust_defaults = refuse_soft_as_port;
	assert_false(start_and_reload("[app]\nhard = 9\n",
				      "[app]\nhard = 9\nsoft = 7\n[service]\nport = 8\n"));
	assert_contains(report, "until a restart brings in the other changes: soft is the port\n");
	free_fresh();
	assert_true(start_and_reload("[app]\nhard = 9\n",
				     "[app]\nhard = 9\nsoft = 6\n[service]\nport = 8\n"));
}

static void refuse_at_length(const void *values, struct gyre_defaults *defaults)
{
	const struct limits *limits = values;
	char problem[4096] = "";

	if (limits->soft == gyre_defaults_port(defaults, 0))
		gyre_defaults_refuse(defaults, memset(problem, 'x', sizeof(problem) - 1));
}

TEST(a_refusal_that_is_too_long_ends_in_a_mark)
{
	service.adjust_defaults = refuse_at_length;
	assert_false(start_and_reload("[app]\nhard = 9\n",
				      "[app]\nhard = 9\nsoft = 7\n[service]\nport = 8\n"));
	assert_contains(report, "xxx...\n");
}
