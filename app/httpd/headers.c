/* Reads rules of the form "[HOST]PATTERN Name: value", and finds those that match a request. */
#include "headers.h"

#include "hosts.h"

#include <string.h>
#include <strings.h>

/* RFC 9110 5.6.2. */
#define TOKEN "!#$%&'*+-.^_`|~0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

/* A response's head may have 8 KiB, and this leaves room for the server's own headers. */
#define ALL_LINES_MAX_BYTES ((size_t)7 * 1024)

/* These describe the connection or the file's bytes, so another value would mislead the client. */
static bool is_owned(const char *name)
{
	static const char *const owned[] = {
		"Accept-Ranges",
		"Connection",
		"Content-Encoding",
		"Content-Length",
		"Content-Range",
		"Content-Type",
		"Date",
		"ETag",
		"Keep-Alive",
		"Last-Modified",
		"Proxy-Connection",
		"TE",
		"Trailer",
		"Transfer-Encoding",
		"Upgrade",
		"Vary",
	};

	for (size_t i = 0; i < sizeof(owned) / sizeof(owned[0]); i++)
		if (strcasecmp(name, owned[i]) == 0)
			return true;
	return false;
}

static const char *parse_pattern(struct header_rule *rule, const char *text, size_t len)
{
	const char *path = memchr(text, '/', len), *end = text + len, *star, *problem = NULL;

	if (!path)
		return "must start with a path, as in /assets/* Cache-Control: max-age=3600";
	if (path > text)
		problem = host_parse_name((struct gyre_http_text){text, path - text}, &rule->host);
	if (problem)
		return problem;
	star = memchr(path, '*', end - path);
	if (end[-1] == '/')
		return "has a path that ends with a slash; add * or the index file's name";
	rule->has_star = star != NULL;
	rule->prefix = (struct gyre_http_text){path, (star ? star : end) - path};
	rule->suffix = (struct gyre_http_text){star ? star + 1 : end, star ? end - star - 1 : 0};
	return memchr(rule->suffix.data, '*', rule->suffix.len) ? "has more than one * in its path"
								: NULL;
}

static const char *parse_field(struct header_rule *rule, const char *text)
{
	size_t len = strspn(text, TOKEN);

	if (len == 0 || text[len] != ':')
		return "must have a header after its path, as Name: value";
	if (len >= sizeof(rule->name))
		return "has a header name above 63 bytes";
	memcpy(rule->name, text, len);
	rule->name[len] = '\0';
	if (is_owned(rule->name))
		return "sets a header that belongs to the server";

	rule->value = text + len + 1 + strspn(text + len + 1, BLANKS);
	if (rule->value[0] == '\0')
		return "has a header without a value";
	for (const unsigned char *c = (const unsigned char *)rule->value; *c; c++)
		if ((*c < ' ' && *c != '\t') || *c > '~')
			return "has a value that is not printable ASCII";
	rule->line_bytes = len + strlen(rule->value) + strlen(": \r\n");
	return NULL;
}

static const char *parse_rule(struct header_rule *rule, const char *text)
{
	size_t len = strcspn(text, BLANKS);
	const char *problem;

	*rule = (struct header_rule){0};
	problem = parse_pattern(rule, text, len);
	return problem ? problem : parse_field(rule, text + len + strspn(text + len, BLANKS));
}

const char *header_rule_check(const char *text)
{
	struct header_rule rule;

	return parse_rule(&rule, text);
}

const char *header_rules_check(const struct gyre_setting_list *list)
{
	struct header_rule rule;
	size_t bytes = 0;

	for (size_t i = 0; i < list->count; i++) {
		parse_rule(&rule, list->items[i]);
		bytes += rule.line_bytes;
	}
	return bytes > ALL_LINES_MAX_BYTES ? "httpd.header: the headers together are above 7 KiB"
					   : NULL;
}

void header_rules_init(struct header_rules *rules, const struct gyre_setting_list *list)
{
	rules->count = list->count;
	for (size_t i = 0; i < list->count; i++) {
		struct header_rule *rule = &rules->rules[i];

		parse_rule(rule, list->items[i]);
		while (strcasecmp(rules->rules[rule->name_id].name, rule->name) != 0)
			rule->name_id++;
	}
}

static bool matches(const struct header_rule *rule, const char *path, size_t len)
{
	size_t fixed_len = rule->prefix.len + rule->suffix.len;

	return (rule->has_star ? len >= fixed_len : len == fixed_len) &&
	       memcmp(path, rule->prefix.data, rule->prefix.len) == 0 &&
	       memcmp(path + len - rule->suffix.len, rule->suffix.data, rule->suffix.len) == 0;
}

void header_rules_match(const struct header_rules *rules, const struct gyre_http_request *request,
			const char *path, size_t len, struct headers *headers)
{
	uint64_t names_seen = 0;

	_Static_assert(HEADER_RULES_MAX <= 64, "names_seen has a bit for each rule");
	headers->count = headers->bytes = 0;
	for (size_t i = rules->count; i > 0; i--) {
		const struct header_rule *rule = &rules->rules[i - 1];
		uint64_t name_bit = UINT64_C(1) << rule->name_id;

		if ((names_seen & name_bit) || !matches(rule, path, len) ||
		    (rule->host.len > 0 && !host_matches(rule->host, gyre_http_host(request))))
			continue;
		names_seen |= name_bit;
		headers->fields[headers->count++] =
			(struct gyre_http_field){rule->name, rule->value};
		headers->bytes += rule->line_bytes;
	}
}
