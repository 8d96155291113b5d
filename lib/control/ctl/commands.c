/* The table of ctl commands, and the commands that need nothing from the workers. */
#include "control/ctl/client.h"
#include "control/metrics/metrics.h"
#include "observe/export/export.h"
#include "observe/log_output.h"

static void command_stats(struct client *client, json_t *request __rte_unused)
{
	const struct dataplane *dataplane = client->ctl->dataplane;
	json_int_t now_us = (json_int_t)events_now_us();

	client_answer(client,
		      json_pack("{sI ss? so}", "time_us", now_us, "complaint",
				dataplane->stuck[0] ? "stuck" : dataplane_why_not_ready(dataplane),
				"metrics", export_json(metrics_of(dataplane))));
}

static void command_log_level(struct client *client, json_t *request)
{
	const char *wanted = json_string_value(json_object_get(request, "level"));
	unsigned int level = 0;

	while (wanted && log_level_names[level] && strcmp(wanted, log_level_names[level]) != 0)
		level++;
	if (!log_level_names[level]) {
		client_fail(client, "it has no such level");
		return;
	}
	if (wanted && level != log_level()) {
		log_set_level(level);
		log_announce("gyre-ctl set log.level to %s", wanted);
	}
	client_answer(client, json_pack("{ss}", "level", log_level_names[log_level()]));
}

static const struct {
	const char *name;
	void (*run)(struct client *client, json_t *request);
} commands[] = {
	{"capture", command_capture},	  {"conns", command_conns},
	{"log-level", command_log_level}, {"neighbours", command_neighbours},
	{"stats", command_stats},	  {"trace", command_trace},
	{"drain", command_drain},	  {"reload", command_reload},
};

void commands_run(struct client *client, json_t *request)
{
	const char *name;
	int protocol;

	if (json_unpack(request, "{si ss}", "protocol", &protocol, "command", &name) < 0) {
		client_fail(client, "the request is malformed");
		return;
	}
	for (size_t i = 0; protocol == CTL_PROTOCOL_VERSION && i < RTE_DIM(commands); i++) {
		if (strcmp(name, commands[i].name) == 0) {
			commands[i].run(client, request);
			return;
		}
	}
	client_fail(client, "it runs Gyre " GYRE_VERSION ", which does not know this request");
}
