/* The keys of the [tls] section. */
#pragma once

#include <gyre/service.h>

#include <string.h>

/* The most certificates that one context may have. */
#define TLS_CERTS_MAX 1024

struct tls_settings {
	struct gyre_setting_list certs, keys; /* paths; a certificate may hold its own key */
	uint64_t port;			      /* 0 puts TLS on the service's port */
	const char *client_ca;		      /* a path, or NULL */
	bool is_client_optional;
	uint64_t ticket_lifetime_us; /* 0 turns resumption off */
	const char *key_log;	     /* a path, or NULL */
	uint64_t handshakes;	     /* with library state, on each worker */
	uint64_t handshake_timeout_us;
	uint64_t threads; /* that do the handshakes, or 0 to follow the spare CPUs */
};

/* A key that was given in place of its path would be printed by --check and in errors. */
static inline const char *tls_check_path(const char *text)
{
	return strstr(text, "-----BEGIN") ? "is PEM text; give a file's path, not its content"
					  : NULL;
}
