/* Reading the configuration again, and giving the program its new settings. */
#ifndef GYRE_CONTROL_RELOAD_H
#define GYRE_CONTROL_RELOAD_H

#include "base/events.h"
#include "worker/dataplane.h"

/* One who wants to know what came of a reload. Remove its link to stop waiting. */
struct reload_waiter {
	struct list link;
	/*
	 * refusal is NULL after a success. restart then has a line for each key that has changed
	 * and needs a restart.
	 */
	void (*on_outcome)(struct reload_waiter *waiter, const char *refusal, const char *restart);
};

struct reload {
	struct dataplane *dataplane;
	const struct gyre_service *service;
	const struct config *running; /* the configuration that was read at start-up */

	/* The remaining fields must start zeroed. */
	struct events *events;
	struct ticker ticker;
	struct snapshot *snapshots; /* the newest first */
	bool is_wanted;
	bool is_under_way; /* some worker has yet to take the newest settings */
	struct list waiting_for_next, waiting_for_current;
};

void reload_start(struct reload *reload, struct events *events);

/* Returns whether there is a file to read again, or the program has an on_worker_reload hook. */
bool reload_is_possible(const struct reload *reload);

/*
 * Asks for a reload. It begins once the service is ready and the previous reload is done, and never
 * while the service is stopping.
 */
void reload_request(struct reload *reload);

/* Does the same, and tells the waiter of the outcome, though never from within this call. */
void reload_request_and_wait(struct reload *reload, struct reload_waiter *waiter);

/* Pass false for may_free if a thread is stuck, since that thread may still use a snapshot. */
void reload_stop(struct reload *reload, bool may_free);

#endif
