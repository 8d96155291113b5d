/* Stop, reset, configure and start, in the order that rte_eth_dev_reset() documents. */
#include "port/restart.h"

#include <pthread.h>

static pthread_mutex_t borrower = PTHREAD_MUTEX_INITIALIZER;

bool port_borrow(const struct port *port)
{
	pthread_mutex_lock(&borrower);
	if (!port->is_down)
		return true;
	port_give_back();
	return false;
}

void port_give_back(void)
{
	pthread_mutex_unlock(&borrower);
}

void port_mark_down(struct port *port)
{
	pthread_mutex_lock(&borrower);
	port->is_down = true;
	pthread_mutex_unlock(&borrower);
}

/*
 * A driver without a reset of its own, such as mlx5 or virtio, is only stopped and started. A
 * request that comes during the reset is answered by it.
 */
static int reset(uint16_t id, struct alerts *alerts)
{
	int err = rte_eth_dev_reset(id);

	if (err < 0 && err != -ENOTSUP)
		return err;
	atomic_store(&alerts->wants_reset[id], false);
	return 0;
}

int port_restart(struct port *port, struct alerts *alerts, struct error *error)
{
	int err = 0;

	if (port->quirks.miscounts_mbufs_at_stop)
		return error_set(error, -ENOTSUP, "the %s driver can't start a second time",
				 port->driver);
	port_mark_down(port);

	/* A device that needs a reset may well fail to stop. */
	rte_eth_dev_stop(port->id);
	for (uint16_t id = 0; err == 0 && id < RTE_MAX_ETHPORTS; id++)
		if (id == port->id || port_has_member(port, id))
			err = reset(id, alerts);
	if (err < 0)
		return error_set(error, err, "the %s device refused a reset: %s", port->driver,
				 rte_strerror(-err));
	err = port_start_again(port, error);
	port->is_down = err < 0;
	return err;
}
