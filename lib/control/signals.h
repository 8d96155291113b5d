/* Which signals Gyre takes, and what each one does. Only the control thread calls these. */
#ifndef GYRE_CONTROL_SIGNALS_H
#define GYRE_CONTROL_SIGNALS_H

#include "control/reload.h"

#include <signal.h>

struct signals {
	sigset_t taken; /* the signals that Gyre handles, besides SIGINT and SIGTERM */
	int stop_fd;	/* a signalfd that has one signal for each request to stop */
	struct watch watch;
	struct reload *reload;
};

/* Call this first, so that a signal that arrives during start-up waits until the service runs. */
void signals_hold(struct signals *signals);

/* Undoes signals_hold(), for a program that turns out not to serve, as with --check. */
void signals_release(const struct signals *signals);

/*
 * Call this before starting any thread, so that all inherit the signal mask. Returns 0 or a
 * negative errno.
 */
int signals_start(struct signals *signals, struct reload *reload, struct events *events);

/* Has Gyre and the program reopen their logs, as SIGHUP and SIGUSR1 do. */
void signals_reopen_logs(struct lifecycle *lifecycle);

/* Sends SIGHUP to a program that handles or awaits it itself. Returns false for any other. */
bool signals_pass_hangup(const struct signals *signals);

/* The signals stay blocked, so that a late one does not change the exit status. */
void signals_stop(struct signals *signals, struct events *events);

#endif
