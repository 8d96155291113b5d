/* A DPDK plug-in that raises a reset event on SIGUSR2, since no NIC that QEMU emulates ever does.
 */
#include <signal.h>

#include <rte_ethdev.h>

/* Drivers call this. Debian does not install the header that declares it. */
int rte_eth_dev_callback_process(struct rte_eth_dev *dev, enum rte_eth_event_type event,
				 void *result);

/* The first port lies at the start of DPDK's table. */
extern struct rte_eth_dev rte_eth_devices;

/* Gyre runs a handler that was installed this late on its control thread, between two events. */
static void ask(__rte_unused int number)
{
	rte_eth_dev_callback_process(&rte_eth_devices, RTE_ETH_EVENT_INTR_RESET, NULL);
}

RTE_INIT(install)
{
	sigaction(SIGUSR2, &(struct sigaction){.sa_handler = ask}, NULL);
}
