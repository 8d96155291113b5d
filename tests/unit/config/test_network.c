/* The device, its MAC address, the addresses, the gateways and the routes. */
#include "harness.h"

TEST(a_device_is_a_pci_address_or_a_vdev)
{
	for (const char *const *name = ARGS("0000:03:00.0", "03:00.1,x=1", "net_tap0", "eth_ring0");
	     *name; name++) {
		CHECK("--device", *name);
		assert_accepted();
		assert_string_equal(config.device.devargs, *name);
	}
}

TEST(a_kernel_interface_is_refused_with_the_vdevs_that_reach_it)
{
	CHECK("--device", "eth0");
	assert_refused("\"eth0\" is neither a PCI address (0000:03:00.0) nor a DPDK vdev");
	assert_refused("net_pcap0,iface=eth0 or net_af_xdp0,iface=eth0");
	CHECK("--device", "");
	assert_refused("net_pcap0,iface=NAME");
}

TEST(a_mac_address_must_be_unicast)
{
	CHECK("--set", "device.mac=02-AB-cd-00-00-01");
	assert_memory_equal(&config.device.mac, "\x02\xab\xcd\x00\x00\x01", RTE_ETHER_ADDR_LEN);
	CHECK("--set", "device.mac=01:00:5e:00:00:01");
	assert_refused("is not a unicast address");
	CHECK("--set", "device.mac=00:00:00:00:00:00");
	assert_refused("is not a unicast address");
	CHECK("--set", "device.mac=02:00:00");
	assert_refused("is not a MAC address");
}

TEST(addresses_accumulate_within_one_source)
{
	CHECK_FILE("[net]\naddress = 10.0.0.2/8, 10.1.0.0/31\naddress = 198.18.0.255/32\n");
	assert_int_equal(config.net.address_count, 3);
	assert_ip(&config.net.addresses[0].ip, "10.0.0.2");
	assert_int_equal(config.net.addresses[0].prefix_bits, 96 + 8);
	assert_ip(&config.net.addresses[1].ip, "10.1.0.0");
	assert_ip(&config.net.addresses[2].ip, "198.18.0.255");
	assert_int_equal(config.net.addresses[2].prefix_bits, 128);
}

TEST(flags_replace_the_files_lists)
{
	CHECK_FILE_WITH("[net]\naddress = 10.0.0.2/8\ngateway = 10.0.0.1\n", "--address",
			"198.18.0.2/24", "--set", "net.address=198.18.0.3/24", "--gateway", "");
	assert_accepted();
	assert_int_equal(config.net.address_count, 2);
	assert_ip(&config.net.addresses[0].ip, "198.18.0.2");
	assert_ip(&config.net.addresses[1].ip, "198.18.0.3");
	assert_int_equal(config.net.gateway_count, 0);
}

TEST(a_range_gives_every_address_in_it)
{
	CHECK("--address", "198.18.0.254-198.18.1.1/16,fd00::ffff-fd00::1:0/64");
	assert_int_equal(config.net.address_count, 6);
	assert_ip(&config.net.addresses[2].ip, "198.18.1.0");
	assert_ip(&config.net.addresses[5].ip, "fd00::1:0");
	CHECK("--address", "198.18.0.9-198.18.0.8/24");
	assert_refused("must rise, within one subnet");
	CHECK("--address", "198.18.0.9-198.18.1.8/24");
	assert_refused("must rise, within one subnet");
	CHECK("--address", "198.18.0.9-198.18.0.255/24");
	assert_refused("network or broadcast address");
	CHECK("--address", "198.18.1.0-198.18.2.0/16");
	assert_refused("too many addresses");
}

TEST(an_unusable_address_is_refused)
{
	static const char *const cases[][2] = {
		{"198.18.0.2", "has no prefix length; write it as in 198.18.0.2/24"},
		{"198.18.0.2/33", "allowed: 0 to 32"},
		{"198.18.0.2/255.255.255.0", "is not a prefix length"},
		{"198.18.0.0/24", "network or broadcast address"},
		{"198.18.0.255/24", "network or broadcast address"},
		{"224.0.0.1/24", "is not a unicast address"},
		{"127.0.0.1/8", "is not a unicast address"},
		{"0.0.0.0/0", "is not a unicast address"},
		{"198.18.0.2:80/24", "is not an IP address"},
		{"198.18.0.2/24,198.18.0.2/16", "198.18.0.2 is given twice"},
	};

	for (size_t i = 0; i < RTE_DIM(cases); i++) {
		CHECK("--address", cases[i][0]);
		assert_refused(cases[i][1]);
	}
}

TEST(there_may_be_256_addresses)
{
	char list[NET_MAX_ADDRESSES * sizeof("198.118.255.100/24,")];
	size_t used = 0;

	for (int i = 0; i < NET_MAX_ADDRESSES; i++)
		used += sprintf(list + used, "198.118.%d.100/24,", i);
	CHECK("--address", list);
	assert_output_loads_again();
	assert_int_equal(config.net.address_count, 256);
	assert_ip(&config.net.addresses[255].ip, "198.118.255.100");
	CHECK("--address", list, "--address", "10.0.0.2/8");
	assert_refused("too many addresses; allowed: up to 256");
}

TEST(ipv4_and_ipv6_addresses_may_be_mixed)
{
	CHECK_FILE("[net]\naddress = FD00::2/64, 10.0.0.2/8\ngateway = 10.0.0.1, fe80::1\n");
	assert_output_loads_again();
	assert_ip(&config.net.addresses[0].ip, "fd00::2");
	assert_int_equal(config.net.addresses[0].prefix_bits, 64);
	assert_int_equal(config.net.gateway_count, 2);
	CHECK("--address", "fd00::2/129");
	assert_refused("allowed: 0 to 128");
	CHECK("--address", "ff02::1/64");
	assert_refused("is not a unicast address");
	CHECK("--address", "fd00::2/64", "--set", "net.mtu=1279");
	assert_refused("1280");
}

