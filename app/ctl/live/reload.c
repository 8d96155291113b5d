/* gyre-ctl reload: has a server read its configuration again, and reports what came of it. */
#include "live/session.h"
#include "live/text.h"

#include <stdlib.h>

static void print_outcome(const json_t *outcome)
{
	const json_t *keys = json_object_get(outcome, "needs_restart");

	puts(json_is_array(keys) ? "reloaded" : "sent SIGHUP, which the program handles itself");
	for (size_t i = 0; i < json_array_size(keys); i++)
		printf("%s has changed, and needs a restart\n",
		       escaped(json_string_value(json_array_get(keys, i)) ?: "a key"));
}

static int run(int argc, char **argv)
{
	bool wants_json = read_json_flag(argc, argv);
	struct session session;

	command_operand(argc, argv, NULL);
	json_decref(session_open(&session, "reload", json_object()));
	while (session_next(&session, CTL_MESSAGE_JSON))
		continue;
	if (session.result && wants_json)
		print_json(json_incref(session.result));
	else if (session.result)
		print_outcome(session.result);
	session_close(&session);
	return EXIT_SUCCESS;
}

const struct command reload_command = {
	.name = "reload",
	.synopsis = "[--json]",
	.summary = "Have a server read its configuration again, and say whether it did",
	.help = "  --json            print an object\n" INSTANCE_HELP,
	.run = run,
};
