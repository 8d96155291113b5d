/* The table of queries, and how a worker and a query's thread share one without a lock. */
#include "resolve/query.h"

#include <string.h>

/* The bits of a query's state. It is free when both sides have let go of it. */
enum { HELD_BY_WORKER = 1, HELD_BY_THREAD = 2 };

static struct name_query queries[MAX_PROCESS_QUERIES];

struct name_query *name_query_claim(const char name[GYRE_HOST_NAME_SIZE], int family)
{
	for (struct name_query *query = queries; query < queries + MAX_PROCESS_QUERIES; query++) {
		unsigned int state = atomic_load_explicit(&query->state, memory_order_relaxed);

		if (state != 0 || !atomic_compare_exchange_strong(&query->state, &state,
								  HELD_BY_WORKER | HELD_BY_THREAD))
			continue;
		memcpy(query->name, name, sizeof(query->name));
		query->family = family;
		query->found = (struct gyre_addresses){0};
		query->has_more = false;
		return query;
	}
	return NULL;
}

bool name_query_is_finished(const struct name_query *query)
{
	return !(atomic_load(&query->state) & HELD_BY_THREAD);
}

void name_query_release(struct name_query *query)
{
	atomic_fetch_and(&query->state, ~(unsigned int)HELD_BY_WORKER);
}

/* Only the lowest addresses are kept, in order, so a server that shuffles them changes nothing. */
void name_query_add(struct name_query *query, struct gyre_addr addr)
{
	struct gyre_addresses *found = &query->found;
	unsigned int at = 0;
	int order = -1;

	while (at < found->count && (order = memcmp(&found->items[at], &addr, sizeof(addr))) < 0)
		at++;
	query->has_more |= order != 0 && found->count == GYRE_ADDRESSES_MAX;
	if (order == 0 || at == GYRE_ADDRESSES_MAX)
		return;
	if (found->count < GYRE_ADDRESSES_MAX)
		found->count++;
	memmove(&found->items[at + 1], &found->items[at], (found->count - 1 - at) * sizeof(addr));
	found->items[at] = addr;
}

void name_query_finish(struct name_query *query, int status)
{
	query->status = status == 0 && query->found.count == 0 ? -ENOENT : status;
	atomic_fetch_and(&query->state, ~(unsigned int)HELD_BY_THREAD);
}
