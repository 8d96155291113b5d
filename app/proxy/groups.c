/* Which upstreams serve which of the proxy's addresses and ports. */
#include "groups.h"

#include <stdio.h>
#include <string.h>

static bool has_ip(const struct gyre_addr *addr)
{
	static const struct gyre_addr any;

	return memcmp(addr->ip, any.ip, sizeof(any.ip)) != 0;
}

static bool have_same_ip(const struct gyre_addr *a, const struct gyre_addr *b)
{
	return memcmp(a->ip, b->ip, sizeof(a->ip)) == 0;
}

/* Where several groups fit a client, the one with the highest precision wins. */
static unsigned int precision_of(const struct gyre_addr *group)
{
	return 2 * (group->port != 0) + has_ip(group);
}

static bool fits(const struct gyre_addr *group, const struct gyre_addr *local)
{
	return (!group->port || group->port == local->port) &&
	       (!has_ip(group) || have_same_ip(group, local));
}

bool group_is_default(const struct gyre_addr *group)
{
	return precision_of(group) == 0;
}

const char *group_format(const struct gyre_addr *group, char text[GYRE_ADDR_TEXT_SIZE])
{
	if (has_ip(group))
		return gyre_addr_format(group, text);
	snprintf(text, GYRE_ADDR_TEXT_SIZE, "%.0u", group->port);
	return text;
}

void groups_list(struct groups *groups, const struct settings *settings)
{
	groups->count = 0;
	for (size_t i = 0; i < settings->upstreams.count; i++) {
		struct upstream upstream;
		unsigned int at = 0;

		upstream_parse(settings->upstreams.items[i], &upstream);
		while (at < groups->count && !addr_equals(&groups->items[at], &upstream.group))
			at++;
		if (at == groups->count)
			groups->items[groups->count++] = upstream.group;
	}
}

struct gyre_addr groups_find(const struct groups *groups, const struct gyre_addr *local)
{
	struct gyre_addr best = {0};

	for (unsigned int i = 0; i < groups->count; i++)
		if (precision_of(&groups->items[i]) > precision_of(&best) &&
		    fits(&groups->items[i], local))
			best = groups->items[i];
	return best;
}

struct coverage {
	struct gyre_defaults *defaults;
	struct groups groups;
	bool has_clients[MAX_UPSTREAMS]; /* for each group */
};

/* Notes which groups a listener leads to. If its IP is zero, it has the IP of every group. */
static void cover(struct coverage *coverage, struct gyre_addr listener, uint16_t port)
{
	char text[GYRE_ADDR_TEXT_SIZE], problem[256];
	bool has_group = false;

	listener.port = port;
	for (unsigned int i = 0; i < coverage->groups.count; i++) {
		const struct gyre_addr *group = &coverage->groups.items[i];
		struct gyre_addr local = has_ip(&listener) ? listener : *group;

		local.port = port;

		struct gyre_addr found = groups_find(&coverage->groups, &local);

		if (addr_equals(&found, group))
			has_group = coverage->has_clients[i] = true;
	}
	if (has_group)
		return;
	group_format(&listener, text);
	snprintf(problem, sizeof(problem),
		 "the proxy listens on %s, but has no upstream for it; add one with for=%s", text,
		 text);
	gyre_defaults_refuse(coverage->defaults, problem);
}

static void cover_item(struct coverage *coverage, const struct listen_item *item)
{
	uint16_t port, tls_port = gyre_defaults_tls_port(coverage->defaults);

	if (item->addr.port) {
		cover(coverage, item->addr, item->addr.port);
		return;
	}
	for (unsigned int i = 0; (port = gyre_defaults_port(coverage->defaults, i)); i++)
		cover(coverage, item->addr, port);
	if (tls_port && !item->is_plain)
		cover(coverage, item->addr, tls_port);
}

static void refuse_idle_group(struct gyre_defaults *defaults, const struct gyre_addr *group)
{
	char text[GYRE_ADDR_TEXT_SIZE], problem[256];

	snprintf(problem, sizeof(problem),
		 "the upstreams with for=%s would get no clients; see --port and --listen",
		 group_format(group, text));
	gyre_defaults_refuse(
		defaults, group_is_default(group)
				  ? "the upstreams without for= would get no clients, since every "
				    "port has its own; give them a for=, or remove them"
				  : problem);
}

void groups_check(const struct settings *settings, struct gyre_defaults *defaults)
{
	struct coverage coverage = {.defaults = defaults};
	struct listen_item item = {0};

	groups_list(&coverage.groups, settings);
	if (coverage.groups.count == 0)
		return; /* settings_check() says so */
	if (settings->listen.count == 0)
		cover_item(&coverage, &item);
	for (size_t i = 0; i < settings->listen.count; i++) {
		listen_parse(settings->listen.items[i], &item);
		cover_item(&coverage, &item);
	}
	for (unsigned int i = 0; i < coverage.groups.count; i++)
		if (!coverage.has_clients[i])
			refuse_idle_group(defaults, &coverage.groups.items[i]);
}

static bool is_our_ip(const struct gyre_worker *worker, const struct gyre_addr *addr)
{
	struct gyre_addr ours;

	for (unsigned int i = 0; gyre_worker_address(worker, i, &ours) == 0; i++)
		if (have_same_ip(addr, &ours))
			return true;
	return false;
}

void groups_log_strangers(const struct groups *groups, const struct gyre_worker *worker)
{
	char text[GYRE_ADDR_TEXT_SIZE];

	for (unsigned int i = 0; i < groups->count; i++)
		if (has_ip(&groups->items[i]) && !is_our_ip(worker, &groups->items[i]))
			gyre_log(GYRE_LOG_ERROR,
				 "for=%s is not one of our addresses, so its upstreams get no "
				 "clients",
				 group_format(&groups->items[i], text));
}
