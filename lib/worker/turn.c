/* A worker's turn. Each stage has a budget, so that none can hold up the others for long. */
#include "observe/trace.h"
#include "worker/worker.h"

#include <gyre/tls.h>

#define TIMER_BUDGET 64
#define WAKE_BUDGET 64
#define REASSEMBLED_BUDGET 4

static_assert(REQUEST_ANNOUNCEMENT(GYRE_PORTS_MAX - 1) < REQUEST_KERNEL, "a bit for each port");

static void begin_turn(struct gyre_worker *worker, uint64_t now_us)
{
	worker->ctx.now_us = now_us;
	tcp_set_time(&worker->net.tcp, now_us);
	packet_cache_attach(&worker->conns.store.packets, !worker->net.tcp.skips_fast_paths);
}

/* ports has a bit for each port whose addresses are to be announced. */
static void announce(struct gyre_worker *worker, unsigned int ports)
{
	FOR_EACH_NETIF(netif, &worker->net)
		if (ports & REQUEST_ANNOUNCEMENT(netif->index))
			netif_announce(netif);
}

static int serve_configured_tls(struct gyre_worker *worker)
{
	worker->conns.service_tls = gyre_worker_tls(worker);
	worker->conns.tls_port = worker->group->config->tls.port;
	return worker->conns.service_tls ? worker_enable_tls(worker) : 0;
}

int worker_start(struct gyre_worker *worker, uint64_t now_us)
{
	const struct gyre_service *service = worker->group->service;

	worker->ctx.owner = WORKER_ROLE(worker->index);
	ACT_AS(worker->ctx.owner);
	begin_turn(worker, now_us);
	if (worker->index == 0)
		announce(worker, UINT_MAX);

	int err = serve_configured_tls(worker)
			  ?: CALL_PROGRAM(&worker->ctx, service->on_worker_start, worker,
					  service->arg);

	worker->has_started = err >= 0;
	worker->ctx.phase = PHASE_RUNNING;
	if (err < 0)
		lifecycle_advance(&worker->group->lifecycle, PHASE_STOPPED);
	return err;
}

/*
 * Whatever has waited for room goes first, and so do tasks. Then each ready connection runs its
 * handlers, and sends what they have all queued.
 */
static unsigned int run_ready_handlers(struct gyre_worker *worker)
{
	unsigned int work = wait_queues_wake(&worker->ctx.wait_queues);

	work += room_waits_call_woken(&worker->room_waits, WAKE_BUDGET);
	if (unlikely(task_table_has_ready(&worker->tasks)))
		work += task_table_run_ready(&worker->tasks);
	return work + conn_table_dispatch(&worker->conns);
}

static unsigned int process_frames(struct gyre_worker *worker, struct netif *netif,
				   struct rte_mbuf **frames, unsigned int count)
{
	struct net *net = &worker->net;

	if (unlikely(worker->conns.observer))
		trace_received(trace_attached_to(&worker->conns), frames, count);
	net_input(netif, frames, count);
	if (unlikely(net->stray_count + net->update_count > 0))
		forwarder_send_strays(&worker->forwarder);
	udp_table_dispatch(&worker->udp);
	return count + run_ready_handlers(worker);
}

__rte_noinline unsigned int worker_receive(struct gyre_worker *worker, unsigned int port,
					   struct rte_mbuf **frames, unsigned int count)
{
	if (worker->raw[port].has_tap)
		count = worker_pass_unclaimed(worker, port, frames, count);
	if (worker->raw[port].hook)
		count = worker_show_raw(worker, &worker->raw[port], frames, count);
	return 1 + process_frames(worker, &worker->net.netifs[port], frames, count);
}

static unsigned int process_strays(struct gyre_worker *worker)
{
	struct rte_mbuf *frames[BURST];
	unsigned int count, work = forwarder_receive_strays(&worker->forwarder, frames, &count);

	/* Each run of frames from one port is a burst. */
	for (unsigned int first = 0, end = 0; first < count; first = end) {
		uint16_t port = frames[first]->port;

		while (end < count && frames[end]->port == port)
			end++;
		work += process_frames(worker, &worker->net.netifs[port], frames + first,
				       end - first);
	}

	/* A neighbour update alone may have given rise to another. */
	if (unlikely(worker->net.update_count > 0))
		forwarder_send_strays(&worker->forwarder);
	return work;
}

/*
 * Takes packets that reassembly has deferred, once an answer would have room. It leaves most of the
 * transmit queue for the answers to this turn's burst.
 */
static __rte_noinline unsigned int process_reassembled(struct gyre_worker *worker)
{
	unsigned int work = 0;

	for (unsigned int i = 0; i < REASSEMBLED_BUDGET; i++) {
		struct netif *netif;
		struct rte_mbuf *frame = ip_reassembly_take_deferred(&worker->net, &netif);

		if (frame)
			work += process_frames(worker, netif, &frame, 1);
		if (!frame || netif->txq.count >= BURST)
			break;
	}
	return work;
}

static unsigned int adopt_new_settings(struct gyre_worker *worker)
{
	const struct gyre_service *service = worker->group->service;
	struct inbox *inbox = worker->ctx.inbox;

	if (likely(!atomic_load_explicit(&inbox->has_new_settings, memory_order_acquire)))
		return 0;
	worker->settings = atomic_load(&worker->group->settings);
	if (service->on_worker_reload && worker->ctx.phase == PHASE_RUNNING)
		CALL_PROGRAM(&worker->ctx, service->on_worker_reload, worker, service->arg);
	atomic_store(&inbox->has_new_settings, false);
	return 1;
}

