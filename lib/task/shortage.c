/*
 * What happens when stacks run short. The rule is that of the memory budget (see stream/reclaim.c):
 * the connection whose peer has stalled a task longest is reset, and new work that cannot be served
 * is refused at once.
 *
 * Resets begin while a few stacks are still free, so a newcomer need not wait for one. Another part
 * is kept for children, since their parents cannot give a stack back until they have run.
 */
#include "stream/tls.h"
#include "task/task.h"

#include <gyre/log.h>

#define CHILD_RESERVE_DIVISOR 8
#define HEADROOM_DIVISOR 16
#define MAX_HEADROOM 128U

/* A peer on a bad path is silent for a second or so now and then, which is no stall. */
#define MIN_STALL_US (2 * GYRE_SEC)

/* A task may carry on without the connection that was reset. Nobody waits longer for its stack. */
#define PATIENCE_US (100 * GYRE_MS)

/* One newcomer with large data looks at no more tasks than this for one to give way. */
#define TOP_SEARCH_BUDGET 128

/* Every reset and refusal is counted, but a crowd must not fill the log. */
#define LOG_BURST 10
#define LOG_INTERVAL_US GYRE_SEC

/* Since when the peer has kept the task waiting without a sign of life, or NEVER. */
static uint64_t stalled_since_us(const struct gyre_task *task, const struct gyre_conn *conn)
{
	const struct stream *stream = &conn->stream;

	if (stream_is_closed(stream) || stream_has_events(stream))
		return NEVER;
	if (conn_is_opening(conn))
		return task->waiting_since_us;
	if (stream_queued_bytes(stream) > 0)
		return stream_awaits_peer(stream)
			       ? RTE_MAX(stream_progress_us(stream), task->waiting_since_us)
			       : NEVER;

	/* The peer has taken all that was sent, so it can be blamed only for not sending. */
	if (task->state == TASK_AWAITS_ROOM || conn->flags & (CONN_PAUSED | CONN_WANTS_WRITABLE) ||
	    gyre_conn_is_held_up(conn) || stream_awaits_resend(stream))
		return NEVER;
	return RTE_MAX(conn->active_us, task->waiting_since_us);
}

/*
 * Returns the task's peer if it has stalled for long enough. Otherwise, if the wait goes on, it
 * sets the stall timer for the earliest time at which that could be so.
 */
static struct gyre_conn *confirm_stall(struct gyre_task *task)
{
	struct worker_context *ctx = task->table->ctx;
	struct gyre_conn *conn = handle_find(&task->table->conns->handles, task->peer);

	if (!conn || !task_is_waiting(task))
		return NULL;

	uint64_t since_us = RTE_MIN(stalled_since_us(task, conn), ctx->now_us);

	if (ctx->now_us - since_us >= MIN_STALL_US)
		return conn;
	wheel_start(&ctx->wheel, &task->stall_timer, since_us + MIN_STALL_US);
	return NULL;
}

static bool may_log(struct task_table *table)
{
	return rate_allows(&table->log_rate, table->ctx->now_us, LOG_INTERVAL_US, LOG_BURST);
}

bool shortage_may_blame(const struct gyre_task *task, const struct gyre_conn *peer)
{
	return stalled_since_us(task, peer) != NEVER;
}

void shortage_shed(struct gyre_task *task, struct gyre_conn *conn, uint64_t stalled_us)
{
	struct task_table *table = task->table;
	struct worker_context *ctx = table->ctx;
	struct gyre_addr remote = gyre_conn_remote(conn);
	char text[GYRE_ADDR_TEXT_SIZE];

	count_one(&ctx->counters, COUNT_TASKS_SHED);
	if (may_log(table))
		gyre_log(GYRE_LOG_WARNING,
			 "task.stacks are running out: reset the connection with %s, which had "
			 "stalled a task for %" PRIu64 " ms (%" PRIu64 " reset so far)",
			 gyre_addr_format(&remote, text), stalled_us / GYRE_MS,
			 ctx->counters.counts[COUNT_TASKS_SHED]);
	conn_fail(conn, ENOBUFS);
	task->was_shed = true;
	table->slow -= task->waits.is_slow;
	task->waits.is_slow = false;
	task->waits.total_us = task->waits.meagre_us = 0;
	table->expected++;
	wheel_start(&ctx->wheel, &table->patience, ctx->now_us + PATIENCE_US);
}

/* Resets stalled peers until this many stacks are free or expected, or no such peer is left. */
static void shed_until(struct task_table *table, uint32_t wanted)
{
	uint32_t count = table->stacks.count;

	while (table->ctx->phase < PHASE_STOPPED && table->free + table->expected < wanted) {
		/* A crowd that keeps coming back fills the rest, so its share shrinks to half. */
		if (list_is_empty(&table->stalled)) {
			if (!share_shed_trickler(table, count - count / 4 * 2))
				return;
			continue;
		}

		struct gyre_task *task = container_of(list_pop_front(&table->stalled),
						      struct gyre_task, stall_timer.link);
		struct gyre_conn *conn = confirm_stall(task);

		if (conn)
			shortage_shed(task, conn,
				      table->ctx->now_us - stalled_since_us(task, conn));
	}
}

