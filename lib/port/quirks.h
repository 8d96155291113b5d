/* Where a driver does not behave as ethdev's documentation, or its own declaration, says. */
#ifndef GYRE_PORT_QUIRKS_H
#define GYRE_PORT_QUIRKS_H

#include <stdbool.h>
#include <stdint.h>

/* quirks.c gives each driver's reasons. All zeroes is a driver that needs no special care. */
struct quirks {
	uint16_t max_queues;	   /* that work; 0 if all do */
	uint16_t rx_reserve_bytes; /* of each receive buffer, which the frame can't use */
	bool is_kernel_backed;
	bool needs_power_of_two_queues;
	bool needs_page_per_mbuf;
	bool has_broken_chains;
	bool has_undeclared_chains;
	bool has_false_rss;
	bool needs_extended_ipv6_hash;
	bool has_broken_all_multicast;
	bool has_no_filters; /* it receives every frame, and setting a filter would upset Linux */
	bool has_no_interrupts;
	bool has_unlocked_interrupt_mask; /* so only one thread may enable and disable them */
	bool has_ipv4_offloads_only;
	bool counts_header_descriptor; /* against the limit of mbufs that it declares */
	bool always_filters_vlans;
	bool needs_link_events;
	bool needs_mtu_call;
	bool resets_on_new_features;   /* and in no other way */
	bool may_fail_restart_for_now; /* with any error, and it is safe to try again */
	bool counts_fatal_errors;      /* and asks for no reset */
	bool uses_pool_on_own_thread;
	bool miscounts_mbufs_at_stop; /* so it can stop only once, at the exit */
};

/* driver is the name in rte_eth_dev_info. A virtual device's own name starts with that. */
struct quirks quirks_of(const char *driver);

#endif
