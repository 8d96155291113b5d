/* Defaults, and the forms that each type of value takes. */
#include "harness.h"

struct example {
	const char *text;
	uint64_t value;
};

static void set(const char *key, const char *text)
{
	char assignment[128];

	snprintf(assignment, sizeof(assignment), "%s=%s", key, text);
	CHECK("--set", assignment);
}

static void assert_examples(const char *key, const uint64_t *field, const struct example *example)
{
	for (; example->text; example++) {
		set(key, example->text);
		assert_accepted();
		assert_int_equal(*field, example->value);
	}
}

static void assert_all_refused(const char *key, const char *reason, const char *const *texts)
{
	for (; *texts; texts++) {
		set(key, *texts);
		assert_refused(reason);
	}
}

TEST(a_device_and_an_address_are_enough_to_run)
{
	cpu_set_t affinity;

	RUN("--device", "net_tap0,iface=gyre0", "--address", "198.18.0.2/24");
	assert_int_equal(outcome, CONFIG_RUN);
	assert_string_equal(out, "");
	assert_string_equal(config.name, "gyre-test");
	assert_int_equal(config.port, 7);
	assert_int_equal(config.workers, 1);
	assert_int_equal(sched_getaffinity(0, sizeof(affinity), &affinity), 0);
	assert_true(CPU_EQUAL(&config.cpus, &affinity));
	assert_int_equal(config.drain_timeout_us, 10 * GYRE_SEC);
	assert_false(config.verbose);
	assert_null(config.eal_args[0]);
	assert_string_equal(config.device.devargs, "net_tap0,iface=gyre0");
	assert_true(rte_is_zero_ether_addr(&config.device.mac));
	assert_int_equal(config.device.idle, IDLE_AUTO);
	assert_int_equal(config.memory.hugepages, HUGEPAGES_AUTO);
	assert_int_equal(config.net.gateway_count, 0);
	assert_int_equal(config_tls_pool(&config), 2);
	assert_string_equal(config.pools[0].name, "cpu");
	assert_int_equal(config.pools[0].class, POOL_CPU);
	assert_string_equal(config.pools[1].name, "blocking");
	assert_int_equal(config.pools[1].class, POOL_BLOCKING);
	assert_null(config.program);
}

