/* The socket through which gyre-ctl reaches a server. protocol.h describes what is sent on it. */
#ifndef GYRE_CONTROL_CTL_CTL_H
#define GYRE_CONTROL_CTL_CTL_H

#include "control/signals.h"

struct ctl {
	struct dataplane *dataplane;
	const struct signals *signals;
	struct events *events;
	struct watch listener;
	struct list clients;
	unsigned int client_count;
	struct ticker sweeper; /* runs while there are clients, or after accept() has failed */

	struct query *queries[MAX_PROBES]; /* indexed by the slot of their probes */
	struct ticker pump;		   /* runs while there are queries */
};

/*
 * ctl must start zeroed. Returns 0, or a negative errno, in which case there is nothing to close.
 */
int ctl_open(struct ctl *ctl, struct dataplane *dataplane, const struct signals *signals,
	     struct events *events);

/* Call this once every worker has ended. Clients get whatever can be sent without waiting. */
void ctl_close(struct ctl *ctl);

#endif
