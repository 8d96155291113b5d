/* gyre-ctl drain: fails a server's /readyz so that a balancer moves away, and waits for that. */
#include "live/session.h"
#include "live/text.h"

#include <err.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define POLL_US 100000
#define DEFAULT_IDLE_US 5000000

struct drain_settings {
	bool undoes, waits, has_idle, wants_json;
	uint64_t wait_us, idle_us;
};

static uint64_t now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static bool is_drained(const json_t *state)
{
	return json_is_true(json_object_get(state, "drained"));
}

/*
 * Polls until the server has no client, and has had no new one for the idle time. Without the
 * second condition, a lull would end the wait before the balancer had noticed the drain. It keeps
 * *state up to date, and returns NULL, or why it gave up.
 */
static const char *await_no_clients(const struct drain_settings *settings, json_t **state)
{
	uint64_t start_us = now_us(), last_arrival_us = start_us;
	struct instance instance;

	while (is_drained(*state)) {
		double accepted = number_of(*state, "accepted");
		bool has_clients = number_of(*state, "connections") > 0;

		if (!has_clients && now_us() - last_arrival_us >= settings->idle_us)
			return NULL;
		if (now_us() - start_us >= settings->wait_us)
			return now_us() - last_arrival_us < settings->idle_us
				       ? "the wait is over, and new connections are still coming"
				       : "the wait is over, and connections are still open";
		usleep(POLL_US);
		json_decref(*state);
		*state = session_ask(&instance, "drain", json_object());
		if (number_of(*state, "accepted") != accepted)
			last_arrival_us = now_us();
	}
	return "the drain has been undone";
}

static int drain(const struct drain_settings *settings)
{
	struct instance instance;
	json_t *state =
		session_ask(&instance, "drain", json_pack("{sb}", "drained", !settings->undoes));
	const char *failure = settings->waits ? await_no_clients(settings, &state) : NULL;
	double connections = number_of(state, "connections");

	if (failure)
		warnx("%s: %s", instance.name, failure);
	if (settings->wants_json)
		print_json(json_incref(state));
	else
		printf("%s, with %.0f connection%s open\n",
		       is_drained(state) ? "drained" : "not drained", connections,
		       connections == 1 ? "" : "s");
	json_decref(state);
	return failure ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int run(int argc, char **argv)
{
	static const struct option flags[] = {
		{"wait", required_argument, NULL, 'w'},
		{"idle", required_argument, NULL, 'i'},
		{"undo", no_argument, NULL, 'u'},
		{"json", no_argument, NULL, 'j'},
		INSTANCE_FLAGS,
		{0},
	};
	struct drain_settings settings = {.idle_us = DEFAULT_IDLE_US};

	for (int flag; (flag = instance_flag(argc, argv, flags, ":")) >= 0;) {
		settings.waits |= flag == 'w';
		settings.has_idle |= flag == 'i';
		settings.undoes |= flag == 'u';
		settings.wants_json |= flag == 'j';
		if (flag == 'w')
			settings.wait_us = command_duration_us("--wait", 0);
		else if (flag == 'i')
			settings.idle_us = command_duration_us("--idle", 0);
	}
	command_operand(argc, argv, NULL);
	if (settings.undoes && settings.waits)
		usage_error("--undo has nothing to wait for");
	if (settings.has_idle && !settings.waits)
		usage_error("--idle needs --wait");
	if (settings.waits && settings.wait_us < settings.idle_us)
		usage_error("--wait must be at least --idle, which is 5s by default");
	return drain(&settings);
}

const struct command drain_command = {
	.name = "drain",
	.synopsis = "[--wait TIME [--idle TIME] | --undo] [--json]",
	.summary = "Fail a server's /readyz, so that a balancer moves its clients away",
	.help = "  --wait TIME       wait at most so long for the last client to leave\n"
		"  --idle TIME       and for no new one to have come for so long; default 5s\n"
		"  --undo            put the server back in service\n"
		"  --json            print an object\n" INSTANCE_HELP,
	.run = run,
};
