/* The Linux interface behind a virtual device, and what its driver leaves undone there. */
#ifndef GYRE_PORT_INTERFACE_H
#define GYRE_PORT_INTERFACE_H

#include <stdbool.h>

#include <rte_ether.h>

struct interface {
	unsigned int index; /* or 0 */
	int tap_fd;	    /* the driver's, or -1. A TAP device may move to another namespace. */
	int group_fd;	    /* a socket that keeps the interface in our multicast groups, or -1 */
};

/* Call once the driver has opened it. A device without an interface is never gone. */
void interface_find(struct interface *interface, const char *devargs);
void interface_close(const struct interface *interface);

/* No driver reports that its interface has been deleted. */
bool interface_is_gone(const struct interface *interface);

/* Opens the filter of the NIC behind it, which AF_XDP's driver can't. Returns a negative errno. */
int interface_join(struct interface *interface, const struct rte_ether_addr *groups,
		   unsigned int count);

#endif
