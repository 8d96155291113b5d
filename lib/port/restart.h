/* Resetting the device and starting it again, with the same pools, address and filters. */
#ifndef GYRE_PORT_RESTART_H
#define GYRE_PORT_RESTART_H

#include "port/alerts.h"

/*
 * The driver frees and takes mbufs on this thread, so no worker that has a queue may run meanwhile.
 * After a failure the port is down. -EAGAIN means that a later call may succeed.
 */
int port_restart(struct port *port, struct alerts *alerts, struct error *error);

#endif
