/*
 * Putting the filter on an AF_XDP device.
 *
 * DPDK's driver loads the filter, because it must put its sockets in the filter's map. But it
 * attaches a program in a way that outlives a crash. So we take the filter off, and attach it again
 * by a BPF link, which Linux undoes however the process ends.
 */
#include "kernel/kernel.h"

#include "port/descriptors.h"
#include "port/settings.h"
#include "wire/ether.h"

#include <linux/bpf.h>
#include <linux/filter.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <linux/rtnetlink.h>
#include <netinet/icmp6.h>
#include <netinet/ip6.h>
#include <sys/mman.h>
#include <sys/syscall.h>

/* The compiled filter.bpf.c. It is empty if the build had no clang. */
extern const unsigned char xdp_filter_object[];
extern const unsigned int xdp_filter_object_bytes;

bool xdp_is_filtered(const struct kernel_settings *settings, const char *devargs)
{
	char unused[1];

	return settings->filter && devargs && name_starts(devargs, "net_af_xdp") &&
	       !port_argument(devargs, "xdp_prog", unused, sizeof(unused));
}

/* The driver opens the file only when a port starts, so it stays open for the process's life. */
int xdp_offer_filter(const char **path, struct error *error)
{
	static char own_path[32];

	*path = own_path;
	if (own_path[0])
		return 0;
	if (xdp_filter_object_bytes == 0)
		return error_set(error, -ENOTSUP,
				 "this build has no XDP filter; build it with clang installed, or "
				 "set kernel.filter = no to take every frame away from Linux");

	int fd = memfd_create("gyre-filter", MFD_CLOEXEC);

	if (fd < 0 || write(fd, xdp_filter_object, xdp_filter_object_bytes) !=
			      (ssize_t)xdp_filter_object_bytes)
		return error_set(error, -EIO, "can't make a file of the XDP filter: %m");
	snprintf(own_path, sizeof(own_path), "/proc/self/fd/%d", fd);
	return 0;
}

static int call_bpf(enum bpf_cmd command, union bpf_attr *attributes)
{
	int result = (int)syscall(SYS_bpf, command, attributes, sizeof(*attributes));

	return result < 0 ? -errno : result;
}

static bool is_of_kind(int fd, const void *kind)
{
	char path[32], target[32] = "";

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return readlink(path, target, sizeof(target) - 1) > 0 && strcmp(target, kind) == 0;
}

/* Returns the id of the program or map if it has this name, or else 0. */
static uint32_t id_if_named(int fd, bool is_map, const char *name)
{
	union {
		struct bpf_map_info map;
		struct bpf_prog_info program;
	} info;
	union bpf_attr query;

	memset(&info, 0, sizeof(info));
	memset(&query, 0, sizeof(query));
	query.info.bpf_fd = fd;
	query.info.info_len = sizeof(info);
	query.info.info = (uintptr_t)&info;
	if (call_bpf(BPF_OBJ_GET_INFO_BY_FD, &query) < 0 ||
	    strcmp(is_map ? info.map.name : info.program.name, name) != 0)
		return 0;
	return is_map ? info.map.id : info.program.id;
}

/* Finds the driver's descriptor. Each port loads a filter of its own, and ids rise. */
static int find_newest(bool is_map, const char *name)
{
	int fds[256], newest = -ENOENT;
	uint32_t highest = 0;
	unsigned int count =
		descriptors_find(is_of_kind, is_map ? "anon_inode:bpf-map" : "anon_inode:bpf-prog",
				 fds, RTE_DIM(fds));

	if (count >= RTE_DIM(fds))
		return -EMFILE;
	for (unsigned int i = 0; i < count; i++) {
		uint32_t id = id_if_named(fds[i], is_map, name);

		if (id > highest) {
			highest = id;
			newest = fds[i];
		}
	}
	return newest;
}

