/* service.port as a list, and what adjust_defaults can see of the ports. */
#include "harness.h"

static uint16_t seen[GYRE_SERVICE_PORTS_MAX + 1], seen_tls_port;

static void look_at_ports(__rte_unused const void *settings, struct gyre_defaults *defaults)
{
	for (unsigned int i = 0; i < RTE_DIM(seen); i++)
		seen[i] = gyre_defaults_port(defaults, i);
	seen_tls_port = gyre_defaults_tls_port(defaults);
}

#define assert_seen(...) \
	assert_memory_equal(seen, ((uint16_t[RTE_DIM(seen)]){__VA_ARGS__}), sizeof(seen))

TEST(given_ports_replace_the_default_and_flags_replace_the_file)
{
	service.max_ports = 3;
	service.adjust_defaults = look_at_ports;
	CHECK_FILE("");
	assert_seen(7);
	CHECK_FILE("[service]\nport = 80, 81\nport = 82\n");
	assert_accepted();
	assert_seen(80, 81, 82);
	assert_int_equal(seen_tls_port, 0);
	assert_output_loads_again();
	CHECK_FILE_WITH("[service]\nport = 80, 81, 82\n", "--port=90", "--port=91");
	assert_seen(90, 91);
	CHECK("--set=tls.port=443");
	assert_int_equal(seen_tls_port, 443);
}

TEST(the_program_says_how_many_ports_it_takes)
{
	CHECK("--port=80,81");
	assert_refused("service.port");
	service.max_ports = 2;
	CHECK("--port=80,81,82");
	assert_refused("up to 2");
	service.max_ports = GYRE_SERVICE_PORTS_MAX + 1;
	CHECK("--port=80");
	assert_refused("max_ports is above 16");
}

static void refuse_twice(__rte_unused const void *settings, struct gyre_defaults *defaults)
{
	gyre_defaults_refuse(defaults, "the first %s");
	gyre_defaults_refuse(defaults, "the second");
}

TEST(only_the_first_refusal_is_printed)
{
	service.adjust_defaults = refuse_twice;
	CHECK("--port=80");
	assert_refused("gyre: the first %s\n");
}
