/*
 * Sharing ports with Linux, which gets the frames that Gyre does not claim (net/claims.h).
 *
 * On AF_XDP, a filter in Linux sorts the frames before any worker sees them. On another device the
 * workers sort them, and Linux gets its share through a TAP interface. One thread, which is no
 * worker, makes all the system calls. Frames cross between it and the workers in channels.
 */
#ifndef GYRE_KERNEL_KERNEL_H
#define GYRE_KERNEL_KERNEL_H

#include "base/error.h"
#include "base/inbox.h"
#include "kernel/settings.h"
#include "mem/channel.h"
#include "net/netif.h"

#include <gyre/port.h>

#include <pthread.h>

/* The kind of a record for Linux has the port's number, two flags, and in its low half a tag. */
#define KERNEL_PORT_SHIFT 18
#define KERNEL_LACKS_CHECKSUM (1U << 17)
#define KERNEL_HAD_TAG (1U << 16) /* the device took that VLAN tag off */

struct kernel_port {
	struct claims *claims; /* NULL if the port is not shared */
	const char *tap;       /* the interface's name, or NULL if the port has the filter */
	int fd;		       /* the TAP, or a packet socket that hears ARP and NDP; or -1 */
	int filter_fd;	       /* Linux removes the filter when this is closed; or -1 */

	/* To the first worker: frames to transmit from a TAP, or else frames to receive. */
	struct rte_ring *from_linux;
};

struct kernel {
	const struct kernel_settings *settings;
	struct kernel_port ports[GYRE_PORTS_MAX];
	struct rte_ring *to_linux[MAX_WORKERS]; /* indexed by worker; NULL without a TAP */
	struct inbox *first_worker;
	atomic_uint refused; /* frames that a TAP did not take, which the first worker counts */

	bool is_running;
	atomic_bool must_stop;
	pthread_t thread;
	int netlink_fd;
	bool has_warned_of_ports, has_warned_of_room;
	alignas(RTE_CACHE_LINE_SIZE) struct doorbell bell;
};

/*
 * The struct must start zeroed. Call one of the first two for each shared port, once its device has
 * started, and then kernel_start(). That does nothing if no port is shared.
 */
int kernel_add_filter(struct kernel *kernel, const struct netif *netif, unsigned int interface,
		      struct error *error);
int kernel_add_tap(struct kernel *kernel, const struct netif *netif, const char *name,
		   struct error *error);
int kernel_start(struct kernel *kernel, const struct kernel_settings *settings,
		 struct inbox *first_worker, unsigned int workers, struct error *error);

/* Ends the thread and removes the filters. Call it before the devices close; twice does no harm. */
void kernel_stop(struct kernel *kernel);

/* Frees the memory, once no worker runs. */
void kernel_destroy(struct kernel *kernel);

/* xdp.c. Whether Gyre puts its filter on this device. */
bool xdp_is_filtered(const struct kernel_settings *settings, const char *devargs);

/* Makes the filter available as a file, for the driver's xdp_prog= argument. */
int xdp_offer_filter(const char **path, struct error *error);

/* The rest is for the files of this folder. */
int xdp_adopt_filter(struct kernel_port *port, unsigned int interface);
int xdp_open_neighbour_socket(unsigned int interface, uint16_t vlan);
int tap_open(const char *name, const struct netif *netif, struct error *error);
void tap_finish_checksum(uint8_t *frame, size_t len);

/* addresses.c. The first returns a socket that is readable when the second has work to do. */
int addresses_watch(void);
int addresses_refresh(struct kernel *kernel);

void *kernel_thread_run(void *kernel);

#endif
