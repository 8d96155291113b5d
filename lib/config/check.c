/* The rules that span several keys, which can be applied only once every source has been read. */
#include "config/loader.h"
#include "kernel/kernel.h"
#include "wire/ip.h"

/* Returns the key, and makes the next error message blame the place where it was set. */
static const struct config_key *blame(struct config_loader *loader, const char *name)
{
	const struct config_key *key = config_find_key(loader, name);

	loader->at = key->origin;
	return key;
}

static void check_workers(struct config_loader *loader, struct config *config)
{
	struct weights *weights = &config->weights;
	unsigned int total = 0;

	if (weights->count == 0)
		memset(weights->of, 1, sizeof(weights->of));
	else if (weights->count != config->workers)
		config_refuse(blame(loader, "service.weights"),
			      "%u given, for service.workers = %" PRIu64 "; give one for each",
			      weights->count, config->workers);
	for (unsigned int i = 0; i < config->workers; i++)
		total += weights->of[i];
	if (total == 0)
		config_refuse(blame(loader, "service.weights"),
			      "all are 0; some worker must take the flows");
}

/* Returns NULL, or what is wrong with the router's address. */
static const char *router_problem(struct config_loader *loader, unsigned int port,
				  const struct ip_addr *router)
{
	const struct net_settings *net = &loader->config->ports[port].net;
	/* --check accepts a file that leaves the addresses to the command line. */
	bool on_link = net->address_count == 0 || (ip_is_link_local(router) && net_has_ipv6(net));

	for (unsigned int i = 0; i < net->address_count; i++) {
		const struct subnet *subnet = &net->addresses[i];

		if (ip_equal(&subnet->ip, router))
			return "is this service's own address; give the router's";
		if (subnet_is_broadcast(subnet, router))
			return "is its subnet's network or broadcast address; give the router's";
		on_link |=
			subnet_contains(subnet, router) || net_address_takes_router(subnet, router);
	}
	return on_link ? NULL
		       : config_format(loader,
				       "is in no subnet of %s; check it and the prefix lengths",
				       config_port_key(loader, port, "net.address")->name);
}

/* router belongs to the item with this index in the key's list. */
static void check_router(const struct config_key *key, unsigned int port, size_t index,
			 const struct ip_addr *router)
{
	const char *problem = router_problem(key->loader, port, router);

	key->loader->at = key->item_origins[index];
	if (problem)
		config_refuse(key, "%s %s", config_format_ip(key, router), problem);
}

static const struct config_key *blame_port(struct config_loader *loader, unsigned int port,
					   const char *model)
{
	return blame(loader, config_port_key(loader, port, model)->name);
}

static void check_port(struct config_loader *loader, unsigned int port)
{
	const struct config *config = loader->config;
	const struct net_settings *net = &config->ports[port].net;

	if (config->ports[port].device.queues > config->workers)
		config_refuse(blame_port(loader, port, "device.queues"),
			      "more than service.workers = %" PRIu64
			      "; each queue needs a worker to poll it",
			      config->workers);
	if (config->ports[port].tap &&
	    xdp_is_filtered(&config->kernel, config->ports[port].device.devargs))
		config_refuse(blame_port(loader, port, "kernel.tap"),
			      "on AF_XDP, Linux keeps its own interface; remove the key");
	if (net_has_ipv6(net) && net->mtu < IPV6_MIN_MTU)
		config_refuse(blame_port(loader, port, "net.mtu"), "IPv6 needs at least %d",
			      IPV6_MIN_MTU);
	for (unsigned int i = 0; i < net->gateway_count; i++)
		check_router(config_port_key(loader, port, "net.gateway"), port, i,
			     &net->gateways[i]);
	for (unsigned int i = 0; i < net->route_count; i++)
		check_router(config_port_key(loader, port, "net.route"), port, i,
			     &net->routes[i].via);
}

/* Every link has the same link-local subnet, so there only the addresses must differ. */
static bool subnets_clash(const struct subnet *a, const struct subnet *b)
{
	if (ip_is_link_local(&a->ip) || ip_is_link_local(&b->ip))
		return ip_equal(&a->ip, &b->ip);
	return subnet_contains(a, &b->ip) || subnet_contains(b, &a->ip);
}

static void check_apart(struct config_loader *loader, unsigned int port,
			const struct port_config *earlier)
{
	const struct port_config *later = &loader->config->ports[port];
	const struct config_key *key = config_port_key(loader, port, "net.address");
	const char *common = port_common_device(later->device.devargs, earlier->device.devargs);

	if (common)
		config_refuse(blame_port(loader, port, "device.name"),
			      "port %s has the device %.*s too; give each port its own, such as "
			      "net_tap0 and net_tap1",
			      earlier->name, (int)strcspn(common, ","), common);
	for (unsigned int i = 0; i < later->net.address_count; i++) {
		const struct subnet *ours = &later->net.addresses[i];

		loader->at = key->item_origins[i];
		for (unsigned int j = 0; j < earlier->net.address_count; j++)
			if (subnets_clash(ours, &earlier->net.addresses[j]))
				config_refuse(key,
					      "%s overlaps %s on port %s; give each port a subnet "
					      "of its own",
					      key->type->format(key, ours),
					      key->type->format(key, &earlier->net.addresses[j]),
					      earlier->name);
	}
}

