/*
 * Listening for gyre-ctl, and admitting only root and the server's own user.
 *
 * The address is abstract, so it is private to the network namespace, needs no directory and
 * disappears with the process. Any user may bind any abstract name, so ours ends in a random number
 * that nobody can take first.
 */
#include "control/ctl/client.h"
#include "control/ctl/query.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <sodium.h>

#define MAX_CLIENTS 32
#define SWEEP_INTERVAL_US GYRE_SEC

_Static_assert(MAX_WORKERS <= CTL_MAX_WORKERS, "gyre-ctl must have room for every worker");

static void on_sweep(struct ticker *ticker, uint64_t now_us)
{
	struct ctl *ctl = container_of(ticker, struct ctl, sweeper);

	for (struct list *link = ctl->clients.next, *next; link != &ctl->clients; link = next) {
		next = link->next;
		client_check_timeout(container_of(link, struct client, link), now_us);
	}
	events_change(ctl->events, &ctl->listener, EPOLLIN);
	if (ctl->client_count == 0)
		events_stop_ticker(ticker);
}

static bool is_allowed(int fd)
{
	struct ucred peer;
	socklen_t len = sizeof(peer);

	return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &len) == 0 &&
	       (peer.uid == 0 || peer.uid == geteuid());
}

static void on_connection(struct watch *watch, uint32_t ready __rte_unused)
{
	struct ctl *ctl = container_of(watch, struct ctl, listener);
	int fd = accept4(watch->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

	if (fd < 0) {
		/*
		 * Without descriptors or memory the listener stays readable, so ignore it until the
		 * next sweep.
		 */
		if (errno != EAGAIN && errno != ECONNABORTED)
			events_change(ctl->events, watch, 0);
	} else if (!is_allowed(fd)) {
		client_refuse(fd, "only its own user and root may ask");
	} else if (ctl->client_count == MAX_CLIENTS) {
		client_refuse(fd, "it has " RTE_STR(MAX_CLIENTS) " clients, which is the most");
	} else if (client_create(ctl, fd) < 0) {
		client_refuse(fd, "it is out of memory");
	}
	if (!list_is_linked(&ctl->sweeper.link))
		events_start_ticker(ctl->events, &ctl->sweeper);
}

int ctl_open(struct ctl *ctl, struct dataplane *dataplane, const struct signals *signals,
	     struct events *events)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	int len = snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1,
			   CTL_SOCKET_PREFIX "%s/%08x%08x", dataplane->group.config->name,
			   randombytes_random(), randombytes_random());

	if (fd < 0)
		return -errno;
	ctl->dataplane = dataplane;
	ctl->signals = signals;
	ctl->events = events;
	ctl->listener = (struct watch){.fd = fd, .on_ready = on_connection};
	ctl->sweeper = (struct ticker){.interval_us = SWEEP_INTERVAL_US, .on_tick = on_sweep};
	list_init(&ctl->clients);

	int err = bind(fd, (struct sockaddr *)&address,
		       offsetof(struct sockaddr_un, sun_path) + 1 + len) < 0 ||
				  listen(fd, SOMAXCONN) < 0
			  ? -errno
			  : events_add(events, &ctl->listener, EPOLLIN);

	if (err < 0)
		close(fd);
	return err;
}

void ctl_close(struct ctl *ctl)
{
	events_remove(ctl->events, &ctl->listener);
	close(ctl->listener.fd);
	events_stop_ticker(&ctl->sweeper);
	queries_close(ctl);
	for (struct list *link; (link = list_pop_front(&ctl->clients));)
		client_destroy(container_of(link, struct client, link));
}
