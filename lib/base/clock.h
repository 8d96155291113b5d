/* The clock that workers and pool threads share: the CPU's cycle counter, in microseconds. */
#ifndef GYRE_BASE_CLOCK_H
#define GYRE_BASE_CLOCK_H

#include <rte_branch_prediction.h>
#include <rte_cycles.h>

struct clock {
	uint64_t us_per_cycle; /* a fixed-point fraction, scaled by 2^64 */
	uint64_t now_us;
};

/* Measures the counter's rate. The first call sleeps for 10 ms, so it belongs in start-up. */
void clock_calibrate(void);

/* Calls clock_calibrate() if nothing has yet. */
struct clock clock_make(void);

static inline uint64_t clock_read(struct clock *clock)
{
	clock->now_us = (__uint128_t)rte_rdtsc() * clock->us_per_cycle >> 64;
	return clock->now_us;
}

#endif
