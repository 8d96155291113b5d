/*
 * Gives each of a worker's targets its shared record. A job finds the records, because that takes
 * a lock. Until the job is done, a new target uses a health and counts of its own.
 */
#include "proxy.h"

static void list_targets(struct proxy *proxy)
{
	for (unsigned int i = 0; i < MAX_TARGETS; i++) {
		proxy->holds[i].target_id = proxy->targets[i].id;
		proxy->holds[i].key = proxy->targets[i].key;
	}
}

/* The new records are held first, so that one whose target has changed its slot is not lost. */
static void hold_records(struct proxy *proxy)
{
	struct record *old[MAX_TARGETS];

	for (unsigned int i = 0; i < MAX_TARGETS; i++) {
		struct hold *hold = &proxy->holds[i];

		old[i] = hold->record;
		hold->record = hold->target_id
				       ? record_hold(&hold->key, gyre_worker_count(proxy->worker))
				       : NULL;
		if (hold->target_id && !hold->record)
			gyre_log(GYRE_LOG_ERROR, "no memory to share an upstream's health");
	}
	for (unsigned int i = 0; i < MAX_TARGETS; i++)
		record_release(old[i]);
}

static void use_record(const struct proxy *proxy, struct target *target, struct record *record)
{
	struct health *health = &record->health;

	probe_cancel(target);
	health_note_time(&health->accepted_us, target->own_health.accepted_us);
	health_note_time(&health->heard_us, target->own_health.heard_us);
	target->health = health;
	target->counts = &record->workers[gyre_worker_index(proxy->worker)].counts;
	for (enum count kind = 0; kind < COUNT_KINDS; kind++)
		counts_add(target->counts, kind, counts_get(&target->own_counts, kind));
}

static void use_records(struct proxy *proxy)
{
	for (unsigned int i = 0; i < proxy->target_end; i++) {
		struct target *target = &proxy->targets[i];
		const struct hold *hold = &proxy->holds[i];

		if (hold->record && hold->target_id == target->id && !target_is_shared(target))
			use_record(proxy, target, hold->record);
	}
	health_reload(proxy);
}

static void run_job(struct gyre_job *job)
{
	hold_records(gyre_job_arg(job));
}

static void on_job_done(struct gyre_job *job, int status)
{
	struct proxy *proxy = gyre_job_arg(job);

	proxy->is_sharing = false;
	if (status < 0)
		return; /* the service has stopped */
	use_records(proxy);
	sharing_update(proxy);
}

static void on_room(struct gyre_worker *worker, int status, void *arg)
{
	struct proxy *proxy = arg;

	(void)worker;
	proxy->is_sharing = false;
	if (status == 0)
		sharing_update(proxy);
}

static bool has_changed(const struct proxy *proxy)
{
	for (unsigned int i = 0; i < MAX_TARGETS; i++)
		if (proxy->holds[i].target_id != proxy->targets[i].id)
			return true;
	return false;
}

void sharing_update(struct proxy *proxy)
{
	if (proxy->is_sharing || !(proxy->owes_job || has_changed(proxy)))
		return;
	list_targets(proxy);

	int err = gyre_job_submit(
		proxy->worker, gyre_pool_find(proxy->worker, "blocking"),
		GYRE_OPTS(gyre_job_opts, .run = run_job, .done = on_job_done, .arg = proxy), NULL);

	proxy->owes_job = err < 0;
	if (err == -EAGAIN)
		err = gyre_room_wait(proxy->worker, on_room, proxy);
	proxy->is_sharing = err == 0;
}

void sharing_start(struct proxy *proxy)
{
	list_targets(proxy);
	hold_records(proxy);
	use_records(proxy);
}

void sharing_stop(struct proxy *proxy)
{
	for (unsigned int i = 0; i < MAX_TARGETS; i++)
		record_release(proxy->holds[i].record);
}
