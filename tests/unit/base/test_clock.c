/* The clock's rate. */
#include "base/clock.h"
#include "unit/test.h"

#include <gyre/worker.h>

#include <time.h>

#define INTERVAL_US 100000
#define TOLERANCE_NS 20000 /* 200 parts per million */

static uint64_t kernel_now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_RAW, &now);
	return (uint64_t)now.tv_sec * NS_PER_S + now.tv_nsec;
}

/* Each of our readings lies between two of the kernel's, so a busy machine only widens the range.
 */
TEST(the_clock_keeps_the_kernels_pace)
{
	struct clock clock = clock_make();
	uint64_t before_start = kernel_now_ns();
	uint64_t start_ns = gyre_now_ns(), start_us = clock_read(&clock);
	uint64_t after_start = kernel_now_ns();

	rte_delay_us_sleep(INTERVAL_US);

	uint64_t before_end = kernel_now_ns();
	uint64_t end_ns = gyre_now_ns(), end_us = clock_read(&clock);
	uint64_t least = before_end - after_start - TOLERANCE_NS;
	uint64_t most = kernel_now_ns() - before_start + TOLERANCE_NS;

	assert_in_range(end_ns - start_ns, least, most);
	assert_in_range((end_us - start_us) * 1000, least, most);
}
