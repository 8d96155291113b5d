/* Opening the TAP interface that stands for a port in Linux, and making frames fit for it. */
#include "kernel/judge.h"
#include "kernel/kernel.h"
#include "wire/checksum.h"

#include <fcntl.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <sys/ioctl.h>

/* Only what differs is set, so an interface that root has prepared needs no capability. */
static int set_mtu_and_raise(struct ifreq request, int mtu)
{
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return -errno;

	int result = ioctl(fd, SIOCGIFMTU, &request);

	if (result == 0 && request.ifr_mtu != mtu) {
		request.ifr_mtu = mtu;
		result = ioctl(fd, SIOCSIFMTU, &request);
	}
	if (result == 0)
		result = ioctl(fd, SIOCGIFFLAGS, &request);
	if (result == 0 && !(request.ifr_flags & IFF_UP)) {
		request.ifr_flags |= IFF_UP;
		result = ioctl(fd, SIOCSIFFLAGS, &request);
	}

	int err = result < 0 ? -errno : 0;

	close(fd);
	return err;
}

static int attach(int fd, const char *name, const struct netif *netif)
{
	struct ifreq request = {.ifr_flags = IFF_TAP | IFF_NO_PI};

	snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", name);
	if (ioctl(fd, TUNSETIFF, &request) < 0)
		return -errno;
	request.ifr_hwaddr.sa_family = ARPHRD_ETHER;
	memcpy(request.ifr_hwaddr.sa_data, &netif->mac, sizeof(netif->mac));
	if (ioctl(fd, SIOCSIFHWADDR, &request) < 0)
		return -errno;
	return set_mtu_and_raise(request, (int)netif->settings.mtu);
}

int tap_open(const char *name, const struct netif *netif, struct error *error)
{
	int fd = open("/dev/net/tun", O_RDWR | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0)
		return error_set(error, -errno, "can't open /dev/net/tun for kernel.tap: %m");

	int err = attach(fd, name, netif);

	if (err == 0)
		return fd;
	close(fd);
	return error_set(error, err, "can't use %s as kernel.tap: %s; %s", name, strerror(-err),
			 err == -EPERM
				 ? "run with CAP_NET_ADMIN, or have root make it for this "
				   "user, give it net.mtu and bring it up"
				 : "give a new name, or that of an unused TAP with one queue");
}

/*
 * A virtual NIC may deliver a packet from the same host with only the pseudo-header's sum in its
 * TCP or UDP checksum. Linux would drop that when it comes from a TAP.
 */
void tap_finish_checksum(uint8_t *frame, size_t len)
{
	struct view view = {frame, frame + len};
	uint32_t vlan = 0, offset, type = skip_ether(view, &vlan, &offset);
	const uint8_t *ip = view_at(view, offset, 20);

	if (!ip || (type != TYPE_IPV4 && type != TYPE_IPV6))
		return;

	bool is_v4 = type == TYPE_IPV4;
	struct transport_place place = is_v4 ? skip_ipv4(ip, offset) : skip_ipv6(view, ip, offset);
	size_t end = offset + (is_v4 ? judge_u16(ip + 2) : 40 + judge_u16(ip + 4));
	size_t field = place.offset + (place.protocol == NEXT_TCP
					       ? offsetof(struct rte_tcp_hdr, cksum)
					       : offsetof(struct rte_udp_hdr, dgram_cksum));

	if ((place.protocol != NEXT_TCP && place.protocol != NEXT_UDP) || place.is_fragment ||
	    end > len || field + sizeof(uint16_t) > end)
		return;

	uint16_t checksum =
		checksum_finish(checksum_bytes(frame + place.offset, end - place.offset));

	memcpy(frame + field, &checksum, sizeof(checksum));
}
