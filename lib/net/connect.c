/* Starting an outgoing flow: choosing its source address and port. */
#include "net/internal.h"

#define FIRST_PORT 1024

/*
 * A tuple in TIME-WAIT may be reused after this long. The timestamps have advanced by then, so PAWS
 * rejects the old connection's segments.
 */
#define REUSE_AFTER_US GYRE_SEC

/*
 * Whether the tuple may be used. If that means ending a TIME-WAIT early, *earlier points to it. For
 * a tuple that is not in the table, *earlier is NULL.
 */
static bool is_tuple_free(const struct net *net, const struct flow_key *key,
			  struct time_wait **earlier)
{
	struct flow_entry *entry = flow_table_find(flow_table_bucket(&net->flows, key), key);

	*earlier = NULL;
	if (!entry || entry->key.kind != FLOW_TIME_WAIT)
		return !entry;
	*earlier = container_of(entry, struct time_wait, entry);
	return (*earlier)->tcp.has_timestamps &&
	       (*earlier)->ends_us + REUSE_AFTER_US <=
		       net->ctx->now_us + net->tcp.settings.time_wait_us;
}

static bool steers_to_this_worker(const struct net *net, const struct flow_key *key)
{
	return steering_owner(net->steering, net_local_ip(net, key->local), &key->remote,
			      key->local_port ^ key->remote_port) == net->worker;
}

/* Each destination tries the ports in order, from a secret offset of its own (RFC 6056 3.3.3). */
static bool choose_port(struct net *net, struct flow_key *key, struct port_range range,
			struct time_wait **earlier)
{
	uint32_t ports = range.last - range.first + 1U;
	uint32_t offset = (uint32_t)flow_secret_hash(net, key);

	for (unsigned int tried = 0; tried < ports; tried++) {
		key->local_port = range.first + ((uint64_t)offset + net->next_port++) % ports;
		if (steers_to_this_worker(net, key) && is_tuple_free(net, key, earlier)) {
			struct flow_key next = *key;

			next.local_port++;
			rte_prefetch0(flow_table_bucket(&net->flows, &next));
			return true;
		}
	}
	return false;
}

int flow_connect(struct net *net, struct origin *origin, const struct gyre_addr *remote,
		 const struct gyre_addr *local, struct flow **flow)
{
	struct ip_addr local_ip = ip_from_addr(local);
	struct flow_key key = {.remote = ip_from_addr(remote),
			       .remote_port = remote->port,
			       .local_port = local->port};
	int index = remote->port ? net_find_local(net, &local_ip) : -EINVAL;

	if (index >= 0)
		index = netif_choose_local(route_port_for(net, index, &key.remote), index,
					   &key.remote);
	if (index < 0)
		return index;
	key.local = index;
	if (key.local_port ? !steers_to_this_worker(net, &key)
			   : net->steering->shares[net->worker] == 0)
		return -EREMOTE;

	bool is_shared = unlikely(net->shared_ports.last) && net_shares_address(net, key.local);
	struct port_range range =
		is_shared ? net->shared_ports : (struct port_range){FIRST_PORT, UINT16_MAX};
	struct time_wait *earlier;

	if (key.local_port != 0 ? !is_tuple_free(net, &key, &earlier)
				: !choose_port(net, &key, range, &earlier))
		return local->port != 0 ? -EADDRINUSE : -EADDRNOTAVAIL;
	if (is_shared)
		net_claim_port(net, CLAIM_TCP, (struct binding){key.local_port, key.local});

	struct tcp_start start = flow_start(net, &key, earlier);

	*flow = flow_create(net, origin, &key);
	tcp_open_active(&net->tcp, &(*flow)->tcb, &start);
	return 0;
}
