/* Whose frame is it? These are the cases that Linux, in the system tests, does not readily send. */
#include "kernel/judge.h"
#include "kernel/kernel.h"
#include "unit/test.h"

#include <stdlib.h>
#include <string.h>

/* The last byte of each address. Both IP versions have the same four. */
enum { OURS = 2, SHARED, LINUXS, NOBODYS };
enum { CLAIMED_PORT = 80, OTHER_PORT = 22 };

static struct claims claims;
static uint8_t frame[256];
static size_t length;

#define ADD(...) add((const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))
#define V4(host) 198, 18, 0, host
#define V6(host) 0xfd, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, host

static void add(const uint8_t *bytes, size_t count)
{
	memcpy(frame + length, bytes, count);
	length += count;
}

static void add_ether(uint16_t type, uint8_t vlan)
{
	length = 0;
	ADD(2, 0, 0, 0, 0, 2, 2, 0, 0, 0, 0, 1);
	if (vlan)
		ADD(0x81, 0, 0xe0, vlan);
	ADD(type >> 8, type & 0xff);
}

static void add_ipv4(uint8_t host, uint8_t protocol, uint8_t id, uint16_t fragment)
{
	ADD(0x45, 0, 0, 0, 0, id, fragment >> 8, fragment & 0xff, 64, protocol, 0, 0, V4(1),
	    V4(host));
}

static void add_ipv6(uint8_t host, uint8_t next)
{
	ADD(0x60, 0, 0, 0, 0, 0, next, 64, V6(1), V6(host));
}

/* Judges every shorter frame too, each in memory of its own size, for the sanitizer to watch. */
static enum verdict judge(uint32_t stripped_vlan)
{
	enum verdict verdict = FOR_LINUX;

	for (size_t cut = 1; cut <= length; cut++) {
		uint8_t *copy = malloc(cut);

		memcpy(copy, frame, cut);
		verdict = judge_frame(&claims, (struct view){copy, copy + cut}, stripped_vlan);
		free(copy);
	}
	return verdict;
}

static enum verdict judge_ipv4(uint8_t host, uint8_t protocol, uint8_t port, uint8_t vlan)
{
	add_ether(TYPE_IPV4, vlan);
	add_ipv4(host, protocol, 0, 0);
	ADD(0x30, 0x39, 0, port);
	return judge(0);
}

static void add_host(uint8_t host, uint16_t owner, bool is_linuxs)
{
	uint32_t words[2][4];

	judge_v4_address(words[0], (const uint8_t[]){V4(host)});
	memcpy(words[1], (const uint8_t[]){V6(host)}, sizeof(words[1]));
	for (int i = 0; i < 2; i++) {
		struct claimed_address *address = claims_add_address(&claims, words[i]);

		address->owner = owner;
		address->is_linuxs = is_linuxs;
	}
}

static void set_up(void)
{
	memset(&claims, 0, sizeof(claims));
	add_host(OURS, OURS, false);
	add_host(SHARED, SHARED, true);
	add_host(LINUXS, 0, true);
	claims_add_port(&claims, CLAIM_TCP, CLAIMED_PORT, CLAIM_EVERYWHERE);
}

FIXTURE(.set_up = set_up);

TEST(a_claim_is_for_one_protocol_on_gyres_addresses)
{
	assert_int_equal(judge_ipv4(SHARED, NEXT_TCP, CLAIMED_PORT, 0), FOR_GYRE);
	assert_int_equal(judge_ipv4(SHARED, NEXT_UDP, CLAIMED_PORT, 0), FOR_LINUX);
	assert_int_equal(judge_ipv4(LINUXS, NEXT_TCP, CLAIMED_PORT, 0), FOR_LINUX);
	assert_int_equal(judge_ipv4(NOBODYS, NEXT_TCP, CLAIMED_PORT, 0), FOR_LINUX);
}

TEST(a_port_that_is_bound_to_other_addresses_stays_linuxs_on_the_shared_one)
{
	for (uint32_t owner = 1; owner <= 32; owner++)
		if (owner != SHARED)
			claims_add_port(&claims, CLAIM_TCP, OTHER_PORT, claims_owner_bits(owner));
	assert_int_equal(judge_ipv4(SHARED, NEXT_TCP, OTHER_PORT, 0), FOR_LINUX);
	claims_add_port(&claims, CLAIM_TCP, OTHER_PORT, claims_owner_bits(SHARED));
	assert_int_equal(judge_ipv4(SHARED, NEXT_TCP, OTHER_PORT, 0), FOR_GYRE);
}

TEST(one_owner_is_told_from_any_other_of_a_nic)
{
	for (uint32_t owner = SHARED + 1; owner <= SHARED + NET_MAX_ADDRESSES; owner++) {
		claims.ports[CLAIM_TCP][OTHER_PORT] = claims_owner_bits(owner);
		assert_int_equal(judge_ipv4(SHARED, NEXT_TCP, OTHER_PORT, 0), FOR_LINUX);
	}
}

TEST(other_vlans_are_linuxs)
{
	assert_int_equal(judge_ipv4(OURS, NEXT_TCP, CLAIMED_PORT, 7), FOR_LINUX);
	claims.vlan = 7;
	assert_int_equal(judge_ipv4(SHARED, NEXT_TCP, CLAIMED_PORT, 7), FOR_GYRE);
	assert_int_equal(judge_ipv4(OURS, NEXT_TCP, CLAIMED_PORT, 8), FOR_LINUX);
	assert_int_equal(judge_ipv4(OURS, NEXT_TCP, CLAIMED_PORT, 0), FOR_LINUX);
	assert_int_equal(judge(7), FOR_GYRE);
}

