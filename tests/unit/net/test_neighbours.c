/* Finding Ethernet addresses: what ARP and neighbour discovery have in common. */
#include "unit/script.h"

TEST(we_announce_our_address_by_arp_at_start)
{
	start();
	assert_true(is_neighbour_request_for(&announcement, &peer->ours));
	assert_memory_equal(announcement.src.ip, peer->ours.ip, sizeof(peer->ours.ip));
}

TEST_EACH_FAMILY(only_a_request_for_our_address_is_answered)
{
	start();
	queue_frame(neighbour_request());
	expect_neighbour_reply();
	peer->ours.ip[15] = 3;
	queue_frame(neighbour_request());
	expect_silence();
}

TEST_EACH_FAMILY(the_first_packets_to_a_neighbour_wait_for_its_address_and_are_sent)
{
	program.on_start = bind_echo;
	start();
	move_peer_to_unknown_host();
	assert_int_equal(send_datagram(10), 0);
	assert_int_equal(send_datagram(20), 0);
	start_connecting();
	expect_neighbour_request_for(peer->addr);
	expect_silence();
	queue_frame(neighbour_reply());
	expect_payload(FRAME_UDP, 10);
	expect_payload(FRAME_UDP, 20);
	expect(SYN);
}

TEST_EACH_FAMILY(a_silent_neighbour_is_asked_three_times_and_then_unreachable)
{
	program.on_start = bind_echo;
	start();
	move_peer_to_unknown_host();
	for (unsigned int i = 0; i < 100; i++)
		assert_int_equal(send_datagram(10), 0);
	start_connecting();
	pass(3 * GYRE_SEC);
	for (unsigned int i = 0; i < 3; i++)
		expect_neighbour_request_for(peer->addr);
	expect_silence();
	assert_non_null(strstr(program.log, "close(EHOSTUNREACH)"));
	assert_int_equal(dropped(NO_NEIGHBOUR), 100);
}

TEST_EACH_FAMILY(a_neighbour_is_not_given_up_while_the_device_restarts)
{
	start();
	move_peer_to_unknown_host();
	node.worker->net.netifs[0].is_restarting = true;
	start_connecting();
	pass(4 * GYRE_SEC);
	ignore_output();
	expect_log("");
	node.worker->net.netifs[0].is_restarting = false;
	pass(200 * GYRE_MS);
	expect_neighbour_request_for(peer->addr);
	queue_frame(neighbour_reply());
	expect(SYN);
}

static void keep_sending_to_the_peer(unsigned int seconds, bool peer_sends)
{
	for (unsigned int i = 0; i < 2 * seconds; i++) {
		assert_int_equal(send_datagram(10), 0);
		pass(500 * GYRE_MS);
		if (peer_sends)
			arrive(ACK, 1, 1);
		ignore_output();
	}
}

TEST_EACH_FAMILY(a_neighbour_that_sends_frames_is_given_up_only_much_later)
{
	for (unsigned int goes_on = 0; goes_on <= 1; goes_on++) {
		program.on_start = bind_echo;
		start();
		establish();
		peer_resolves = false;
		pass(31 * GYRE_SEC);
		keep_sending_to_the_peer(20, true);
		assert_int_equal(dropped(NO_NEIGHBOUR), 0);
		keep_sending_to_the_peer(goes_on ? 20 : 5, goes_on);
		assert_true(dropped(NO_NEIGHBOUR) > 0);
		script_end();
	}
}

TEST_EACH_FAMILY(an_old_entry_serves_while_it_is_checked_and_a_new_mac_reaches_connections)
{
	start();
	establish();
	peer_resolves = false;
	pass(31 * GYRE_SEC);
	expect_silence();
	send_bytes(1);
	expect_neighbour_request_for(peer->addr);
	expect(ACK, 1, 1, 1);
	peer->mac[5] = 99;
	queue_frame(neighbour_reply());
	settle();
	send_bytes(1);
	expect(ACK, 2, 1, 1);
}

TEST_EACH_FAMILY(a_connection_outlasts_a_neighbour_that_goes_silent)
{
	start();
	establish();
	peer_resolves = false;
	pass(31 * GYRE_SEC);
	send_bytes(1);
	pass(20 * GYRE_SEC);
	ignore_output();
	queue_frame(neighbour_reply());
	expect(ACK, 1, 1, 1);
	expect_log("");
}

TEST_EACH_WAY(an_abort_is_reported_as_such_though_its_reset_has_no_neighbour_to_go_to)
{
	start();
	establish();
	peer_resolves = false;
	pass(31 * GYRE_SEC);
	send_bytes(1);
	pass(3500 * GYRE_MS);
	gyre_conn_abort(peer->conn);
	pass(10 * GYRE_SEC);
	expect_log("close(ECONNABORTED)");
}

TEST_EACH_FAMILY(a_full_cache_forgets_the_least_used)
{
	start();
	for (uint8_t host = 10; host < 100; host++) {
		peer->addr.ip[15] = peer->mac[5] = host;
		queue_frame(neighbour_request());
		expect_neighbour_reply();
	}
	assert_int_equal(slab_in_use(&node.worker->net.netifs[0].neighbours.slab), 16);
	start_connecting();
	expect(SYN);
}

TEST_EACH_FAMILY(an_unknown_host_is_answered_at_once_while_its_address_is_checked)
{
	start();
	move_peer_to_unknown_host();
	queue_frame(with_payload(FRAME_ICMP, 10));
	expect_neighbour_request_for(peer->addr);
	expect_payload(FRAME_ICMP, 10);
}

TEST_EACH_WAY(a_send_to_a_neighbour_that_died_while_we_were_idle_times_out)
{
	start("tcp.stall_timeout=20s");
	establish();
	peer_resolves = false;
	pass(3600 * GYRE_SEC);
	send_bytes(100);
	pass(21 * GYRE_SEC);
	expect_log("close(EHOSTUNREACH)");
}

TEST(more_silent_hosts_than_the_cache_holds_all_turn_out_unreachable)
{
	start("net.max_neighbours=16");
	peer_resolves = false;
	for (unsigned int i = 0; i < 40; i++) {
		use_peer(i)->addr.ip[15] = 10 + i;
		start_connecting();
	}
	pass(12 * GYRE_SEC);
	assert_int_equal(program.open_count, 0);
	assert_null(strstr(program.log, "ETIMEDOUT"));
}

TEST_EACH_FAMILY(our_address_is_announced_again_when_the_link_returns)
{
	start();
	inbox_request(node.worker->ctx.inbox, REQUEST_ANNOUNCEMENT(0));

	struct frame again = next_frame();

	assert_int_equal(again.kind, announcement.kind);
	assert_memory_equal(&again.src, &announcement.src, sizeof(again.src));
	assert_memory_equal(again.dst_mac, announcement.dst_mac, sizeof(again.dst_mac));
}
