/* The list of the records that workers share. */
#include "records.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static TAILQ_HEAD(, record) records = TAILQ_HEAD_INITIALIZER(records);

static struct record *find_or_add(const struct target_key *key, unsigned int worker_count)
{
	struct record *record;
	size_t size = sizeof(*record) + worker_count * sizeof(*record->workers);

	for (record = TAILQ_FIRST(&records); record; record = TAILQ_NEXT(record, link))
		if (memcmp(&record->key, key, sizeof(*key)) == 0)
			return record;
	record = aligned_alloc(alignof(struct record), size);
	if (!record)
		return NULL;
	memset(record, 0, size);
	record->key = *key;
	record->worker_count = worker_count;
	TAILQ_INSERT_TAIL(&records, record, link);
	return record;
}

struct record *record_hold(const struct target_key *key, unsigned int worker_count)
{
	pthread_mutex_lock(&lock);

	struct record *record = find_or_add(key, worker_count);

	if (record)
		record->holders++;
	pthread_mutex_unlock(&lock);
	return record;
}

void record_release(struct record *record)
{
	pthread_mutex_lock(&lock);
	if (record && --record->holders == 0) {
		TAILQ_REMOVE(&records, record, link);
		free(record);
	}
	pthread_mutex_unlock(&lock);
}

void records_walk(void (*visit)(const struct record *record, void *arg), void *arg)
{
	pthread_mutex_lock(&lock);
	for (struct record *record = TAILQ_FIRST(&records); record;
	     record = TAILQ_NEXT(record, link))
		visit(record, arg);
	pthread_mutex_unlock(&lock);
}
