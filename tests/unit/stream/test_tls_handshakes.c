/* TLS handshakes on connections: what they report, and their limits in number, memory and time. */
#include "stream/tls.h"
#include "tls_peer.h"

#define slots_in_use() conn_table_handshakes(&node.worker->conns)
#define failures(cause) (node.worker->conns.tls_failures[TLS_FAILURE_##cause])

static void send_hello(unsigned int peer_index)
{
	use_peer(peer_index);
	open_tcp();
	transmit_all();
	pass(DELAYED_ACK_US);
	receive();
}

/* The peer gets our answer, and keeps its own to itself. */
static void stall_after_hello(unsigned int peer_index)
{
	send_hello(peer_index);
	run_jobs();
	receive();
}

static struct gyre_tls_info info_of(const struct gyre_conn *conn)
{
	struct gyre_tls_info info = {.size = sizeof(info)};

	assert_int_equal(gyre_conn_tls_info(conn, &info), 0);
	return info;
}

static void log_server_name(struct gyre_conn *conn)
{
	log_event("%s", info_of(conn).server_name);
}

TEST(the_info_tells_what_was_agreed)
{
	tls_options = (struct tls_options){.suite = "TLS_CHACHA20_POLY1305_SHA256",
					   .wants_client_cert = true};
	program.opts.alpn = "zero,one,two";
	program.on_open = log_server_name;
	start_tls();
	open_tcp();
	exchange();
	expect_log("open " SERVER_NAME);

	struct gyre_tls_info info = info_of(peer->conn);

	assert_string_equal(info.version, "TLSv1.3");
	assert_string_equal(info.cipher, "CHACHA20-POLY1305");
	assert_string_equal(info.alpn, "one");
	assert_string_equal(info.server_name, "");
	assert_string_equal(info.client_subject, "CN=" SERVER_NAME);
	assert_int_equal(strlen(info.client_fingerprint), 64);
	assert_int_equal(counted(TLS_HANDSHAKES), 1);
}

TEST_EACH_WAY(a_handshake_that_comes_a_few_bytes_at_a_time_succeeds)
{
	start_tls();
	open_tcp();
	for (unsigned int i = 0; i < 2000 && !program.log[0]; i++) {
		transmit(3, 3);
		run_jobs();
		receive();
	}
	expect_log("open");
}

TEST(data_and_close_notify_may_follow_the_handshake_in_one_segment)
{
	start_tls();
	stall_after_hello(0);
	peer_write(10);
	SSL_shutdown(remote()->ssl);
	transmit_all();
	peer_sends_fin();
	run_jobs();
	expect_log("open data(10) end(0)");
}

TEST(a_client_refuses_a_certificate_for_another_name)
{
	struct gyre_tls_info info = {.size = sizeof(info)};

	test_variant |= AS_CLIENT;
	start_tls();
	start_connecting();
	assert_int_equal(gyre_connect_set_tls(peer->conn, our_server, NULL), -EINVAL);
	assert_int_equal(gyre_connect_set_tls(peer->conn, NULL, "two words"), -EINVAL);
	assert_int_equal(gyre_connect_set_tls(peer->conn, NULL, "other.test"), 0);
	assert_int_equal(gyre_conn_tls_info(peer->conn, &info), -ENOTCONN);
	assert_int_equal(gyre_connect_send_preface(peer->conn, "", GYRE_PREFACE_MAX + 1),
			 -EMSGSIZE);
	send_bytes(10);
	assert_int_equal(gyre_connect_set_tls(peer->conn, NULL, SERVER_NAME), -EALREADY);
	assert_int_equal(gyre_connect_send_preface(peer->conn, "x", 1), -EALREADY);
	open_tcp();
	exchange();
	expect_log("close(EKEYREJECTED)");
	assert_int_not_equal(remote()->alert, 0);
	assert_int_equal(failures(CERT_NAME), 1);
}

TEST(the_connect_timeout_covers_the_handshake)
{
	test_variant |= AS_CLIENT;
	program.opts.connect_timeout_us = GYRE_SEC;
	start_tls();
	open_tcp();
	run_jobs();
	receive();
	pass(GYRE_SEC);
	expect_log("close(ETIMEDOUT)");
	assert_int_equal(counted(TLS_HANDSHAKES_TIMED_OUT), 1);
}

