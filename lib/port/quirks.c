/* The drivers that need special care, and why. Each reason comes from the driver's source. */
#include "port/quirks.h"

#include "port/settings.h"

#include <rte_eal.h>

/* The first entry whose name starts the driver's applies. */
static const struct {
	const char *name;
	struct quirks quirks;
} drivers[] = {
	/*
	 * Linux keeps 256 bytes at the front of each receive buffer, and in zero-copy mode discards
	 * a buffer that crosses a page. The driver closes its sockets without emptying their rings.
	 */
	{"net_af_xdp",
	 {.is_kernel_backed = true,
	  .rx_reserve_bytes = 256,
	  .needs_page_per_mbuf = true,
	  .miscounts_mbufs_at_stop = true}},
	{"net_af_packet", {.is_kernel_backed = true}},

	/* LACP frees its frames on DPDK's interrupt thread. */
	{"net_bonding", {.has_no_interrupts = true, .uses_pool_on_own_thread = true}},

	/*
	 * It declares two queues, though they share one checksum context and the second receives
	 * nothing. It takes MSI-X where the NIC has it, and then routes no interrupt to a vector.
	 */
	{"net_e1000_em", {.max_queues = 1, .has_no_interrupts = true}},

	/*
	 * Linux turns a virtual function's list of groups off when it grants all-multicast, and
	 * QEMU's igb knows only the list.
	 */
	{"net_e1000_igb_vf", {.has_broken_all_multicast = true}},

	/* QEMU's igb hashes TCP's ports over IPv6 only with the type for extension headers. */
	{"net_e1000_igb", {.needs_extended_ipv6_hash = true}},

	/*
	 * It refuses TSO for IPv6, and declares checksums if it has them for either version. It
	 * learns the link only from events, and tells the device the MTU only when that is set.
	 * After a bad descriptor it marks itself for a reset, which silences its own watchdog.
	 */
	{"net_ena",
	 {.has_ipv4_offloads_only = true,
	  .counts_header_descriptor = true,
	  .needs_link_events = true,
	  .counts_fatal_errors = true,
	  .needs_mtu_call = true}},

	/*
	 * It gives the first mbuf of a chain the whole frame's length, and TSO leaks the device's
	 * FIFO. As it stops, it frees again the mbufs that it has delivered.
	 */
	{"net_gve",
	 {.has_broken_chains = true, .miscounts_mbufs_at_stop = true, .needs_mtu_call = true}},

	/* A virtual function refuses every command while its host is in a reset of its own. */
	{"net_iavf", {.may_fail_restart_for_now = true}},

	/* So does ixgbe's. It and the port each rewrite one interrupt mask for all queues. */
	{"net_ixgbe_vf", {.may_fail_restart_for_now = true, .has_unlocked_interrupt_mask = true}},
	{"net_ixgbe", {.has_unlocked_interrupt_mask = true}},

	{"net_pcap", {.is_kernel_backed = true, .has_undeclared_chains = true}},

	/*
	 * As it starts, it puts two descriptors for each queue in one message, and checks no bound.
	 * It declares RSS, but the kernel picks the queue.
	 */
	{"net_tap",
	 {.is_kernel_backed = true,
	  .max_queues = RTE_MP_MAX_FD_NUM / 2,
	  .has_false_rss = true,
	  .has_no_filters = true}},

	/*
	 * The host drops every tag that is not in its filter, whether we asked for one or not.
	 * After a live migration, DPDK's interrupt thread takes an mbuf from the first queue's pool
	 * and transmits it on that queue, which also frees the frames that were sent before. It
	 * has no reset, and a stop and a start keep the rings as they are.
	 */
	{"net_virtio_user",
	 {.is_kernel_backed = true, .always_filters_vlans = true, .uses_pool_on_own_thread = true}},
	{"net_virtio",
	 {.resets_on_new_features = true,
	  .always_filters_vlans = true,
	  .uses_pool_on_own_thread = true}},

	/* A device older than version 6 refuses any other number. */
	{"net_vmxnet3", {.needs_power_of_two_queues = true}},
};

struct quirks quirks_of(const char *driver)
{
	for (unsigned int i = 0; i < RTE_DIM(drivers); i++)
		if (name_starts(driver, drivers[i].name))
			return drivers[i].quirks;
	return (struct quirks){0};
}
