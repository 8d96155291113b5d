/* Setting up the shared ports, and starting and stopping the thread that serves them. */
#include "kernel/kernel.h"

#include <stdlib.h>
#include <sys/mman.h>

#define TO_LINUX_BYTES ((size_t)1 << 20)
#define FROM_LINUX_BYTES ((size_t)128 << 10)

static struct rte_ring *create_channel(size_t bytes)
{
	void *memory = aligned_alloc(RTE_CACHE_LINE_SIZE,
				     RTE_CACHE_LINE_ROUNDUP(channel_memory_bytes(bytes)));

	return memory ? channel_init(memory, bytes) : NULL;
}

/*
 * The filter is already at work, and Gyre would reset any connection of Linux's whose segment it
 * got. So each address counts as shared until kernel_start() has looked at Linux's.
 */
static int claim_addresses(struct kernel_port *port, const struct netif *netif, struct error *error)
{
	port->claims->vlan = netif->settings.vlan;
	for (unsigned int i = 0; i < netif->settings.address_count; i++) {
		struct claimed_address *address =
			claims_add_address(port->claims, netif->settings.addresses[i].ip.words);

		if (!address)
			return error_set(error, -ENOSPC,
					 "can't claim this many addresses beside Linux; use fewer");
		CLAIM_SET(address->is_linuxs, true);
		atomic_thread_fence(memory_order_release);
		CLAIM_SET(address->owner, netif->first_local + i + 1);
	}
	port->from_linux = create_channel(FROM_LINUX_BYTES);
	return port->from_linux ? 0 : error_set(error, -ENOMEM, "out of memory");
}

int kernel_add_filter(struct kernel *kernel, const struct netif *netif, unsigned int interface,
		      struct error *error)
{
	struct kernel_port *port = &kernel->ports[netif->index];

	port->fd = port->filter_fd = -1;

	int err = xdp_adopt_filter(port, interface);

	if (err == 0 && (port->fd = xdp_open_neighbour_socket(interface, netif->settings.vlan)) < 0)
		err = port->fd;
	if (err < 0)
		return error_set(error, err,
				 "can't set up the XDP filter: %s; it needs root and Linux 5.9, "
				 "and kernel.filter = no does without it",
				 strerror(-err));
	return claim_addresses(port, netif, error);
}

int kernel_add_tap(struct kernel *kernel, const struct netif *netif, const char *name,
		   struct error *error)
{
	struct kernel_port *port = &kernel->ports[netif->index];
	void *claims = mmap(NULL, sizeof(struct claims), PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (claims == MAP_FAILED)
		return error_set(error, -ENOMEM, "out of memory");
	*port = (struct kernel_port){
		.claims = claims, .tap = name, .fd = tap_open(name, netif, error), .filter_fd = -1};
	return port->fd < 0 ? port->fd : claim_addresses(port, netif, error);
}

/* The watch comes before the first look at Linux's addresses, so that no change is missed. */
static int start_thread(struct kernel *kernel)
{
	int err = doorbell_init(&kernel->bell);

	if (err < 0)
		return err;
	kernel->netlink_fd = addresses_watch();
	err = kernel->netlink_fd < 0 ? kernel->netlink_fd : addresses_refresh(kernel);
	if (err == 0)
		err = -pthread_create(&kernel->thread, NULL, kernel_thread_run, kernel);
	kernel->is_running = err == 0;
	if (err < 0) {
		doorbell_destroy(&kernel->bell);
		if (kernel->netlink_fd >= 0)
			close(kernel->netlink_fd);
	}
	return err;
}

int kernel_start(struct kernel *kernel, const struct kernel_settings *settings,
		 struct inbox *first_worker, unsigned int workers, struct error *error)
{
	bool is_any_shared = false, has_tap = false;

	for (unsigned int i = 0; i < GYRE_PORTS_MAX; i++) {
		is_any_shared |= kernel->ports[i].claims != NULL;
		has_tap |= kernel->ports[i].tap != NULL;
	}
	kernel->settings = settings;
	kernel->first_worker = first_worker;
	for (unsigned int i = 0; has_tap && i < workers; i++)
		if (!(kernel->to_linux[i] = create_channel(TO_LINUX_BYTES)))
			return error_set(error, -ENOMEM, "out of memory");

	int err = is_any_shared ? start_thread(kernel) : 0;

	return err < 0 ? error_set(error, err, "can't follow Linux's addresses: %s", strerror(-err))
		       : 0;
}

static void close_once(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

void kernel_stop(struct kernel *kernel)
{
	if (kernel->is_running) {
		atomic_store(&kernel->must_stop, true);
		doorbell_ring(&kernel->bell);
		pthread_join(kernel->thread, NULL);
		doorbell_disarm(&kernel->bell);
		doorbell_destroy(&kernel->bell);
		close(kernel->netlink_fd);
		kernel->is_running = false;
	}
	for (unsigned int i = 0; i < GYRE_PORTS_MAX; i++) {
		if (!kernel->ports[i].claims)
			continue;
		close_once(&kernel->ports[i].fd);
		close_once(&kernel->ports[i].filter_fd);
	}
}

void kernel_destroy(struct kernel *kernel)
{
	for (unsigned int i = 0; i < GYRE_PORTS_MAX; i++) {
		if (kernel->ports[i].claims)
			munmap(kernel->ports[i].claims, sizeof(struct claims));
		free(kernel->ports[i].from_linux);
	}
	for (unsigned int i = 0; i < MAX_WORKERS; i++)
		free(kernel->to_linux[i]);
}
