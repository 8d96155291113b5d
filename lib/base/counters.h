/*
 * A worker's counters, and every reason for which it drops a packet. A line in either list becomes
 * a metric.
 *
 * This is the one file in lib/base that names protocols. The lists are here because every layer of
 * the packet path writes to them.
 */
#ifndef GYRE_BASE_COUNTERS_H
#define GYRE_BASE_COUNTERS_H

#include <stdint.h>

/* clang-format off */
#define FOR_EACH_COUNTER(X) \
	X(BUSY_US, busy_us, "Time in turns that had work") \
	X(RX_PACKETS, rx_packets, "Packets received") \
	X(RX_BYTES, rx_bytes, "Their bytes, from the Ethernet header on") \
	X(TX_PACKETS, tx_packets, "Packets handed to the device") \
	X(TX_BYTES, tx_bytes, "Their bytes, from the Ethernet header on") \
	X(TX_FILLERS, tx_fillers, "Empty frames sent only to move the transmit ring on") \
	X(RX_CHECKSUM_UNFINISHED, rx_checksum_unfinished, "Bad checksums that a sender left to its NIC") \
	X(IP_REASSEMBLED, ip_reassembled, "Packets joined from fragments") \
	X(TCP_ACCEPTED, tcp_accepted, "Incoming connections established") \
	X(TCP_CONNECTED, tcp_connected, "Outgoing connections established") \
	X(TCP_RESENT, tcp_resent, "Segments sent again") \
	X(TCP_TIMEOUTS, tcp_timeouts, "Retransmission timeouts") \
	X(TCP_FAST_RECOVERIES, tcp_fast_recoveries, "Losses noticed by duplicate ACKs, without SACK") \
	X(TCP_RACK_RECOVERIES, tcp_rack_recoveries, "Losses noticed by RACK") \
	X(TCP_REORDER_TIMEOUTS, tcp_reorder_timeouts, "Waits for a late segment that ran out") \
	X(TCP_TAIL_PROBES, tcp_tail_probes, "Tail loss probes") \
	X(TCP_DSACKS, tcp_dsacks, "Segments that the peer got twice") \
	X(TCP_UNDOS, tcp_undos, "Losses that turned out not to be") \
	X(TCP_ECN_REDUCTIONS, tcp_ecn_reductions, "Windows lowered for an ECN mark") \
	X(TCP_KEEPALIVES, tcp_keepalives, "Keepalive probes") \
	X(TCP_MTU_REDUCTIONS, tcp_mtu_reductions, "Segment sizes lowered on ICMP's word") \
	X(TCP_BLACK_HOLES, tcp_black_holes, "Segment sizes lowered after timeouts") \
	X(TCP_COOKIES_SENT, tcp_cookies_sent, "SYNs answered with a cookie") \
	X(TCP_COOKIES_ACCEPTED, tcp_cookies_accepted, "Connections made from a cookie") \
	X(TCP_CHALLENGE_ACKS, tcp_challenge_acks, "ACKs that answered a doubtful segment") \
	X(TCP_TIME_WAIT_REUSED, tcp_time_wait_reused, "Tuples taken out of TIME-WAIT for a new connection") \
	X(TCP_WINDOW_PROBES, tcp_window_probes, "Probes of a closed window") \
	X(TCP_OUT_OF_ORDER, tcp_out_of_order, "Segments kept until a gap was filled") \
	X(TCP_RESETS_SENT, tcp_resets_sent, "Resets sent") \
	X(TCP_STALLED, tcp_stalled, "Connections reset after tcp.stall_timeout") \
	X(TCP_SHED, tcp_shed, "Stalled connections reset because memory.budget was spent") \
	X(TLS_HANDSHAKES, tls_handshakes, "TLS handshakes completed") \
	X(TLS_RESUMPTIONS, tls_resumptions, "Of those, the ones that resumed a session") \
	X(TLS_HANDSHAKES_TIMED_OUT, tls_handshakes_timed_out, "TLS handshakes that took too long") \
	X(TLS_HANDSHAKES_ABANDONED, tls_handshakes_abandoned, "TLS handshakes whose peer left") \
	X(TLS_HANDSHAKES_EVICTED, tls_handshakes_evicted, "Stalled TLS handshakes that gave way at tls.handshakes") \
	X(TLS_HANDSHAKES_SHED, tls_handshakes_shed, "Clients reset because too many waited for a TLS handshake") \
	X(TLS_BAD_RECORDS, tls_bad_records, "TLS records that were refused, each of which ended its connection") \
	X(TLS_KEY_UPDATES, tls_key_updates, "TLS KeyUpdates sent") \
	X(JOBS, jobs, "Jobs completed") \
	X(JOBS_SKIPPED, jobs_skipped, "Of those, the ones that were cancelled or too late to run") \
	X(MAIL, mail, "Mail run") \
	X(TASKS_STARTED, tasks_started, "Tasks started, children included") \
	X(TASKS_REFUSED, tasks_refused, "Tasks, or groups of children, that found no stack") \
	X(TASKS_SHED, tasks_shed, "Stalled connections reset because task.stacks ran short") \
	X(KERNEL_PASSED, kernel_passed, "Frames passed on towards kernel.tap") \
	X(KERNEL_SENT, kernel_sent, "Frames from kernel.tap that were queued for the device") \
	X(STRAYS_FORWARDED, strays_forwarded, "Packets passed to the worker that owns their flow")

