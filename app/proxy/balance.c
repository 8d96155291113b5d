/* The balancing rules, which choose a target for a client. */
#include "proxy.h"

#include <limits.h>
#include <math.h>

struct candidates {
	unsigned int count;
	struct target *items[MAX_TARGETS];
};

/* A lower rank is better. Health counts for more than the role. */
static unsigned int rank_of(const struct target *target)
{
	return 2 * target_is_down(target) + (target->role == ROLE_BACKUP);
}

static struct gyre_addr group_of(const struct proxy *proxy, const struct gyre_conn *client)
{
	struct gyre_addr local = gyre_conn_local(client);

	return groups_find(&proxy->groups, &local);
}

static bool is_in_group(const struct target *target, const struct gyre_addr *group)
{
	return target->id && addr_equals(&target->key.group, group);
}

/* Lists the targets that have the best rank among those that the client may still try. */
static void list_candidates(struct proxy *proxy, const struct gyre_conn *client,
			    const struct target_set *tried, struct candidates *candidates)
{
	struct gyre_addr group = group_of(proxy, client);
	unsigned int best = UINT_MAX;

	candidates->count = 0;
	for (unsigned int i = 0; i < proxy->target_end; i++) {
		struct target *target = &proxy->targets[i];

		if (!is_in_group(target, &group) || target->role == ROLE_DRAINING ||
		    target_set_has(tried, i))
			continue;

		unsigned int rank = rank_of(target);

		if (rank > best)
			continue;
		if (rank < best)
			candidates->count = 0;
		best = rank;
		candidates->items[candidates->count++] = target;
	}
}

/*
 * Smooth weighted round robin, as in nginx. Every candidate's credit grows by its weight. The one
 * with the most credit is chosen, and loses the sum of the weights. This spreads a heavy target's
 * clients among the others' instead of sending them in a row.
 */
static struct target *pick_by_round_robin(const struct candidates *candidates, bool by_weight)
{
	struct target *best = candidates->items[0];
	int64_t total = 0;

	for (unsigned int i = 0; i < candidates->count; i++) {
		struct target *target = candidates->items[i];
		uint32_t earned = by_weight ? target->weight : 1;

		target->credit += earned;
		total += earned;
		if (target->credit > best->credit)
			best = target;
	}
	best->credit -= total;
	return best;
}

/* Keeps only the candidates that have the fewest streams per unit of weight. */
static void keep_least_loaded(struct candidates *candidates)
{
	unsigned int kept = 1;

	for (unsigned int i = 1; i < candidates->count; i++) {
		struct target *target = candidates->items[i], *least = candidates->items[0];
		int64_t load = counts_get(target->counts, COUNT_STREAMS) * least->weight;
		int64_t least_load = counts_get(least->counts, COUNT_STREAMS) * target->weight;

		if (load < least_load)
			kept = 0;
		if (load <= least_load)
			candidates->items[kept++] = target;
	}
	candidates->count = kept;
}

/* SplitMix64's finaliser. It has no secret, so all workers and proxies make the same choice. */
static uint64_t mix(uint64_t x)
{
	x = (x ^ x >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	x = (x ^ x >> 27) * UINT64_C(0x94d049bb133111eb);
	return x ^ x >> 31;
}

static uint64_t mix_ip(uint64_t hash, const struct gyre_addr *addr)
{
	uint64_t halves[2] = {0};

	for (size_t i = 0; i < sizeof(addr->ip); i++)
		halves[i / 8] = halves[i / 8] << 8 | addr->ip[i];
	return mix(mix(hash ^ halves[0]) ^ halves[1]);
}

/*
 * Weighted rendezvous hashing. A hash of the client's IP and the target's address gives each target
 * an exponentially distributed time, whose rate is its weight, and the earliest time wins. Adding
 * or removing a target moves only the clients that it wins.
 */
static struct target *pick_by_source_hash(const struct candidates *candidates,
					  struct gyre_addr client)
{
	uint64_t seed = mix_ip(0, &client);
	struct target *winner = candidates->items[0];
	double earliest = INFINITY;

	for (unsigned int i = 0; i < candidates->count; i++) {
		struct target *target = candidates->items[i];
		uint64_t hash = mix_ip(mix(seed + target->key.addr.port), &target->key.addr);
		double time = -log((double)((hash >> 11) + 1) * 0x1p-53) / target->weight;

		if (time < earliest) {
			winner = target;
			earliest = time;
		}
	}
	return winner;
}

struct target *balance_pick(struct proxy *proxy, const struct gyre_conn *client,
			    const struct target_set *tried)
{
	struct candidates candidates;

	list_candidates(proxy, client, tried, &candidates);
	if (candidates.count == 0)
		return NULL;

	if (proxy->balance == BALANCE_SOURCE_HASH)
		return pick_by_source_hash(&candidates, gyre_conn_remote(client));
	if (proxy->balance == BALANCE_LEAST_CONNECTIONS)
		keep_least_loaded(&candidates);
	return pick_by_round_robin(&candidates, proxy->balance != BALANCE_ROUND_ROBIN);
}

bool balance_can_pick(struct proxy *proxy, const struct gyre_conn *client,
		      const struct target_set *tried)
{
	struct candidates candidates;

	list_candidates(proxy, client, tried, &candidates);
	return candidates.count > 0;
}

const char *balance_describe_lack(const struct proxy *proxy, const struct gyre_conn *client)
{
	struct gyre_addr group = group_of(proxy, client);

	for (unsigned int i = 0; i < proxy->target_end; i++)
		if (is_in_group(&proxy->targets[i], &group))
			return "Every upstream is draining";
	for (unsigned int i = 0; i < proxy->groups.count; i++)
		if (addr_equals(&proxy->groups.items[i], &group))
			return "No name has an address";
	return "None is listed for the address that it connected to";
}
