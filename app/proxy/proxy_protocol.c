/*
 * Sends the header of the PROXY protocol, which tells an upstream the client's address. Section
 * numbers refer to HAProxy's proxy-protocol.txt.
 */
#include "proxy.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

#define V1_MAX_BYTES 107

#define V2_SIGNATURE "\r\n\r\n\0\r\nQUIT\n"
#define V2_COMMAND_LOCAL 0x20
#define V2_COMMAND_PROXY 0x21
#define V2_TCP_OVER_IPV4 0x11
#define V2_TCP_OVER_IPV6 0x21

struct v2_header {
	uint8_t signature[sizeof(V2_SIGNATURE) - 1];
	uint8_t command, family;
	uint16_t addresses_len; /* network order */
	uint8_t addresses[2 * (sizeof(struct in6_addr) + sizeof(in_port_t))];
};

static size_t ip_len(const struct gyre_addr *addr)
{
	return gyre_addr_is_ipv4(addr) ? sizeof(struct in_addr) : sizeof(struct in6_addr);
}

static const uint8_t *ip_bytes(const struct gyre_addr *addr)
{
	return addr->ip + sizeof(addr->ip) - ip_len(addr);
}

/* Section 2.1 */
static int send_v1(struct gyre_conn *conn, struct gyre_addr from, struct gyre_addr to)
{
	int family = gyre_addr_is_ipv4(&from) ? AF_INET : AF_INET6;
	char from_ip[INET6_ADDRSTRLEN], to_ip[INET6_ADDRSTRLEN], line[V1_MAX_BYTES + 1];
	int len = snprintf(
		line, sizeof(line), "PROXY %s %s %s %u %u\r\n", family == AF_INET ? "TCP4" : "TCP6",
		inet_ntop(family, ip_bytes(&from), from_ip, sizeof(from_ip)),
		inet_ntop(family, ip_bytes(&to), to_ip, sizeof(to_ip)), from.port, to.port);

	return gyre_connect_send_preface(conn, line, (size_t)len);
}

/* Section 2.2. Without a client, the header says that the connection is the proxy's own. */
static int send_v2(struct gyre_conn *conn, const struct gyre_conn *client)
{
	struct v2_header header = {.command = V2_COMMAND_LOCAL};
	uint8_t *end = header.addresses;

	memcpy(header.signature, V2_SIGNATURE, sizeof(header.signature));
	if (client) {
		struct gyre_addr from = gyre_conn_remote(client), to = gyre_conn_local(client);
		const in_port_t ports[] = {htons(from.port), htons(to.port)};

		header.command = V2_COMMAND_PROXY;
		header.family = gyre_addr_is_ipv4(&from) ? V2_TCP_OVER_IPV4 : V2_TCP_OVER_IPV6;
		end = mempcpy(end, ip_bytes(&from), ip_len(&from));
		end = mempcpy(end, ip_bytes(&to), ip_len(&to));
		end = mempcpy(end, ports, sizeof(ports));
		header.addresses_len = htons((uint16_t)(end - header.addresses));
	}
	return gyre_connect_send_preface(conn, &header, (size_t)(end - (uint8_t *)&header));
}

int proxy_protocol_send(const struct proxy *proxy, struct gyre_conn *upstream,
			const struct gyre_conn *client)
{
	switch (proxy_settings(proxy)->proxy_protocol) {
	case PROXY_PROTOCOL_V1:
		/* A check gives its own addresses, because some servers reject "PROXY UNKNOWN". */
		if (!client)
			return send_v1(upstream, gyre_conn_local(upstream),
				       gyre_conn_remote(upstream));
		return send_v1(upstream, gyre_conn_remote(client), gyre_conn_local(client));
	case PROXY_PROTOCOL_V2:
		return send_v2(upstream, client);
	default:
		return 0;
	}
}