/* The timers fire in the order in which the stalls began, which keeps the list in that order. */
void shortage_on_stall_timer(struct timer *timer)
{
	struct gyre_task *task = container_of(timer, struct gyre_task, stall_timer);

	if (!confirm_stall(task))
		return;
	list_push_back(&task->table->stalled, &timer->link);
	shed_until(task->table, task->table->short_level);
}

void shortage_watch_peer(struct gyre_task *task, struct gyre_conn *peer)
{
	struct worker_context *ctx = task->table->ctx;

	if (!peer || !(peer->flags & CONN_OWNED))
		return;
	share_begin_wait(task, peer);
	wheel_start(&ctx->wheel, &task->stall_timer, ctx->now_us + MIN_STALL_US);
}

void shortage_forget_peer(struct gyre_task *task)
{
	timer_stop(&task->stall_timer);
	if (task->waits.is_watching)
		share_end_wait(task);
}

static void end_wait_for_top_slot(struct task_table *table)
{
	table->shed_in_top = NULL;
	wait_list_wake_all(&table->ctx->wait_queues, &table->top_waiters);
}

void shortage_on_shed_task_ended(struct gyre_task *task)
{
	task->was_shed = false;
	task->table->expected -= task->table->expected > 0;
	if (task->table->shed_in_top == task)
		end_wait_for_top_slot(task->table);
}

/*
 * Those who still wait try again, and are refused unless another peer can be reset. One that has
 * just been woken may find its stack taken and rejoin its queue, so the timer fires once more.
 */
static void on_patience_spent(struct timer *timer)
{
	struct task_table *table = container_of(timer, struct task_table, patience);

	if (table->has_new_waiters)
		wheel_start(&table->ctx->wheel, timer, table->ctx->now_us + PATIENCE_US);
	table->has_new_waiters = false;
	table->expected = 0;
	end_wait_for_top_slot(table);
	wait_queue_wake_all(&table->ctx->wait_queues, &table->child_waiters);
	wait_queue_wake_all(&table->ctx->wait_queues, &table->start_waiters);
	shed_until(table, table->short_level);
}

void shortage_init(struct task_table *table)
{
	uint32_t count = table->stacks.count, reserve = count / CHILD_RESERVE_DIVISOR;

	table->short_level = reserve + RTE_MIN(count / HEADROOM_DIVISOR, MAX_HEADROOM);
	wait_queue_init(&table->start_waiters, &table->free, reserve);
	wait_queue_init(&table->child_waiters, &table->free, 0);
	list_init(&table->top_waiters);
	list_init(&table->stalled);
	list_init(&table->tricklers);
	table->patience.fire = on_patience_spent;
}

static int admit_from(struct task_table *table, struct wait_queue *queue, uint32_t count)
{
	uint32_t needed = queue->keep + count;

	/* Children use their reserve without a reset for each. A new task restores the headroom. */
	shed_until(table, queue == &table->child_waiters ? needed : table->short_level + count);
	if (table->free >= needed)
		return 0;
	if (table->expected > 0) {
		table->has_new_waiters = true;
		return wait_queue_refuse(queue, count, program_refusal(table->ctx));
	}
	count_one(&table->ctx->counters, COUNT_TASKS_REFUSED);
	if (may_log(table))
		gyre_log(GYRE_LOG_WARNING,
			 "refused a task: %u of the %u task.stacks are in use, and no peer has "
			 "stalled (%" PRIu64 " refused so far)",
			 task_table_in_use(table), table->stacks.count,
			 table->ctx->counters.counts[COUNT_TASKS_REFUSED]);
	return -ENOBUFS;
}

int shortage_admit_task(struct task_table *table)
{
	return admit_from(table, &table->start_waiters, 1);
}

/* The search goes round the ring, so it meets the tasks that it has spared for longest first. */
static struct gyre_task *shed_in_top_class(struct task_table *table)
{
	for (unsigned int i = 0; i < TOP_SEARCH_BUDGET && table->top_slot; i++) {
		table->top_slot = table->top_slot->next_top;
		if (share_shed_if_trickling(table->top_slot))
			return table->top_slot;
	}
	return NULL;
}

int shortage_admit_large_data(struct task_table *table)
{
	table->shed_in_top = table->shed_in_top ?: shed_in_top_class(table);
	if (table->shed_in_top)
		return wait_list_refuse(&table->top_waiters, 0, 0, program_refusal(table->ctx));
	count_one(&table->ctx->counters, COUNT_TASKS_REFUSED);
	if (may_log(table))
		gyre_log(GYRE_LOG_WARNING,
			 "refused a task: large data, such as long HTTP heads, fill their part of "
			 "memory.budget, and no peer has stalled (%" PRIu64 " refused so far)",
			 table->ctx->counters.counts[COUNT_TASKS_REFUSED]);
	return -ENOBUFS;
}

/* No reset could make room for more children than there are stacks beside their parent's. */
int shortage_admit_children(struct task_table *table, uint32_t count)
{
	if (count < table->stacks.count)
		return admit_from(table, &table->child_waiters, count);
	count_one(&table->ctx->counters, COUNT_TASKS_REFUSED);
	return -ENOBUFS;
}