/* --check accepts a port that lacks one of the two, but one with neither is probably a typo. */
static void check_is_complete(struct config_loader *loader, unsigned int index, bool will_run)
{
	const struct port_config *port = &loader->config->ports[index];
	bool has_address = port->net.address_count > 0;

	loader->at = loader->port_origins[index];
	if (!port->device.devargs && (will_run || !has_address))
		config_fail(loader,
			    "port %s has no device; check the name, or give --device %s=DEVARGS "
			    "(or device under [port.%s])",
			    port->name, port->name, port->name);
	if (!has_address && will_run)
		config_fail(loader,
			    "port %s has no address; give --address %s=CIDR (or address under "
			    "[port.%s])",
			    port->name, port->name, port->name);
}

static void check_ports(struct config_loader *loader, bool will_run)
{
	const struct config *config = loader->config;

	config_finish_ports(loader);
	for (unsigned int port = 0; port < config->port_count; port++) {
		if (port > 0)
			check_is_complete(loader, port, will_run);
		check_port(loader, port);
		for (unsigned int earlier = 0; earlier < port; earlier++)
			check_apart(loader, port, &config->ports[earlier]);
	}
	loader->at = (struct config_origin){0};
	if (will_run && config->port_count > 1 && !config->device.devargs)
		config_fail(loader, "the first port has no device; describe one of the ports under "
				    "[device] and [net], or with flags that name no port");
}

static const char *describe_origin(const struct config_key *key)
{
	if (key->origin.source == CONFIG_FROM_FILE)
		return config_format(key->loader, "line %u", key->origin.line);
	return key->origin.name ? config_format(key->loader, "--%s", key->origin.name)
				: "the default";
}

/* An automatic budget is always made large enough. */
static void check_budget(struct config_loader *loader, const struct config *config)
{
	const struct config_key *buffer = config_find_key(loader, "tcp.send_buffer");
	const struct config_key *budget = config_find_key(loader, "memory.budget");
	uint64_t bytes = config->tcp.send_buffer;
	/* A send is charged a block for each KiB or part of one. */
	uint64_t least = RTE_ALIGN_CEIL(bytes, 1024) * BUDGET_PER_SEND_BUFFER;

	loader->at =
		buffer->origin.source >= budget->origin.source ? buffer->origin : budget->origin;
	if (config->memory.budget != CONFIG_AUTO && config->memory.budget < least)
		config_fail(
			loader,
			"impossible size: tcp.send_buffer = %s (%s) does not fit in "
			"memory.budget = %s (%s); lower tcp.send_buffer, or raise memory.budget "
			"to %s",
			config_format_number(buffer, &bytes), describe_origin(buffer),
			config_format_number(budget, &config->memory.budget),
			describe_origin(budget), config_format_number(budget, &least));
}

/* Blames the built-in key of this field. Its name changes if the program has a [tls] too. */
static struct config_key *blame_field(struct config_loader *loader, const void *field)
{
	struct config_key *key = loader->keys;

	while (key->field != field)
		key++;
	loader->at = key->origin;
	return key;
}

/* No slip may let in the clients that tls.client_ca is meant to keep out. */
static void check_client_ca(struct config_loader *loader, const struct tls_settings *tls)
{
	const struct config_key *key = blame_field(loader, &tls->client_ca);

	if (!tls->client_ca)
		return;
	if (tls->client_ca[0] == '\0')
		config_refuse(key, "the path is empty; remove the key to let in every client");
	if (tls->certs.count == 0)
		config_refuse(key, "needs tls.cert");
	if (tls->port && !tls->is_client_optional)
		config_refuse(key, "tls.port leaves service.port open to every client; remove "
				   "tls.port, or set tls.client_optional");
}

static void check_tls(struct config_loader *loader, struct config *config)
{
	struct tls_settings *tls = &config->tls;

	/* An empty path, as from a flag that overrides the file, means none. */
	if (tls->key_log && tls->key_log[0] == '\0') {
		blame_field(loader, &tls->key_log)->has_value = false;
		tls->key_log = NULL;
	}
	if (tls->keys.count > 0 && tls->keys.count != tls->certs.count)
		config_refuse(
			blame_field(loader, &tls->keys),
			"%zu given, for %zu of tls.cert; give one for each, in the same order",
			tls->keys.count, tls->certs.count);
	if (tls->port && tls->certs.count == 0)
		config_refuse(blame_field(loader, &tls->port), "needs tls.cert");
	for (unsigned int i = 0; config_service_port(config, i); i++)
		if (tls->port == config_service_port(config, i))
			config_refuse(
				blame_field(loader, &tls->port),
				"the same as service.port; leave it out to serve only TLS there");
	check_client_ca(loader, tls);
	if (tls->is_client_optional && !tls->client_ca)
		config_refuse(blame_field(loader, &tls->is_client_optional), "needs tls.client_ca");
	if (tls->ticket_lifetime_us > 0 && tls->ticket_lifetime_us < GYRE_SEC)
		config_refuse(blame_field(loader, &tls->ticket_lifetime_us),
			      "too short; allowed: 0, or at least 1s");
}

void config_cross_check(struct config_loader *loader)
{
	struct config *config = loader->config;
	const char *(*check_settings)(const void *settings) = loader->service.check_settings;
	bool will_run = !loader->flags[FLAG_CHECK].value;

	check_workers(loader, config);
	config_finish_pools(loader);
	check_ports(loader, will_run);
	check_budget(loader, config);
	check_tls(loader, config);

	const char *problem = check_settings ? check_settings(config->program) : NULL;

	loader->at = (struct config_origin){0};
	if (problem)
		config_fail(loader, "%s", problem);
	if (will_run && !config->device.devargs && !config->replay.capture)
		config_fail(loader, "no device; give --device (or name under [device]) a PCI "
				    "address or a vdev such as net_tap0,iface=gyre0");
	if (will_run && config->net.address_count == 0)
		config_fail(loader, "no address; give --address (or address under [net]) one "
				    "such as 198.18.0.2/24");
}
