/*
 * Measures the cycle counter's rate, and has gyre_now_ns() for programs that time intervals shorter
 * than a turn. rte_get_tsc_hz() is not used, because DPDK rounds a rate that the CPU does not state
 * to 10 MHz. That can put a clock out by minutes a day.
 */
#include "base/clock.h"

#include "base/virtual_time.h"

#include <gyre/worker.h>

#include <pthread.h>
#include <time.h>

/* A reading is good to some tens of nanoseconds, so the rate is good to a few parts per million. */
#define MEASURE_US 10000
#define READING_TRIES 16

struct reading {
	uint64_t cycles, ns;
};

static uint64_t us_per_cycle;

/* Reads both clocks at one moment. The quickest try is kept, since any one may be interrupted. */
static struct reading read_both_clocks(void)
{
	struct reading best = {0};
	uint64_t shortest = UINT64_MAX;

	for (int i = 0; i < READING_TRIES; i++) {
		struct timespec now;
		uint64_t start = rte_rdtsc_precise();

		clock_gettime(CLOCK_MONOTONIC_RAW, &now);

		uint64_t taken = rte_rdtsc_precise() - start;

		if (taken < shortest) {
			shortest = taken;
			best.cycles = start + taken / 2;
			best.ns = (uint64_t)now.tv_sec * NS_PER_S + now.tv_nsec;
		}
	}
	return best;
}

static void measure_rate(void)
{
	struct reading first = read_both_clocks();

	rte_delay_us_sleep(MEASURE_US);

	struct reading last = read_both_clocks();
	__uint128_t ns_per_cycle =
		((__uint128_t)(last.ns - first.ns) << 64) / (last.cycles - first.cycles);

	__atomic_store_n(&us_per_cycle, (uint64_t)(ns_per_cycle / 1000), __ATOMIC_RELAXED);
}

void clock_calibrate(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, measure_rate);
}

struct clock clock_make(void)
{
	if (unlikely(__atomic_load_n(&us_per_cycle, __ATOMIC_RELAXED) == 0))
		clock_calibrate();
	return (struct clock){.us_per_cycle = __atomic_load_n(&us_per_cycle, __ATOMIC_RELAXED)};
}

uint64_t gyre_now_ns(void)
{
	if (unlikely(gyre_is_replay()))
		return virtual_time_read_ns();

	uint64_t scale = clock_make().us_per_cycle;

	return ((__uint128_t)rte_rdtsc() * scale >> 16) * 1000 >> 48;
}