static const struct {
	const char *key;
	const uint64_t *field;
	uint64_t default_value;
	struct example highest;
} numbers[] = {
	{"device.max_nap", &config.device.max_nap_us, 4 * GYRE_MS, {"100ms", 100 * GYRE_MS}},
	{"device.rx_descriptors", &config.device.rx_descriptors, 1024, {"32k", 32768}},
	{"device.tx_descriptors", &config.device.tx_descriptors, 1024, {"32k", 32768}},
	{"net.mtu", &config.net.mtu, 1500, {"9216", 9216}},
	{"net.vlan", &config.net.vlan, 0, {"4094", 4094}},
	{"net.max_neighbours", &config.net.max_neighbours, 4096, {"1M", MIB}},
	{"net.neighbour_lifetime", &config.net.neighbour_lifetime_us, 30000000, {"1h", 3600000000}},
	{"tcp.max_connections", &config.tcp.max_connections, 65536, {"64M", 64 * MIB}},
	{"tcp.backlog", &config.tcp.backlog, 4096, {"1M", MIB}},
	{"tcp.max_time_wait", &config.tcp.max_time_wait, 65536, {"64M", 64 * MIB}},
	{"tcp.receive_buffer", &config.tcp.receive_buffer, 4 * MIB, {"256M", 256 * MIB}},
	{"tcp.send_buffer", &config.tcp.send_buffer, 4 * MIB, {"256M", 256 * MIB}},
	{"tcp.min_rto", &config.tcp.min_rto_us, 200000, {"1s", GYRE_SEC}},
	{"tcp.delayed_ack", &config.tcp.delayed_ack_us, 5000, {"200ms", 200000}},
	{"tcp.handshake_timeout", &config.tcp.handshake_timeout_us, 30000000, {"10min", 600000000}},
	{"tcp.user_timeout", &config.tcp.user_timeout_us, 100000000, {"1h", 3600000000}},
	{"tcp.stall_timeout", &config.tcp.stall_timeout_us, 120000000, {"24h", 86400000000}},
	{"tcp.linger", &config.tcp.linger_us, 120000000, {"24h", 86400000000}},
	{"tcp.fin_wait_timeout", &config.tcp.fin_wait_timeout_us, 60000000, {"1h", 3600000000}},
	{"tcp.keepalive", &config.tcp.keepalive_us, 0, {"24h", 86400000000}},
	{"tcp.keepalive_interval", &config.tcp.keepalive_interval_us, 15000000, {"1h", 3600000000}},
	{"tcp.keepalive_probes", &config.tcp.keepalive_probes, 9, {"100", 100}},
	{"tcp.time_wait", &config.tcp.time_wait_us, 60000000, {"4min", 240000000}},
	{"memory.budget", &config.memory.budget, CONFIG_AUTO, {"256G", 256 * GIB}},
	{"memory.receive_packets", &config.memory.receive_packets, 8192, {"16M", 16 * MIB}},
	{"memory.send_packets", &config.memory.send_packets, 20480, {"16M", 16 * MIB}},
	{"memory.message_buffers", &config.memory.message_buffers, 16 * MIB, {"64G", 64 * GIB}},
	{"memory.shared_buffers", &config.memory.shared_buffers, 64 * MIB, {"64G", 64 * GIB}},
	{"memory.application", &config.memory.application, 256 * MIB, {"1024G", 1024 * GIB}},
	{"memory.replies", &config.memory.replies, 16384, {"16M", 16 * MIB}},
	{"memory.timers", &config.memory.timers, 65536, {"64M", 64 * MIB}},
	{"memory.mail", &config.memory.mail, 4096, {"1M", MIB}},
	{"memory.steering", &config.memory.steering, 4 * MIB, {"1G", GIB}},
	{"task.stack_size", &config.task.stack_size, 32768, {"64M", 64 * MIB}},
	{"task.stacks", &config.task.stacks, CONFIG_AUTO, {"4M", 4 * MIB}},
	{"log.rate", &config.log.rate, 200, {"1M", MIB}},
	{"watchdog.timeout", &config.watchdog.timeout_us, 2000000, {"1h", 3600000000}},
	{"pool.cpu.watchdog", &config.pools[0].watchdog_us, 10000000, {"24h", 86400000000}},
	{"pool.blocking.watchdog", &config.pools[1].watchdog_us, 120000000, {"24h", 86400000000}},
	{"pool.cpu.ageing", &config.pools[0].ageing_us, 10000, {"1h", 3600000000}},
	{"pool.blocking.ageing", &config.pools[1].ageing_us, 10000, {"1h", 3600000000}},
	{"pool.cpu.threads", &config.pools[0].threads, 1, {"64", 64}},
	{"pool.cpu.depth", &config.pools[0].depth, 1024, {"1M", MIB}},
	{"pool.blocking.threads", &config.pools[1].threads, 4, {"1024", 1024}},
	{"pool.blocking.depth", &config.pools[1].depth, 1024, {"1M", MIB}},
};

TEST(each_number_sets_its_own_field_and_leaves_the_other_defaults)
{
	for (size_t i = 0; i < RTE_DIM(numbers); i++) {
		set(numbers[i].key, numbers[i].highest.text);
		assert_accepted();
		for (size_t j = 0; j < RTE_DIM(numbers); j++)
			assert_int_equal(*numbers[j].field, i == j ? numbers[j].highest.value
								   : numbers[j].default_value);
	}
}

TEST(every_multiple_is_a_power_of_1024)
{
	assert_examples("tcp.receive_buffer", &config.tcp.receive_buffer,
			(const struct example[]){{"65536", 65536},
						 {"64k", 65536},
						 {"64K", 65536},
						 {"64 KiB", 65536},
						 {"64KB", 65536},
						 {"64\u00a0kib", 65536},
						 {"8192 bytes", 8192},
						 {"1.5M", 1572864},
						 {".25 GB", 256 * MIB},
						 {0}});
	assert_examples(
		"tcp.backlog", &config.tcp.backlog,
		(const struct example[]){
			{"010", 10}, {"+5", 5}, {"2 k", 2048}, {"1.5k", 1536}, {"8.0", 8}, {0}});
}

TEST(durations_are_exact_in_microseconds)
{
	assert_examples("service.drain_timeout", &config.drain_timeout_us,
			(const struct example[]){{"0", 0},
						 {"200us", 200},
						 {"200 \u00b5s", 200},
						 {"5 MS", 5000},
						 {"1.5s", 1500000},
						 {"0.000001s", 1},
						 {"2min", 120000000},
						 {"2m", 120000000},
						 {"30 seconds", 30000000},
						 {"0.1h", 360000000},
						 {0}});
}

