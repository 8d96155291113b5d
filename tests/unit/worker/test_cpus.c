/* Which CPUs the service cores for TLS get. */
#include "mem/lazy.h"
#include "unit/script.h"
#include "worker/cpus.h"

static struct cpu_plan plan_for(unsigned int cpus, unsigned int workers, unsigned int cpu_threads,
				unsigned int tls_threads)
{
	static struct config config;
	struct cpu_plan plan;
	struct error error;

	config = (struct config){.workers = workers,
				 .pools = {{.class = POOL_CPU, .threads = cpu_threads},
					   {.class = POOL_CPU, .threads = tls_threads}},
				 .pool_count = 2};
	for (unsigned int cpu = 0; cpu < cpus; cpu++)
		CPU_SET(cpu, &config.cpus);
	assert_int_equal(cpus_plan(&plan, &config, &error), 0);
	return plan;
}

TEST(tls_cores_are_pinned_to_spare_cpus_and_leave_them_to_other_threads_too)
{
	struct cpu_plan plan = plan_for(5, 2, 1, 2);

	assert_int_equal(plan.lcores, plan.first_tls_lcore + 2);
	assert_int_equal(plan.cpu_of[plan.first_tls_lcore], 3);
	assert_int_equal(plan.cpu_of[plan.first_tls_lcore + 1], 4);
	assert_int_equal(CPU_COUNT(&plan.others), 2);
}

TEST(without_a_spare_cpu_a_tls_core_may_run_on_any_that_has_no_worker)
{
	struct cpu_plan plan = plan_for(3, 1, 2, 1);

	assert_int_equal(plan.cpu_of[plan.first_tls_lcore], ANY_OTHER_CPU);
	assert_false(CPU_ISSET(0, &plan.others));
	assert_int_equal(CPU_COUNT(&plan.others), 2);
	assert_false(plan.is_shared);
}

TEST(workers_and_cpu_pools_may_have_all_of_dpdks_lcores)
{
	struct cpu_plan plan = plan_for(2, 1, RTE_MAX_LCORE - 2, 1);

	assert_int_equal(plan.lcores, RTE_MAX_LCORE);
	assert_int_equal(plan.first_tls_lcore, RTE_MAX_LCORE);
}
