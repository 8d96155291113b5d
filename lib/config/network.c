/* The value types for devices, MAC addresses, IP addresses, subnets, gateways and routes. */
#include "config/loader.h"
#include "net/steering.h"

#include <net/if.h>
#include <stdlib.h>

#define LOCALHOST "localhost:"

static void parse_devargs(struct config_key *key, char *text)
{
	const char *interface = *text && !strpbrk(text, ",:=" BLANKS) ? text : "NAME";

	if (!port_is_pci(text) && strncmp(text, "net_", 4) != 0 && strncmp(text, "eth_", 4) != 0)
		config_refuse(key,
			      QUOTED " is neither a PCI address (0000:03:00.0) nor a DPDK vdev "
				     "(net_tap0,iface=gyre0); for a kernel interface, write "
				     "net_pcap0,iface=%.32s or net_af_xdp0,iface=%.32s",
			      text, interface, interface);
	*(const char **)key->field = text;
}

const struct config_type config_devargs = {"DEVARGS", parse_devargs, .format = config_format_text};

/* An empty name, as from a flag that overrides the file, means none. */
static void parse_interface(struct config_key *key, char *text)
{
	if (strlen(text) >= IF_NAMESIZE || strpbrk(text, "/:%" BLANKS))
		config_refuse(key,
			      QUOTED " is not an interface's name; allowed: up to %d characters, "
				     "without blanks, '/', ':' or '%%'",
			      text, IF_NAMESIZE - 1);
	*(const char **)key->field = *text ? text : NULL;
}

static const char *format_interface(__rte_unused const struct config_key *key, const void *value)
{
	return *(const char *const *)value ?: "";
}

const struct config_type config_interface = {"NAME", parse_interface, .format = format_interface};

/* UDP's ephemeral sockets can use only the top of the range. */
static void parse_port_range(struct config_key *key, char *text)
{
	char *end;
	unsigned long first = strtoul(text, &end, 10);
	unsigned long last = *end == '-' ? strtoul(end + 1, &end, 10) : 0;

	if (*end != '\0' || first < IPPORT_RESERVED || first > last || last > UINT16_MAX ||
	    last < FIRST_EPHEMERAL_PORT)
		config_refuse(key,
			      QUOTED " is not a range such as 61000-65535; it must rise, start at "
				     "%d or above, and end between %d and %d",
			      text, IPPORT_RESERVED, FIRST_EPHEMERAL_PORT, UINT16_MAX);
	*(struct port_range *)key->field = (struct port_range){first, last};
}

static const char *format_port_range(const struct config_key *key, const void *value)
{
	const struct port_range *range = value;

	return config_format(key->loader, "%u-%u", range->first, range->last);
}

const struct config_type config_port_range = {"FIRST-LAST", parse_port_range,
					      .format = format_port_range};

static void parse_mac(struct config_key *key, char *text)
{
	char *with_colons = config_copy(key->loader, text);

	config_replace(with_colons, "-", ":");
	if (config_same_name(text, "auto"))
		memset(key->field, 0, sizeof(struct rte_ether_addr));
	else if (rte_ether_unformat_addr(with_colons, key->field) < 0)
		config_refuse(key, QUOTED " is not a MAC address, such as 02:00:00:00:00:01", text);
	else if (!rte_is_valid_assigned_ether_addr(key->field))
		config_refuse(key, "%s is not a unicast address; use one such as 02:00:00:00:00:01",
			      text);
}

static const char *format_mac(const struct config_key *key, const void *value)
{
	char text[RTE_ETHER_ADDR_FMT_SIZE];

	rte_ether_format_addr(text, sizeof(text), value);
	return rte_is_zero_ether_addr(value) ? "auto" : config_copy(key->loader, text);
}

const struct config_type config_mac = {"MAC", parse_mac, .format = format_mac};

static void parse_addr(struct config_key *key, char *text)
{
	if (gyre_addr_parse(text, key->field) != 0)
		config_refuse(key,
			      QUOTED " is not an address, such as 198.18.0.1, 198.18.0.1:80 or "
				     "[fd00::1]:80; names are not resolved",
			      text);
}

static const char *format_addr(const struct config_key *key, const void *value)
{
	return gyre_addr_format(value, config_alloc(key->loader, GYRE_ADDR_TEXT_SIZE, 1));
}

const struct config_type config_addr = {"IP[:PORT]", parse_addr, format_addr,
					FIELD(struct gyre_addr)};

static void parse_listen(struct config_key *key, char *text)
{
	struct gyre_addr *addr = key->field;
	const char *numeric = text;

	*addr = (struct gyre_addr){0};
	if (strncmp(text, LOCALHOST, strlen(LOCALHOST)) == 0)
		numeric = config_format(key->loader, "127.0.0.1:%.40s", text + strlen(LOCALHOST));
	if (strcmp(text, "off") != 0 && (gyre_addr_parse(numeric, addr) != 0 || addr->port == 0))
		config_refuse(key,
			      QUOTED
			      " is not off, or an address with a port, such as localhost:9100, "
			      "0.0.0.0:9100 or [::1]:9100; other names are not resolved",
			      text);
}

static const char *format_listen(const struct config_key *key, const void *value)
{
	return ((const struct gyre_addr *)value)->port == 0 ? "off" : format_addr(key, value);
}

const struct config_type config_listen = {"HOST:PORT", parse_listen, .format = format_listen};

static struct ip_addr read_ip(const struct config_key *key, const char *text)
{
	struct ip_addr ip = ip_from_v4(0);

	if (inet_pton(AF_INET, text, &ip.words[3]) != 1 && inet_pton(AF_INET6, text, &ip) != 1)
		config_refuse(key, QUOTED " is not an IP address, such as 198.18.0.2", text);
	return ip;
}

