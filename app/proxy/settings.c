/* The table of the proxy's settings, and the parsers of those that have several parts. */
#include "settings.h"

#include "groups.h"

#include <arpa/inet.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define MAX_WEIGHT 1000
#define MIN_STATUS 200
#define MAX_STATUS 599
#define HOUR (3600 * GYRE_SEC)
#define BLANKS " \t"
#define DIGITS "0123456789"

/* Returns the number in the len bytes at text, or 0 unless they are a number from 1 to max. */
static unsigned int read_number(const char *text, size_t len, unsigned int max)
{
	unsigned long number = strspn(text, DIGITS) == len ? strtoul(text, NULL, 10) : 0;

	return len > 0 && number <= max ? (unsigned int)number : 0;
}

static bool is_word(const char *text, size_t len, const char *word)
{
	return len == strlen(word) && memcmp(text, word, len) == 0;
}

/* 0.0.0.0 stands for every address, as [::] does, so both are given the same bytes. */
static struct gyre_addr own_addr_of(const struct gyre_host *host)
{
	static const uint8_t any[sizeof(struct in_addr)];
	const uint8_t *ipv4 = host->addr.ip + sizeof(host->addr.ip) - sizeof(any);

	if (gyre_addr_is_ipv4(&host->addr) && memcmp(ipv4, any, sizeof(any)) == 0)
		return (struct gyre_addr){.port = host->addr.port};
	return host->addr;
}

static const char *read_weight(const char *text, size_t len, struct upstream *upstream)
{
	if (upstream->weight)
		return "has two weights";
	upstream->weight = read_number(text, len, MAX_WEIGHT);
	return upstream->weight ? NULL : "needs a weight from 1 to 1000";
}

static const char *read_group(const char *text, size_t len, struct upstream *upstream)
{
	struct gyre_host host;

	if (!group_is_default(&upstream->group))
		return "has for= twice; list the upstream once for each";
	upstream->group.port = read_number(text, len, UINT16_MAX);
	if (upstream->group.port == 0 && gyre_host_parse(text, len, 0, &host) == 0 && !host.name[0])
		upstream->group = own_addr_of(&host);
	return group_is_default(&upstream->group)
		       ? "needs the proxy's PORT, IP or IP:PORT after for=, such as for=443"
		       : NULL;
}

/* Returns the length of the prefix if the text starts with it, or else 0. */
static size_t skip_prefix(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0 ? strlen(prefix) : 0;
}

/* Reads the words that follow an upstream's port, in any order. */
static const char *read_options(const char *text, struct upstream *upstream)
{
	const char *problem = NULL;

	for (size_t len, skip; !problem && *(text += strspn(text, BLANKS)); text += len) {
		len = strcspn(text, BLANKS);
		if (is_word(text, len, "backup"))
			upstream->role = MAX(upstream->role, ROLE_BACKUP);
		else if (is_word(text, len, "drain"))
			upstream->role = ROLE_DRAINING;
		else if (is_word(text, len, "check=tcp"))
			upstream->has_tcp_checks = true;
		else if ((skip = skip_prefix(text, "weight=")))
			problem = read_weight(text + skip, len - skip, upstream);
		else if ((skip = skip_prefix(text, "for=")))
			problem = read_group(text + skip, len - skip, upstream);
		else
			problem =
				"has something other than weight=N, for=PORT, check=tcp, backup or "
				"drain after its port; put commas between upstreams";
	}
	upstream->weight = MAX(upstream->weight, 1);
	return problem;
}

static bool is_loopback(const struct gyre_addr *addr)
{
	return gyre_addr_is_ipv4(addr) ? addr->ip[12] == IN_LOOPBACKNET
				       : memcmp(addr->ip, &in6addr_loopback, sizeof(addr->ip)) == 0;
}

const char *upstream_parse(const char *text, struct upstream *upstream)
{
	size_t len = strcspn(text, BLANKS);
	const char *end = text + len, *colon = memrchr(text, ':', len);

	*upstream = (struct upstream){0};
	if (!colon || colon == text || end[-1] == ']')
		return "is not HOST:PORT, such as 198.18.0.1:80, [fd00::1]:80 or web.example:80";
	if (read_number(colon + 1, end - colon - 1, UINT16_MAX) == 0)
		return "needs a port from 1 to 65535";
	if (colon - text >= GYRE_HOST_NAME_SIZE)
		return "has a name of more than 254 characters";
	if (gyre_host_parse(text, len, 0, &upstream->host) < 0 || upstream->host.addr.port == 0)
		return "has neither an address nor a host's name; IPv6 is written as [fd00::1]:80";
	if (is_loopback(&upstream->host.addr))
		return "is Linux's loopback, which can't be reached through the proxy's device";
	return read_options(end, upstream);
}

static const char *check_upstream(const char *text)
{
	struct upstream upstream;

	return upstream_parse(text, &upstream);
}

