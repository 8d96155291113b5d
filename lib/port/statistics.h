/* Reading the device's counters from any thread, though the device may be restarting or gone. */
#ifndef GYRE_PORT_STATISTICS_H
#define GYRE_PORT_STATISTICS_H

#include "port/port.h"

/*
 * Counters may be read between these two, if the first returns true. Drivers add up registers that
 * clear when they are read, so only one thread may ask at a time.
 */
bool port_borrow(const struct port *port);
void port_give_back(void);

/* Waits for the thread that has borrowed the port, and keeps all others out. */
void port_mark_down(struct port *port);

/* Calls fn for each of the driver's extended statistics, once for each name. */
void port_read_xstats(const struct port *port,
		      void (*fn)(const char *name, uint64_t value, void *arg), void *arg);

#endif
