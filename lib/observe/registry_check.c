/* The rules for a program's metrics, which keep the Prometheus page well formed. */
#include "observe/registry.h"

#include <string.h>

#include <rte_common.h>

#define HELP_SIZE 256

static bool is_valid_name(const char *name)
{
	return name && name[0] >= 'a' && name[0] <= 'z' && strlen(name) < METRIC_NAME_SIZE &&
	       name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")] == '\0';
}

static bool is_printable(const char *text, size_t size)
{
	for (size_t i = 0; text && i < size; i++)
		if (text[i] < ' ' || text[i] > '~')
			return text[i] == '\0';
	return false;
}

static bool ends_with(const char *name, const char *suffix)
{
	const char *last = strrchr(name, '_');

	return last && strcmp(last, suffix) == 0;
}

static bool is_reserved(const char *name)
{
	static const char *const ours[] = {"gyre_worker_", "gyre_pool_", "gyre_nic_",
					   "gyre_service_"};

	for (size_t i = 0; i < RTE_DIM(ours); i++)
		if (strncmp(name, ours[i], strlen(ours[i])) == 0)
			return true;
	return ends_with(name, "_bucket") || ends_with(name, "_sum") || ends_with(name, "_count");
}

bool metric_label_value_is_valid(const char *value)
{
	return is_printable(value, METRIC_VALUE_SIZE);
}

static bool are_labels_valid(const struct gyre_metric_label *labels)
{
	static const char *const taken[] = {"worker", "le", "quantile", "value"};

	for (size_t i = 0; i < GYRE_METRIC_MAX_LABELS && labels[i].name; i++) {
		if (!is_valid_name(labels[i].name) || !metric_label_value_is_valid(labels[i].value))
			return false;
		for (size_t other = 0; other < RTE_DIM(taken); other++)
			if (strcmp(labels[i].name, taken[other]) == 0)
				return false;
		for (size_t earlier = 0; earlier < i; earlier++)
			if (strcmp(labels[i].name, labels[earlier].name) == 0)
				return false;
	}
	return true;
}

/* The bounds must still be in increasing order after they are printed with 15 digits. */
static bool are_bounds_valid(const struct gyre_metric_opts *opts)
{
	if (opts->bound_count == 0)
		return !opts->bounds;
	if (opts->type != GYRE_METRIC_HISTOGRAM || !opts->bounds ||
	    opts->bound_count > GYRE_METRIC_MAX_BOUNDS)
		return false;
	for (size_t i = 1; i < opts->bound_count; i++)
		if ((double)opts->bounds[i] <= (double)opts->bounds[i - 1] * (1 + 1e-13))
			return false;
	return true;
}

bool metric_opts_are_valid(const struct gyre_metric_opts *opts)
{
	return opts->type >= GYRE_METRIC_COUNTER && opts->type <= GYRE_METRIC_HISTOGRAM &&
	       is_valid_name(opts->name) && !is_reserved(opts->name) &&
	       ends_with(opts->name, "_total") == (opts->type == GYRE_METRIC_COUNTER) &&
	       is_printable(opts->help, HELP_SIZE) && opts->help[0] &&
	       are_labels_valid(opts->labels) && are_bounds_valid(opts);
}