TEST(a_raw_hook_gets_all_but_what_is_for_linuxs_addresses)
{
	add_ether(0x88cc, 0);
	ADD(0, 0, 0, 0);
	assert_int_equal(judge(0), FOR_LINUX);
	claims.raw_hooks = 1;
	assert_int_equal(judge(0), FOR_GYRE);
	assert_int_equal(judge_ipv4(NOBODYS, NEXT_UDP, OTHER_PORT, 7), FOR_GYRE);
	assert_int_equal(judge_ipv4(LINUXS, NEXT_TCP, OTHER_PORT, 7), FOR_LINUX);
	assert_int_equal(judge_ipv4(SHARED, NEXT_TCP, OTHER_PORT, 0), FOR_LINUX);
}

TEST(a_dhcp_offer_of_gyres_address_goes_to_linux_unless_gyre_has_the_port)
{
	assert_int_equal(judge_ipv4(OURS, NEXT_UDP, DHCP_CLIENT_PORT, 0), FOR_LINUX);
	claims_add_port(&claims, CLAIM_UDP, DHCP_CLIENT_PORT, CLAIM_EVERYWHERE);
	assert_int_equal(judge(0), FOR_GYRE);
}

static enum verdict judge_arp(uint8_t sender, uint8_t target)
{
	add_ether(TYPE_ARP, 0);
	ADD(0, 1, 8, 0, 6, 4, 0, 1, 2, 0, 0, 0, 0, 1, V4(sender), 0, 0, 0, 0, 0, 0, V4(target));
	return judge(0);
}

TEST(arp_goes_to_every_stack_that_it_concerns)
{
	assert_int_equal(judge_arp(1, OURS), FOR_GYRE);
	assert_int_equal(judge_arp(1, SHARED), FOR_BOTH);
	assert_int_equal(judge_arp(1, LINUXS), FOR_LINUX);
	assert_int_equal(judge_arp(1, 1), FOR_BOTH);
}

static enum verdict judge_fragment(uint8_t id, uint16_t fragment, uint8_t port)
{
	add_ether(TYPE_IPV4, 0);
	add_ipv4(SHARED, NEXT_TCP, id, fragment);
	ADD(0x30, 0x39, 0, port);
	return judge(0);
}

TEST(later_fragments_follow_the_first_whatever_their_bytes)
{
	enum { FIRST = 0x2000, LATER = 100 };

	assert_int_equal(judge_fragment(1, LATER, CLAIMED_PORT), FOR_LINUX);
	assert_int_equal(judge_fragment(1, FIRST, CLAIMED_PORT), FOR_GYRE);
	assert_int_equal(judge_fragment(2, FIRST, OTHER_PORT), FOR_LINUX);
	assert_int_equal(judge_fragment(1, LATER, OTHER_PORT), FOR_GYRE);
	assert_int_equal(judge_fragment(2, LATER, CLAIMED_PORT), FOR_LINUX);

	/* The sender uses the id again, for Linux. */
	assert_int_equal(judge_fragment(1, FIRST, OTHER_PORT), FOR_LINUX);
	assert_int_equal(judge_fragment(1, LATER, OTHER_PORT), FOR_LINUX);
}

TEST(the_port_is_found_behind_as_many_extension_headers_as_the_stack_takes)
{
	for (int count = 1; count <= JUDGED_EXTENSIONS + 1; count++) {
		add_ether(TYPE_IPV6, 0);
		add_ipv6(SHARED, NEXT_DESTINATION);
		for (int i = 1; i <= count; i++)
			ADD(i < count ? NEXT_DESTINATION : NEXT_TCP, 0, 1, 4, 0, 0, 0, 0);
		ADD(0x30, 0x39, 0, CLAIMED_PORT);
		assert_int_equal(judge(0), count <= JUDGED_EXTENSIONS ? FOR_GYRE : FOR_LINUX);
	}
}

TEST(an_icmp_error_may_quote_a_first_fragment)
{
	add_ether(TYPE_IPV6, 0);
	add_ipv6(SHARED, NEXT_ICMPV6);
	ADD(2, 0, 0, 0, 0, 0, 5, 0);
	add_ipv6(1, NEXT_FRAGMENT);
	ADD(NEXT_TCP, 0, 0, 1, 0, 0, 0, 9);
	ADD(0, CLAIMED_PORT, 0, OTHER_PORT);
	assert_int_equal(judge(0), FOR_GYRE);
	length -= 4;
	ADD(0, OTHER_PORT, 0, CLAIMED_PORT);
	assert_int_equal(judge(0), FOR_LINUX);
}

TEST(a_checksum_that_the_sender_left_unfinished_is_finished_without_the_padding)
{
	add_ether(TYPE_IPV6, 7);
	ADD(0x60, 0, 0, 0, 0, 9, NEXT_UDP, 64, V6(1), V6(SHARED));
	ADD(0, 1, 0, 2, 0, 9, 0x10, 0, 0x20);
	ADD(0x55, 0x55);
	tap_finish_checksum(frame, length - 3);
	assert_int_equal(judge_u16(frame + length - 5), 0x1000);
	tap_finish_checksum(frame, length);
	assert_int_equal(judge_u16(frame + length - 5), 0xffff - (1 + 2 + 9 + 0x1000 + 0x2000));
}

TEST(the_slots_of_addresses_that_have_gone_are_used_again)
{
	for (uint32_t i = 0; i < 8 * CLAIM_SLOTS; i++)
		assert_non_null(claims_add_address(&claims, (uint32_t[]){1, 2, 3, i}));
	assert_int_equal(judge_ipv4(OURS, NEXT_TCP, OTHER_PORT, 0), FOR_GYRE);
}
