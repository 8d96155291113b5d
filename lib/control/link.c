/* Noticing that the link has gone down, come up, or moved to another member of a bond. */
#include "control/link.h"

#include "observe/log_output.h"

/*
 * This is RFC 5227's ANNOUNCE_INTERVAL. We announce twice, because the first announcement may leave
 * before a switch or a bond has started forwarding.
 */
#define ANNOUNCE_INTERVAL_US (2 * GYRE_SEC)

static void announce(struct dataplane *dataplane, struct device *device)
{
	inbox_request(&dataplane->group.lifecycle.inboxes[0], REQUEST_ANNOUNCEMENT(device->index));
}

void link_announce(struct dataplane *dataplane, struct device *device, uint64_t now_us)
{
	announce(dataplane, device);
	device->announce_again_us = device->port.is_nic ? now_us + ANNOUNCE_INTERVAL_US : 0;
}

void link_test_queues(struct dataplane *dataplane, struct device *device)
{
	for (unsigned int i = 0; i < device->port.queues; i++)
		atomic_store(&dataplane->loops[i].flushes[device->index].is_test_wanted, true);
}

void link_check(struct dataplane *dataplane, struct device *device, bool is_ready, uint64_t now_us)
{
	const struct port *port = &device->port;

	if (port->is_down)
		return;

	struct link_state was = device->link, now = port_link_state(port);

	if (now.is_up != was.is_up && is_ready && port->is_nic)
		log_say(GYRE_LOG_WARNING, "%sthe link is %s", device->prefix,
			now.is_up ? "up" : "down");

	/*
	 * A virtual function that was not told of its physical function's reset sees only that the
	 * link goes down and comes back. It then receives nothing, so an idle server would never
	 * notice that its queues have stopped.
	 */
	if (now.is_up && !was.is_up && is_ready)
		link_test_queues(dataplane, device);
	if (!now.is_up) {
		device->announce_again_us = 0;
	} else if (!was.is_up || now.members_up != was.members_up) {
		link_announce(dataplane, device, now_us);
	} else if (device->announce_again_us && now_us >= device->announce_again_us) {
		announce(dataplane, device);
		device->announce_again_us = 0;
	}
	atomic_store(&dataplane->group.link_mbps[device->index], now.mbps);
	device->link = now;
}