TEST(bytes_that_are_not_tls_never_reach_the_pool_or_the_program)
{
	start_tls();
	open_tcp();
	memcpy(unsent_data(), "GET / HTTP/1.1\r\n", 16);
	transmit(16, 16);
	receive();
	assert_true(remote()->got_fin);
	assert_int_equal(node_run_jobs(&node), 0);
	assert_int_equal(failures(PLAIN_HTTP), 1);
	expect_log("");
}

TEST(half_sent_hellos_hold_no_slot_and_time_out)
{
	start_tls("tls.handshakes=1", "tls.handshake_timeout=3s");
	for (unsigned int i = 1; i <= 20; i++) {
		use_peer(i);
		open_tcp();
		transmit(unsent_len() - 1, MSS);
		pass(DELAYED_ACK_US);
		receive();
	}
	assert_int_equal(slots_in_use(), 0);
	use_peer(0);
	establish_tls();
	pass(3 * GYRE_SEC);
	assert_int_equal(counted(TLS_HANDSHAKES_TIMED_OUT), 20);
	assert_int_equal(blocks_charged(), 0);
	expect_log("");
}

TEST(at_the_cap_the_longest_stalled_handshake_gives_way)
{
	start_tls("tls.handshakes=2");
	stall_after_hello(1);
	stall_after_hello(2);
	send_hello(0);
	pass(400 * GYRE_MS);
	assert_int_equal(counted(TLS_HANDSHAKES_EVICTED), 0);
	pass(GYRE_SEC);
	exchange();
	expect_log("open");
	assert_int_equal(counted(TLS_HANDSHAKES_EVICTED), 1);
	use_peer(1);
	assert_true(remote()->got_reset);
	use_peer(2);
	exchange();
	expect_log("open");
}

TEST(stalled_handshakes_give_way_sooner_while_the_line_is_slow)
{
	start_tls("tls.handshakes=1");
	stall_after_hello(1);
	send_hello(2);
	send_hello(0);
	for (unsigned int ms = 0; ms < 900; ms += 10) {
		run_jobs();
		pass(10 * GYRE_MS);
	}
	assert_int_equal(counted(TLS_HANDSHAKES_EVICTED), 2);
}

TEST(a_failed_handshake_keeps_its_deadline_if_the_client_never_closes)
{
	start_tls("tls.handshake_timeout=3s");
	open_tcp();
	memcpy(unsent_data(), "GET /", 5);
	transmit_all();
	receive();
	assert_true(remote()->got_fin);
	assert_int_equal(slab_in_use(&node.worker->net.flow_slab), 1);
	pass(3 * GYRE_SEC);
	assert_int_equal(slab_in_use(&node.worker->net.flow_slab), 0);
}

TEST(a_handshake_that_waits_for_the_pool_does_not_give_way)
{
	start_tls("tls.handshakes=2");
	stall_after_hello(1);
	transmit_all();
	pass(DELAYED_ACK_US);
	receive();
	send_hello(2);
	send_hello(0);
	pass(5 * GYRE_SEC);
	exchange();
	use_peer(2);
	exchange();
	expect_log("open open open");
	assert_int_equal(counted(TLS_HANDSHAKES_EVICTED), 0);
}

TEST(a_flood_is_shed_and_an_open_connection_goes_on)
{
	program.on_data = echo;
	start_tls("tls.handshakes=1");
	establish_tls();
	use_peer(20);
	open_tcp();
	for (unsigned int i = 1; i <= 11; i++)
		send_hello(i);
	assert_true(remote()->got_reset);
	use_peer(20);
	transmit_all();
	receive();
	assert_true(remote()->got_reset);
	assert_int_equal(counted(TLS_HANDSHAKES_SHED), 3);

	use_peer(0);
	peer_write(100);
	transmit_all();
	receive();
	assert_int_equal(remote()->read, 100);
	for (unsigned int i = 1; i <= 9; i++) {
		use_peer(i);
		exchange();
	}
	assert_int_equal(counted(TLS_HANDSHAKES), 10);
}

