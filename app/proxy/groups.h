/*
 * A group is the upstreams that have the same for=. It is written as an address of the proxy's, in
 * which a zero IP or port stands for any. The upstreams without for= are the default group.
 */
#ifndef GYRE_PROXY_GROUPS_H
#define GYRE_PROXY_GROUPS_H

#include "settings.h"

struct groups {
	unsigned int count;
	struct gyre_addr items[MAX_UPSTREAMS];
};

bool group_is_default(const struct gyre_addr *group);

/* Returns text, which gets what follows for=. That is "" for the default group. */
const char *group_format(const struct gyre_addr *group, char text[GYRE_ADDR_TEXT_SIZE]);

void groups_list(struct groups *groups, const struct settings *settings);

/* Returns the group for clients that connect to local. Without another, that is the default. */
struct gyre_addr groups_find(const struct groups *groups, const struct gyre_addr *local);

/* Refuses the settings if a port has no upstreams, or if a group can get no clients. */
void groups_check(const struct settings *settings, struct gyre_defaults *defaults);

/* Logs each group whose IP is not the service's, which groups_check() cannot know. */
void groups_log_strangers(const struct groups *groups, const struct gyre_worker *worker);

#endif
