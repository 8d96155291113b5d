/*
 * A reload makes a snapshot of the program's settings, which is never written again. Each worker
 * switches to it between two callbacks, and the next reload waits until all have. After that, only
 * a job that was already running can hold an older snapshot, and its thread shows which one in
 * lent_settings. No worker or pool thread waits, counts references or frees anything.
 */
#include "control/reload.h"

#include "control/notify.h"
#include "observe/log_output.h"

#include <stdlib.h>

/* The ticker runs only while a reload is waiting or an old snapshot is still to be freed. */
#define POLL_INTERVAL_US (10 * GYRE_MS)
#define MESSAGE_PREFIX "gyre: "
#define REFUSAL "not reloaded, and nothing has changed: "

/* The last of the keys that need a restart, if the reload would turn TLS on or off. */
#define TLS_SWITCH "tls.cert\n"

/* This is more than a log line or an answer to gyre-ctl holds, and those mark where they cut. */
#define PROBLEM_BYTES 2048

struct snapshot {
	struct config config;
	char *restart; /* a line for each key that has changed and needs a restart */
	size_t restart_len;
	struct snapshot *older;
};

static bool is_used_by_a_job(const struct worker_group *group, const void *settings)
{
	for (unsigned int i = 0; settings && i < group->config->pool_count; i++)
		for (unsigned int j = 0; j < group->pools[i].settings.threads; j++)
			if (atomic_load(&group->pools[i].thread_table[j].lent_settings) == settings)
				return true;
	return false;
}

static void free_snapshot(struct snapshot **link)
{
	struct snapshot *snapshot = *link;

	*link = snapshot->older;
	config_free(&snapshot->config);
	free(snapshot->restart);
	free(snapshot);
}

static void free_unused(struct reload *reload)
{
	for (struct snapshot **link = &reload->snapshots->older; *link;) {
		if (is_used_by_a_job(&reload->dataplane->group, (*link)->config.program))
			link = &(*link)->older;
		else
			free_snapshot(link);
	}
}

static void publish_snapshot(struct reload *reload, struct snapshot *snapshot)
{
	const struct config *last =
		reload->snapshots ? &reload->snapshots->config : reload->running;
	struct worker_group *group = &reload->dataplane->group;

	/* A level that gyre-ctl has set stays in force until the level in the file changes. */
	if (snapshot->config.log.level != last->log.level)
		log_set_level(snapshot->config.log.level);

	snapshot->older = reload->snapshots;
	reload->snapshots = snapshot;
	reload->is_under_way = true;
	atomic_store(&group->settings, snapshot->config.program);
	for (unsigned int i = 0; i < group->lifecycle.count; i++) {
		atomic_store(&group->lifecycle.inboxes[i].has_new_settings, true);
		doorbell_ring(&group->lifecycle.inboxes[i].bell);
	}
}

static bool have_all_workers_switched(const struct lifecycle *lifecycle)
{
	for (unsigned int i = 0; i < lifecycle->count; i++)
		if (atomic_load(&lifecycle->inboxes[i].has_new_settings))
			return false;
	return true;
}

static bool turns_tls(const struct reload *reload, const struct snapshot *snapshot)
{
	return (snapshot->config.tls.certs.count > 0) !=
	       (reload->dataplane->group.tls.configured != NULL);
}

/*
 * Reads the configuration again, and returns NULL if it is refused. `problem`, which must start
 * zeroed, then has the reason.
 */
static struct snapshot *load_snapshot(const struct reload *reload, char problem[PROBLEM_BYTES])
{
	struct snapshot *snapshot = calloc(1, sizeof(*snapshot));
	FILE *names = snapshot ? open_memstream(&snapshot->restart, &snapshot->restart_len) : NULL;
	FILE *err = fmemopen(problem, PROBLEM_BYTES - 1, "w");
	bool is_good =
		names && err &&
		config_reload(&snapshot->config, reload->running, reload->service, names, err);

	if (is_good && turns_tls(reload, snapshot))
		fputs(TLS_SWITCH, names);
	if (names && (fclose(names) != 0 || !snapshot->restart))
		is_good = false;
	if (err)
		fclose(err);
	if (snapshot && !is_good)
		free_snapshot(&snapshot);
	return snapshot;
}