const char *listen_parse(const char *text, struct listen_item *item)
{
	size_t len = strcspn(text, BLANKS);
	const char *word = text + len + strspn(text + len, BLANKS);
	struct gyre_host host;

	*item = (struct listen_item){.is_plain = strcmp(word, "plain") == 0};
	if (gyre_host_parse(text, len, 0, &host) < 0 || host.name[0])
		return "is not an address, such as 198.18.0.2 or [fd00::2]:80";
	item->addr = own_addr_of(&host);
	return *word && !item->is_plain ? "has something other than \"plain\" after its address"
					: NULL;
}

static const char *check_listen(const char *text)
{
	struct listen_item item;

	return listen_parse(text, &item);
}

static const char *check_name(const char *text)
{
	struct gyre_host host;

	if (is_set(text) && (gyre_host_parse(text, strlen(text), 0, &host) < 0 ||
			     host.addr.port != 0 || text[0] == '['))
		return "is not a host's name or address without a port, such as web.example";
	return NULL;
}

static const char *check_health_path(const char *text)
{
	if (is_set(text) && text[0] != '/')
		return "is not a path, such as /healthz";
	for (const unsigned char *c = (const unsigned char *)text; *c; c++)
		if (*c <= ' ' || *c > '~')
			return "has a space or a byte that is not ASCII; write that as in %20";
	return strlen(text) > MAX_HEALTH_PATH_BYTES ? "has more than 1024 bytes" : NULL;
}

static const char *check_health_host(const char *text)
{
	struct gyre_host host;

	if (is_set(text) && (strlen(text) >= GYRE_HOST_NAME_SIZE ||
			     gyre_host_parse(text, strlen(text), 0, &host) < 0))
		return "is not HOST or HOST:PORT of up to 254 bytes, such as web.example";
	return NULL;
}

/* Reads "200" or "200-399". A number that is no status becomes 0. */
static void read_statuses(const char *text, unsigned int *low, unsigned int *high)
{
	size_t len = strcspn(text, "-");

	*low = read_number(text, len, MAX_STATUS);
	*high = text[len] ? read_number(text + len + 1, strlen(text + len + 1), MAX_STATUS) : *low;
}

static const char *check_statuses(const char *text)
{
	unsigned int low, high;

	read_statuses(text, &low, &high);
	if (low < MIN_STATUS || high < low)
		return "is not a status from 200 to 599, or a range such as 200-399";
	return NULL;
}

bool settings_accept_status(const struct settings *settings, unsigned int status)
{
	unsigned int low, high;

	for (size_t i = 0; i < settings->health_statuses.count; i++) {
		read_statuses(settings->health_statuses.items[i], &low, &high);
		if (status >= low && status <= high)
			return true;
	}
	return false;
}

/* A key that was given in place of its path would be printed by --check and in errors. */
static const char *check_path(const char *text)
{
	return strstr(text, "-----BEGIN") ? "is PEM text; give a file's path, not its content"
					  : NULL;
}

struct gyre_tls_opts settings_upstream_tls(const struct settings *settings,
					   struct gyre_tls_cert *cert)
{
	*cert = (struct gyre_tls_cert){settings->upstream_cert, settings->upstream_key};
	return (struct gyre_tls_opts){
		.size = sizeof(struct gyre_tls_opts),
		.certs = cert,
		.cert_count = is_set(cert->cert_file),
		.ca_file = is_set(settings->upstream_ca) ? settings->upstream_ca : NULL,
	};
}

static const char *check_tls(const struct settings *settings)
{
	struct gyre_tls_cert cert;
	const struct gyre_tls_opts opts = settings_upstream_tls(settings, &cert);

	if (is_set(settings->upstream_cert) != is_set(settings->upstream_key))
		return "proxy.upstream_cert and proxy.upstream_key must be set together";
	if (!settings->upstream_tls &&
	    (is_set(settings->upstream_ca) || is_set(settings->upstream_name) ||
	     is_set(settings->upstream_cert)))
		return "proxy.upstream_ca, upstream_name and upstream_cert need --upstream-tls "
		       "(or upstream_tls = yes under [proxy])";
	return settings->upstream_tls ? gyre_tls_client_check(&opts) : NULL;
}

const char *settings_check(const void *arg)
{
	const struct settings *settings = arg;

	if (settings->upstreams.count == 0)
		return "no upstream; give --upstream (or upstream under [proxy]) one such as "
		       "198.18.0.1:8080";
	if (settings->health_interval_us > 0 && settings->health_interval_us < 10 * GYRE_MS)
		return "proxy.health_interval is below 10ms; raise it, or set 0 for no checks";
	if (settings->health_statuses.count == 0)
		return "proxy.health_status is empty; give statuses such as 200-399";
	if (is_set(settings->health_host) && !is_set(settings->health_path))
		return "proxy.health_host needs --health-path (or health_path under [proxy])";
	if (is_set(settings->connection_log) && strlen(settings->connection_log) >= PATH_MAX)
		return "proxy.connection_log is too long";
	return check_tls(settings);
}

