/* The values of the keys in the section [httpd]. */
#ifndef HTTPD_SETTINGS_H
#define HTTPD_SETTINGS_H

#include <gyre/setting.h>

/* These separate the words of a value. */
#define BLANKS " \t"

struct settings {
	const char *root;
	struct gyre_setting_list hosts;
	const char *index;
	bool dot_files;
	struct gyre_setting_list headers;
	const char *access_log;
	uint64_t cache_size;
	uint64_t gzip_level;
	bool precompressed;
	uint64_t max_transfers;
	uint64_t max_streams;
	bool demo;
	bool on_worker;
	uint64_t max_request_line;
	uint64_t max_head;
	uint64_t max_body;
	uint64_t max_partial_requests;
	uint64_t half_close_timeout_us;
	uint64_t request_timeout_us;
	uint64_t idle_timeout_us;
};

static inline bool is_set(const char *text)
{
	return text && *text;
}

static inline bool has_roots(const struct settings *settings)
{
	return is_set(settings->root) || settings->hosts.count > 0;
}

#endif
