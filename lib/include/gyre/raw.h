/*
 * Whole Ethernet frames, for protocols that the stack does not speak, such as LLDP. A frame runs
 * from its destination MAC to the end of its payload: the device adds and removes the FCS.
 *
 * The calls that take no port act on port 0. Each has a twin, at the end, for any port.
 */
#ifndef GYRE_RAW_H
#define GYRE_RAW_H

#include <gyre/addr.h>
#include <gyre/port.h>
#include <gyre/worker.h>

#include <sys/uio.h>

GYRE_BEGIN_DECLS

#define GYRE_MAC_BYTES 6

/* Returns true to take the frame, so that the stack never sees it. frame is valid for the call. */
typedef bool gyre_raw_fn(struct gyre_worker *worker, const void *frame, size_t len, void *arg);

/*
 * Sets a hook that is shown each frame of this worker's receive queue, before any check or
 * steering. It stays until it is replaced or the service has stopped; a NULL fn removes it. The
 * device picks a frame's queue, so set a hook on every worker. A NIC may already have removed the
 * VLAN tag of net.vlan. On a port that Linux shares, frames for Linux's addresses stay Linux's.
 */
void gyre_raw_set_hook(struct gyre_worker *worker, gyre_raw_fn *fn, void *arg);

/*
 * Copies one frame to the transmit queue. Gyre adds no VLAN tag and no checksum. On a NIC, a frame
 * of under 60 bytes is padded with zeroes.
 *   -EAGAIN     the queue is full
 *   -EMSGSIZE   shorter than an Ethernet header, or longer than net.mtu with a header and a tag
 *   -ESHUTDOWN  the service has stopped
 */
int gyre_raw_send(struct gyre_worker *worker, const void *frame, size_t len);

/* The limits of gyre_raw_send_in_place(). */
#define GYRE_RAW_BURST_MAX ((size_t)32)
#define GYRE_RAW_IN_PLACE_MAX ((size_t)2048)

/*
 * Sends frames without a copy. Set each iov_len; Gyre queues all count frames or none, and sets
 * each iov_base. Write every byte there before your next call to Gyre, and before the callback
 * returns. Besides the errors of gyre_raw_send(), it returns:
 *   -EINVAL    count is above GYRE_RAW_BURST_MAX
 *   -EMSGSIZE  a frame is longer than GYRE_RAW_IN_PLACE_MAX
 */
int gyre_raw_send_in_place(struct gyre_worker *worker, struct iovec *frames, size_t count);

/* Gets the device's MAC address. */
void gyre_raw_mac(const struct gyre_worker *worker, uint8_t mac[GYRE_MAC_BYTES]);

/*
 * Gets the MAC address that packets for remote go to: remote's own, or a router's. If it is not
 * known, this starts ARP or neighbour discovery.
 *   -EINPROGRESS   there is no answer yet; call again later
 *   -EHOSTUNREACH  no answer came; a later call asks again
 *   -ENETUNREACH   remote is on none of our subnets, and there is no gateway
 *   -EINVAL        remote is not another host's unicast address
 *   -ESHUTDOWN     the service has stopped
 */
int gyre_raw_next_hop(struct gyre_worker *worker, const struct gyre_addr *remote,
		      uint8_t mac[GYRE_MAC_BYTES]);

/* Return the values of net.mtu and net.vlan. A VLAN of 0 means none. */
size_t gyre_raw_mtu(const struct gyre_worker *worker);
uint16_t gyre_raw_vlan(const struct gyre_worker *worker);

/*
 * Any thread. Returns the link's speed in bits a second, or 0 for a virtual device, a link that is
 * down, or a driver that reports no speed.
 */
uint64_t gyre_raw_link_speed(const struct gyre_worker *worker);

/*
 * The same calls for any port, whose number must be below gyre_port_count(). Each port has its own
 * hook and its own transmit queue, so -EAGAIN on one says nothing about another. The next hop is
 * found by that port's subnets and routes alone.
 */
void gyre_raw_port_set_hook(struct gyre_worker *worker, unsigned int port, gyre_raw_fn *fn,
			    void *arg);
int gyre_raw_port_send(struct gyre_worker *worker, unsigned int port, const void *frame,
		       size_t len);
int gyre_raw_port_send_in_place(struct gyre_worker *worker, unsigned int port, struct iovec *frames,
				size_t count);
void gyre_raw_port_mac(const struct gyre_worker *worker, unsigned int port,
		       uint8_t mac[GYRE_MAC_BYTES]);
int gyre_raw_port_next_hop(struct gyre_worker *worker, unsigned int port,
			   const struct gyre_addr *remote, uint8_t mac[GYRE_MAC_BYTES]);
size_t gyre_raw_port_mtu(const struct gyre_worker *worker, unsigned int port);
uint16_t gyre_raw_port_vlan(const struct gyre_worker *worker, unsigned int port);

/* Any thread, like gyre_raw_link_speed(). */
uint64_t gyre_raw_port_link_speed(const struct gyre_worker *worker, unsigned int port);

/*
 * Returns how many frames, raw or not, this worker has dropped from a port's transmit queue. It
 * drops them all when the device has taken none for 100 ms, as happens without a link.
 */
uint64_t gyre_raw_port_dropped(const struct gyre_worker *worker, unsigned int port);

GYRE_END_DECLS

#endif
