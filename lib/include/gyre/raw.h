/*
 * Whole Ethernet frames, for protocols that the stack does not speak, such as LLDP. A frame runs
 * from its destination MAC to the end of its payload: the device adds and removes the FCS.
 */
#ifndef GYRE_RAW_H
#define GYRE_RAW_H

#include <gyre/addr.h>
#include <gyre/worker.h>

#include <sys/uio.h>

GYRE_BEGIN_DECLS

#define GYRE_MAC_BYTES 6

/* Returns true to take the frame, which the stack then never sees. It lasts for the call. */
typedef bool gyre_raw_fn(struct gyre_worker *worker, const void *frame, size_t len, void *arg);

/*
 * Shows fn each frame of this worker's receive queue, unchecked and before any steering, until it
 * is replaced or the service has stopped. NULL removes it. The device picks the queue, so set one
 * on every worker. A NIC may have removed the tag of net.vlan.
 */
void gyre_raw_set_hook(struct gyre_worker *worker, gyre_raw_fn *fn, void *arg);

/*
 * Copies one frame to the transmit queue. It leaves as it is, without a tag or a checksum of
 * Gyre's. On a NIC, one of under 60 bytes is padded with zeroes.
 *   -EAGAIN     the queue is full
 *   -EMSGSIZE   shorter than an Ethernet header, or longer than net.mtu with a header and a tag
 *   -ESHUTDOWN  the service has stopped
 */
int gyre_raw_send(struct gyre_worker *worker, const void *frame, size_t len);

/* The limits of gyre_raw_send_in_place(). */
#define GYRE_RAW_BURST_MAX ((size_t)32)
#define GYRE_RAW_IN_PLACE_MAX ((size_t)2048)

/*
 * The same without the copy, for all of count frames or none. Set each iov_len; Gyre queues the
 * frames and sets each iov_base. Write every byte there before your next call to Gyre, and before
 * the callback returns. Also -EINVAL for too many, and -EMSGSIZE for one that is too long.
 */
int gyre_raw_send_in_place(struct gyre_worker *worker, struct iovec *frames, size_t count);

/* The device's MAC address. */
void gyre_raw_mac(const struct gyre_worker *worker, uint8_t mac[GYRE_MAC_BYTES]);

/*
 * The MAC address that packets for remote go to: its own, or a router's. Asks the link if need be.
 *   -EINPROGRESS   there is no answer yet; call again later
 *   -EHOSTUNREACH  none came; a later call asks again
 *   -ENETUNREACH   remote is on none of our subnets, and there is no gateway
 *   -EINVAL        remote is not another host's unicast address
 *   -ESHUTDOWN     the service has stopped
 */
int gyre_raw_next_hop(struct gyre_worker *worker, const struct gyre_addr *remote,
		      uint8_t mac[GYRE_MAC_BYTES]);

/* net.mtu, and net.vlan, which is 0 for none. */
size_t gyre_raw_mtu(const struct gyre_worker *worker);
uint16_t gyre_raw_vlan(const struct gyre_worker *worker);

/* Any thread. In bits a second; 0 for a virtual device, or a link that is down or does not say. */
uint64_t gyre_raw_link_speed(const struct gyre_worker *worker);

GYRE_END_DECLS

#endif
