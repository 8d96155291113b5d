/* gyre_main(): the calling thread reads the configuration, starts the dataplane and controls it. */
#include "control/main.h"

#include "control/ctl/ctl.h"
#include "control/metrics/metrics.h"
#include "control/metrics/server.h"
#include "control/reload.h"
#include "control/report.h"
#include "control/signals.h"
#include "control/supervise.h"
#include "observe/crash.h"
#include "observe/export/export.h"
#include "observe/log_output.h"
#include "observe/log_reopen.h"
#include "replay/replay.h"

#include <gyre/opts.h>

#include <stdlib.h>

/* These are static, since a stuck thread may still use them after gyre_main() has returned. */
static struct gyre_service service;
static struct config config;
static struct dataplane dataplane;
static struct events events;
static struct reload reload;
static struct ctl ctl;
static struct signals signals;
static struct replay replay;

int (*main_replacement)(int argc, char **argv, const struct gyre_service *service);

/* Runs the service until it stops. Returns false if a thread is stuck, so nothing may be freed. */
static bool run_dataplane(int signal_fd, int *status)
{
	struct error error;

	if (dataplane_start(&dataplane, &config, &service, &error) < 0) {
		log_say(GYRE_LOG_ERROR, "%s", error.text);
		return true;
	}
	export_telemetry_start(metrics_of(&dataplane));

	int ctl_err = ctl_open(&ctl, &dataplane, &signals, &events);

	if (ctl_err < 0)
		log_say(GYRE_LOG_WARNING, "can't listen for gyre-ctl: %s", strerror(-ctl_err));

	bool has_ended = supervise(&dataplane, &events, signal_fd);

	if (has_ended && ctl_err == 0)
		ctl_close(&ctl);
	export_telemetry_stop();
	if (has_ended && config.verbose)
		report_counters(&dataplane);
	if (has_ended)
		*status = atomic_load(&dataplane.group.exit_status);
	return has_ended;
}

static void close_dataplane(void)
{
	char *leaks = NULL;
	size_t len;
	FILE *out = open_memstream(&leaks, &len);

	dataplane_close(&dataplane, out ? out : stderr);
	if (out)
		fclose(out);
	for (char *rest = leaks, *line; rest && (line = strtok_r(rest, "\n", &rest));)
		log_say(GYRE_LOG_ERROR, "%s", line);
	free(leaks);
}

/* Takes the place of the last two functions, and returns the same as the first. */
static bool run_replay(int signal_fd, int *status)
{
	if (replay_open(&replay, &config) < 0)
		return true;
	if (!replay_run(&replay, &dataplane, &service, &events, signal_fd, status))
		return false;
	report_start_failure(&dataplane);
	if (config.verbose)
		report_counters(&dataplane);
	close_dataplane();
	replay_close(&replay);
	return true;
}

static int run_control_thread(void)
{
	int status = EXIT_FAILURE;
	struct metrics_server metrics_server = {0};
	bool may_free = true;
	struct error error;

	reload_start(&reload, &events);
	if (events_init(&events) < 0 || signals_start(&signals, &reload, &events) < 0 ||
	    log_output_start(&config.log, &events) < 0 || crash_watch_start(&events) < 0) {
		perror("gyre: can't start");
		return EXIT_FAILURE;
	}
	for (size_t i = 0; i < config.warning_count; i++)
		log_say(GYRE_LOG_WARNING, "%s", config.warnings[i]);
	if (metrics_server_open(&metrics_server, &config.metrics.listen, &dataplane, &events,
				&error) < 0)
		log_say(GYRE_LOG_ERROR, "%s", error.text);
	else if (config.replay.capture)
		may_free = run_replay(signals.stop_fd, &status);
	else if ((may_free = run_dataplane(signals.stop_fd, &status)))
		close_dataplane();
	metrics_server_close(&metrics_server);
	reload_stop(&reload, may_free);
	crash_watch_stop(&events);
	log_output_stop();
	signals_stop(&signals, &events);
	events_destroy(&events);
	if (may_free)
		config_free(&config);
	return status;
}

int gyre_mailer_open(struct gyre_mailer **mailer)
{
	return mailer_open(&dataplane.group.hub, mailer);
}

int gyre_use_spare_cpus(void)
{
	return sched_setaffinity(0, sizeof(cpu_set_t), &dataplane.cpus.others) < 0 ? -errno : 0;
}

/* Loads the configuration, and refuses one that needs a missing feature or a bad certificate. */
static enum config_outcome load_config(int argc, char **argv)
{
	enum config_outcome outcome = config_load(&config, &service, argc, argv, stdout, stderr);
	struct error error;

	if ((outcome == CONFIG_RUN || outcome == CONFIG_CHECK) &&
	    (metrics_server_check(&config.metrics.listen, &error) < 0 ||
	     tls_settings_check(&config.tls, &error) < 0)) {
		fprintf(stderr, "gyre: %s\n", error.text);
		return CONFIG_INVALID;
	}
	return outcome;
}

int gyre_main(int argc, char **argv, const struct gyre_service *given)
{
	if (main_replacement)
		return main_replacement(argc, argv, given);

	int err = gyre_opts_read(&service, sizeof(service), given);

	if (err < 0 || !service.on_worker_start) {
		fprintf(stderr, "gyre: the program's struct gyre_service %s\n",
			err == -ENOTSUP ? "needs a newer libgyre"
					: "needs its size and on_worker_start");
		return EXIT_FAILURE;
	}

	signals_hold(&signals);
	log_reopen_init();

	enum config_outcome outcome = load_config(argc, argv);

	reload = (struct reload){.dataplane = &dataplane, .service = &service, .running = &config};
	if (outcome == CONFIG_RUN)
		return run_control_thread();
	signals_release(&signals);
	if (outcome == CONFIG_CHECK) {
		report_memory(&config, stdout);
		for (size_t i = 0; i < config.warning_count; i++)
			fprintf(stderr, "gyre: %s\n", config.warnings[i]);
	}
	config_free(&config);
	return outcome == CONFIG_INVALID ? EXIT_USAGE : EXIT_SUCCESS;
}
