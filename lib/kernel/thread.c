/* The thread that moves frames between the workers' channels and Linux. */
#include "kernel/judge.h"
#include "kernel/kernel.h"
#include "wire/ether.h"

#include <gyre/log.h>

#include <poll.h>
#include <sys/prctl.h>

/* This is above any net.mtu, so a frame that a read cuts short is dropped as too long. */
#define FRAME_BYTES (16 << 10)
#define TAG_BYTES sizeof(struct rte_vlan_hdr)
#define MAC_PAIR_BYTES (2 * (size_t)RTE_ETHER_ADDR_LEN)
#define RETRY_MS 1000

/* Linux gets the frame as it was on the wire, so a tag that the device took off is put back. */
static bool write_to_tap(const struct kernel *kernel, struct record *record)
{
	int fd = kernel->ports[record->kind >> KERNEL_PORT_SHIFT].fd;
	uint8_t buffer[TAG_BYTES + FRAME_BYTES], *frame = buffer + TAG_BYTES;
	uint16_t tag[] = {htons(RTE_ETHER_TYPE_VLAN), htons((uint16_t)record->kind)};
	size_t len = record->len;

	if (len < RTE_ETHER_HDR_LEN || len > FRAME_BYTES)
		return false;
	record_read(record, frame, len);
	if (record->kind & KERNEL_LACKS_CHECKSUM)
		tap_finish_checksum(frame, len);
	if (record->kind & KERNEL_HAD_TAG) {
		frame = memmove(buffer, frame, MAC_PAIR_BYTES);
		memcpy(frame + MAC_PAIR_BYTES, tag, TAG_BYTES);
		len += TAG_BYTES;
	}
	return write(fd, frame, len) >= 0;
}

/* Gives Linux a burst from each worker, and returns how many frames there were. */
static unsigned int pass_to_linux(struct kernel *kernel)
{
	unsigned int count = 0, refused = 0;
	struct record record;

	for (unsigned int i = 0; i < MAX_WORKERS && kernel->to_linux[i]; i++) {
		for (unsigned int n = 0; n < BURST && channel_open(kernel->to_linux[i], &record);
		     n++, count++) {
			refused += !write_to_tap(kernel, &record);
			channel_close(kernel->to_linux[i], &record);
		}
	}
	if (refused > 0) {
		atomic_fetch_add(&kernel->refused, refused);
		inbox_request(kernel->first_worker, REQUEST_KERNEL);
	}
	return count;
}

/* While the channel is full, frames wait in Linux's own queue. */
static bool can_take_frame(const struct kernel_port *port)
{
	return port->claims && port->fd >= 0 && channel_has_room(port->from_linux, 1, FRAME_BYTES);
}

static void take_from_linux(struct kernel *kernel, struct kernel_port *port)
{
	uint8_t frame[FRAME_BYTES];
	bool has_put = false;

	for (unsigned int n = 0; n < BURST && can_take_frame(port); n++) {
		ssize_t len = read(port->fd, frame, sizeof(frame));

		if (len < 0 && errno == EBADFD && port->tap) {
			gyre_log(GYRE_LOG_WARNING,
				 "%s has been deleted, so Linux is cut off until a restart",
				 port->tap);
			close(port->fd);
			port->fd = -1;
		}
		if (len < 0)
			break;
		if (!port->tap && judge_frame(port->claims, (struct view){frame, frame + len},
					      port->claims->vlan) != FOR_BOTH)
			continue;
		for (; len < MIN_FRAME_BYTES; len++)
			frame[len] = 0;
		has_put |= channel_put(port->from_linux, 0, frame, len);
	}
	if (has_put)
		inbox_request(kernel->first_worker, REQUEST_KERNEL);
}

void *kernel_thread_run(void *arg)
{
	enum { BELL = GYRE_PORTS_MAX, NETLINK, DESCRIPTORS };
	struct kernel *kernel = arg;
	struct pollfd fds[DESCRIPTORS] = {
		[BELL] = {kernel->bell.fd, POLLIN, 0}, [NETLINK] = {kernel->netlink_fd, POLLIN, 0}};
	bool is_stale = false; /* the last look at Linux's addresses failed */

	prctl(PR_SET_NAME, "gyre-kernel");
	for (;;) {
		bool is_idle = pass_to_linux(kernel) == 0;

		/* The bell stays unarmed while frames keep coming, to spare the workers a call. */
		if (is_idle) {
			doorbell_arm(&kernel->bell);
			is_idle = pass_to_linux(kernel) == 0;
		}
		if (atomic_load(&kernel->must_stop))
			return NULL;
		for (unsigned int i = 0; i < GYRE_PORTS_MAX; i++)
			fds[i] = (struct pollfd){
				can_take_frame(&kernel->ports[i]) ? kernel->ports[i].fd : -1,
				POLLIN, 0};

		int ready = poll(fds, DESCRIPTORS, !is_idle ? 0 : is_stale ? RETRY_MS : -1);

		doorbell_disarm(&kernel->bell);
		if (ready < 0)
			continue;
		if (fds[BELL].revents)
			doorbell_wait(&kernel->bell);
		if (fds[NETLINK].revents || (is_stale && is_idle))
			is_stale = addresses_refresh(kernel) < 0;
		for (unsigned int i = 0; i < GYRE_PORTS_MAX; i++)
			if (fds[i].revents)
				take_from_linux(kernel, &kernel->ports[i]);
	}
}
