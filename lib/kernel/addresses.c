/* Following the addresses that Linux has, since those decide which of Gyre's are shared. */
#include "kernel/kernel.h"
#include "machine/sysfs.h"

#include <gyre/log.h>

#include <ifaddrs.h>
#include <linux/rtnetlink.h>
#include <poll.h>

/* It covers IPv6 too. */
#define LOCAL_PORT_RANGE "/proc/sys/net/ipv4/ip_local_port_range"

int addresses_watch(void)
{
	struct sockaddr_nl groups = {.nl_family = AF_NETLINK,
				     .nl_groups = RTMGRP_IPV4_IFADDR | RTMGRP_IPV6_IFADDR};
	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, NETLINK_ROUTE);

	if (fd < 0)
		return -errno;
	if (bind(fd, (struct sockaddr *)&groups, sizeof(groups)) == 0)
		return fd;

	int err = -errno;

	close(fd);
	return err;
}

static bool read_address(const struct sockaddr *address, struct ip_addr *ip)
{
	if (address && address->sa_family == AF_INET)
		*ip = ip_from_v4(((const struct sockaddr_in *)address)->sin_addr.s_addr);
	else if (address && address->sa_family == AF_INET6)
		memcpy(ip, &((const struct sockaddr_in6 *)address)->sin6_addr, sizeof(*ip));
	else
		return false;
	return true;
}

static void warn_if_ports_overlap(struct kernel *kernel)
{
	struct port_range ours = kernel->settings->ports;
	char text[32], *rest;

	if (kernel->has_warned_of_ports || !sysfs_text(text, sizeof(text), LOCAL_PORT_RANGE))
		return;

	unsigned long first = strtoul(text, &rest, 10), last = strtoul(rest, NULL, 10);

	kernel->has_warned_of_ports = first <= ours.last && ours.first <= last;
	if (kernel->has_warned_of_ports)
		gyre_log(GYRE_LOG_WARNING,
			 "kernel.ports (%u-%u) overlaps net.ipv4.ip_local_port_range (%lu-%lu), so "
			 "Gyre's outgoing connections may break Linux's; change one of them",
			 ours.first, ours.last, first, last);
}

static void warn_of_room(struct kernel *kernel)
{
	if (!kernel->has_warned_of_room)
		gyre_log(GYRE_LOG_WARNING, "Linux has too many addresses to follow, so a raw hook "
					   "would take the frames for some of them");
	kernel->has_warned_of_room = true;
}

/* An address that Linux keeps is never unmarked, even for a moment. */
static void mark_addresses(struct kernel *kernel, struct claims *claims, const struct ifaddrs *list,
			   bool is_whole)
{
	bool is_listed[CLAIM_SLOTS] = {0};
	struct ip_addr ip;

	for (; list; list = list->ifa_next) {
		if (!read_address(list->ifa_addr, &ip))
			continue;

		struct claimed_address *address = claims_add_address(claims, ip.words);

		if (!address) {
			warn_of_room(kernel);
			continue;
		}
		is_listed[address - claims->addresses] = true;
		CLAIM_SET(address->is_linuxs, true);
		if (address->owner && !ip_is_link_local(&ip))
			warn_if_ports_overlap(kernel);
	}
	for (unsigned int i = 0; is_whole && i < CLAIM_SLOTS; i++)
		if (!is_listed[i] && claims->addresses[i].is_linuxs)
			CLAIM_SET(claims->addresses[i].is_linuxs, false);
}

/* The messages only say that something changed. Reading the whole list also covers lost ones. */
int addresses_refresh(struct kernel *kernel)
{
	struct ifaddrs *list;
	char message;

	while (recv(kernel->netlink_fd, &message, sizeof(message), 0) >= 0 || errno == ENOBUFS)
		;
	if (getifaddrs(&list) < 0)
		return -errno;

	/* A change during the reading can hide any address. Its message will bring us back here. */
	bool is_whole = poll(&(struct pollfd){kernel->netlink_fd, POLLIN, 0}, 1, 0) == 0;

	for (unsigned int i = 0; i < GYRE_PORTS_MAX; i++)
		if (kernel->ports[i].claims)
			mark_addresses(kernel, kernel->ports[i].claims, list, is_whole);
	freeifaddrs(list);
	return 0;
}
