/* Turns the configured list of upstreams into the table of targets. */
#include "proxy.h"

#include <string.h>
#include <sys/param.h>

/* The addresses, weights and roles that the table should hold. */
struct desired_targets {
	unsigned int count;
	bool has_overflowed;
	struct desired_target {
		struct target_key key;
		const char *name; /* of the first upstream that has the address */
		uint32_t weight;
		enum role role;
		bool has_tcp_checks, is_in_table;
	} items[MAX_TARGETS];
};

static struct desired_target *find_desired(struct desired_targets *desired,
					   const struct target_key *key)
{
	for (unsigned int i = 0; i < desired->count; i++)
		if (memcmp(&desired->items[i].key, key, sizeof(*key)) == 0)
			return &desired->items[i];
	return NULL;
}

static void add_desired(struct desired_targets *desired, struct gyre_addr addr, const char *name,
			const struct upstream *upstream)
{
	addr.port = upstream->host.addr.port;

	struct target_key key = {addr, upstream->group};
	struct desired_target *wanted = find_desired(desired, &key);

	if (wanted) {
		wanted->weight += upstream->weight;
		wanted->role = MAX(wanted->role, upstream->role);
		wanted->has_tcp_checks |= upstream->has_tcp_checks;
	} else if (desired->count < MAX_TARGETS) {
		desired->items[desired->count++] = (struct desired_target){
			key,  name, upstream->weight, upstream->role, upstream->has_tcp_checks,
			false};
	} else {
		desired->has_overflowed = true;
	}
}

static void list_desired(struct proxy *proxy, struct desired_targets *desired)
{
	const struct gyre_setting_list *list = &proxy_settings(proxy)->upstreams;

	for (size_t i = 0; i < list->count; i++) {
		struct upstream upstream;

		upstream_parse(list->items[i], &upstream);
		if (!upstream.host.name[0]) {
			add_desired(desired, upstream.host.addr, NULL, &upstream);
			continue;
		}

		const struct name *name = resolver_find(proxy, upstream.host.name);

		for (unsigned int j = 0; name && j < name->addresses.count; j++)
			add_desired(desired, name->addresses.items[j], name->host.name, &upstream);
	}
}

/*
 * Updates the targets that stay, removes the others, and returns whether anything changed.
 * A removed target's streams keep running, and see from its id that it has gone.
 */
static bool keep_or_remove(struct proxy *proxy, struct desired_targets *desired)
{
	bool has_changed = false;

	for (unsigned int i = 0; i < proxy->target_end; i++) {
		struct target *target = &proxy->targets[i];

		if (!target->id)
			continue;

		struct desired_target *wanted = find_desired(desired, &target->key);

		has_changed |=
			!wanted || wanted->weight != target->weight || wanted->role != target->role;
		if (wanted) {
			target->name = wanted->name;
			target->weight = wanted->weight;
			target->role = wanted->role;
			target->has_tcp_checks = wanted->has_tcp_checks;
			wanted->is_in_table = true;
		} else {
			probe_cancel(target);
			target->counts->of[COUNT_STREAMS] = 0; /* its record may outlive it */
			*target = (struct target){0};
		}
	}
	return has_changed;
}

static bool add_new(struct proxy *proxy, const struct desired_targets *desired)
{
	struct target *slot = proxy->targets;
	bool has_changed = false;

	for (const struct desired_target *wanted = desired->items;
	     wanted < desired->items + desired->count; wanted++) {
		if (wanted->is_in_table)
			continue;
		while (slot->id)
			slot++;
		*slot = (struct target){.key = wanted->key,
					.name = wanted->name,
					.weight = wanted->weight,
					.role = wanted->role,
					.has_tcp_checks = wanted->has_tcp_checks,
					.health = &slot->own_health,
					.counts = &slot->own_counts,
					.id = ++proxy->last_id};
		has_changed = true;
	}
	return has_changed;
}

void targets_update(struct proxy *proxy)
{
	struct desired_targets desired = {0};
	bool has_changed = proxy->balance != proxy_settings(proxy)->balance;

	list_desired(proxy, &desired);
	if (desired.has_overflowed && !proxy->has_overflowed)
		gyre_log(GYRE_LOG_ERROR,
			 "the upstreams have more than %d addresses; the last are unused",
			 MAX_TARGETS);
	proxy->has_overflowed = desired.has_overflowed;
	proxy->balance = proxy_settings(proxy)->balance;

	has_changed |= keep_or_remove(proxy, &desired);
	has_changed |= add_new(proxy, &desired);
	for (unsigned int i = proxy->target_end = 0; i < MAX_TARGETS; i++) {
		if (proxy->targets[i].id)
			proxy->target_end = i + 1;
		/* Credit earned at weight 1000 would win hundreds of picks at weight 1. */
		if (has_changed)
			proxy->targets[i].credit = 0;
	}
}
