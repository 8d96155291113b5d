/* The command line, its precedence over the file, and the checks that span both. */
#include "harness.h"

TEST(a_flag_overrides_the_file_whatever_the_order)
{
	CHECK_FILE_WITH("[service]\nport = 80\n[tcp]\nbacklog = 5\nlinger = 2s\n", "--port", "81",
			"--set", "TCP.Backlog = 6");
	assert_int_equal(config.port, 81);
	assert_int_equal(config.tcp.backlog, 6);
	assert_int_equal(config.tcp.linger_us, 2 * GYRE_SEC);
	CHECK("--config", "test.ini", "--port=82");
	assert_int_equal(config.port, 82);
	assert_int_equal(config.tcp.backlog, 5);
}

TEST(the_last_flag_for_a_key_wins)
{
	CHECK("--port", "1", "--set", "service.port=2", "--port", "3");
	assert_int_equal(config.port, 3);
}

TEST(each_value_that_a_later_flag_replaces_gets_a_warning)
{
	CHECK("--name", "a", "--set", "service.name=b", "--name=c");
	assert_int_equal(config.warning_count, 2);
	assert_string_equal(
		config.warnings[0],
		"service.name is given more than once: the last wins, and \"a\" is dropped");
	assert_non_null(strstr(config.warnings[1], "\"b\" is dropped"));
	CHECK("--replay", "a.pcap", "--replay", "b.pcap");
	assert_int_equal(config.warning_count, 1);
	assert_string_equal(
		config.warnings[0],
		"--replay is given more than once: the last wins, and \"a.pcap\" is dropped");
}

TEST(a_flag_that_drops_no_other_flags_value_gets_no_warning)
{
	CHECK_FILE_WITH("[service]\nname = a\n", "--name=b", "--set=tcp.linger=1s",
			"--set=tcp.linger=1000ms", "--eal=-a", "--eal=-b", "--check");
	assert_accepted();
	assert_int_equal(config.warning_count, 0);
}

TEST(flags_replace_the_files_eal_arguments)
{
	CHECK_FILE_WITH("[service]\neal = -a -b\n", "--eal", "--no-pci");
	assert_string_equal(config.eal_args[0], "--no-pci");
	assert_null(config.eal_args[1]);
}

TEST(a_service_without_a_port_has_port_zero)
{
	service.port = 0;
	RUN("--check");
	assert_output_loads_again();
	assert_int_equal(config.port, 0);
}

TEST(a_bad_value_names_its_flag)
{
	CHECK("--port", "http");
	assert_refused("gyre: --port: service.port: \"http\" is not a whole number\n");
	CHECK("--device", "net_tap0\n");
	assert_refused("\"net_tap0\\x0a\" has a control character");
}

TEST(an_unknown_flag_gets_a_suggestion)
{
	CHECK("--port", "1", "--adress=198.18.0.2/24");
	assert_refused("gyre: unknown flag \"--adress\"; did you mean --address?");
	CHECK("-device", "net_tap0");
	assert_refused("did you mean --device?");
	CHECK("--mtu", "1400");
	assert_refused("did you mean --set net.mtu=N?");
	CHECK("--frobnicate");
	assert_refused("--help lists them");
}

TEST(a_flag_is_never_abbreviated)
{
	CHECK("--dev", "net_tap0");
	assert_refused("did you mean --device?");
}

TEST(a_load_is_not_disturbed_by_one_that_failed_before)
{
	CHECK("-xyz");
	assert_refused("unknown flag \"-xyz\"");
	CHECK("--port", "9");
	assert_accepted();
	assert_int_equal(config.port, 9);
}

TEST(set_needs_a_known_key_and_a_value)
{
	CHECK("--set", "tcp.backlog");
	assert_refused("--set: \"tcp.backlog\" is not of the form SECTION.KEY=VALUE");
	CHECK("--set", "pool.blockin.threads=2");
	assert_refused("there is no pool.blockin; did you mean pool.blocking?");
	CHECK("--set", "backlog=2");
	assert_refused("did you mean tcp.backlog?");
	CHECK("--set", "tcp_linger=2s");
	assert_refused("did you mean tcp.linger?");
}

TEST(misused_flags_are_refused)
{
	CHECK("--port");
	assert_refused("--port: needs a value");
	RUN("--check=yes");
	assert_refused("--check: takes no value");
	CHECK("gyre.ini", "--port", "1");
	assert_refused("unexpected argument \"gyre.ini\"");
	CHECK("--config", "a", "--config", "b");
	assert_refused("--config: given twice");
	CHECK("--", "--port", "1");
	assert_refused("gyre: unexpected argument \"--port\"");
}

