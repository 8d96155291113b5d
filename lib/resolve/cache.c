/* The cache of names: finding and evicting entries, and deciding how long an answer is used. */
#include "resolve/resolver.h"

#include <gyre/log.h>
#include <gyre/slab.h>

#include <sodium/crypto_shorthash.h>
#include <string.h>

_Static_assert(MAX_PENDING_NAMES < MAX_NAMES, "a full cache has an idle entry to evict");
_Static_assert(NAME_HASH_KEY_BYTES == crypto_shorthash_KEYBYTES, "the key fits the hash");

/* Peers may choose the names, so the hash has a secret key. */
static uint64_t hash_name(const struct resolver *resolver, const char *name, size_t len)
{
	uint64_t hash;

	crypto_shorthash((unsigned char *)&hash, (const unsigned char *)name, len,
			 resolver->hash_key);
	return hash;
}

static struct name_bucket *bucket_of(struct resolver *resolver, const char *name)
{
	return &resolver->buckets[hash_name(resolver, name, strlen(name)) % MAX_NAMES];
}

struct name_domain *name_cache_domain(struct resolver *resolver, const char *name)
{
	size_t end = strlen(name), start;
	unsigned int dots = 0;

	if (name[end - 1] == '.')
		end--;
	for (start = end; start > 0; start--)
		if (name[start - 1] == '.' && ++dots == 2)
			break;
	return &resolver->domains[hash_name(resolver, name + start, end - start) % DOMAIN_BUCKETS];
}

struct name_entry *name_cache_find(struct resolver *resolver, const char *name)
{
	struct name_entry *entry = LIST_FIRST(bucket_of(resolver, name));

	while (entry && strcmp(entry->name, name) != 0)
		entry = LIST_NEXT(entry, in_bucket);
	return entry;
}

static struct name_entry *take_entry(struct resolver *resolver)
{
	struct name_entry *oldest = TAILQ_FIRST(&resolver->idle);

	if (resolver->names < MAX_NAMES) {
		resolver->names++;
		return gyre_slab_get(resolver->entries);
	}
	TAILQ_REMOVE(&resolver->idle, oldest, link);
	LIST_REMOVE(oldest, in_bucket);
	gyre_metric_add(resolver->metrics[RESOLVER_EVICTIONS], 1);
	return oldest;
}

struct name_entry *name_cache_add(struct resolver *resolver, const char *name)
{
	struct name_entry *entry = take_entry(resolver);
	struct name_bucket *bucket = bucket_of(resolver, name);

	*entry = (struct name_entry){.status = -ENODATA};
	memcpy(entry->name, name, strnlen(name, sizeof(entry->name) - 1));
	TAILQ_INIT(&entry->lookups);
	LIST_INSERT_HEAD(bucket, entry, in_bucket);
	TAILQ_INSERT_TAIL(&resolver->idle, entry, link);
	return entry;
}

/* A name server's failure leaves the old addresses, because their hosts may well be up. */
void name_cache_store(struct resolver *resolver, struct name_entry *entry,
		      const struct name_query *query)
{
	enum resolver_metric result = RESOLVER_FAILURES;

	entry->status = query->status;
	entry->checked_us = gyre_worker_now_us(resolver->worker);
	if (query->status == 0) {
		if (query->has_more && !entry->has_more)
			gyre_log(GYRE_LOG_WARNING,
				 "%s has more than %d addresses; only the lowest %d are used",
				 entry->name, GYRE_ADDRESSES_MAX, GYRE_ADDRESSES_MAX);
		entry->has_more = query->has_more;
		entry->found = query->found;
		entry->answered_us = entry->checked_us;
		result = RESOLVER_ANSWERS;
	} else if (query->status == -ENOENT) {
		entry->found.count = 0;
		result = RESOLVER_NO_SUCH_NAMES;
	}
	gyre_metric_add(resolver->metrics[result], 1);
}

bool name_cache_has_addresses(const struct resolver *resolver, const struct name_entry *entry)
{
	return entry->found.count > 0 &&
	       gyre_worker_now_us(resolver->worker) - entry->answered_us < ANSWER_KEPT_US;
}

/* How long the result of a query makes another one needless. */
static uint64_t lifetime_us(int status)
{
	switch (status) {
	case 0:
		return ANSWER_FRESH_US;
	case -ENOENT:
		return NO_SUCH_NAME_KEPT_US;
	case -ENODATA:
		return 0;
	default:
		return FAILURE_KEPT_US;
	}
}

static void refresh(struct resolver *resolver, struct name_entry *entry)
{
	struct name_domain *domain = name_cache_domain(resolver, entry->name);

	if (resolver->timer && name_queue_has_room(resolver, domain))
		name_queue_add(resolver, entry, domain);
}

/*
 * An old answer is used at once only if the name is in steady use. After a long pause it is more
 * likely to be wrong, so it is then only a fallback for a query that fails. A query that is pending
 * for that long shows that the name server is down.
 */
int name_cache_use(struct resolver *resolver, struct name_entry *entry)
{
	uint64_t now_us = gyre_worker_now_us(resolver->worker), age_us = now_us - entry->checked_us;
	bool is_due = age_us >= lifetime_us(entry->status);
	bool is_overdue = entry->query && now_us - entry->asked_us >= LOOKUP_TIMEOUT_US;
	bool has_addresses = name_cache_has_addresses(resolver, entry);
	bool is_stale = has_addresses && (is_due || entry->status < 0);

	if (!entry->domain) {
		TAILQ_REMOVE(&resolver->idle, entry, link);
		TAILQ_INSERT_TAIL(&resolver->idle, entry, link);
	}
	if (is_due && !(has_addresses && (age_us < ANSWER_UNCHECKED_US || is_overdue)))
		return -ENODATA;
	if (is_due && !entry->domain)
		refresh(resolver, entry);
	gyre_metric_add(resolver->metrics[is_stale ? RESOLVER_STALE_HITS : RESOLVER_HITS], 1);
	return has_addresses ? 0 : entry->status;
}
