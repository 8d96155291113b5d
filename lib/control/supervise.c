/* Taking the service through its phases, and cutting short those that take too long. */
#include "control/supervise.h"

#include "control/link.h"
#include "control/notify.h"
#include "control/recovery.h"
#include "control/report.h"
#include "control/shortage.h"
#include "control/watchdog.h"
#include "observe/export/export.h"
#include "observe/log_output.h"

#include <stdlib.h>
#include <sys/signalfd.h>

/* How long running jobs have to end after everything has been cancelled. */
#define GRACE_US (2 * GYRE_SEC)
#define GRACE_POLL_US (100 * GYRE_MS)

struct supervisor {
	struct dataplane *dataplane;
	struct events *events;
	struct watch bell, signal;
	struct ticker ticker;
	struct watchdog watchdog;
	struct device_recovery recoveries[GYRE_PORTS_MAX];
	bool has_dead_device;
	struct shortages shortages;
	unsigned int signals;
	bool has_reported_checksums;
};

/* Returns the stage of the worker that is furthest behind. */
static enum loop_stage slowest_stage(const struct dataplane *dataplane)
{
	int slowest = LOOP_ENDED;

	for (unsigned int i = 0; i < dataplane->loop_count; i++)
		slowest = RTE_MIN(slowest, atomic_load(&dataplane->loops[i].stage));
	return slowest;
}

static bool have_started(const struct dataplane *dataplane)
{
	for (unsigned int i = 0; i < dataplane->group.config->pool_count; i++)
		if (atomic_load(&dataplane->group.pools[i].starting) > 0)
			return false;
	return slowest_stage(dataplane) >= LOOP_RUNNING;
}

static bool are_draining(const struct dataplane *dataplane)
{
	return lifecycle_phase(&dataplane->group.lifecycle) >= PHASE_DRAINING;
}

static bool is_done_with_links(const struct dataplane *dataplane)
{
	FOR_EACH_DEVICE(device, dataplane)
		if (device->port.is_nic && !device->link.is_up &&
		    events_now_us() < device->link_deadline_us)
			return are_draining(dataplane);
	return true;
}

static bool have_drained(const struct dataplane *dataplane)
{
	return lifecycle_phase(&dataplane->group.lifecycle) >= PHASE_STOPPED;
}

static bool are_finishing(const struct dataplane *dataplane)
{
	return slowest_stage(dataplane) >= LOOP_FINISHING && have_started(dataplane);
}

static bool have_ended(const struct dataplane *dataplane)
{
	return slowest_stage(dataplane) == LOOP_ENDED;
}

static bool have_pools_ended(const struct dataplane *dataplane)
{
	for (unsigned int i = 0; i < dataplane->group.config->pool_count; i++)
		if (atomic_load(&dataplane->group.pools[i].running) > 0)
			return false;
	return true;
}

static void stop_with_failure(struct worker_group *group)
{
	int clean = 0;

	atomic_compare_exchange_strong(&group->exit_status, &clean, EXIT_FAILURE);
	lifecycle_advance(&group->lifecycle, PHASE_STOPPED);
}

static void check_devices(struct supervisor *supervisor)
{
	struct dataplane *dataplane = supervisor->dataplane;

	FOR_EACH_DEVICE(device, dataplane) {
		link_check(dataplane, device, dataplane->is_ready, events_now_us());
		if (slowest_stage(dataplane) >= LOOP_RUNNING &&
		    recovery_check(&supervisor->recoveries[device->index]) < 0) {
			supervisor->has_dead_device = true;
			stop_with_failure(&dataplane->group);
		}
	}
	if (!supervisor->has_reported_checksums)
		supervisor->has_reported_checksums =
			report_unfinished_checksums(supervisor->dataplane);
}

static void on_tick(struct ticker *ticker, uint64_t now_us)
{
	struct supervisor *supervisor = container_of(ticker, struct supervisor, ticker);

	check_devices(supervisor);
	if (!supervisor->dataplane->is_ready)
		return;
	shortages_check(&supervisor->shortages, supervisor->dataplane, now_us);
	FOR_EACH_DEVICE(device, supervisor->dataplane)
		report_end_of_input(device);
	tls_contexts_wipe_old_keys(&supervisor->dataplane->group.tls, time(NULL));
}

static void on_bell(struct watch *watch, uint32_t ready __rte_unused)
{
	struct supervisor *supervisor = container_of(watch, struct supervisor, bell);

	doorbell_wait(&supervisor->dataplane->group.lifecycle.control_bell);
	check_devices(supervisor);
}

static void on_signal(struct watch *watch, uint32_t ready __rte_unused)
{
	struct signalfd_siginfo info;

	if (read(watch->fd, &info, sizeof(info)) > 0)
		container_of(watch, struct supervisor, signal)->signals++;
}

/*
 * Runs the event loop until the condition holds, and returns true. Returns false if the time runs
 * out first, or if the total of stop signals received reaches `signals`.
 */
static bool wait_until(struct supervisor *supervisor,
		       bool (*condition)(const struct dataplane *dataplane), uint64_t timeout_us,
		       unsigned int signals)
{
	uint64_t start_us = events_now_us();

	for (;;) {
		uint64_t waited_us = events_now_us() - start_us;

		doorbell_arm(&supervisor->dataplane->group.lifecycle.control_bell);
		if (condition(supervisor->dataplane))
			return true;
		if (waited_us >= timeout_us || supervisor->signals >= signals)
			return false;
		events_dispatch(supervisor->events, timeout_us - waited_us);
	}
}

static uint64_t count_connections(const struct lifecycle *lifecycle)
{
	uint64_t count = 0;

	for (unsigned int i = 0; i < lifecycle->count; i++)
		count += atomic_load(&lifecycle->inboxes[i].connections);
	return count;
}

