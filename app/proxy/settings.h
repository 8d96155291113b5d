/* The values of the keys in the section [proxy], and a parsed upstream. */
#ifndef GYRE_PROXY_SETTINGS_H
#define GYRE_PROXY_SETTINGS_H

#include <gyre/gyre.h>

#include <string.h>

#define MAX_UPSTREAMS 256
#define MAX_LISTENERS 16
#define MAX_HEALTH_PATH_BYTES 1024

enum balance {
	BALANCE_WEIGHTED,
	BALANCE_ROUND_ROBIN,
	BALANCE_LEAST_CONNECTIONS,
	BALANCE_SOURCE_HASH,
};

enum proxy_protocol {
	PROXY_PROTOCOL_OFF,
	PROXY_PROTOCOL_V1,
	PROXY_PROTOCOL_V2,
};

struct settings {
	struct gyre_setting_list upstreams, listen;
	unsigned int balance; /* enum balance */
	uint64_t connect_timeout_us, busy_timeout_us, idle_timeout_us;
	uint64_t retries;
	uint64_t health_interval_us, health_fall, health_rise;
	const char *health_path, *health_host;
	struct gyre_setting_list health_statuses;
	uint64_t health_timeout_us;
	uint64_t resolve_interval_us;
	const char *connection_log;
	unsigned int proxy_protocol; /* enum proxy_protocol */
	bool upstream_tls;
	const char *upstream_ca, *upstream_name, *upstream_cert, *upstream_key;
};

/* An address that is listed with several roles gets the one that comes last here. */
enum role {
	ROLE_PRIMARY,
	ROLE_BACKUP,   /* it takes clients that no healthy primary can */
	ROLE_DRAINING, /* it keeps its streams, and takes no new client */
};

struct upstream {
	struct gyre_host host;
	struct gyre_addr group; /* the value of for=; see groups.h */
	unsigned int weight;
	enum role role;
	bool has_tcp_checks; /* it is not checked with HTTP */
};

struct listen_item {
	struct gyre_addr addr;
	bool is_plain;
};

#define SETTING_COUNT 22
extern const struct gyre_setting setting_table[SETTING_COUNT];

static inline bool addr_equals(const struct gyre_addr *a, const struct gyre_addr *b)
{
	return memcmp(a, b, sizeof(*a)) == 0;
}

static inline bool is_set(const char *text)
{
	return text && text[0];
}

/* Returns the options of the TLS towards upstreams. They point to *cert, which this fills in. */
struct gyre_tls_opts settings_upstream_tls(const struct settings *settings,
					   struct gyre_tls_cert *cert);

const char *settings_check(const void *settings);

/* Returns whether proxy.health_status has this status. */
bool settings_accept_status(const struct settings *settings, unsigned int status);

/* These return NULL, or else a message that says what is wrong. They do not use the heap. */
const char *upstream_parse(const char *text, struct upstream *upstream);
const char *listen_parse(const char *text, struct listen_item *item);

#endif
