/* Adding addresses and ports to what Gyre claims beside Linux. */
#include "net/net.h"

struct claimed_address *claims_add_address(struct claims *claims, const uint32_t words[4])
{
	struct claimed_address *slot = claims_find(claims, words);

	for (uint32_t probe = 0; !slot && probe < CLAIM_PROBES; probe++) {
		struct claimed_address *spare = claims_slot(claims, claims_hash(words, 0), probe);

		if (spare->owner || spare->is_linuxs)
			continue;
		slot = spare;
		for (int i = 0; i < 4; i++)
			CLAIM_SET(slot->words[i], words[i]);
		CLAIM_SET(slot->is_used, true);
	}
	return slot;
}

void claims_add_port(struct claims *claims, enum claim_protocol protocol, uint16_t port,
		     uint64_t owners)
{
	uint64_t *set = &claims->ports[protocol][port];

	if ((CLAIM_GET(*set) & owners) != owners)
		__atomic_fetch_or(set, owners, __ATOMIC_SEQ_CST);
}

void net_claim_port(struct net *net, enum claim_protocol protocol, struct binding binding)
{
	bool is_any = binding.local == ANY_LOCAL;
	uint64_t owners = is_any ? CLAIM_EVERYWHERE : claims_owner_bits(binding.local + 1);

	FOR_EACH_NETIF(netif, net)
		if (netif->claims && (is_any || net_local_netif(net, binding.local) == netif))
			claims_add_port(netif->claims, protocol, binding.port, owners);
}

bool net_shares_address(const struct net *net, uint16_t local)
{
	struct claims *claims = net_local_netif(net, local)->claims;
	const struct claimed_address *address =
		claims ? claims_find(claims, net_local_ip(net, local)->words) : NULL;

	return address && CLAIM_GET(address->is_linuxs);
}
