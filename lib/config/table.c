/*
 * The table of built-in keys. A new key needs a row here, a field in struct config, and a row in
 * docs/configuration.md.
 */
#include "config/loader.h"

#define KI (UINT64_C(1) << 10)
#define MI (UINT64_C(1) << 20)
#define GI (UINT64_C(1) << 30)
#define MINUTE (60 * GYRE_SEC)
#define HOUR (60 * MINUTE)

/* The last arguments of each macro are the key's line in --help, and then any optional members. */
#define KEY(key, kind, member, default_text, ...)                                               \
	{                                                                                       \
		.name = key, .type = &config_##kind, .offset = offsetof(struct config, member), \
		.default_value = default_text, .help = __VA_ARGS__                              \
	}
#define NUMBER(key, kind, member, default_text, low, high, ...) \
	KEY(key, kind, member, default_text, __VA_ARGS__, .min = low, .max = high)
#define ARRAY(key, kind, member, count, capacity, ...)             \
	KEY(key, kind, member, NULL, __VA_ARGS__, .max = capacity, \
	    .count_offset = offsetof(struct config, count))

static const char *const idle_choices[] = {
	[IDLE_AUTO] = "auto", [IDLE_POLL] = "poll", [IDLE_SLEEP] = "sleep", NULL};
static const char *const congestion_choices[] = {[CONGESTION_CUBIC] = "cubic",
						 [CONGESTION_NEWRENO] = "newreno",
						 [CONGESTION_BBR] = "bbr",
						 NULL};
static const char *const ecn_choices[] = {
	[ECN_NO] = "no", [ECN_ACCEPT] = "accept", [ECN_YES] = "yes", NULL};
static const char *const hugepage_choices[] = {
	[HUGEPAGES_AUTO] = "auto", [HUGEPAGES_YES] = "yes", [HUGEPAGES_NO] = "no", NULL};
static const char *const format_choices[] = {[LOG_TEXT] = "text", [LOG_JSON] = "json", NULL};

