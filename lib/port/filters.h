/* Which frames the device lets in: our Ethernet address, multicast groups and the VLAN. */
#ifndef GYRE_PORT_FILTERS_H
#define GYRE_PORT_FILTERS_H

#include "port/port.h"

/* Sets port->mac to device.mac, or else to the device's own. */
void filters_choose_mac(struct port *port);

/* Before a start. A virtual function may come out of a reset with another address than it had. */
int filters_set_mac(const struct port *port, struct error *error);

/* After a start: the multicast groups and the VLAN. */
int filters_open(struct port *port, struct error *error);

#endif
