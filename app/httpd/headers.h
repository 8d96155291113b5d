/* The headers that the key httpd.header adds to the responses for some paths. */
#ifndef HTTPD_HEADERS_H
#define HTTPD_HEADERS_H

#include <gyre/http.h>
#include <gyre/setting.h>

#define HEADER_RULES_MAX 64
#define HEADER_NAME_SIZE 64

/* The texts lie in the settings, so the rules must be read again after a reload. */
struct header_rule {
	struct gyre_http_text host;	      /* from host_parse_name(), or empty for every host */
	struct gyre_http_text prefix, suffix; /* of the pattern, on each side of its star */
	bool has_star;
	char name[HEADER_NAME_SIZE];
	const char *value;
	size_t line_bytes;
	size_t name_id; /* the index of the first rule that has this name */
};

struct header_rules {
	size_t count;
	struct header_rule rules[HEADER_RULES_MAX];
};

/* The headers for one path. */
struct headers {
	size_t count, bytes;
	struct gyre_http_field fields[HEADER_RULES_MAX];
};

/* These two check one rule, and then the whole list. They return NULL, or the problem. */
const char *header_rule_check(const char *text);
const char *header_rules_check(const struct gyre_setting_list *list);

/* The list must have passed both checks. */
void header_rules_init(struct header_rules *rules, const struct gyre_setting_list *list);

/* Of the rules that match the host and path, and have the same name, the last one applies. */
void header_rules_match(const struct header_rules *rules, const struct gyre_http_request *request,
			const char *path, size_t len, struct headers *headers);

#endif
