/*
 * A worker: everything that one lcore owns, and the turn in which it does its work. It has no
 * device or clock of its own, so a test can drive it. worker/loop.c supplies both in a real
 * service.
 */
#ifndef GYRE_WORKER_WORKER_H
#define GYRE_WORKER_WORKER_H

#include "mem/room_wait.h"
#include "steer/forwarder.h"
#include "stream/table.h"
#include "task/table.h"
#include "udp/socket.h"
#include "worker/group.h"
#include "worker/timers.h"
#include "worker/unready.h"

#include <gyre/raw.h>

/* What a worker must know of a port's device. */
struct device_info {
	struct rte_ether_addr mac;
	struct placement placement;
	struct offloads offloads;
	unsigned int queues;
	size_t mbufs_held;
	bool attaches_buffers;
	bool is_nic;
};

/* What the calls of gyre/raw.h keep for each port. */
struct raw_port {
	gyre_raw_fn *hook;
	void *arg;
	bool is_nic, has_tap;
	bool is_diverted; /* it has a hook or a TAP, so its frames go through worker_receive() */
};

struct tap_state {
	struct rate rate;
	const uint64_t *taken; /* how many frames the device has accepted from the transmit queue */
	uint64_t burst_end; /* how many must have left that queue for Linux's last burst to be gone
			     */
};

struct gyre_worker {
	struct worker_context ctx;
	struct worker_group *group;
	unsigned int index;
	/* How many of job_queues it polls. TLS's is the last, and counts once TLS is enabled. */
	unsigned int job_queue_count;
	bool has_started;    /* on_worker_start succeeded */
	bool is_quiet;	     /* this phase of stopping no longer waits for it */
	bool lost_packets;   /* the driver keeps mbufs, or frees them twice */
	bool was_busy;	     /* the last turn had work */
	bool forwards_first; /* see receive_from_other_workers() */
	void *state;
	const void *settings; /* the program's; it changes between callbacks */
	gyre_poll_fn *poll;
	void *poll_arg;
	struct raw_port raw[GYRE_PORTS_MAX];
	struct log2_histogram bursts, turns_us;
	struct timers timers;
	struct room_waits room_waits;
	struct task_table tasks;
	struct user_slabs slabs;
	struct resolver *resolver; /* NULL until gyre_resolve_enable() */
	struct buf_store buffers;  /* the program's */
	struct net net;
	struct conn_table conns;
	struct udp_table udp;
	struct forwarder forwarder;
	struct gyre_mailer mailer;
	struct job_queue job_queues[MAX_POOLS];
	struct tap_state taps[GYRE_PORTS_MAX];
	struct unready unready;
};

/* devices has an element for each port of the configuration. Returns NULL if memory runs out. */
struct gyre_worker *worker_create(struct worker_group *group, unsigned int index,
				  const struct device_info *devices);
void worker_destroy(struct gyre_worker *worker);

/* What a worker takes from DPDK's heap, and what it maps lazily beside that (see mem/lazy.h). */
size_t worker_memory_bytes(const struct config *config, size_t device_mbufs,
			   bool has_page_per_mbuf);
size_t worker_lazy_bytes(const struct config *config, size_t budget_bytes);

/* How the configuration would have the stacks of a worker's tasks. */
struct stacks_plan worker_plan_stacks(const struct gyre_worker *worker);

/* tls.c. At start-up, readies the worker for TLS connections. It logs why if it fails. */
int worker_enable_tls(struct gyre_worker *worker);

/* Runs on_worker_start and returns its result. A failure stops the service. */
int worker_start(struct gyre_worker *worker, uint64_t now_us);

/* The frames that the worker has yet to send on a port. */
static inline struct txq *worker_txq(struct gyre_worker *worker, unsigned int port)
{
	return &worker->net.netifs[port].txq;
}

/*
 * Takes one turn, with at most BURST frames that one port has received. It leaves what is to be
 * sent on worker_txq(), of that port or any other.
 *
 * Returns 0 if there was nothing to do. There will then be nothing until a frame arrives, the
 * inbox's doorbell rings, or the time reaches ctx.wheel.next_us.
 */
unsigned int worker_turn_on(struct gyre_worker *worker, unsigned int port, struct rte_mbuf **frames,
			    unsigned int count, uint64_t now_us);

/* Takes a turn with frames from the first port. */
static inline unsigned int worker_turn(struct gyre_worker *worker, struct rte_mbuf **frames,
				       unsigned int count, uint64_t now_us)
{
	return worker_turn_on(worker, 0, frames, count, now_us);
}

/* Offers a burst to Linux's TAP, then to the raw hook, and gives the rest to the stack. */
unsigned int worker_receive(struct gyre_worker *worker, unsigned int port, struct rte_mbuf **frames,
			    unsigned int count);

/* The longest frame that the port sends, with a VLAN tag. */
size_t worker_longest_frame(const struct gyre_worker *worker, unsigned int port);

/* kernel.c. Call this before the worker starts, for each port that has been added to the kernel. */
void worker_share_port(struct gyre_worker *worker, unsigned int port, const uint64_t *taken);

/* Passes Linux its frames. Moves those that are for Gyre to the front, and returns their count. */
unsigned int worker_pass_unclaimed(struct gyre_worker *worker, unsigned int port,
				   struct rte_mbuf **frames, unsigned int count);

/* Takes what the kernel's thread has for the first worker, and returns the work done. */
unsigned int worker_serve_kernel(struct gyre_worker *worker);

/*
 * Shows the frames to the port's hook. Moves those that it leaves to the front, and returns their
 * count.
 */
unsigned int worker_show_raw(struct gyre_worker *worker, const struct raw_port *raw,
			     struct rte_mbuf **frames, unsigned int count);

/*
 * Called in each turn while the service is stopping. It enters the lifecycle's present phase, and
 * reports when the worker has nothing left to do in it. Returns the work done.
 */
unsigned int worker_follow_phase(struct gyre_worker *worker);

/* Has the present phase wait for this worker again, because it has been given more to do. */
void worker_become_busy(struct gyre_worker *worker);

/* How many jobs the worker has submitted and not yet got back. */
unsigned int worker_jobs_out(const struct gyre_worker *worker);

/* Runs on_worker_stop. Call it once the worker has reached PHASE_ENDED. */
void worker_finish(struct gyre_worker *worker);

/*
 * Prints a line for each of the worker's pools that is not full again, and returns how many there
 * are. Call it once every worker has finished.
 */
unsigned int worker_report_leaks(struct gyre_worker *worker, FILE *out);

#endif