static unsigned int reopen_logs(struct gyre_worker *worker)
{
	const struct gyre_service *service = worker->group->service;
	struct inbox *inbox = worker->ctx.inbox;

	if (likely(!atomic_load_explicit(&inbox->wants_logs_reopened, memory_order_relaxed)))
		return 0;
	atomic_store(&inbox->wants_logs_reopened, false);
	if (service->on_worker_reopen_logs && worker->has_started &&
	    worker->ctx.phase < PHASE_STOPPED)
		CALL_PROGRAM(&worker->ctx, service->on_worker_reopen_logs, worker, service->arg);
	return 1;
}

static __rte_noinline unsigned int serve_requests(struct gyre_worker *worker)
{
	unsigned int requests = atomic_exchange(&worker->ctx.inbox->requests, 0);

	announce(worker, requests);
	return requests & REQUEST_KERNEL ? worker_serve_kernel(worker) : 0;
}

/*
 * Takes what other threads have sent. Finished jobs, mail replies and released buffers come first,
 * and then whoever was waiting for the room that they free. New mail comes last, or it could take
 * that room.
 */
static unsigned int drain_inbox(struct gyre_worker *worker)
{
	struct inbox *inbox = worker->ctx.inbox;
	unsigned int work =
		buf_collect_freed(inbox) + adopt_new_settings(worker) + reopen_logs(worker);

	if (unlikely(atomic_load_explicit(&inbox->requests, memory_order_relaxed)))
		work += serve_requests(worker);
	for (unsigned int i = 0; i < worker->job_queue_count; i++)
		work += job_queue_complete(&worker->job_queues[i]);
	work += mailer_take_replies(&worker->mailer);
	if (work > 0 && !list_is_empty(&worker->ctx.wait_queues.active))
		work += run_ready_handlers(worker);
	if (mailer_has_mail(&worker->mailer)) {
		worker_become_busy(worker);
		work += mailer_run_mail(&worker->mailer);
	}
	return work;
}

/* Hands over this turn's jobs and mail, and publishes the load for gyre_pick_least_loaded(). */
static void notify_other_threads(struct gyre_worker *worker)
{
	atomic_uint *published = &worker->ctx.inbox->connections;
	unsigned int connections = slab_in_use(&worker->net.flow_slab);

	if (atomic_load_explicit(published, memory_order_relaxed) != connections)
		atomic_store_explicit(published, connections, memory_order_relaxed);
	for (unsigned int i = 0; i < worker->job_queue_count; i++)
		job_queue_flush(&worker->job_queues[i]);
	mailer_flush(&worker->mailer);
}

/*
 * Takes strays, and the outgoing frames of workers without a queue. In every second turn those
 * frames enter the transmit queue before our own, so that a slow device starves neither side.
 */
static unsigned int receive_from_other_workers(struct gyre_worker *worker)
{
	worker->forwards_first = !worker->forwards_first;
	return (worker->forwards_first ? forwarder_receive_outgoing(&worker->forwarder) : 0) +
	       process_strays(worker);
}

static void count_turn(struct gyre_worker *worker, uint64_t length_us)
{
	count_many(&worker->ctx.counters, COUNT_BUSY_US, length_us);
	histogram_count(&worker->turns_us, length_us);
}

static void count_burst(struct gyre_worker *worker, struct rte_mbuf **frames, unsigned int count)
{
	count_many(&worker->ctx.counters, COUNT_RX_PACKETS, count);
	count_many(&worker->ctx.counters, COUNT_RX_BYTES, frames_bytes(frames, count));
	histogram_count(&worker->bursts, count);
}

unsigned int worker_turn_on(struct gyre_worker *worker, unsigned int port, struct rte_mbuf **frames,
			    unsigned int count, uint64_t now_us)
{
	ACT_AS(worker->ctx.owner);
	bool has_other_workers = worker->group->lifecycle.count > 1;
	unsigned int work = 0;

	if (worker->was_busy)
		count_turn(worker, now_us - worker->ctx.now_us);
	begin_turn(worker, now_us);
	if (unlikely(lifecycle_phase(&worker->group->lifecycle) != PHASE_RUNNING))
		work += worker_follow_phase(worker);
	if (has_other_workers)
		work += receive_from_other_workers(worker);
	if (unlikely(ip_reassembly_has_deferred(&worker->net.ip_reassembly)))
		work += process_reassembled(worker);
	if (count > 0) {
		count_burst(worker, frames, count);
		work += unlikely(worker->raw[port].is_diverted)
				? worker_receive(worker, port, frames, count)
				: process_frames(worker, &worker->net.netifs[port], frames, count);
	}
	work += drain_inbox(worker);

	/* Timers run after the handlers, so that one which a packet has cancelled does not fire. */
	work += wheel_run(&worker->ctx.wheel, now_us, TIMER_BUDGET);
	work += timers_finish_cancelled(&worker->timers, TIMER_BUDGET);
	work += udp_table_dispatch_errors(&worker->udp);
	work += conn_table_continue_walk(&worker->conns);
	if (worker->poll)
		work += CALL_PROGRAM(&worker->ctx, worker->poll, worker, worker->poll_arg);

	work += run_ready_handlers(worker);
	notify_other_threads(worker);
	if (has_other_workers)
		work += forwarder_receive_outgoing(&worker->forwarder) +
			forwarder_send_outgoing(&worker->forwarder);
	worker->was_busy = work > 0;
	return work;
}
