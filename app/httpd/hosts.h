/* Virtual hosts: the names in the keys httpd.host, and the root that each one has. */
#ifndef HTTPD_HOSTS_H
#define HTTPD_HOSTS_H

#include "settings.h"

#include <gyre/http_text.h>

#define HOSTS_MAX GYRE_SETTING_LIST_MAX

struct host {
	struct host *next; /* in its bucket */

	/* Lies in the settings. A wildcard is kept without its star, and so starts with a dot. */
	struct gyre_http_text name;
	const char *root;
};

/* The table starts as all zeroes, and has a root_hold() on each of its roots. */
struct hosts {
	const char *default_root; /* NULL without httpd.root */
	size_t count;
	struct host *buckets[HOSTS_MAX];
	struct host hosts[HOSTS_MAX];
};

/* Reads a name or a wildcard from a key. Returns NULL, or the problem. */
const char *host_parse_name(struct gyre_http_text text, struct gyre_http_text *name);

/* Whether a request's gyre_http_host() is covered by a name from host_parse_name(). */
bool host_matches(struct gyre_http_text name, struct gyre_http_text authority);

/* These two check one key, and then the whole list. They return NULL, or the problem. */
const char *host_check(const char *text);
const char *hosts_check(const struct gyre_setting_list *list);

/* Returns the root in a key that has passed host_check(). */
const char *host_root(const char *text);

/* Fills the table again. The settings must have passed hosts_check() and roots_check(). */
void hosts_configure(struct hosts *hosts, const struct settings *settings);

/* Returns the root for a request's gyre_http_host(), or NULL if there is none. */
const char *hosts_find_root(const struct hosts *hosts, struct gyre_http_text authority);

#endif