/* Does what "ip link set DEVICE xdp off" does. */
static int detach(unsigned int interface)
{
	struct {
		struct nlmsghdr header;
		struct ifinfomsg link;
		struct nlattr xdp, program;
		int fd;
	} request = {
		.header = {sizeof(request), RTM_SETLINK, NLM_F_REQUEST | NLM_F_ACK, 0, 0},
		.link.ifi_index = (int)interface,
		.xdp = {2 * sizeof(struct nlattr) + sizeof(int), NLA_F_NESTED | IFLA_XDP},
		.program = {sizeof(struct nlattr) + sizeof(int), IFLA_XDP_FD},
		.fd = -1,
	};
	struct {
		struct nlmsghdr header;
		struct nlmsgerr result;
	} reply;
	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);

	if (fd < 0)
		return -errno;

	int err =
		send(fd, &request, sizeof(request), 0) < 0 || recv(fd, &reply, sizeof(reply), 0) < 0
			? -errno
			: reply.result.error;

	close(fd);
	return err;
}

int xdp_adopt_filter(struct kernel_port *port, unsigned int interface)
{
	int program = find_newest(false, "gyre_filter"), map = find_newest(true, "gyre_claims");
	union bpf_attr link;

	if (program < 0 || map < 0)
		return program < 0 ? program : map;

	void *claims =
		mmap(NULL, sizeof(struct claims), PROT_READ | PROT_WRITE, MAP_SHARED, map, 0);

	if (claims == MAP_FAILED)
		return -errno;
	port->claims = claims;
	memset(&link, 0, sizeof(link));
	link.link_create.prog_fd = program;
	link.link_create.target_ifindex = interface;
	link.link_create.attach_type = BPF_XDP;
	port->filter_fd = detach(interface) ?: call_bpf(BPF_LINK_CREATE, &link);
	return RTE_MIN(port->filter_fd, 0);
}

/* The socket gets the ARP and NDP that Linux receives on the VLAN, with their tags taken off. */
int xdp_open_neighbour_socket(unsigned int interface, uint16_t vlan)
{
	enum { NEXT_HEADER = ETH_HLEN + offsetof(struct ip6_hdr, ip6_nxt) };
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, SKF_AD_OFF + SKF_AD_VLAN_TAG_PRESENT),
		BPF_JUMP(BPF_JMP | BPF_JEQ, 0, 2, 0),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, SKF_AD_OFF + SKF_AD_VLAN_TAG),
		BPF_STMT(BPF_ALU | BPF_AND, VLAN_ID_MASK),
		BPF_JUMP(BPF_JMP | BPF_JEQ, vlan, 0, 9),
		BPF_STMT(BPF_LD | BPF_H | BPF_ABS, offsetof(struct ethhdr, h_proto)),
		BPF_JUMP(BPF_JMP | BPF_JEQ, ETH_P_ARP, 6, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ, ETH_P_IPV6, 0, 6),
		BPF_STMT(BPF_LD | BPF_B | BPF_ABS, NEXT_HEADER),
		BPF_JUMP(BPF_JMP | BPF_JEQ, IPPROTO_ICMPV6, 0, 4),
		BPF_STMT(BPF_LD | BPF_B | BPF_ABS, ETH_HLEN + sizeof(struct ip6_hdr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ, ND_NEIGHBOR_SOLICIT, 1, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ, ND_NEIGHBOR_ADVERT, 0, 1),
		BPF_STMT(BPF_RET, ETH_FRAME_LEN),
		BPF_STMT(BPF_RET, 0),
	};
	struct sock_fprog filter = {RTE_DIM(steps), steps};
	struct sockaddr_ll address = {.sll_family = AF_PACKET,
				      .sll_protocol = htons(ETH_P_ALL),
				      .sll_ifindex = (int)interface};
	int fd = socket(AF_PACKET, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), on = 1;

	if (fd < 0)
		return -errno;
	if (setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof(filter)) == 0 &&
	    setsockopt(fd, SOL_PACKET, PACKET_IGNORE_OUTGOING, &on, sizeof(on)) == 0 &&
	    bind(fd, (struct sockaddr *)&address, sizeof(address)) == 0)
		return fd;

	int err = -errno;

	close(fd);
	return err;
}
