/* Workers, their weights and queues, and pools from the file and from the program. */
#include "harness.h"

TEST(weights_are_one_for_each_worker)
{
	CHECK("--workers", "3");
	assert_memory_equal(config.weights.of, "\1\1\1", 3);
	CHECK_FILE("[service]\nweights = 0, 2 100\nworkers = 3\n");
	assert_output_loads_again();
	assert_memory_equal(config.weights.of, "\0\2\144", 3);
	CHECK_FILE("[service]\nweights = 1,2\n");
	assert_refused("test.ini:2: service.weights: 2 given, for service.workers = 1");
	CHECK("--workers", "2", "--set", "service.weights=0,0");
	assert_refused("all are 0");
	CHECK("--set", "service.weights=101");
	assert_refused("allowed: 0 to 100");
	CHECK("--set", "service.weights=-1");
	assert_refused("is not a weight");
}

TEST(every_queue_needs_a_worker)
{
	CHECK("--workers", "2", "--set", "device.queues=2");
	assert_accepted();
	CHECK("--workers", "2", "--set", "device.queues=3");
	assert_refused("more than service.workers = 2");
}

TEST(a_section_with_a_class_adds_a_pool_with_the_defaults_of_that_class)
{
	CHECK_FILE_WITH("[Pool.Slow-DB]\ndepth = 10\nclass = blocking\n[pool.zip]\nclass = cpu\n"
			"[pool.cpu]\nthreads = 7\n",
			"--set", "pool.slow_db.ageing=1s");
	assert_output_loads_again();
	assert_int_equal(config_tls_pool(&config), 4);
	assert_string_equal(config.pools[2].name, "slow_db");
	assert_int_equal(config.pools[2].class, POOL_BLOCKING);
	assert_int_equal(config.pools[2].threads, 4);
	assert_int_equal(config.pools[2].depth, 10);
	assert_int_equal(config.pools[2].ageing_us, GYRE_SEC);
	assert_int_equal(config.pools[3].class, POOL_CPU);
	assert_int_equal(config.pools[3].threads, 1);
}

TEST(a_typo_in_a_pools_name_does_not_add_one)
{
	CHECK_FILE("\n[pool.blokcing]\nthreads = 9\n");
	assert_refused("test.ini:2: there is no pool.blokcing; did you mean pool.blocking?");
	CHECK_FILE("[pool.a.b]\n");
	assert_refused("\"a.b\" is not a pool's name");
	CHECK_FILE("[pool.db]\nclass = blocking\ntreads = 2\n");
	assert_refused("did you mean threads?");
}

TEST(pools_and_their_threads_have_limits)
{
	char text[CONFIG_MAX_POOLS * 32] = "";

	for (unsigned int i = 2; i < CONFIG_MAX_POOLS; i++)
		sprintf(text + strlen(text), "[pool.p%u]\nclass = cpu\n", i);
	CHECK_FILE(text);
	assert_int_equal(config_tls_pool(&config), CONFIG_MAX_POOLS);
	CHECK_FILE_WITH(text, "--set", "pool.more.class=cpu");
	assert_refused("too many pools; allowed: up to 32");
	CHECK_FILE("[pool.zip]\nthreads = 65\nclass = cpu\n");
	assert_refused("test.ini:2: pool.zip.threads: 65 is too many for a cpu pool");
}

static uint64_t tls_threads(void)
{
	return config.pools[config_tls_pool(&config)].threads;
}

TEST(tls_gets_a_service_core_for_each_spare_cpu)
{
	CHECK("--cpus", "0-5", "--workers", "2");
	assert_int_equal(tls_threads(), 3);
	CHECK("--cpus", "0-1", "--workers", "2");
	assert_int_equal(tls_threads(), 1);
	CHECK("--cpus", "0-63");
	assert_int_equal(tls_threads(), 8);
	CHECK("--set", "tls.threads=12");
	assert_int_equal(tls_threads(), 12);
}

static int start_thread(__rte_unused struct gyre_thread *thread, __rte_unused void *arg)
{
	return 0;
}

TEST(the_programs_pools_give_defaults_that_the_user_may_change)
{
	static const struct gyre_pool_opts pools[] = {
		GYRE_POOL(.name = "db", .pool_class = GYRE_POOL_BLOCKING, .threads = 50,
			  .depth = 9),
		GYRE_POOL(.name = "cpu", .threads = 2, .on_thread_start = start_thread)};

	service.pools = pools;
	service.pool_count = RTE_DIM(pools);
	CHECK("--set", "pool.db.threads=200");
	assert_output_loads_again();
	assert_int_equal(config.pools[2].threads, 200);
	assert_int_equal(config.pools[2].depth, 9);
	assert_int_equal(config.pools[0].threads, 2);
	assert_ptr_equal(config.pools[0].on_thread_start, start_thread);
	CHECK("--set", "pool.db.class=cpu");
	assert_refused("unknown key");
}

TEST(a_mistake_in_the_programs_pools_is_named)
{
	static const struct {
		struct gyre_pool_opts pools[2];
		const char *reason;
	} cases[] = {
		{{GYRE_POOL(.name = "db")}, "pool db needs a .pool_class"},
		{{GYRE_POOL(.name = "DB")}, "a .name in lower case"},
		{{{.name = "cpu"}}, "pools[0] needs a .size"},
		{{GYRE_POOL(.name = "cpu", .pool_class = GYRE_POOL_BLOCKING)}, "may not change"},
		{{GYRE_POOL(.name = "cpu"), GYRE_POOL(.name = "cpu")}, "name of an earlier one"},
		{{GYRE_POOL(.name = "blocking", .threads = 1025)}, "more .threads"},
	};

	for (size_t i = 0; i < RTE_DIM(cases); i++) {
		service.pools = cases[i].pools;
		service.pool_count = 2;
		CHECK("--workers", "1");
		assert_refused(cases[i].reason);
	}
}