#define FOR_EACH_DROP(X) \
	X(TRUNCATED, truncated, "Shorter than its headers say") \
	X(OTHER_MAC, other_mac, "For another Ethernet address") \
	X(OTHER_VLAN, other_vlan, "Tagged otherwise than net.vlan says") \
	X(BAD_SOURCE, bad_source, "From an address that no other host can have") \
	X(UNKNOWN_ETHERTYPE, unknown_ethertype, "Neither ARP nor IP") \
	X(BAD_ARP, bad_arp, "ARP, but not a request or reply for IPv4 on Ethernet") \
	X(BAD_NDP, bad_ndp, "Neighbour discovery that is malformed or has crossed a router") \
	X(BAD_IP_HEADER, bad_ip_header, "Wrong version, length or options in the IP header") \
	X(BAD_IP_CHECKSUM, bad_ip_checksum, "Wrong IPv4 header checksum") \
	X(OTHER_IP, other_ip, "For another IP address") \
	X(FRAGMENT, fragment, "A fragment with an impossible length, or at odds with the others about ECN") \
	X(FRAGMENT_DUPLICATE, fragment_duplicate, "An exact copy of an earlier fragment") \
	X(FRAGMENT_OVERLAP, fragment_overlap, "Of a packet whose fragments overlap or disagree on its length") \
	X(FRAGMENT_TIMEOUT, fragment_timeout, "Of a packet whose other fragments did not come in time") \
	X(FRAGMENT_NO_ROOM, fragment_no_room, "Of a packet that gave way when reassembly's memory was full") \
	X(UNKNOWN_PROTOCOL, unknown_protocol, "Not TCP, UDP or ICMP") \
	X(BAD_CHECKSUM, bad_checksum, "Wrong TCP, UDP or ICMP checksum") \
	X(ICMP_IGNORED, icmp_ignored, "An ICMP message that we have no use for") \
	X(UDP_CLOSED_PORT, udp_closed_port, "No socket has the port") \
	X(BAD_TCP_HEADER, bad_tcp_header, "Wrong length, options or port in the TCP header") \
	X(TCP_NO_CONNECTION, tcp_no_connection, "No connection or listener has the port") \
	X(TCP_OLD_CONNECTION, tcp_old_connection, "From an earlier connection, during a handshake") \
	X(TCP_BAD_COOKIE, tcp_bad_cookie, "No connection, and not the answer to a recent cookie") \
	X(TCP_PAWS, tcp_paws, "Its timestamp is older than one that we have seen") \
	X(TCP_TOO_MANY, tcp_too_many, "A SYN beyond tcp.max_connections") \
	X(TCP_OUT_OF_WINDOW, tcp_out_of_window, "Already received, or beyond the window") \
	X(TCP_BAD_ACK, tcp_bad_ack, "Acknowledges what we have not sent") \
	X(TCP_UNEXPECTED, tcp_unexpected, "Flags that make no sense in the connection's state") \
	X(TCP_NO_BUFFER, tcp_no_buffer, "Data for which memory.budget had no room") \
	X(STEERING_FULL, steering_full, "For a worker that is memory.steering behind") \
	X(KERNEL_RATE, kernel_rate, "For Linux, beyond kernel.rate") \
	X(KERNEL_FULL, kernel_full, "To or from Linux, with no room to copy it to") \
	X(KERNEL_DOWN, kernel_down, "For Linux, whose TAP interface is down or gone") \
	X(KERNEL_TOO_LONG, kernel_too_long, "From Linux, and longer than net.mtu allows") \
	X(NO_ROUTE, no_route, "Outgoing, to no subnet of ours and without a gateway") \
	X(NO_NEIGHBOUR, no_neighbour, "Outgoing, to a host that does not say its Ethernet address") \
	X(TX_FULL, tx_full, "Outgoing, with the transmit queue full") \
	X(TX_REFUSED, tx_refused, "Outgoing, with offloads that the driver refused") \
	X(TX_STUCK, tx_stuck, "Outgoing, and the device would not take it")
/* clang-format on */

#define AS_COUNTER(id, name, help) COUNT_##id,
#define AS_DROP(id, name, help) DROP_##id,

enum counter { FOR_EACH_COUNTER(AS_COUNTER) COUNTERS };

/* Functions that check a packet return one of these. DROP_NONE means that it was accepted. */
enum drop { DROP_NONE, FOR_EACH_DROP(AS_DROP) DROPS };

/* Only the worker writes these; any thread may read them with counter_read(). */
struct counters {
	uint64_t counts[COUNTERS];
	uint64_t drops[DROPS];
};

extern const char *const counter_names[COUNTERS];
extern const char *const drop_names[DROPS];

static inline uint64_t counter_read(const uint64_t *counter)
{
	return __atomic_load_n(counter, __ATOMIC_RELAXED);
}

static inline void count_many(struct counters *counters, enum counter id, uint64_t amount)
{
	__atomic_store_n(&counters->counts[id], counters->counts[id] + amount, __ATOMIC_RELAXED);
}

static inline void count_one(struct counters *counters, enum counter id)
{
	count_many(counters, id, 1);
}

static inline void count_drops(struct counters *counters, enum drop reason, uint64_t amount)
{
	__atomic_store_n(&counters->drops[reason], counters->drops[reason] + amount,
			 __ATOMIC_RELAXED);
}

static inline void count_drop(struct counters *counters, enum drop reason)
{
	count_drops(counters, reason, 1);
}

#endif