TEST(a_run_needs_a_device_and_an_address)
{
	RUN("--address", "198.18.0.2/24");
	assert_refused("gyre: no device; give --device");
	RUN("--device", "net_tap0");
	assert_refused("gyre: no address; give --address");
}

TEST(an_impossible_size_names_both_keys_and_the_fixes)
{
	CHECK_FILE("[tcp]\nsend_buffer = 8MiB\n[memory]\nbudget = 32MiB\n");
	assert_refused(
		"gyre: test.ini:2: impossible size: tcp.send_buffer = 8MiB (line 2) does not "
		"fit in memory.budget = 32MiB (line 4); lower tcp.send_buffer, or raise "
		"memory.budget to 40MiB\n");
	CHECK_FILE_WITH("[tcp]\nsend_buffer = 8MiB\n", "--set", "memory.budget=40MiB");
	assert_accepted();
	CHECK_FILE_WITH("[tcp]\nsend_buffer = 8MiB\n", "--set", "memory.budget=39MiB");
	assert_refused("gyre: --set: impossible size");
	CHECK_FILE("\n[memory]\nbudget = 1MiB\n");
	assert_refused("test.ini:3: impossible size: tcp.send_buffer = 4MiB (the default)");
}

TEST(a_budget_must_hold_the_send_buffer_in_whole_blocks)
{
	CHECK("--set", "tcp.send_buffer=4100", "--set", "memory.budget=20500");
	assert_refused("raise memory.budget to 25KiB");
}

TEST(the_send_buffer_does_not_depend_on_the_packet_buffers)
{
	CHECK("--set", "tcp.send_buffer=256MiB", "--set", "memory.send_packets=64");
	assert_accepted();
}

TEST(a_replay_takes_the_place_of_the_device)
{
	RUN("--address", "198.18.0.2/24", "--replay", "in.pcap", "--eal", "--vdev=net_tap0");
	assert_accepted();
	assert_string_equal(config.replay.capture, "in.pcap");
	assert_null(config.eal_args[0]);
	RUN("--address", "198.18.0.2/24", "--replay", "in.pcap", "--device", "net_null0");
	assert_refused("gyre: --replay: takes the place of --device");
	RUN("--address", "198.18.0.2/24", "--replay", "in.pcap", "--address", "back=198.19.0.2/24");
	assert_refused("can't replay a service with several ports; leave out port back");
	RUN("--address", "198.18.0.2/24", "--record", "out.pcap", "--device", "net_null0");
	assert_refused("gyre: --record: works only with --replay");
	RUN("--address", "198.18.0.2/24", "--expect", "gold.pcap", "--device", "net_null0");
	assert_refused("gyre: --expect: works only with --replay");
}

#define SHORT_FLAGS(...) (service.short_flags = (const struct gyre_short_flag[]){__VA_ARGS__, {0}})

TEST(a_short_flag_stands_for_its_long_one)
{
	SHORT_FLAGS({'p', "port", NULL}, {'n', "check", NULL});
	RUN("-n", "-p", "81");
	assert_accepted();
	assert_int_equal(config.port, 81);
	CHECK("-p82");
	assert_int_equal(config.port, 82);
	CHECK("-p");
	assert_refused("--port: needs a value");
	CHECK("-port", "80");
	assert_refused("did you mean --port?");
	CHECK("-np80");
	assert_refused("unknown flag");
	RUN("-h");
	assert_contains(out, "; also -p\n");
}

TEST(only_the_short_form_adds_its_unit_and_only_to_a_bare_number)
{
	static const struct gyre_setting setting =
		GYRE_SETTING(.key = "game.map", .flag = "map", .type = GYRE_SETTING_SIZE);

	service.settings = &setting;
	service.settings_count = 1;
	service.settings_size = sizeof(uint64_t);
	SHORT_FLAGS({'m', "map", "MiB"});
	CHECK("-m", "64");
	assert_int_equal(*(uint64_t *)config.program, 64 * MIB);
	CHECK("-m1g");
	assert_int_equal(*(uint64_t *)config.program, GIB);
	CHECK("--map", "64");
	assert_int_equal(*(uint64_t *)config.program, 64);
}

TEST(a_mistake_in_the_short_flags_is_named)
{
	SHORT_FLAGS({'p', "port", NULL}, {'h', "workers", NULL});
	RUN("--check");
	assert_refused("short_flags[1] needs a letter of its own");
	SHORT_FLAGS({'p', "prot", NULL});
	RUN("--check");
	assert_refused("short_flags[0] needs a .flag that exists");
	SHORT_FLAGS({'s', "set", NULL});
	RUN("--check");
	assert_refused("can carry a secret");
	SHORT_FLAGS({'c', "config", "MiB"});
	RUN("--check");
	assert_refused("takes no number");
}