static const char *const balance_choices[] = {
	[BALANCE_WEIGHTED] = "weighted",
	[BALANCE_ROUND_ROBIN] = "round-robin",
	[BALANCE_LEAST_CONNECTIONS] = "least-connections",
	[BALANCE_SOURCE_HASH] = "source-hash",
	NULL,
};

static const char *const proxy_protocol_choices[] = {
	[PROXY_PROTOCOL_OFF] = "off",
	[PROXY_PROTOCOL_V1] = "v1",
	[PROXY_PROTOCOL_V2] = "v2",
	NULL,
};

#define FIXED(name, kind, field, ...)                                   \
	GYRE_SETTING(.key = "proxy." name, .type = GYRE_SETTING_##kind, \
		     .offset = offsetof(struct settings, field), __VA_ARGS__)
#define RELOADABLE(...) FIXED(__VA_ARGS__, .options = GYRE_SETTING_RELOADABLE)

const struct gyre_setting setting_table[] = {
	RELOADABLE(
		"upstream", LIST, upstreams, .flag = "upstream", .max = MAX_UPSTREAMS,
		.check = check_upstream,
		.help = "a server: HOST:PORT [weight=N] [for=PORT] [check=tcp] [backup] [drain]"),
	FIXED("listen", LIST, listen, .flag = "listen", .max = MAX_LISTENERS, .check = check_listen,
	      .help = "an address to take clients on, if not all: IP[:PORT] [plain]"),
	RELOADABLE("balance", CHOICE, balance, .flag = "balance", .choices = balance_choices,
		   .help = "how a client's upstream is chosen"),
	FIXED("connect_timeout", DURATION, connect_timeout_us, .flag = "connect-timeout",
	      .default_value = "2s", .min = 10 * GYRE_MS, .max = HOUR / 6,
	      .help = "how long an upstream has to accept"),
	RELOADABLE("retries", COUNT, retries, .default_value = "255", .max = MAX_UPSTREAMS - 1,
		   .help = "other upstreams to try for a client, once each"),
	RELOADABLE("busy_timeout", DURATION, busy_timeout_us, .default_value = "1min", .max = HOUR,
		   .help = "how long a client may keep trying a busy upstream"),
	FIXED("idle_timeout", DURATION, idle_timeout_us, .default_value = "10min", .max = 24 * HOUR,
	      .help = "silence both ways that ends a stream; 0 for none"),
	RELOADABLE("health_interval", DURATION, health_interval_us, .flag = "health-interval",
		   .default_value = "2s", .max = HOUR, .help = "between health checks; 0 for none"),
	RELOADABLE("health_fall", COUNT, health_fall, .default_value = "2", .min = 1, .max = 100,
		   .help = "failures in a row that take an upstream out"),
	RELOADABLE("health_rise", COUNT, health_rise, .default_value = "2", .min = 1, .max = 100,
		   .help = "successes in a row that bring it back"),
	RELOADABLE("health_path", TEXT, health_path, .flag = "health-path",
		   .check = check_health_path, .help = "check with an HTTP GET of this path"),
	RELOADABLE("health_host", TEXT, health_host, .check = check_health_host,
		   .help = "that request's Host, if not the upstream's own"),
	RELOADABLE("health_status", LIST, health_statuses, .default_value = "200-399",
		   .check = check_statuses, .help = "the statuses that pass, such as 200, 300-399"),
	RELOADABLE("health_timeout", DURATION, health_timeout_us, .default_value = "5s",
		   .min = 10 * GYRE_MS, .max = HOUR, .help = "how long to wait for that status"),
	FIXED("connection_log", TEXT, connection_log, .flag = "connection-log",
	      .help = "a file that gets a line for each client; - is standard output"),
	RELOADABLE("resolve_interval", DURATION, resolve_interval_us, .default_value = "30s",
		   .max = 24 * HOUR, .help = "between lookups of a name; 0 for none but on reload"),
	FIXED("proxy_protocol", CHOICE, proxy_protocol, .flag = "proxy-protocol",
	      .choices = proxy_protocol_choices,
	      .help = "the PROXY header that tells upstreams the client's address"),
	FIXED("upstream_tls", BOOL, upstream_tls, .flag = "upstream-tls", .default_value = "no",
	      .help = "use TLS towards the upstreams"),
	FIXED("upstream_ca", TEXT, upstream_ca, .flag = "upstream-ca", .check = check_path,
	      .help = "a PEM file of the authorities to trust, if not the system's"),
	FIXED("upstream_name", TEXT, upstream_name, .flag = "upstream-name", .check = check_name,
	      .help = "the name that upstreams' certificates must cover, if not their own hosts"),
	FIXED("upstream_cert", TEXT, upstream_cert, .check = check_path,
	      .help = "a PEM file of the certificate to show to upstreams, with its chain"),
	FIXED("upstream_key", TEXT, upstream_key, .check = check_path,
	      .help = "a PEM file of that certificate's key"),
};