static struct ip_addr read_unicast_ip(const struct config_key *key, const char *text)
{
	struct ip_addr ip = read_ip(key, text);

	if (!ip_is_unicast(&ip))
		config_refuse(key, "%s is not a unicast address that a host on a network can have",
			      text);
	return ip;
}

const char *config_format_ip(const struct config_key *key, const void *value)
{
	struct gyre_addr addr = ip_to_addr(value, 0);

	return format_addr(key, &addr);
}

/* IPv4 addresses are stored as IPv4-mapped IPv6 ones, so their prefixes are longer than written. */
static unsigned int implied_bits(const struct ip_addr *ip)
{
	return ip_is_v4(ip) ? IP_V4_PREFIX_BITS : 0;
}

/* Returns the stored length of the prefix that follows ip, which the user wrote as ip_text. */
static unsigned int read_prefix(const struct config_key *key, const struct ip_addr *ip,
				const char *ip_text, const char *prefix)
{
	if (!prefix || *prefix == '\0')
		config_refuse(key, "%s has no prefix length; write it as in %s/%d", ip_text,
			      ip_text, ip_is_v4(ip) ? 24 : 64);

	unsigned long bits = strtoul(prefix, NULL, 10), max = 128 - implied_bits(ip);

	if (prefix[strspn(prefix, DIGITS)] != '\0' || bits > max)
		config_refuse(key, QUOTED " is not a prefix length; allowed: 0 to %lu", prefix,
			      max);
	return implied_bits(ip) + bits;
}

static const char *format_subnet(const struct config_key *key, const void *value)
{
	const struct subnet *subnet = value;

	return config_format(key->loader, "%s/%u", config_format_ip(key, &subnet->ip),
			     subnet->prefix_bits - implied_bits(&subnet->ip));
}

static void add_address(struct config_key *key, const struct subnet *subnet)
{
	const struct subnet *earlier = key->items;

	if (subnet_is_broadcast(subnet, &subnet->ip))
		config_refuse(
			key,
			"%s is its subnet's network or broadcast address; use one between the two",
			format_subnet(key, subnet));
	for (size_t i = 0; i < key->item_count; i++)
		if (ip_equal(&earlier[i].ip, &subnet->ip))
			config_refuse(key, "%s is given twice; remove one",
				      config_format_ip(key, &subnet->ip));
	*(struct subnet *)config_add_item(key, "addresses") = *subnet;
}

/* Reads ADDRESS/BITS, or the range FIRST-LAST/BITS. */
static void parse_subnet(struct config_key *key, char *text)
{
	char *last_text = strsep(&text, "/");
	const char *first_text = strsep(&last_text, "-");
	struct subnet subnet = {.ip = read_unicast_ip(key, first_text)};
	struct ip_addr last = last_text ? read_unicast_ip(key, last_text) : subnet.ip;

	subnet.prefix_bits = read_prefix(key, &subnet.ip, first_text, text);
	if (last_text && (!subnet_contains(&subnet, &last) ||
			  memcmp(subnet.ip.bytes, last.bytes, sizeof(last.bytes)) > 0))
		config_refuse(key, "the range %s-%s must rise, within one subnet", first_text,
			      last_text);
	add_address(key, &subnet);
	while (!ip_equal(&subnet.ip, &last)) {
		for (int i = sizeof(last.bytes) - 1; ++subnet.ip.bytes[i] == 0;)
			i--;
		add_address(key, &subnet);
	}
}

const struct config_type config_subnets = {"CIDR", parse_subnet, format_subnet,
					   LIST_OF(struct subnet, "," BLANKS, ", "),
					   .is_repeatable = true};

static void parse_gateway(struct config_key *key, char *text)
{
	struct ip_addr ip = read_unicast_ip(key, text), *earlier = key->items;

	for (size_t i = 0; i < key->item_count; i++)
		if (ip_is_v4(&earlier[i]) == ip_is_v4(&ip))
			config_refuse(key, "%s is a second IPv%d gateway, after %s; keep one", text,
				      ip_is_v4(&ip) ? 4 : 6, config_format_ip(key, &earlier[i]));
	*(struct ip_addr *)config_add_item(key, "gateways") = ip;
}

const struct config_type config_gateways = {"IP", parse_gateway, config_format_ip,
					    LIST_OF(struct ip_addr, "," BLANKS, ", "),
					    .is_repeatable = true};

static void parse_route(struct config_key *key, char *text)
{
	struct route *route = config_add_item(key, "routes");
	char *to = strtok_r(text, BLANKS, &text);
	const char *word = strtok_r(text, BLANKS, &text);
	const char *via = strtok_r(text, BLANKS, &text);

	if (!via || !config_same_name(word, "via") || strtok_r(text, BLANKS, &text))
		config_refuse(
			key,
			"a route is a subnet and its router, such as 198.19.0.0/16 via 198.18.0.1");

	const char *network = strsep(&to, "/");

	route->to.ip = read_ip(key, network);
	route->to.prefix_bits = read_prefix(key, &route->to.ip, network, to);
	route->via = read_unicast_ip(key, via);
	if (ip_is_v4(&route->to.ip) != ip_is_v4(&route->via))
		config_refuse(key, "%s and %s are of different IP versions", network, via);
}

static const char *format_route(const struct config_key *key, const void *value)
{
	const struct route *route = value;

	return config_format(key->loader, "%s via %s", format_subnet(key, &route->to),
			     config_format_ip(key, &route->via));
}

const struct config_type config_routes = {"CIDR via IP", parse_route, format_route,
					  LIST_OF(struct route, ",", ", "), .is_repeatable = true};
