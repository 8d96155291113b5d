/*
 * The XDP program, which runs in Linux. It sends what Gyre claims to the AF_XDP sockets. clang
 * compiles it for BPF, and the result is built into libgyre.
 */
#include "kernel/judge.h"

/* These are from Linux's ABI. <linux/bpf.h> would need the headers of a real architecture. */
enum { XDP_PASS = 2, MAP_TYPE_ARRAY = 2, MAP_TYPE_XSKMAP = 17, MAP_MMAPABLE = 1 << 10 };

struct xdp_md {
	uint32_t data, data_end, data_meta, ingress_ifindex, rx_queue_index;
};

/* BPF names its helpers by number. */
static void *(*const map_lookup)(void *map, const void *key) = (void *)1;
static long (*const redirect_map)(void *map, uint64_t key, uint64_t otherwise) = (void *)51;

#define MAX_QUEUES 1024

/* libbpf reads each number from the length of an array. */
#define MAP(name, map_type, entries, value_bytes, flags) \
	struct {                                         \
		int (*type)[map_type];                   \
		int (*max_entries)[entries];             \
		int (*key_size)[sizeof(uint32_t)];       \
		int (*value_size)[value_bytes];          \
		int (*map_flags)[flags];                 \
	} name __attribute__((section(".maps"), used))

/* DPDK's driver puts its sockets in the map of this name. */
MAP(xsks_map, MAP_TYPE_XSKMAP, MAX_QUEUES, sizeof(int), 0);
MAP(gyre_claims, MAP_TYPE_ARRAY, 1, sizeof(struct claims), MAP_MMAPABLE);

int gyre_filter(struct xdp_md *frame);

/* XDP can't copy a frame. One that is for both goes to Linux, and thread.c gets it from there. */
__attribute__((section("xdp"))) int gyre_filter(struct xdp_md *frame)
{
	uint32_t only = 0;
	struct claims *claims = map_lookup(&gyre_claims, &only);
	struct view view = {(void *)(uintptr_t)frame->data, (void *)(uintptr_t)frame->data_end};

	if (!claims || judge_frame(claims, view, 0) != FOR_GYRE)
		return XDP_PASS;
	return (int)redirect_map(&xsks_map, frame->rx_queue_index, XDP_PASS);
}
