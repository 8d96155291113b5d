/* Bringing the whole dataplane up, and taking it down: DPDK, the ports, workers and pools. */
#ifndef GYRE_WORKER_DATAPLANE_H
#define GYRE_WORKER_DATAPLANE_H

#include "port/alerts.h"
#include "worker/cpus.h"
#include "worker/loop.h"
#include "worker/sizing.h"

/* One port's device, with what the control thread knows of it. */
struct device {
	struct port port;
	unsigned int index;
	const char *name;
	char prefix[32]; /* opens each message about it: "port NAME: ", or nothing if it is alone */
	struct alerts alerts;
	struct link_state link;	   /* as the control thread last saw it */
	const char *_Atomic fault; /* why it can't carry traffic now, or NULL */
	atomic_uint restarts;
	uint64_t announce_again_us; /* when to repeat the ARP announcement, or 0 */
	uint64_t link_deadline_us;  /* when start-up stops waiting for its link */
};

struct dataplane {
	struct worker_group group;
	struct cpu_plan cpus;
	struct sizing sizing;
	unsigned int device_count; /* those that have been opened */
	struct device devices[GYRE_PORTS_MAX];
	struct memif_watch memif_watch;
	bool is_ready;		  /* the ready line has been logged */
	atomic_bool lacks_budget; /* work has long been waiting for some worker's budget */
	time_t started_s;
	char stuck[256]; /* the watchdog's complaint, or empty */
	atomic_uint stuck_threads, stalls;
	unsigned int loop_count;
	struct loop loops[MAX_WORKERS];
};

#define FOR_EACH_DEVICE(device, dataplane)                                       \
	for (__typeof__(&(dataplane)->devices[0]) device = (dataplane)->devices; \
	     (device) < (dataplane)->devices + (dataplane)->device_count; (device)++)

/* The size of DPDK's heap. */
size_t dataplane_memory_bytes(const struct config *config);

/* Sizes the budget for the limits as they are now. Before DPDK starts, it is an estimate. */
struct sizing dataplane_size_budget(const struct config *config, bool has_dpdk_started);

/* dataplane starts zeroed. On success the workers are starting on their lcores. */
int dataplane_start(struct dataplane *dataplane, const struct config *config,
		    const struct gyre_service *service, struct error *error);

/*
 * For a replay: makes stepped pools, and workers for one port whose device the caller plays. No
 * device is opened and no loop is launched, so the caller gives the workers their turns.
 */
int dataplane_open_stepped(struct dataplane *dataplane, const struct config *config,
			   const struct gyre_service *service, const struct device_info *played,
			   struct error *error);

/*
 * The reason that /healthz gives, or NULL if the service is in working order. The text from this
 * function or the next is valid until the thread calls either again.
 */
const char *dataplane_why_not_healthy(const struct dataplane *dataplane);

/* The reason that /readyz gives, or NULL if the service should be sent traffic. */
const char *dataplane_why_not_ready(const struct dataplane *dataplane);

/* Closes only the devices, for an exit that can't wait for a thread. No loop may be running. */
void dataplane_close_devices(struct dataplane *dataplane);

/* Call this after a failed start, or once every loop has ended. It reports leaks to out. */
void dataplane_close(struct dataplane *dataplane, FILE *out);

#endif
