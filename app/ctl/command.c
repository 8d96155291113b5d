/* Flags, usage errors and JSON output, which all commands share. */
#include "command.h"

#include <ctype.h>
#include <err.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_DURATION_US (24 * 3600e6)

static const struct command *running;

int command_run(const struct command *command, int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		if (strcmp(argv[i], "--help") == 0 || strcmp(argv[i], "-h") == 0) {
			printf("usage: gyre-ctl %s %s\n\n%s.\n\n%s", command->name,
			       command->synopsis, command->summary, command->help);
			return EXIT_SUCCESS;
		}
	}
	running = command;
	return command->run(argc, argv);
}

noreturn void usage_error(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vwarnx(format, args);
	va_end(args);
	if (running)
		fprintf(stderr, "usage: gyre-ctl %s %s\n", running->name, running->synopsis);
	exit(EXIT_USAGE);
}

int command_flag(int argc, char **argv, const struct option *flags)
{
	return command_flag_or_letter(argc, argv, flags, ":");
}

/* The last value of a flag wins. Each is copied, since a command may alter optarg. */
static void warn_of_dropped_value(const struct option *flag)
{
	static json_t *values;

	if (!flag->has_arg || (running->list_flag && strcmp(flag->name, running->list_flag) == 0))
		return;
	values = values ?: json_object();

	const char *dropped = json_string_value(json_object_get(values, flag->name));

	if (dropped && strcmp(dropped, optarg) != 0)
		warnx("--%s is given more than once: the last wins, and \"%s\" is dropped",
		      flag->name, dropped);
	json_object_set_new(values, flag->name, json_string_nocheck(optarg));
}

int command_flag_or_letter(int argc, char **argv, const struct option *flags, const char *letters)
{
	int flag = getopt_long(argc, argv, letters, flags, NULL);

	if (flag == ':')
		usage_error("%s needs a value", argv[optind - 1]);
	if (flag == '?' && optopt && strncmp(argv[optind - 1], "--", 2) != 0)
		usage_error("unknown flag -%c", optopt);
	if (flag == '?')
		usage_error("unknown flag %s", argv[optind - 1]);
	for (const struct option *known = flags; known->name; known++)
		if (known->val == flag)
			warn_of_dropped_value(known);
	return flag;
}

const char *command_operand(int argc, char **argv, const char *what)
{
	int end = optind + (what ? 1 : 0);

	if (argc < end)
		usage_error("name %s", what);
	if (argc > end)
		usage_error("unexpected argument %s", argv[end]);
	return what ? argv[optind] : NULL;
}

uint64_t command_number(const char *flag, uint64_t min, uint64_t max)
{
	char *end;
	uint64_t number = strtoull(optarg, &end, 10);

	if (!isdigit((unsigned char)optarg[0]) || *end || number < min || number > max)
		usage_error("%s takes a number from %" PRIu64 " to %" PRIu64 ", not %s", flag, min,
			    max, optarg);
	return number;
}

uint64_t command_duration_us(const char *flag, uint64_t min_us)
{
	static const struct {
		const char *name;
		double us;
	} units[] = {{"us", 1}, {"ms", 1e3}, {"s", 1e6}, {"min", 60e6}, {"h", 3600e6}};
	char *unit;
	double number = strtod(optarg, &unit), us = number == 0 && !*unit ? 0 : -1;

	for (size_t i = 0; i < sizeof(units) / sizeof(units[0]); i++)
		if (strcmp(unit, units[i].name) == 0)
			us = number * units[i].us;
	if (!isdigit((unsigned char)optarg[0]) || us < (double)min_us || us > MAX_DURATION_US)
		usage_error("%s takes a time from %" PRIu64
			    "ms to 24h, in us, ms, s, min or h, not %s",
			    flag, min_us / 1000, optarg);
	return us > 0 && us < 1 ? 1 : (uint64_t)us;
}

void print_json(json_t *value)
{
	json_dumpf(value, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII);
	putchar('\n');
	json_decref(value);
}

json_t *text_or_null(const char *text)
{
	json_t *value = text[0] ? json_string(text) : json_null();

	if (value)
		return value;

	char *ascii = strdupa(text);

	for (char *at = ascii; *at; at++)
		if (*at & 0x80)
			*at = '?';
	return json_string(ascii);
}
