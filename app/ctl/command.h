/* The interface of a gyre-ctl command, and the helpers for its arguments and its output. */
#ifndef CTL_COMMAND_H
#define CTL_COMMAND_H

#include <getopt.h>
#include <jansson.h>
#include <stdint.h>
#include <stdnoreturn.h>

#define EXIT_USAGE 2

struct command {
	const char *name;
	const char *synopsis;  /* what follows the name */
	const char *summary;   /* one line */
	const char *help;      /* a line for each flag */
	const char *list_flag; /* the one whose values add up if it is repeated, or NULL */

	/* argv[0] is the command's name. Returns the exit status. */
	int (*run)(int argc, char **argv);
};

extern const struct command bind_command, devices_command, doctor_command, unbind_command;
extern const struct command capture_command, conns_command, log_level_command, neighbours_command,
	stats_command, top_command, trace_command, drain_command, reload_command;

/* Runs the command, or prints its help if the arguments ask for that. */
int command_run(const struct command *command, int argc, char **argv);

/* Returns the next flag's val, with its value in optarg, or -1. A bad flag is a usage error. */
int command_flag(int argc, char **argv, const struct option *flags);

/*
 * Like command_flag(), but also takes the short flags in `letters`. That is an option string for
 * getopt(), and must start with a colon.
 */
int command_flag_or_letter(int argc, char **argv, const struct option *flags, const char *letters);

/* These parse optarg as the value of the named flag. A bad value is a usage error. */
uint64_t command_number(const char *flag, uint64_t min, uint64_t max);
uint64_t command_duration_us(const char *flag, uint64_t min_us);

/*
 * Call this after reading the flags. It returns the one operand, which error messages call `what`.
 * If `what` is NULL, it checks that there is no operand.
 */
const char *command_operand(int argc, char **argv, const char *what);

noreturn void usage_error(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Prints the value, and frees it. */
void print_json(json_t *value);

/*
 * Returns a JSON string, or JSON's null for "". If the text is not UTF-8, its non-ASCII bytes
 * become '?'.
 */
json_t *text_or_null(const char *text);

#endif