TEST(a_duration_needs_a_unit)
{
	set("tcp.linger", "30");
	assert_refused("tcp.linger: \"30\" needs a unit, as in 30s or 30ms");
	assert_all_refused("tcp.linger", "is not a duration", ARGS("", "s", "30k", "1h30min"));
}

TEST(separators_in_numbers_are_refused_as_ambiguous)
{
	assert_all_refused("tcp.backlog", "is ambiguous",
			   ARGS("1,000", "1.000", "1 000", "1_000", "1'000", "1.000.000", "1,5k"));
}

TEST(a_number_is_never_rounded)
{
	assert_all_refused("tcp.backlog", "is not a whole number",
			   ARGS("1.5", "0.1k", "1.0000000000000000000001"));
	assert_all_refused("tcp.linger", "whole number of microseconds", ARGS("20.0005ms"));
	assert_all_refused("tcp.backlog", "is not a count", ARGS("0x10", "1e3", "4KiB", "-", "."));
}

TEST(a_number_out_of_range_is_refused_with_the_range)
{
	assert_all_refused("tcp.receive_buffer", "is out of range; allowed: 4KiB to 256MiB",
			   ARGS("4095", "268435457", "-8k", "18446744073709559808", "16777217TiB"));
	assert_all_refused("service.port", "allowed: 1 to 65535", ARGS("0", "65536"));
	assert_all_refused("service.workers", "allowed: 1 to 64", ARGS("0", "65"));
}

TEST(only_the_budget_may_be_auto)
{
	CHECK("--set=memory.budget=1GiB", "--set=memory.budget=Auto");
	assert_int_equal(config.memory.budget, CONFIG_AUTO);
	assert_contains(out, "\nbudget = auto\n");
	assert_all_refused("memory.budget", "allowed: 16KiB to 256GiB, or auto", ARGS("0", "257G"));
	assert_all_refused("memory.budget", "is not auto or a size", ARGS("automatic", "50%"));
	assert_all_refused("memory.application", "is not a size", ARGS("auto"));
}

TEST(booleans_and_choices_ignore_case)
{
	CHECK("--set=service.verbose=ON", "--set=device.idle=Sleep", "--set=memory.hugepages=NO");
	assert_true(config.verbose);
	assert_int_equal(config.device.idle, IDLE_SLEEP);
	assert_int_equal(config.memory.hugepages, HUGEPAGES_NO);
	set("service.verbose", "maybe");
	assert_refused("\"maybe\" is neither yes nor no");
	set("device.idle", "spin");
	assert_refused("allowed: auto, poll or sleep");
}

TEST(a_name_is_safe_in_a_path)
{
	CHECK("--name", "Edge-1_a.b");
	assert_string_equal(config.name, "Edge-1_a.b");
	assert_all_refused("service.name", "is not a name",
			   ARGS("", "..", "a/b", "a b", "123456789012345678901234567890123"));
}

TEST(a_default_name_is_made_valid_rather_than_refused)
{
	program_path = "build/.my server (with a very long name)";
	RUN("--check");
	assert_string_equal(config.name, "_my_server__with_a_very_long_nam");
	service.name = "echo";
	RUN("--check");
	assert_string_equal(config.name, "echo");
}

TEST(cpus_are_a_list_of_ranges)
{
	CHECK("--cpus", "8, 0 - 3,2,1023");
	assert_int_equal(CPU_COUNT(&config.cpus), 6);
	assert_contains(out, "cpus = 0-3,8,1023\n");
	assert_all_refused("service.cpus", "is not a list of CPUs",
			   ARGS("", "3-1", "1,", "-1", "1-", "0-1024", "0x3", "1 2"));
}

TEST(eal_arguments_are_split_but_not_expanded)
{
	const char *const *expected = ARGS("-d", "my lib.so", "$HOME/*", "a b", "", "x\"y", "-v");

	CHECK("--eal", " -d 'my lib.so'  $HOME/* a\\ b \"\" \"x\\\"y\"", "--eal", "-v");
	assert_accepted();
	for (size_t i = 0; expected[i]; i++)
		assert_string_equal(config.eal_args[i], expected[i]);
	assert_null(config.eal_args[7]);
	CHECK("--eal", "-d 'lib");
	assert_refused("has no closing quote");
}
