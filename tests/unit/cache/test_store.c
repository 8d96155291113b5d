/* gyre-cache's store, with the least memory that it allows and a clock that the test moves. */
#include "request.h"
#include "store.h"
#include "unit/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PAGES (STORE_MIN_BYTES / PAGE_BYTES)
#define MAX_PAGES (((size_t)256 << 20) / PAGE_BYTES)
#define UNIX_S INT64_C(1800000000)
#define DAY_S INT64_C(86400)
#define KEYS 30000

static struct store store;
static void *pages[MAX_PAGES];
static size_t page_count, empty_bytes;

/* The value of key number N is the part of this array that starts at offset N % KEYS. */
static char pattern[KEYS + VALUE_MAX_BYTES];

static void create_store(size_t count)
{
	for (page_count = 0; page_count < count; page_count++)
		pages[page_count] = malloc(PAGE_BYTES);
	store_init(&store, pages, count, pattern + KEYS);
	store.unix_offset_us = UNIX_S * US_PER_S;
	empty_bytes = store.arena.free_bytes;
}

static void set_up(void)
{
	srand(1);
	for (size_t i = 0; i < sizeof(pattern); i++)
		pattern[i] = i * i >> 7;
	create_store(PAGES);
}

/* The count of free bytes returns to its first value only if every hole has merged. */
static void tear_down(void)
{
	store_flush(&store, 0);
	while (store_sweep(&store))
		;
	assert_int_equal(store.arena.free_bytes, empty_bytes);
	for (size_t i = 0; i < page_count; i++)
		free(pages[i]);
}

FIXTURE(.set_up = set_up, .tear_down = tear_down);

static struct lookup find(unsigned int number)
{
	static char key[KEY_MAX_BYTES + 1];

	return store_find(&store, key, sprintf(key, "%*u", number % 7 ? 1 : KEY_MAX_BYTES, number));
}

static void put(unsigned int number, uint32_t len, int64_t exptime)
{
	struct lookup lookup = find(number);

	store_put(&store, &lookup,
		  &(struct value){.parts = {pattern + number % KEYS, ""},
				  .lens = {len},
				  .expiry_us = store_expiry(&store, exptime)});
}

static void grow(unsigned int number, uint32_t more)
{
	struct lookup lookup = find(number);
	uint32_t len = lookup.item->value_len;

	store_put(&store, &lookup,
		  &(struct value){.parts = {NULL, pattern + number + len},
				  .lens = {len, more},
				  .expiry_us = NEVER});
}

static void assert_holds(unsigned int number, uint32_t len)
{
	static char value[VALUE_MAX_BYTES];
	struct item *item = find(number).item;

	assert_non_null(item);
	assert_int_equal(item->value_len, len);

	struct cursor cursor = item_value(item);

	cursor_read(&cursor, value, len);
	assert_int_equal(memcmp(value, pattern + number, len), 0);
}

TEST(values_of_every_size_survive_churn)
{
	static uint32_t lens[KEYS];
	unsigned int scattered = 0;

	for (int step = 0; step < 200000; step++) {
		unsigned int number = rand() % KEYS;
		uint32_t len = rand() % (rand() % 5000 ? 1U << rand() % 11 : VALUE_MAX_BYTES);
		struct item *item = find(number).item;

		if (item) {
			assert_holds(number, lens[number]);
			scattered += item->extent.next != NULL;
		}
		if (item && step % 3 == 0) {
			store_remove(&store, item);
		} else if (item && step % 3 == 1 && lens[number] + len <= VALUE_MAX_BYTES) {
			grow(number, len);
			assert_holds(number, lens[number] += len);
		} else {
			put(number, len, 0);
			assert_holds(number, lens[number] = len);
		}
	}
	assert_true(scattered > 0 && store.counts[COUNT_EVICTIONS] > 0);
}

TEST(the_smallest_holes_hold_the_largest_item)
{
	unsigned int count = 0;

	while (count < KEYS && store.counts[COUNT_EVICTIONS] == 0)
		put(count++, 20, 0);
	for (unsigned int i = 1; i < count; i += 2)
		if (find(i).item)
			store_remove(&store, find(i).item);

	uint64_t evictions = store.counts[COUNT_EVICTIONS];

	put(7, VALUE_MAX_BYTES - 1, 0);
	assert_int_equal(store.counts[COUNT_EVICTIONS], evictions);
	grow(7, 1);
	assert_holds(7, VALUE_MAX_BYTES);
}

