/* Follows the addresses of the upstreams that are given by name. */
#include "proxy.h"

#include <string.h>

#define RETRY_US GYRE_SEC
#define MIN_INTERVAL_US (10 * GYRE_MS)
#define NEVER UINT64_MAX

static void set_timer(struct proxy *proxy)
{
	uint64_t now_us = gyre_worker_now_us(proxy->worker), due_us = now_us + GYRE_TIMER_MAX_US;

	for (const struct name *name = proxy->names; name < proxy->names + MAX_UPSTREAMS; name++)
		if (name->host.name[0] && !name->lookup && name->due_us < due_us)
			due_us = name->due_us;
	if (proxy->name_timer)
		gyre_timer_restart(proxy->name_timer, due_us > now_us ? due_us - now_us : 0);
}

static uint64_t next_due_us(const struct proxy *proxy, bool has_failed)
{
	uint64_t wait_us = proxy_settings(proxy)->resolve_interval_us;

	if (has_failed && (wait_us == 0 || wait_us > RETRY_US))
		wait_us = RETRY_US;
	if (wait_us == 0)
		return NEVER;
	return gyre_worker_now_us(proxy->worker) +
	       (wait_us < MIN_INTERVAL_US ? MIN_INTERVAL_US : wait_us);
}

/* A name that fails keeps its last addresses, because its servers may be up while DNS is down. */
static void apply_answer(struct proxy *proxy, struct name *name, int status,
			 const struct gyre_addresses *found)
{
	if (status < 0 && !name->is_failing)
		gyre_log(GYRE_LOG_WARNING, "can't resolve %s: %s", name->host.name,
			 gyre_resolve_strerror(status));
	if (status == 0 && name->is_failing)
		gyre_log(GYRE_LOG_INFO, "%s resolves again", name->host.name);
	name->is_failing = status < 0;
	name->due_us = next_due_us(proxy, name->is_failing);
	if (status == 0 && memcmp(found, &name->addresses, sizeof(*found)) != 0) {
		name->addresses = *found;
		targets_update(proxy);
		health_reload(proxy);
		sharing_update(proxy);
	}
}

static void on_resolved(struct gyre_worker *worker, int status, const struct gyre_addresses *found,
			void *arg)
{
	struct proxy *proxy = gyre_worker_state(worker);
	struct name *name = arg;

	if (status == -ECANCELED)
		return; /* a reload has removed the name, or the service has stopped */
	name->lookup = NULL;
	name->is_new = false;
	apply_answer(proxy, name, status, found);
	set_timer(proxy);
	opening_wake(proxy);
}

/* proxy.resolve_interval says how old an answer may be, and each client has its own timeout. */
static void look_up(struct proxy *proxy, struct name *name)
{
	if (gyre_resolve(proxy->worker, &name->host,
			 GYRE_OPTS(gyre_resolve_opts, .done = on_resolved, .arg = name,
				   .timeout_us = GYRE_TIMER_MAX_US, .skip_cache = true),
			 &name->lookup) < 0)
		name->due_us = gyre_worker_now_us(proxy->worker) + MIN_INTERVAL_US;
}

static void look_up_due(struct gyre_worker *worker, int status, void *arg)
{
	struct proxy *proxy = gyre_worker_state(worker); /* NULL after a failed start */

	(void)arg;
	if (status < 0) {
		if (proxy)
			proxy->name_timer = NULL;
		return;
	}
	for (struct name *name = proxy->names; name < proxy->names + MAX_UPSTREAMS; name++)
		if (name->host.name[0] && !name->lookup &&
		    name->due_us <= gyre_worker_now_us(worker))
			look_up(proxy, name);
	set_timer(proxy);
}

/* Returns the entry for a name, or NULL. An empty text finds a free slot. */
static struct name *find_name(struct proxy *proxy, const char *text)
{
	for (struct name *name = proxy->names; name < proxy->names + MAX_UPSTREAMS; name++)
		if (strcmp(name->host.name, text) == 0)
			return name;
	return NULL;
}

static void forget_unlisted(struct proxy *proxy, const struct gyre_setting_list *list)
{
	bool is_listed[MAX_UPSTREAMS] = {0};
	struct upstream upstream;
	struct name *name;

	for (size_t i = 0; i < list->count; i++) {
		upstream_parse(list->items[i], &upstream);
		if (upstream.host.name[0] && (name = find_name(proxy, upstream.host.name)))
			is_listed[name - proxy->names] = true;
	}
	for (size_t i = 0; i < MAX_UPSTREAMS; i++) {
		if (is_listed[i])
			continue;
		if (proxy->names[i].lookup)
			gyre_lookup_cancel(proxy->names[i].lookup);
		proxy->names[i] = (struct name){0};
	}
}

/* Makes the table of names follow the settings, and schedules a lookup of every name. */
void resolver_reload(struct proxy *proxy)
{
	const struct gyre_setting_list *list = &proxy_settings(proxy)->upstreams;

	forget_unlisted(proxy, list);
	for (size_t i = 0; i < list->count; i++) {
		struct upstream upstream;

		upstream_parse(list->items[i], &upstream);
		if (!upstream.host.name[0])
			continue;

		struct name *name = find_name(proxy, upstream.host.name);

		if (!name) {
			name = find_name(proxy, "");
			name->host = upstream.host;
			name->is_new = true;
		}
		name->due_us = 0;
	}
	set_timer(proxy);
}

const struct name *resolver_find(struct proxy *proxy, const char *text)
{
	return find_name(proxy, text);
}

bool resolver_has_new_names(const struct proxy *proxy)
{
	for (const struct name *name = proxy->names; name < proxy->names + MAX_UPSTREAMS; name++)
		if (name->is_new)
			return true;
	return false;
}

int resolver_start(struct proxy *proxy)
{
	int err = gyre_resolve_enable(proxy->worker);

	if (err < 0)
		return err;
	return gyre_timer_every(proxy->worker, GYRE_TIMER_MAX_US, look_up_due, NULL,
				&proxy->name_timer);
}