TEST(clients_that_left_while_they_waited_get_no_answer)
{
	start_tls("tls.handshakes=2");
	for (unsigned int i = 0; i < 4; i++)
		send_hello(i);
	for (unsigned int i = 4; i-- > 0;) {
		use_peer(i);
		if (i % 2)
			peer_resets();
		else
			peer_sends_fin();
	}

	/* A step that had been taken would leave state for two more jobs to free. */
	assert_int_equal(node_run_jobs(&node), 2);
	settle();
	assert_int_equal(slots_in_use(), 0);
	assert_int_equal(counted(TLS_HANDSHAKES_ABANDONED), 4);
	assert_int_equal(node.worker->conns.tls->slots.incoming_count, 0);
	receive();
	use_peer(4);
	establish_tls();
}

TEST(a_line_that_does_not_move_takes_nobody)
{
	start_tls("tls.handshakes=1", "tls.handshake_timeout=8s");
	send_hello(0);
	send_hello(1);
	pass(2 * GYRE_SEC);
	send_hello(2);
	assert_true(remote()->got_reset);
	assert_int_equal(counted(TLS_HANDSHAKES_SHED), 1);
}

TEST(an_outgoing_connection_goes_ahead_of_the_clients_in_line)
{
	start_tls("tls.handshakes=1");
	stall_after_hello(1);
	send_hello(2);
	use_peer(0);
	test_variant |= AS_CLIENT;
	open_tcp();
	use_peer(1);
	peer_resets();
	use_peer(0);
	run_jobs();
	run_jobs();
	receive();
	assert_true(BIO_pending(remote()->from_us) > 0);
	use_peer(2);
	assert_int_equal(BIO_pending(remote()->from_us), 0);
}

TEST(half_sent_hellos_that_spend_the_budget_are_reset_for_one_that_moves)
{
	start_tls(SMALL_BUDGET, "tls.handshake_timeout=1m");
	for (unsigned int i = 1; i < 60; i++) {
		use_peer(i);
		open_tcp();
		transmit(100, MSS);
		pass(DELAYED_ACK_US);
		receive();
	}
	use_peer(0);
	open_tcp();
	transmit(100, MSS);
	pass(3 * GYRE_SEC);
	exchange();
	expect_log("open");
	assert_true(counted(TCP_SHED) > 0);
}

TEST(our_answer_waits_for_the_budget)
{
	start_tls(SMALL_BUDGET);
	send_hello(0);
	withhold_whole_budget();
	exchange();
	assert_int_equal(BIO_pending(remote()->from_us), 0);
	return_withheld();
	exchange();
	expect_log("open");
}

/* The harness checks for leaks. */
TEST(a_stop_finds_handshakes_at_every_stage)
{
	start_tls("tls.handshakes=3");
	stall_after_hello(0);
	stall_after_hello(1);
	transmit_all();
	pass(DELAYED_ACK_US);
	receive();
	send_hello(2);
	send_hello(3);
	use_peer(4);
	open_tcp();
	transmit(10, 10);
	assert_int_equal(slots_in_use(), 3);
	assert_int_equal(node.worker->conns.tls->slots.incoming_count, 1);
}

static char cert_setting[64];

static const char *with_certificate(void)
{
	snprintf(cert_setting, sizeof(cert_setting), "tls.cert=%s", certificate_file());
	return cert_setting;
}

TEST(tls_cert_applies_to_the_services_port_unless_a_listener_declines)
{
	start(with_certificate());
	establish_tls();
	script_end();

	program.opts.tls = GYRE_TLS_OFF;
	start(with_certificate(), "tls.port=443");
	establish();
	use_peer(1)->ours.port = 443;
	arrive(SYN);
	assert_true(next_frame().flags & RST);
}

static size_t consume_ten(struct gyre_conn *conn, __rte_unused const void *data,
			  __rte_unused size_t len)
{
	gyre_conn_pause(conn);
	return 10;
}

static void resend_what_was_dropped(void)
{
	remote()->sent = remote()->acked;
	exchange();
}

