/* The ports beyond the first. Each has a [port.NAME] section, with keys of [device] and [net]. */
#include "config/loader.h"

#define PREFIX "port."
#define FIRST_PORT_NAME "main"
#define MAX_NAME_BYTES 15

static_assert(offsetof(struct config, net) == offsetof(struct config, ports[0].net),
	      "config.net must be the first port's");

/* Each key of a port is a copy of one of the first port's. */
static const struct port_key {
	const char *leaf, *model;
	bool inherits; /* its default is the first port's value, and not the table's default */
} port_keys[] = {
	{"device", "device.name", false},
	{"address", "net.address", false},
	{"gateway", "net.gateway", false},
	{"route", "net.route", false},
	{"vlan", "net.vlan", false},
	{"mtu", "net.mtu", false},
	{"mac", "device.mac", false},
	{"tap", "kernel.tap", false},
	{"queues", "device.queues", false},
	{"rss", "device.rss", true},
	{"rx_checksum", "device.rx_checksum", true},
	{"tx_checksum", "device.tx_checksum", true},
	{"tso", "device.tso", true},
	{"vlan_offload", "device.vlan_offload", true},
	{"interrupts", "device.interrupts", true},
	{"link_timeout", "device.link_timeout", true},
	{"rx_descriptors", "device.rx_descriptors", true},
	{"tx_descriptors", "device.tx_descriptors", true},
	{"max_neighbours", "net.max_neighbours", true},
	{"neighbour_lifetime", "net.neighbour_lifetime", true},
};

const size_t config_max_port_keys = (GYRE_PORTS_MAX - 1) * RTE_DIM(port_keys);

static const char *key_name(struct config_loader *loader, const char *port, const char *leaf)
{
	return config_format(loader, PREFIX "%s.%s", port, leaf);
}

/* The table is searched, since a built-in key is renamed if the program takes over its section. */
static struct config_key *find_model(struct config_loader *loader, const char *name)
{
	size_t index = 0;

	while (strcmp(config_table[index].name, name) != 0)
		index++;
	return &loader->keys[index];
}

struct config_key *config_port_key(struct config_loader *loader, unsigned int port,
				   const char *model)
{
	for (size_t i = 0; port > 0 && i < RTE_DIM(port_keys); i++)
		if (strcmp(port_keys[i].model, model) == 0)
			return config_find_key(loader,
					       key_name(loader, loader->config->ports[port].name,
							port_keys[i].leaf));
	return find_model(loader, model);
}

void config_add_first_port(struct config_loader *loader)
{
	loader->config->ports[0].name = FIRST_PORT_NAME;
	loader->config->port_count = 1;
}

static void add_port_key(struct config_loader *loader, unsigned int port,
			 const struct port_key *port_key)
{
	struct config_key row = config_table[find_model(loader, port_key->model) - loader->keys];
	size_t distance = port * sizeof(struct port_config);

	row.name = key_name(loader, loader->config->ports[port].name, port_key->leaf);
	row.flag = NULL;
	row.offset += distance;
	row.count_offset += row.count_offset ? distance : 0;

	struct config_key *key = config_add_key(loader, &row, loader->config);

	if (row.default_value && !port_key->inherits)
		config_assign_default(key, row.default_value);
}

static bool has_section(const struct config_loader *loader, const char *section)
{
	for (size_t i = 0; i < loader->key_count; i++)
		if (config_same_name(loader->keys[i].section, section))
			return true;
	return false;
}

/* Adds a port if section is port.NAME, and is neither an earlier port's nor the program's own. */
void config_add_port_section(struct config_loader *loader, const char *section)
{
	struct config *config = loader->config;

	if (!config_same_prefix(section, PREFIX, strlen(PREFIX)) || has_section(loader, section))
		return;

	char *name = config_copy(loader, section + strlen(PREFIX));

	for (char *c = name; *c; c++)
		*c = config_fold(*c);
	if (!*name || strlen(name) > MAX_NAME_BYTES || name[strspn(name, LOWER_CASE DIGITS "_")])
		config_fail(
			loader,
			QUOTED
			" is not a port's name; allowed: 1 to %d letters, digits and underscores",
			name, MAX_NAME_BYTES);
	if (strcmp(name, FIRST_PORT_NAME) == 0)
		config_fail(loader,
			    FIRST_PORT_NAME " is the first port; set its keys under [device] "
					    "and [net], or with flags that name no port");
	if (config->port_count == GYRE_PORTS_MAX)
		config_fail(loader, "too many ports; allowed: up to %d", GYRE_PORTS_MAX);

	unsigned int port = config->port_count++;

	config->ports[port].name = name;
	loader->port_origins[port] = loader->at;
	for (size_t i = 0; i < RTE_DIM(port_keys); i++)
		add_port_key(loader, port, &port_keys[i]);
}

/* No address, and no devargs that Gyre accepts, has an equals sign in its first word. */
struct config_key *config_redirect_to_port(struct config_loader *loader, struct config_key *key,
					   const char **value)
{
	size_t length = strcspn(*value, "=,");

	for (size_t i = 0; (*value)[length] == '=' && i < RTE_DIM(port_keys); i++) {
		if (strcmp(port_keys[i].model, key->name) != 0)
			continue;

		const char *section = config_format(loader, PREFIX "%.*s", (int)length, *value);

		config_add_port_section(loader, section);

		struct config_key *ports_key = config_find_key(
			loader, config_format(loader, "%s.%s", section, port_keys[i].leaf));

		if (!ports_key)
			config_fail(loader,
				    "[%s] is the program's own section; give the port another name",
				    section);
		*value += length + 1;
		return ports_key;
	}
	return key;
}

/* The first port's values may come last, so what depends on them waits for every source. */
void config_finish_ports(struct config_loader *loader)
{
	struct config *config = loader->config;

	for (unsigned int port = 1; port < config->port_count; port++) {
		config->ports[port].device.idle = config->device.idle;
		config->ports[port].device.max_nap_us = config->device.max_nap_us;
		for (size_t i = 0; i < RTE_DIM(port_keys); i++) {
			const struct config_key *model = find_model(loader, port_keys[i].model);
			struct config_key *key = config_port_key(loader, port, port_keys[i].model);

			if (port_keys[i].inherits && !key->has_value)
				config_assign_default(key, config_format_value(model));
		}
	}
}