static void tell_waiters(struct list *waiters, const char *refusal, const char *restart)
{
	for (struct list *link; (link = list_pop_front(waiters));) {
		struct reload_waiter *waiter = container_of(link, struct reload_waiter, link);

		waiter->on_outcome(waiter, refusal, restart);
	}
}

static void refuse_reload(struct reload *reload, const char *reason)
{
	char text[sizeof(REFUSAL) + PROBLEM_BYTES];

	snprintf(text, sizeof(text), REFUSAL "%s", reason);
	log_say(GYRE_LOG_ERROR, "%s", text);
	notify_ready();
	tell_waiters(&reload->waiting_for_current, text, NULL);
}

static void report_restart_keys(const char *names)
{
	for (const char *end; (end = strchr(names, '\n')); names = end + 1) {
		if (strcmp(names, TLS_SWITCH) == 0)
			log_say(GYRE_LOG_WARNING,
				"turning TLS on or off with tls.cert needs a restart");
		else
			log_say(GYRE_LOG_WARNING, "%.*s has changed, and needs a restart",
				(int)(end - names), names);
	}
}

static void begin_reload(struct reload *reload)
{
	char problem[PROBLEM_BYTES] = "";
	struct tls_contexts *tls = &reload->dataplane->group.tls;
	struct error error;

	reload->is_wanted = false;
	list_splice_back(&reload->waiting_for_current, &reload->waiting_for_next);
	notify_reloading();

	struct snapshot *snapshot = load_snapshot(reload, problem);

	if (!snapshot) {
		problem[strcspn(problem, "\n")] = '\0';
		refuse_reload(reload,
			      *problem ? problem + strlen(MESSAGE_PREFIX) : "out of memory");
		return;
	}
	/* This is the last step that can fail, and it changes nothing if it does. */
	if (tls_contexts_reload(tls, &snapshot->config.tls, &error) < 0) {
		free_snapshot(&snapshot);
		refuse_reload(reload, error.text);
		return;
	}
	publish_snapshot(reload, snapshot);
	report_restart_keys(snapshot->restart);
}

static void advance_reload(struct reload *reload)
{
	const struct lifecycle *lifecycle = &reload->dataplane->group.lifecycle;

	if (lifecycle_phase(lifecycle) >= PHASE_DRAINING) {
		list_splice_back(&reload->waiting_for_current, &reload->waiting_for_next);
		tell_waiters(&reload->waiting_for_current, "not reloaded, since it is stopping",
			     NULL);
		events_stop_ticker(&reload->ticker);
		return;
	}
	if (reload->is_under_way && have_all_workers_switched(lifecycle)) {
		reload->is_under_way = false;
		log_announce("reloaded");
		notify_ready();
		tell_waiters(&reload->waiting_for_current, NULL, reload->snapshots->restart);
	}
	if (reload->snapshots && !reload->is_under_way)
		free_unused(reload);
	if (reload->is_wanted && !reload->is_under_way && reload->dataplane->is_ready)
		begin_reload(reload);

	if (reload->is_wanted || (reload->snapshots && reload->snapshots->older) ||
	    reload->is_under_way)
		events_start_ticker(reload->events, &reload->ticker);
	else
		events_stop_ticker(&reload->ticker);
}

static void on_tick(struct ticker *ticker, uint64_t now_us __rte_unused)
{
	advance_reload(container_of(ticker, struct reload, ticker));
}

bool reload_is_possible(const struct reload *reload)
{
	return reload->running->path || reload->running->rereads_secrets ||
	       reload->service->on_worker_reload || reload->running->tls.certs.count > 0 ||
	       !tls_contexts_is_empty(&reload->dataplane->group.tls);
}

void reload_request(struct reload *reload)
{
	reload->is_wanted = true;
	advance_reload(reload);
}

void reload_request_and_wait(struct reload *reload, struct reload_waiter *waiter)
{
	list_push_back(&reload->waiting_for_next, &waiter->link);
	reload->is_wanted = true;
	events_start_ticker(reload->events, &reload->ticker);
}

void reload_start(struct reload *reload, struct events *events)
{
	reload->events = events;
	list_init(&reload->waiting_for_next);
	list_init(&reload->waiting_for_current);
	reload->ticker = (struct ticker){.interval_us = POLL_INTERVAL_US, .on_tick = on_tick};
}

void reload_stop(struct reload *reload, bool may_free)
{
	events_stop_ticker(&reload->ticker);
	while (may_free && reload->snapshots)
		free_snapshot(&reload->snapshots);
}