const struct config_key config_table[] = {
	KEY("service.name", name, name, NULL, "the name of this instance", .flag = "name"),
	NUMBER("service.port", integer, port, NULL, 1, UINT16_MAX, "the port to serve",
	       .flag = "port"),
	NUMBER("service.workers", integer, workers, "1", 1, MAX_WORKERS, "dataplane threads",
	       .flag = "workers"),
	ARRAY("service.weights", weights, weights.of, weights.count, MAX_WORKERS,
	      "each worker's share of the flows, such as 1,2,2"),
	KEY("service.cpus", cpus, cpus, NULL, "the CPUs to use, such as 0-3,8", .flag = "cpus"),
	NUMBER("service.drain_timeout", duration, drain_timeout_us, "10s", 0, HOUR,
	       "how long a stop waits for connections to finish"),
	NUMBER("service.replay_timeout", duration, replay.timeout_us, "30s", 100 * GYRE_MS, HOUR,
	       "how long, in real time, a replay may stand still"),
	KEY("service.verbose", bool, verbose, "no",
	    "show DPDK's messages, and the counters at exit"),
	KEY("service.eal", words, eal, NULL, "arguments for DPDK's EAL", .flag = "eal",
	    .max = UINT64_MAX),

	KEY("device.name", devargs, device.devargs, NULL,
	    "a PCI address, or a vdev such as net_tap0,iface=gyre0", .flag = "device"),
	KEY("device.mac", mac, device.mac, "auto", "the MAC address; auto keeps the device's"),
	KEY("device.idle", choice, device.idle, "auto", "what a worker does when it has no work",
	    .choices = idle_choices),
	NUMBER("device.max_nap", duration, device.max_nap_us, "4ms", 10, 100 * GYRE_MS,
	       "the longest sleep on a device without interrupts"),
	NUMBER("device.queues", integer, device.queues, "0", 0, MAX_WORKERS,
	       "queue pairs to use; 0 for as many as suit the device"),
	KEY("device.rss", bool, device.rss, "yes", "let the device spread the flows"),
	KEY("device.rx_checksum", bool, device.rx_checksum, "yes",
	    "let a NIC check TCP and UDP checksums"),
	KEY("device.tx_checksum", bool, device.tx_checksum, "yes", "let a NIC write them"),
	KEY("device.tso", bool, device.tso, "yes", "let a NIC cut TCP data into segments"),
	KEY("device.vlan_offload", bool, device.vlan_offload, "yes",
	    "let a NIC filter by net.vlan and strip the tag"),
	KEY("device.interrupts", bool, device.interrupts, "yes",
	    "sleep until a receive interrupt, where there is one"),
	NUMBER("device.link_timeout", duration, device.link_timeout_us, "10s", 0, HOUR,
	       "how long to wait for a NIC's link before saying ready"),
	NUMBER("device.rx_descriptors", count, device.rx_descriptors, "1024", 64, 32 * KI,
	       "the size of each receive ring"),
	NUMBER("device.tx_descriptors", count, device.tx_descriptors, "1024", 64, 32 * KI,
	       "the size of each transmit ring"),

	ARRAY("net.address", subnets, net.addresses, net.address_count, NET_MAX_ADDRESSES,
	      "an address to answer on, such as 198.18.0.2/24", .flag = "address"),
	ARRAY("net.gateway", gateways, net.gateways, net.gateway_count, NET_MAX_GATEWAYS,
	      "the router for other subnets", .flag = "gateway"),
	ARRAY("net.route", routes, net.routes, net.route_count, NET_MAX_ROUTES,
	      "a subnet and its router"),
	NUMBER("net.vlan", integer, net.vlan, "0", 0, 4094, "the VLAN tag; 0 for none"),
	NUMBER("net.mtu", integer, net.mtu, "1500", 576, 9216, "the largest IP packet, in bytes"),
	NUMBER("net.max_neighbours", count, net.max_neighbours, "4096", 16, MI,
	       "hosts whose Ethernet address is remembered"),
	NUMBER("net.neighbour_lifetime", duration, net.neighbour_lifetime_us, "30s", GYRE_SEC, HOUR,
	       "how long a neighbour's answer is trusted"),

	KEY("kernel.filter", bool, kernel.filter, "yes",
	    "on AF_XDP, leave Linux the frames that Gyre does not claim"),
	KEY("kernel.tap", interface, ports[0].tap, NULL,
	    "a TAP interface that gets those frames on another device"),
	NUMBER("kernel.rate", count, kernel.rate, "50000", 1, 16 * MI,
	       "frames a second that each worker may pass to it"),
	KEY("kernel.ports", port_range, kernel.ports, "61000-65535",
	    "Gyre's outgoing ports on an address that Linux has too"),

	NUMBER("tcp.max_connections", count, tcp.max_connections, "64k", 1, 64 * MI,
	       "connections on each worker"),
	NUMBER("tcp.backlog", count, tcp.backlog, "4096", 1, MI,
	       "handshakes under way on each listener"),
	NUMBER("tcp.max_time_wait", count, tcp.max_time_wait, "64k", 1, 64 * MI,
	       "connections in TIME-WAIT on each worker"),
	NUMBER("tcp.receive_buffer", size, tcp.receive_buffer, "4MiB", 4 * KI, 256 * MI,
	       "received data that one connection may hold"),
	NUMBER("tcp.send_buffer", size, tcp.send_buffer, "4MiB", 4 * KI, 256 * MI,
	       "unacknowledged data that one connection may hold"),
	NUMBER("tcp.min_rto", duration, tcp.min_rto_us, "200ms", GYRE_MS, GYRE_SEC,
	       "the shortest retransmission timeout"),
	NUMBER("tcp.delayed_ack", duration, tcp.delayed_ack_us, "5ms", 0, 200 * GYRE_MS,
	       "how long an ACK waits for a reply to carry it"),
	NUMBER("tcp.handshake_timeout", duration, tcp.handshake_timeout_us, "30s", 10 * GYRE_MS,
	       10 * MINUTE, "how long a handshake may take"),
	NUMBER("tcp.user_timeout", duration, tcp.user_timeout_us, "100s", 100 * GYRE_MS, HOUR,
	       "how long sent data may stay unacknowledged"),
	NUMBER("tcp.stall_timeout", duration, tcp.stall_timeout_us, "120s", 100 * GYRE_MS,
	       24 * HOUR, "how long a peer may hold buffers without progress"),
	NUMBER("tcp.linger", duration, tcp.linger_us, "2min", 10 * GYRE_MS, 24 * HOUR,
	       "how long a closed connection may deliver nothing"),
	NUMBER("tcp.fin_wait_timeout", duration, tcp.fin_wait_timeout_us, "60s", 10 * GYRE_MS, HOUR,
	       "how long a closed connection waits for the peer's FIN"),
	NUMBER("tcp.keepalive", duration, tcp.keepalive_us, "0", 0, 24 * HOUR,
	       "silence before a keepalive probe; 0 for none"),
	NUMBER("tcp.keepalive_interval", duration, tcp.keepalive_interval_us, "15s", 100 * GYRE_MS,
	       HOUR, "between keepalive probes"),
	NUMBER("tcp.keepalive_probes", count, tcp.keepalive_probes, "9", 1, 100,
	       "unanswered probes that end a connection"),
	KEY("tcp.congestion", choice, tcp.congestion, "cubic", "the congestion control algorithm",
	    .choices = congestion_choices),
	KEY("tcp.ecn", choice, tcp.ecn, "accept",
	    "use ECN: never, if a client asks, or also when connecting", .choices = ecn_choices),
	KEY("tcp.sack", bool, tcp.sack, "yes", "use SACK and RACK-TLP with peers that can"),
	KEY("tcp.timestamps", bool, tcp.timestamps, "yes", "use timestamps with peers that can"),
	NUMBER("tcp.time_wait", duration, tcp.time_wait_us, "60s", GYRE_MS, 4 * MINUTE,
	       "how long TIME-WAIT lasts"),

	KEY("tls.cert", texts, tls.certs, NULL, "a PEM file with a certificate and its chain",
	    .flag = "tls-cert", .check = tls_check_path, .is_reloadable = true,
	    .max = TLS_CERTS_MAX),
	KEY("tls.key", texts, tls.keys, NULL, "a PEM file with that certificate's key",
	    .flag = "tls-key", .check = tls_check_path, .is_reloadable = true,
	    .max = TLS_CERTS_MAX),
	NUMBER("tls.port", integer, tls.port, NULL, 1, UINT16_MAX,
	       "serve TLS here, and keep service.port plain", .flag = "tls-port"),
	KEY("tls.client_ca", text, tls.client_ca, NULL,
	    "a PEM file of the authorities that clients need a certificate from",
	    .check = tls_check_path, .is_reloadable = true),
	KEY("tls.client_optional", bool, tls.is_client_optional, "no",
	    "also let in clients that show no certificate", .is_reloadable = true),
	NUMBER("tls.ticket_lifetime", duration, tls.ticket_lifetime_us, "2h", 0, 7 * 24 * HOUR,
	       "how long a client may resume a session; 0 for never"),
	KEY("tls.key_log", text, tls.key_log, NULL,
	    "a file for every connection's secrets, for Wireshark"),
	NUMBER("tls.handshakes", count, tls.handshakes, "1024", 1, 64 * KI,
	       "TLS handshakes under way on each worker"),
	NUMBER("tls.handshake_timeout", duration, tls.handshake_timeout_us, "10s", 10 * GYRE_MS,
	       10 * MINUTE, "how long a TLS handshake may take"),
	NUMBER("tls.threads", count, tls.threads, "auto", 1, POOL_MAX_CPU_THREADS,
	       "service cores for TLS handshakes; auto follows the spare CPUs", .takes_auto = true),

	KEY("memory.hugepages", choice, memory.hugepages, "auto",
	    "whether to use hugepages; auto does for a PCI device", .choices = hugepage_choices),
	NUMBER("memory.budget", size, memory.budget, "auto", 16 * KI, MAX_BUDGET_BYTES,
	       "memory for bytes that wait; auto follows the machine's", .takes_auto = true),
	NUMBER("memory.receive_packets", count, memory.receive_packets, "8192", 64, 16 * MI,
	       "packet buffers that save a copy of unconsumed data"),
	NUMBER("memory.send_packets", count, memory.send_packets, "20k", 64, 16 * MI,
	       "packet buffers that save a copy of data to send"),
	NUMBER("memory.message_buffers", size, memory.message_buffers, "16MiB", 8 * MI, 64 * GI,
	       "memory in which partial messages finish when the budget is spent"),
	NUMBER("memory.shared_buffers", size, memory.shared_buffers, "64MiB", 8 * MI, 64 * GI,
	       "memory for gyre_buf"),
	NUMBER("memory.application", size, memory.application, "256MiB", MI, 1024 * GI,
	       "memory for the program's slabs and connection states"),
	NUMBER("memory.replies", count, memory.replies, "16k", 1, 16 * MI, "open reply slots"),
	NUMBER("memory.timers", count, memory.timers, "64k", 1, 64 * MI,
	       "the program's timers, and as many waits for room"),
	NUMBER("memory.mail", count, memory.mail, "4096", 128, MI,
	       "mail that one mailer may have out"),
	NUMBER("memory.steering", size, memory.steering, "4MiB", 128 * KI, GI,
	       "memory for packets that other workers pass on"),

	NUMBER("task.stack_size", size, task.stack_size, "32KiB", 16 * KI, 64 * MI,
	       "the stack of each task"),
	NUMBER("task.stacks", count, task.stacks, "auto", 1, 4 * MI,
	       "tasks that a worker can hold; auto follows memory.budget", .takes_auto = true),

	KEY("log.level", choice, log.level, "info", "the least important messages to write",
	    .choices = log_level_names, .is_reloadable = true),
	KEY("log.format", choice, log.format, "text", "how they are written",
	    .choices = format_choices),
	NUMBER("log.rate", count, log.rate, "200", 0, MI,
	       "messages a second, by thread and level; 0 for any"),

	KEY("metrics.listen", listen, metrics.listen, "off",
	    "where Linux serves /metrics, /healthz and /readyz"),
	KEY("metrics.telemetry", bool, metrics.telemetry, "yes", "open DPDK's telemetry socket"),

	NUMBER("watchdog.timeout", duration, watchdog.timeout_us, "2s", 0, HOUR,
	       "the turn after which a worker is stuck; 0 for none"),
	KEY("watchdog.abort", bool, watchdog.aborts, "no", "abort when a thread is stuck"),

	NUMBER("pool.cpu.threads", count, pools[0].threads, "1", 1, POOL_MAX_CPU_THREADS,
	       "service cores for computation"),
	NUMBER("pool.cpu.depth", count, pools[0].depth, "1024", 1, MI,
	       "jobs that each worker may have on the pool"),
	NUMBER("pool.cpu.ageing", duration, pools[0].ageing_us, "10ms", 0, HOUR,
	       "the wait after which a job of low priority gets turns"),
	NUMBER("pool.cpu.watchdog", duration, pools[0].watchdog_us, "10s", 0, 24 * HOUR,
	       "the run after which a job is stuck; 0 for none"),
	NUMBER("pool.blocking.threads", count, pools[1].threads, "4", 1, POOL_MAX_THREADS,
	       "threads for calls that block"),
	NUMBER("pool.blocking.depth", count, pools[1].depth, "1024", 1, MI,
	       "jobs that each worker may have on the pool"),
	NUMBER("pool.blocking.ageing", duration, pools[1].ageing_us, "10ms", 0, HOUR,
	       "the wait after which a job of low priority gets turns"),
	NUMBER("pool.blocking.watchdog", duration, pools[1].watchdog_us, "120s", 0, 24 * HOUR,
	       "the run after which a job is stuck; 0 for none"),
};

const size_t config_table_size = RTE_DIM(config_table);
