/* Reads keys of the form "NAME ROOT", and finds the one that covers a request's host. */
#include "hosts.h"

#include "roots.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* RFC 1035 2.3.4, for a name that is written without its final dot. */
#define NAME_MAX_BYTES 253

#define NAME_CHARACTERS "-._0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
#define IPV6_CHARACTERS ".:0123456789ABCDEFabcdef"

static struct gyre_http_text without_first(struct gyre_http_text text, size_t count)
{
	return (struct gyre_http_text){text.data + count, text.len - count};
}

static struct gyre_http_text without_final_dot(struct gyre_http_text name)
{
	name.len -= name.len > 0 && name.data[name.len - 1] == '.';
	return name;
}

/* Takes the port off. The colons of an IPv6 address lie inside brackets (RFC 3986 3.2.2). */
static struct gyre_http_text name_in(struct gyre_http_text authority)
{
	if (authority.len == 0)
		return authority;

	bool is_ipv6 = authority.data[0] == '[';
	const char *end = memchr(authority.data, is_ipv6 ? ']' : ':', authority.len);

	if (end)
		authority.len = end + is_ipv6 - authority.data;
	return without_final_dot(authority);
}

static bool names_equal(struct gyre_http_text a, struct gyre_http_text b)
{
	return a.len == b.len && strncasecmp(a.data, b.data, a.len) == 0;
}

static bool is_ipv6_literal(struct gyre_http_text text)
{
	return text.len > 2 && text.data[0] == '[' && text.data[text.len - 1] == ']' &&
	       strspn(text.data + 1, IPV6_CHARACTERS) == text.len - 2;
}

const char *host_parse_name(struct gyre_http_text text, struct gyre_http_text *name)
{
	bool is_wildcard = text.len > 2 && memcmp(text.data, "*.", 2) == 0;
	struct gyre_http_text labels = without_first(text, is_wildcard ? 2 : 0);

	*name = without_final_dot(without_first(text, is_wildcard));
	if (name->len > NAME_MAX_BYTES)
		return "has a host name above 253 bytes";
	if (is_ipv6_literal(text))
		return NULL;
	if (memchr(labels.data, '*', labels.len))
		return "may have a * in its host name only as in *.example.com";
	if (memchr(labels.data, ':', labels.len))
		return "must have a host name without a scheme or port, or an IPv6 address in []";
	if (labels.len == 0 || strspn(labels.data, NAME_CHARACTERS) < labels.len ||
	    labels.data[0] == '.' || memmem(labels.data, labels.len, "..", 2))
		return "must start with one host name, in ASCII, such as www.example.com";
	return NULL;
}

bool host_matches(struct gyre_http_text name, struct gyre_http_text authority)
{
	struct gyre_http_text asked = name_in(authority);

	if (name.data[0] != '.')
		return names_equal(name, asked);
	return asked.len > name.len &&
	       names_equal(name, without_first(asked, asked.len - name.len));
}

static const char *parse_key(const char *text, struct gyre_http_text *name)
{
	return host_parse_name((struct gyre_http_text){text, strcspn(text, BLANKS)}, name);
}

const char *host_root(const char *text)
{
	text += strcspn(text, BLANKS);
	return text + strspn(text, BLANKS);
}

const char *host_check(const char *text)
{
	struct gyre_http_text name;

	if (host_root(text)[0] == '\0')
		return "must have a name and a folder, as in example.com /srv/example";
	return parse_key(text, &name);
}

static size_t bucket_of(struct gyre_http_text name)
{
	return hash_ignoring_case(name.data, name.len) % HOSTS_MAX;
}

static const struct host *find(const struct hosts *hosts, struct gyre_http_text name)
{
	const struct host *host = hosts->buckets[bucket_of(name)];

	while (host && !names_equal(host->name, name))
		host = host->next;
	return host;
}

/* Returns NULL, or the first key whose name an earlier key has. */
static const char *fill(struct hosts *hosts, const struct gyre_setting_list *list)
{
	memset(hosts->buckets, 0, sizeof(hosts->buckets));
	hosts->count = list->count;
	for (size_t i = 0; i < list->count; i++) {
		struct host *host = &hosts->hosts[i];

		parse_key(list->items[i], &host->name);
		if (find(hosts, host->name))
			return list->items[i];
		host->next = hosts->buckets[bucket_of(host->name)];
		hosts->buckets[bucket_of(host->name)] = host;
	}
	return NULL;
}

const char *hosts_check(const struct gyre_setting_list *list)
{
	static char message[NAME_MAX_BYTES + 64];
	struct hosts *hosts = malloc(sizeof(*hosts));
	const char *repeated;

	if (!hosts)
		return "httpd.host: out of memory";
	repeated = fill(hosts, list);
	free(hosts);
	if (!repeated)
		return NULL;
	snprintf(message, sizeof(message), "httpd.host: %.*s is given twice",
		 (int)strcspn(repeated, BLANKS), repeated);
	return message;
}

void hosts_configure(struct hosts *hosts, const struct settings *settings)
{
	root_release(hosts->default_root);
	for (size_t i = 0; i < hosts->count; i++)
		root_release(hosts->hosts[i].root);

	fill(hosts, &settings->hosts);
	hosts->default_root = is_set(settings->root) ? root_hold(root_find(settings->root)) : NULL;
	for (size_t i = 0; i < hosts->count; i++)
		hosts->hosts[i].root = root_hold(root_find(host_root(settings->hosts.items[i])));
}

/* The whole name is tried first, and then each ending that starts at a dot, the longest first. */
const char *hosts_find_root(const struct hosts *hosts, struct gyre_http_text authority)
{
	struct gyre_http_text name = name_in(authority);

	for (size_t at = name.len > NAME_MAX_BYTES ? name.len - NAME_MAX_BYTES : 0; at < name.len;
	     at++) {
		bool is_candidate = (name.data[at] == '.') == (at > 0);
		const struct host *host =
			is_candidate ? find(hosts, without_first(name, at)) : NULL;

		if (host)
			return host->root;
	}
	return hosts->default_root;
}