TEST(a_route_is_a_subnet_and_its_router)
{
	static const char *const cases[][2] = {
		{"net.route=198.19.0.0/16", "a route is a subnet and its router"},
		{"net.route=198.19.0.0 via 198.18.0.1", "has no prefix length"},
		{"net.route=198.19.0.0/16 via fd00::1", "are of different IP versions"},
		{"net.route=198.19.0.0/16 via 198.18.1.1", "is in no subnet of net.address"},
	};

	CHECK_FILE("[net]\naddress = 198.18.0.2/24, fd00::2/64\n"
		   "route = 198.19.0.0/16 via 198.18.0.1\nroute = fd01::/48  VIA  fd00::1\n");
	assert_output_loads_again();
	assert_int_equal(config.net.route_count, 2);
	assert_int_equal(config.net.routes[1].to.prefix_bits, 48);
	assert_ip(&config.net.routes[1].via, "fd00::1");
	for (size_t i = 0; i < RTE_DIM(cases); i++) {
		CHECK("--address", "198.18.0.2/24", "--set", cases[i][0]);
		assert_refused(cases[i][1]);
	}
}

TEST(a_gateway_may_lie_in_any_subnet)
{
	CHECK("--gateway", "198.18.0.1", "--address", "10.0.0.2/8,198.18.0.2/24");
	assert_accepted();
	assert_int_equal(config.net.gateway_count, 1);
	assert_ip(&config.net.gateways[0], "198.18.0.1");
}

TEST(a_host_address_may_have_its_routers_anywhere)
{
	CHECK("--address", "198.18.0.2/32,fd00::2/128", "--gateway", "198.18.7.1,fd00:7::1",
	      "--set", "net.route=198.19.0.0/16 via 198.18.8.1");
	assert_accepted();
	CHECK("--address", "198.18.0.2/32,fd00::2/64", "--gateway", "fd00:7::1");
	assert_refused("is in no subnet of net.address");
	CHECK("--address", "198.18.0.2/24,fd00::2/128", "--gateway", "198.18.7.1");
	assert_refused("is in no subnet of net.address");
	CHECK("--address", "fe80::2/128", "--gateway", "fd00:7::1");
	assert_refused("is in no subnet of net.address");
	CHECK("--address", "198.18.0.2/32", "--gateway", "198.18.0.2");
	assert_refused("is this service's own address");
}

TEST(an_unusable_gateway_is_refused)
{
	static const char *const cases[][2] = {
		{"198.18.1.1", "is in no subnet of net.address"},
		{"198.18.0.2", "is this service's own address"},
		{"198.18.0.255", "network or broadcast address"},
		{"198.18.0.1/24", "is not an IP address"},
		{"198.18.0.1,198.18.0.3", "second IPv4 gateway, after 198.18.0.1"},
	};

	for (size_t i = 0; i < RTE_DIM(cases); i++) {
		CHECK("--address", "198.18.0.2/24", "--gateway", cases[i][0]);
		assert_refused(cases[i][1]);
		assert_refused("gyre: --gateway: ");
	}
}

TEST(check_takes_a_gateway_before_there_are_addresses)
{
	CHECK_FILE("[net]\ngateway = 198.18.0.1\n");
	assert_accepted();
}

TEST(the_ports_beside_linux_are_a_rising_range_that_reaches_the_ephemeral_ones)
{
	CHECK("--set", "kernel.ports=40000-50000");
	assert_int_equal(config.kernel.ports.first, 40000);
	assert_int_equal(config.kernel.ports.last, 50000);
	assert_output_loads_again();
	for (const char *const *setting =
		     ARGS("kernel.ports=61000", "kernel.ports=62000-61000", "kernel.ports=1-65535",
			  "kernel.ports=2000-3000", "kernel.ports=61000-65536", "kernel.ports=");
	     *setting; setting++) {
		CHECK("--set", *setting);
		assert_refused("is not a range such as 61000-65535");
	}
}

TEST(a_tap_needs_an_interfaces_name_and_a_device_without_the_filter)
{
	CHECK("--set", "kernel.tap=host0", "--device", "back=net_tap1", "--set",
	      "port.back.tap=host1");
	assert_string_equal(config.ports[0].tap, "host0");
	assert_string_equal(config.ports[1].tap, "host1");
	assert_output_loads_again();
	CHECK_FILE_WITH("[kernel]\ntap = host0\n", "--set", "kernel.tap=");
	assert_null(config.ports[0].tap);
	CHECK("--set", "kernel.tap=sixteen-letters-");
	assert_refused("is not an interface's name; allowed: up to 15");
	CHECK("--set", "kernel.tap=host0", "--device", "net_af_xdp0,iface=eth0");
	assert_refused("on AF_XDP, Linux keeps its own interface");
}

TEST(a_program_with_a_kernel_section_of_its_own_can_have_several_ports)
{
	static const struct gyre_setting setting = {
		.size = sizeof(setting), .key = "kernel.size", .type = GYRE_SETTING_COUNT};

	service.settings = &setting;
	service.settings_count = 1;
	service.settings_size = sizeof(uint64_t);
	CHECK("--set", "service.kernel.tap=host0", "--device", "back=net_tap1");
	assert_accepted();
	assert_string_equal(config.ports[0].tap, "host0");
}
