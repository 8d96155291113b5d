/* A worker whose port has a TAP interface. The test plays the thread at the channels' other end. */
#include "unit/script.h"

#define CHANNEL_BYTES ((size_t)128 << 10)
#define LINK_MTU 1500

static alignas(RTE_CACHE_LINE_SIZE) char memory[2][2 * CHANNEL_BYTES];
static struct claims claims;
static uint64_t taken;
static struct kernel *const kernel = &node.group.kernel;

/* No stack claims this frame. */
static const uint8_t lldp[2 * LINK_MTU] = {1, 0x80, 0xc2, 0, 0, 0x0e, 2, 0, 0, 0, 0, 1, 0x88, 0xcc};

static void start_with_tap(const char *setting)
{
	start(setting);
	taken = 0;
	kernel->settings = &node.config.kernel;
	kernel->to_linux[0] = channel_init(memory[0], CHANNEL_BYTES);
	kernel->ports[0] =
		(struct kernel_port){.claims = &claims,
				     .tap = "host0",
				     .from_linux = channel_init(memory[1], CHANNEL_BYTES)};
	worker_share_port(node.worker, 0, &taken);
}

static void arrive_for_linux(unsigned int count, size_t len)
{
	for (unsigned int i = 0; i < count; i++) {
		queue_bytes(lldp, len, len);
		settle();
	}
}

static void send_from_linux(unsigned int count, size_t len)
{
	for (unsigned int i = 0; i < count; i++)
		assert_true(channel_put(kernel->ports[0].from_linux, 0, lldp, len));
	inbox_request(node.worker->ctx.inbox, REQUEST_KERNEL);
	settle();
}

TEST(after_a_burst_frames_pass_at_the_rate)
{
	start_with_tap("kernel.rate=1000");
	arrive_for_linux(512, 60);
	assert_int_equal(counted(KERNEL_PASSED), 512);
	queue_bytes(lldp, 60, 60);
	expect_drop(DROP_KERNEL_RATE);
	pass(10 * GYRE_MS);
	arrive_for_linux(20, 60);
	assert_int_equal(counted(KERNEL_PASSED), 522);
}

TEST(a_thread_that_falls_behind_costs_only_linuxs_frames)
{
	start_with_tap("kernel.rate=1M");
	arrive_for_linux(100, LINK_MTU);
	assert_in_range(counted(KERNEL_PASSED), 40, CHANNEL_BYTES / LINK_MTU);
	assert_int_equal(dropped(KERNEL_FULL), 100 - counted(KERNEL_PASSED));
}

TEST(what_the_tap_refuses_or_sends_too_long_is_counted)
{
	start_with_tap("kernel.rate=1M");
	kernel->refused = 3;
	send_from_linux(1, sizeof(lldp));
	assert_int_equal(dropped(KERNEL_DOWN), 3);
	assert_int_equal(dropped(KERNEL_TOO_LONG), 1);
	expect_silence();
}

TEST(linux_has_one_burst_in_the_queue_however_full_gyre_keeps_it)
{
	uint8_t bytes[FRAME_MAX_BYTES];
	struct txq *txq;

	start_with_tap("kernel.rate=1M");
	txq = worker_txq(node.worker, 0);
	stuck_ports = 1;
	while (gyre_raw_send(node.worker, lldp, 60) == 0)
		;
	send_from_linux(2 * BURST, 60);
	assert_int_equal(txq->count, TXQ_DATA_FRAMES + BURST);

	taken = txq->count - 1;
	settle();
	assert_int_equal(counted(KERNEL_SENT), BURST);
	taken++;
	settle();
	assert_int_equal(counted(KERNEL_SENT), 2 * BURST);
	while (node_take_frame(&node, bytes, sizeof(bytes)) > 0)
		;
}

static void ignore_datagram(__rte_unused struct gyre_udp *udp,
			    __rte_unused const struct gyre_addr *from,
			    __rte_unused const void *data, __rte_unused size_t len)
{
}

TEST(ephemeral_udp_sockets_keep_to_gyres_range_and_claim_their_ports)
{
	const struct gyre_udp_opts *opts =
		GYRE_OPTS(gyre_udp_opts, .on_datagram = ignore_datagram, .ephemeral = true);

	start_with_tap("kernel.ports=40000-49153");
	assert_int_equal(gyre_udp_bind(node.worker, NULL, opts, NULL), 0);
	assert_int_equal(gyre_udp_bind(node.worker, NULL, opts, NULL), 0);
	assert_int_equal(gyre_udp_bind(node.worker, NULL, opts, NULL), -EADDRINUSE);
	assert_int_equal(claims.ports[CLAIM_UDP][49152], CLAIM_EVERYWHERE);
	assert_int_equal(claims.ports[CLAIM_UDP][49153], CLAIM_EVERYWHERE);
}
