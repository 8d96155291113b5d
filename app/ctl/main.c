/* gyre-ctl's main(): the table of commands, and choosing one of them. */
#include "command.h"
#include "live/instance.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct command *const commands[] = {
	&top_command,	  &conns_command, &neighbours_command, &stats_command, &log_level_command,
	&capture_command, &trace_command, &reload_command,     &drain_command, &doctor_command,
	&devices_command, &bind_command,  &unbind_command,     NULL,
};

static void print_usage(FILE *out)
{
	fputs("usage: gyre-ctl [--name NAME] COMMAND [ARGUMENT...]\n\n", out);
	for (const struct command *const *command = commands; *command; command++)
		fprintf(out, "  %-11s %s\n", (*command)->name, (*command)->summary);
	fputs("\nEach command takes --help.\n", out);
}

/* The flags that choose an instance may also come before the command. */
static void put_command_first(int argc, char **argv)
{
	int at = 0;

	while (at < argc && is_instance_flag(argv[at]))
		at += strchr(argv[at], '=') ? 1 : 2;
	if (at >= argc)
		usage_error("name a command; --help lists them");

	char *command = argv[at];

	memmove(argv + 1, argv, at * sizeof(*argv));
	argv[0] = command;
}

static int dispatch(int argc, char **argv)
{
	put_command_first(argc, argv);
	if (strcmp(argv[0], "--help") == 0 || strcmp(argv[0], "-h") == 0) {
		print_usage(stdout);
		return EXIT_SUCCESS;
	}
	if (strcmp(argv[0], "--version") == 0) {
		puts("gyre-ctl " GYRE_VERSION);
		return EXIT_SUCCESS;
	}
	for (const struct command *const *command = commands; *command; command++)
		if (strcmp(argv[0], (*command)->name) == 0)
			return command_run(*command, argc, argv);
	usage_error("unknown command %s; --help lists them", argv[0]);
}

int main(int argc, char **argv)
{
	if (argc < 2) {
		print_usage(stderr);
		return EXIT_USAGE;
	}

	int status = dispatch(argc - 1, argv + 1);

	if (fflush(stdout) != 0 || ferror(stdout))
		err(EXIT_FAILURE, "can't write to standard output");
	return status;
}
