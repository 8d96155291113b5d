/* The lock on the device's counters, and the driver's own list of them. */
#include "port/statistics.h"

#include <pthread.h>
#include <stdlib.h>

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

void port_read_xstats(const struct port *port,
		      void (*fn)(const char *name, uint64_t value, void *arg), void *arg)
{
	int count = RTE_MAX(rte_eth_xstats_get_names(port->id, NULL, 0), 0);
	struct rte_eth_xstat_name *names = calloc(count + 1, sizeof(*names));
	struct rte_eth_xstat *values = calloc(count + 1, sizeof(*values));

	if (names && values && rte_eth_xstats_get_names(port->id, names, count) == count &&
	    rte_eth_xstats_get(port->id, values, count) == count) {
		for (int i = 0; i < count; i++) {
			int first = 0;

			/* Some drivers use one name twice, which Prometheus would refuse. */
			while (strcmp(names[first].name, names[i].name) != 0)
				first++;
			if (first == i)
				fn(names[i].name, values[i].value, arg);
		}
	}
	free(values);
	free(names);
}
