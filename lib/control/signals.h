/* Which signals Gyre takes, and what each one does. Only the control thread calls these. */
#ifndef GYRE_CONTROL_SIGNALS_H
#define GYRE_CONTROL_SIGNALS_H

#include "control/reload.h"

#include <signal.h>

struct signals {
	sigset_t taken; /* besides SIGINT and SIGTERM */
	int stop_fd;	/* a signalfd that has one signal for each request to stop */
	struct watch watch;
	struct reload *reload;
};

/* First of all, so that a signal that comes during start-up waits for the service. */
void signals_hold(struct signals *signals);

/* Undoes that, for a program that turns out not to serve. */
void signals_release(const struct signals *signals);

/* Before any thread exists, so that all inherit the mask. Returns 0 or a negative errno. */
int signals_start(struct signals *signals, struct reload *reload, struct events *events);

/* The signals stay blocked, so that a late one does not change the exit status. */
void signals_stop(struct signals *signals, struct events *events);

#endif