/* Bytes that are not consumed in their own turn have nowhere to wait, so TCP drops them. */
TEST(records_that_tcp_drops_after_they_were_read_are_used_once)
{
	start(with_certificate(), "tls.port=443", "memory.receive_packets=64");
	spend_receive_memory(1);
	use_peer(0)->ours.port = 443;
	open_tcp();
	for (unsigned int i = 0; i < 5; i++)
		resend_what_was_dropped();
	expect_log("open");

	uint64_t drops = dropped(TCP_NO_BUFFER);

	assert_true(drops >= 2);
	program.on_data = consume_ten;
	peer_write(100);
	exchange();
	expect_log("data(100)");
	assert_int_equal(dropped(TCP_NO_BUFFER), drops + 1);
	program.on_data = NULL;
	gyre_conn_resume(peer->conn);
	resend_what_was_dropped();
	resend_what_was_dropped();
	expect_log("data(90)");
}

static void log_visit(__rte_unused struct gyre_conn *conn, __rte_unused void *arg)
{
	log_event("visit");
}

TEST(with_tls_port_one_listener_has_both_ports)
{
	start(with_certificate(), "tls.port=443");
	establish();
	use_peer(1)->ours.port = 443;
	establish_tls();
	gyre_listener_close(program.listener);
	assert_int_equal(node.worker->net.listeners.count, 0);
	assert_int_equal(gyre_listener_walk(program.listener, log_visit, NULL, NULL), 0);
	expect_log("visit visit");
}

TEST(only_a_listener_on_the_first_service_port_takes_tls_port)
{
	static const uint16_t further_ports[] = {8, 9};

	start(with_certificate(), "tls.port=443");
	node.worker->conns.further_ports = further_ports;
	node.worker->conns.further_port_count = RTE_DIM(further_ports);
	assert_int_equal(
		gyre_listen(node.worker, &(struct gyre_addr){.port = 9}, &program.opts, NULL), 0);

	/* A listener that can't have all of its ports keeps none. */
	gyre_listener_close(program.listener);
	assert_int_equal(gyre_listen(node.worker, NULL, &program.opts, NULL), -EADDRINUSE);
	assert_int_equal(node.worker->net.listeners.count, 1);
	peer->ours.port = 9;
	establish();
}

TEST(a_preface_goes_once_and_in_the_clear_before_the_hello)
{
	static const char preface[] = {'h', 'i', '\n'};

	test_variant |= AS_CLIENT;
	start_tls();
	start_connecting();
	withhold_whole_budget();
	assert_int_equal(gyre_connect_send_preface(peer->conn, preface, sizeof(preface)), -EAGAIN);
	return_withheld();
	assert_int_equal(gyre_connect_send_preface(peer->conn, preface, sizeof(preface)), 0);
	assert_int_equal(gyre_connect_send_preface(peer->conn, "x", 1), -EALREADY);
	assert_int_equal(gyre_connect_set_tls(peer->conn, NULL, SERVER_NAME), -EALREADY);
	expect(SYN);
	queue(SYN | ACK, 0, 1, .mss = MSS);
	settle();

	struct frame frame = next_frame();

	assert_true(frame.len >= sizeof(preface));
	assert_memory_equal(frame.payload, preface, sizeof(preface));
	arrive(RST, 1);
	expect_log("close(ECONNRESET)");
}

TEST(an_endpoint_refuses_the_wrong_side_and_a_bad_alpn)
{
	start_tls();

	struct gyre_conn_opts opts = program.opts;
	struct gyre_addr other_port = {.port = 8};
	struct gyre_connector *connector;

	opts.tls = our_client;
	assert_int_equal(gyre_listen(node.worker, &other_port, &opts, NULL), -EINVAL);
	opts.tls = our_server;
	assert_int_equal(gyre_connector_create(node.worker, &opts, &connector), -EINVAL);
	opts.alpn = "one,,two";
	assert_int_equal(gyre_listen(node.worker, &other_port, &opts, NULL), -EINVAL);
}

TEST(a_plain_service_does_not_poll_the_pool_for_handshakes)
{
	start();
	assert_int_equal(node.worker->job_queue_count, config_tls_pool(&node.config));
	assert_null(node.worker->conns.tls);
}
