/* A worker's turn: the stages, in order, each with a budget. */
#include "conn/trace.h"
#include "runtime/worker.h"

#include "base/frame_bytes.h"

#define TIMER_BUDGET 64
#define WAKE_BUDGET 64

static void set_time(struct gyre_worker *worker, uint64_t now_us)
{
	worker->core.now_us = now_us;
	tcp_set_time(&worker->host.net.tcp, now_us);
}

int worker_start(struct gyre_worker *worker, uint64_t now_us)
{
	const struct gyre_service *service = worker->crew->service;

	set_time(worker, now_us);
	if (worker->index == 0)
		net_announce(&worker->host.net);

	int err = service->on_worker_start(worker, service->arg);

	worker->has_started = err >= 0;
	worker->core.phase = PHASE_RUNNING;
	if (err < 0)
		roster_advance(&worker->crew->roster, PHASE_STOPPED);
	return err;
}

/* Those who have waited go first; then each ready connection runs its handlers and sends. */
static unsigned int serve(struct gyre_worker *worker)
{
	unsigned int work = rooms_wake(&worker->core.rooms);

	work += waits_call_woken(&worker->waits, WAKE_BUDGET);
	return work + host_serve(&worker->host);
}

static unsigned int take_frames(struct gyre_worker *worker, struct rte_mbuf **frames,
				unsigned int count)
{
	struct net *net = &worker->host.net;

	if (unlikely(worker->host.tracer))
		trace_received(worker->host.tracer, frames, count);
	net_input(net, frames, count);
	if (unlikely(net->stray_count + net->news_count > 0))
		exchange_pass_on(&worker->exchange);
	host_deliver_datagrams(&worker->host);
	return count + serve(worker);
}

static unsigned int take_strays(struct gyre_worker *worker)
{
	struct rte_mbuf *frames[BURST];
	unsigned int count, work = exchange_receive(&worker->exchange, frames, &count);

	return work > 0 ? work + take_frames(worker, frames, count) : 0;
}

static unsigned int take_new_settings(struct gyre_worker *worker)
{
	const struct gyre_service *service = worker->crew->service;
	struct inbox *inbox = worker->core.inbox;

	if (likely(!atomic_load_explicit(&inbox->has_new_settings, memory_order_acquire)))
		return 0;
	worker->settings = atomic_load(&worker->crew->settings);
	rooms_forget_refusal(&worker->core.rooms);
	if (service->on_worker_reload && worker->core.phase == PHASE_RUNNING)
		service->on_worker_reload(worker, service->arg);
	atomic_store(&inbox->has_new_settings, false);
	return 1;
}

static unsigned int reopen_logs(struct gyre_worker *worker)
{
	const struct gyre_service *service = worker->crew->service;
	struct inbox *inbox = worker->core.inbox;

	if (likely(!atomic_load_explicit(&inbox->wants_logs_reopened, memory_order_relaxed)))
		return 0;
	atomic_store(&inbox->wants_logs_reopened, false);
	rooms_forget_refusal(&worker->core.rooms);
	if (service->on_worker_reopen_logs && worker->has_started &&
	    worker->core.phase < PHASE_STOPPED)
		service->on_worker_reopen_logs(worker, service->arg);
	return 1;
}

/* Replies and releases come first, then those who wait for the room that they free, then mail. */
static unsigned int take_post(struct gyre_worker *worker)
{
	struct inbox *inbox = worker->core.inbox;
	unsigned int work =
		buf_collect_freed(inbox) + take_new_settings(worker) + reopen_logs(worker);

	if (unlikely(atomic_load_explicit(&inbox->wants_announcement, memory_order_relaxed))) {
		atomic_store(&inbox->wants_announcement, false);
		net_announce(&worker->host.net);
	}
	for (unsigned int i = 0; i < worker->lane_count; i++)
		work += lane_collect(&worker->lanes[i]);
	work += mailer_take_replies(&worker->mailer);
	if (work > 0 && !list_is_empty(&worker->core.rooms.wanted))
		work += serve(worker);
	if (mailer_has_mail(&worker->mailer)) {
		worker_become_busy(worker);
		work += mailer_run_mail(&worker->mailer);
	}
	return work;
}

static void send_post(struct gyre_worker *worker)
{
	atomic_uint *published = &worker->core.inbox->connections;
	unsigned int connections = slab_in_use(&worker->host.net.flow_slab);

	if (atomic_load_explicit(published, memory_order_relaxed) != connections)
		atomic_store_explicit(published, connections, memory_order_relaxed);
	for (unsigned int i = 0; i < worker->lane_count; i++)
		lane_flush(&worker->lanes[i]);
	mailer_flush(&worker->mailer);
}

/* When the device is slow, others' frames and our own take turns at going first. */
static unsigned int take_turn_with_others(struct gyre_worker *worker)
{
	worker->carries_first = !worker->carries_first;
	return (worker->carries_first ? exchange_carry(&worker->exchange) : 0) +
	       take_strays(worker);
}

static void count_turn(struct gyre_worker *worker, uint64_t length_us)
{
	count_many(&worker->core.counters, COUNT_BUSY_US, length_us);
	histogram_count(&worker->turns_us, length_us);
}

static void count_burst(struct gyre_worker *worker, struct rte_mbuf **frames, unsigned int count)
{
	count_many(&worker->core.counters, COUNT_RX_PACKETS, count);
	count_many(&worker->core.counters, COUNT_RX_BYTES, frames_bytes(frames, count));
	histogram_count(&worker->bursts, count);
}

unsigned int worker_turn(struct gyre_worker *worker, struct rte_mbuf **frames, unsigned int count,
			 uint64_t now_us)
{
	bool has_company = worker->crew->roster.count > 1;
	unsigned int work = 0;

	if (worker->was_busy)
		count_turn(worker, now_us - worker->core.now_us);
	set_time(worker, now_us);
	if (unlikely(roster_phase(&worker->crew->roster) != PHASE_RUNNING))
		work += worker_follow_phase(worker);
	if (has_company)
		work += take_turn_with_others(worker);
	if (count > 0) {
		count_burst(worker, frames, count);
		if (unlikely(worker->raw_hook)) {
			count = worker_show_raw(worker, frames, count);
			work++;
		}
		work += take_frames(worker, frames, count);
	}
	work += take_post(worker);

	/* After the handlers, so that a timer which a packet has cancelled does not fire. */
	work += wheel_run(&worker->core.wheel, now_us, TIMER_BUDGET);
	work += timers_finish_cancelled(&worker->timers, TIMER_BUDGET);
	work += host_deliver_datagram_errors(&worker->host);
	work += host_continue_walk(&worker->host);
	if (worker->poll) {
		rooms_forget_refusal(&worker->core.rooms);
		work += worker->poll(worker, worker->poll_arg);
	}

	work += serve(worker);
	send_post(worker);
	if (has_company)
		work += exchange_has_queue(&worker->exchange)
				? exchange_carry(&worker->exchange)
				: exchange_hand_over(&worker->exchange);
	worker->was_busy = work > 0;
	return work;
}