/*
 * Resetting millions of connections takes seconds, so the grace period starts again whenever their
 * number falls. It is counted in polls, so that a pause of the whole process does not use it up.
 */
static bool await_finishing(struct supervisor *supervisor)
{
	const struct lifecycle *lifecycle = &supervisor->dataplane->group.lifecycle;
	uint64_t fewest = count_connections(lifecycle), waited_us = 0;

	while (!wait_until(supervisor, are_finishing, GRACE_POLL_US, UINT_MAX)) {
		uint64_t left = count_connections(lifecycle);

		if (left < fewest) {
			fewest = left;
			waited_us = 0;
		} else if ((waited_us += GRACE_POLL_US) >= GRACE_US) {
			return false;
		}
	}
	return true;
}

/* The stop hooks have no time limit, but another stop signal ends the wait for them. */
static bool await_stop_hooks(struct supervisor *supervisor)
{
	struct worker_group *group = &supervisor->dataplane->group;
	unsigned int signals = supervisor->signals + 1;

	if (!wait_until(supervisor, have_ended, NEVER, signals))
		return false;
	for (unsigned int i = 0; i < group->config->pool_count; i++)
		pool_dismiss(&group->pools[i]);
	return wait_until(supervisor, have_pools_ended, NEVER, signals);
}

/* The ticker ends each wait for events, so a shorter timeout than the longest is noticed too. */
static void await_links(struct supervisor *supervisor)
{
	uint64_t now_us = events_now_us(), longest_us = 0;

	FOR_EACH_DEVICE(device, supervisor->dataplane) {
		uint64_t timeout_us = device->port.request.settings->link_timeout_us;

		device->link_deadline_us = now_us + timeout_us;
		longest_us = RTE_MAX(longest_us, timeout_us);
	}
	wait_until(supervisor, is_done_with_links, longest_us, 1);
}

static void announce_and_await_stop(struct supervisor *supervisor)
{
	struct dataplane *dataplane = supervisor->dataplane;

	if (!wait_until(supervisor, have_started, NEVER, 1))
		return;
	if (report_start_failure(dataplane)) {
		stop_with_failure(&dataplane->group);
		return;
	}
	await_links(supervisor);
	if (supervisor->has_dead_device)
		return;
	report_ready(dataplane);
	dataplane->is_ready = true;
	notify_ready();
	wait_until(supervisor, are_draining, NEVER, 1);
	notify_stopping();
}

static void report_resets(const struct dataplane *dataplane, bool was_signalled)
{
	unsigned int count = 0;

	for (unsigned int i = 0; i < dataplane->loop_count; i++)
		count += atomic_load(&dataplane->loops[i].worker->conns.reset_at_stop);
	if (count > 0)
		log_say(GYRE_LOG_WARNING, "%s cut the drain short, and %u connection%s reset",
			was_signalled ? "a signal" : "service.drain_timeout", count,
			count == 1 ? " was" : "s were");
}

static bool run_phases(struct supervisor *supervisor)
{
	struct dataplane *dataplane = supervisor->dataplane;
	struct worker_group *group = &dataplane->group;

	announce_and_await_stop(supervisor);
	lifecycle_advance(&group->lifecycle, PHASE_DRAINING);

	unsigned int signals = supervisor->signals + 1;
	bool is_whole =
		wait_until(supervisor, have_drained, group->config->drain_timeout_us, signals);
	bool was_signalled = supervisor->signals >= signals;

	lifecycle_advance(&group->lifecycle, PHASE_STOPPED);

	bool has_finished = await_finishing(supervisor);

	if (!is_whole)
		report_resets(dataplane, was_signalled);
	if (has_finished && await_stop_hooks(supervisor))
		return true;

	log_say(GYRE_LOG_ERROR, "a job or a callback has not returned; exiting without it");
	for (unsigned int i = 0; i < dataplane->loop_count; i++)
		loop_command(&dataplane->loops[i], LOOP_ABANDON);
	export_telemetry_stop();
	if (wait_until(supervisor, have_ended, GRACE_US / 2, UINT_MAX))
		dataplane_close_devices(dataplane);
	return false;
}

bool supervise(struct dataplane *dataplane, struct events *events, int signal_fd)
{
	struct supervisor supervisor = {
		.dataplane = dataplane,
		.events = events,
		.bell = {.fd = dataplane->group.lifecycle.control_bell.fd, .on_ready = on_bell},
		.signal = {.fd = signal_fd, .on_ready = on_signal},
		.ticker = {.interval_us = LINK_INTERVAL_MS * GYRE_MS, .on_tick = on_tick},
	};

	FOR_EACH_DEVICE(device, dataplane)
		supervisor.recoveries[device->index] =
			(struct device_recovery){.dataplane = dataplane, .device = device};
	if (events_add(events, &supervisor.bell, EPOLLIN) < 0 ||
	    events_add(events, &supervisor.signal, EPOLLIN) < 0) {
		log_say(GYRE_LOG_ERROR, "can't wait for signals: %s", strerror(errno));
		stop_with_failure(&dataplane->group);
	}
	if (watchdog_start(&supervisor.watchdog, dataplane, events) < 0) {
		log_say(GYRE_LOG_ERROR, "can't start the watchdog: %s", strerror(ENOMEM));
		stop_with_failure(&dataplane->group);
	}
	events_start_ticker(events, &supervisor.ticker);

	bool has_ended = run_phases(&supervisor);

	watchdog_stop(&supervisor.watchdog);
	events_stop_ticker(&supervisor.ticker);
	events_remove(events, &supervisor.signal);
	events_remove(events, &supervisor.bell);
	return has_ended;
}