TEST(overwriting_evicts_nothing)
{
	put(1, 10, 0);
	for (uint32_t len = 0; len < 20000; len += 7)
		put(2, len, 0);
	assert_holds(1, 10);
	assert_int_equal(store.counts[COUNT_ITEMS], 2);
}

TEST(more_than_thirty_days_is_a_unix_time)
{
	put(1, 1, 30 * DAY_S);
	put(2, 1, 30 * DAY_S + 1);
	put(3, 1, UNIX_S + 30 * DAY_S);
	put(4, 1, INT64_MAX);
	assert_null(find(2).item);
	store_set_time(&store, 30 * DAY_S * US_PER_S - 1);
	assert_true(find(1).item && find(3).item);
	store_set_time(&store, 30 * DAY_S * US_PER_S);
	assert_true(!find(1).item && !find(3).item && find(4).item);
}

TEST(a_sweep_finds_expired_items_behind_live_ones)
{
	for (unsigned int i = 0; i < 1000; i++)
		put(i, 1, i % 2);
	store_set_time(&store, US_PER_S);
	for (int i = 0; i < 1000 && store_sweep(&store); i++)
		;
	assert_int_equal(store.counts[COUNT_EXPIRED], 500);
	assert_int_equal(store.counts[COUNT_ITEMS], 500);
	assert_false(store_sweep(&store));
}

/* The live items are 20 MB of lasting ones and 80 MB of brief ones, in a store of 256 MiB. */
TEST(lasting_items_outlive_a_flood_of_brief_ones)
{
	enum { LASTING = 100000, BRIEF_BYTES = 4000, BRIEF_PER_S = 10000 };

	tear_down();
	create_store(MAX_PAGES);
	for (unsigned int i = 0; i < LASTING; i++)
		put(i, 100, i % 2 ? 0 : DAY_S);
	for (unsigned int i = 0; i < 15 * BRIEF_PER_S; i++) {
		store_set_time(&store, i * US_PER_S / BRIEF_PER_S);
		put(LASTING + i, BRIEF_BYTES, 2);
	}
	assert_int_equal(store.counts[COUNT_EVICTIONS], 0);
	for (unsigned int i = 0; i < LASTING; i++)
		assert_non_null(find(i).item);
}

static bool holds_a_dead_item(void)
{
	const struct item *item;

	TAILQ_FOREACH(item, &store.eviction_queue, link)
	if (item->expiry_us <= store.now_us || item->serial <= store.flushed_serial)
		return true;
	return false;
}

TEST(nothing_is_evicted_while_a_dead_item_is_left_whatever_the_mix)
{
	for (int step = 1; step <= 30000; step++) {
		unsigned int number = rand() % 2000;
		int64_t exptime = rand() % (1 << rand() % 12);
		uint64_t evictions = store.counts[COUNT_EVICTIONS];

		store_set_time(&store, store.now_us + rand() % 20000);
		if (step % 7000 == 0)
			store_flush(&store, 0);

		struct item *item = find(number).item;

		if (item && step % 4 == 0)
			store_touch(&store, item, store_expiry(&store, exptime));
		else if (item && step % 4 == 1)
			put(number, item->value_len, exptime);
		else
			put(number, rand() % (1 << rand() % 19), exptime);
		if (store.counts[COUNT_EVICTIONS] > evictions)
			assert_false(holds_a_dead_item());
	}
	assert_true(store.counts[COUNT_EVICTIONS] > 1000 && store.counts[COUNT_EXPIRED] > 1000);
}

static unsigned int depth_of(const struct item *item)
{
	if (!item)
		return 0;

	unsigned int earlier = depth_of(item->by_expiry.earlier);
	unsigned int later = depth_of(item->by_expiry.later);

	return 1 + (earlier > later ? earlier : later);
}

TEST(the_work_stays_small_when_items_expire_together_or_in_order)
{
	for (unsigned int i = 0; i < 20000; i++)
		put(i, 1, i % 2 ? 1 : 1 + i);
	assert_in_range(depth_of(store.expiring.root), 1, 60);
	store_set_time(&store, US_PER_S);
	assert_true(store_sweep(&store));
	assert_in_range(store.counts[COUNT_EXPIRED], 1, 1000);
}

TEST(a_delayed_flush_takes_what_was_stored_until_then)
{
	put(1, 1, 0);
	store_flush(&store, 10);
	store_set_time(&store, 9);
	put(2, 1, 0);
	assert_true(find(1).item && find(2).item);
	store_set_time(&store, 10);
	put(3, 1, 0);
	store_set_time(&store, 11);
	assert_true(!find(1).item && !find(2).item && find(3).item);
	assert_int_equal(store.counts[COUNT_ITEMS], 1);
}
