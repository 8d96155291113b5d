/* Judges the targets by the results of health checks and of connects for clients. */
#include "proxy.h"

#include <string.h>
#include <sys/param.h>

/* Workers would fight over a shared time's cache line if they wrote it for every packet. */
#define TIME_STEP_US GYRE_MS

/* When any target last accepted in time, on any worker. */
static _Atomic uint64_t timely_accept_us;

const char *health_describe(int status)
{
	switch (status) {
	case -EINVAL:
		return "Not another host's address";
	case -EAGAIN:
		return "This worker has tcp.max_connections";
	case -ENOBUFS:
		return "This worker has spent memory.budget";
	case -EADDRNOTAVAIL:
		return "Every source port is taken";
	case -EKEYREJECTED:
		return "Bad certificate";
	case -EPROTO:
		return "The TLS handshake failed";
	default:
		return strerrordesc_np(-status); /* strerror() takes the locale's lock */
	}
}

/* The errors listed here come from the proxy's own limits or its stop, and not from the target. */
static bool is_the_targets_fault(int status)
{
	return status != -EAGAIN && status != -ENOBUFS && status != -EADDRNOTAVAIL &&
	       status != -EREMOTE && status != -ESHUTDOWN && status != -ECANCELED;
}

/* Signs of life count if they are later than this. Older ones do not excuse a long connect. */
uint64_t health_recent_us(const struct proxy *proxy, uint64_t began_us)
{
	uint64_t now_us = gyre_worker_now_us(proxy->worker);

	return now_us - MIN(now_us - began_us, proxy_settings(proxy)->connect_timeout_us);
}

/*
 * Returns whether a connect timed out only because the target is busy. That is so if it has
 * accepted other connections. One that has only moved bytes may have stopped accepting, or its
 * replies may be filling the link. Another target's timely accept rules out the link.
 */
static bool judge_timeout(const struct proxy *proxy, struct health *health, uint64_t began_us)
{
	uint64_t recent_us = health_recent_us(proxy, began_us), accepted_us = health->accepted_us;

	if (accepted_us > recent_us)
		return true;

	bool is_slow = health->heard_us > recent_us && timely_accept_us <= recent_us &&
		       gyre_worker_now_us(proxy->worker) - accepted_us <
			       proxy_settings(proxy)->busy_timeout_us;

	health->is_slow = is_slow;
	return is_slow;
}

void health_note_time(_Atomic uint64_t *time_us, uint64_t now_us)
{
	if (now_us >= atomic_load_explicit(time_us, memory_order_relaxed) + TIME_STEP_US)
		atomic_store_explicit(time_us, now_us, memory_order_relaxed);
}

static void record_accept(const struct proxy *proxy, struct health *health, uint64_t began_us)
{
	uint64_t now_us = gyre_worker_now_us(proxy->worker);
	bool is_slow = now_us - began_us > proxy_settings(proxy)->connect_timeout_us;

	health_note_time(&health->accepted_us, now_us);
	if (health->is_slow != is_slow)
		health->is_slow = is_slow;
	if (!is_slow)
		health_note_time(&timely_accept_us, now_us);
}

/* Brings this worker's gauges, and its say in /readyz, up to date. */
void health_show(struct proxy *proxy)
{
	int64_t up = 0, down = 0, draining_streams = 0;
	bool is_ready = false;

	for (unsigned int i = 0; i < proxy->target_end; i++) {
		const struct target *target = &proxy->targets[i];

		if (!target->id)
			continue;

		bool is_up = !target_is_down(target);

		up += is_up;
		down += !is_up;
		if (target->role == ROLE_DRAINING)
			draining_streams += counts_get(target->counts, COUNT_STREAMS);
		else
			is_ready |= is_up;
	}
	gyre_metric_set(proxy->metrics.up, up);
	gyre_metric_set(proxy->metrics.down, down);
	gyre_metric_set(proxy->metrics.draining_streams, draining_streams);
	gyre_worker_set_unready(proxy->worker,
				is_ready ? NULL
					 : "every upstream is down, is draining or has no address");
}

static void show_by_mail(struct gyre_worker *worker, struct gyre_mail *mail)
{
	(void)mail;
	if (gyre_worker_state(worker)) /* NULL after a failed start */
		health_show(gyre_worker_state(worker));
}

/* If the mail is refused, the others catch up at their next round of checks. */
static void show_on_all_workers(struct proxy *proxy)
{
	health_show(proxy);
	gyre_mail_all(gyre_worker_mailer(proxy->worker),
		      GYRE_OPTS(gyre_mail_opts, .run = show_by_mail));
}

static void announce(struct proxy *proxy, const struct target *target, const char *failure)
{
	char address[GYRE_ADDR_TEXT_SIZE], group[GYRE_ADDR_TEXT_SIZE];

	show_on_all_workers(proxy);
	gyre_log(failure ? GYRE_LOG_WARNING : GYRE_LOG_INFO, "upstream %s%s%s is %s%s",
		 gyre_addr_format(&target->key.addr, address),
		 group_is_default(&target->key.group) ? "" : " for=",
		 group_format(&target->key.group, group), failure ? "down: " : "up",
		 failure ? failure : "");
}

void health_record(struct proxy *proxy, struct target *target, enum test test, const char *failure)
{
	const struct settings *settings = proxy_settings(proxy);
	struct verdicts old = target->health->verdicts, next;
	bool has_failed = failure != NULL;

	/* Without checks no target is marked down, since nothing would mark it up again. */
	if (settings->health_interval_us == 0)
		return;
	do {
		bool agrees = has_failed == old.is_failing[test];

		if (agrees && old.streak[test] == 0)
			return;
		next = old;
		next.streak[test] = agrees ? 0 : old.streak[test] + 1;
		if (next.streak[test] >=
		    (has_failed ? settings->health_fall : settings->health_rise)) {
			next.is_failing[test] = has_failed;
			next.streak[test] = 0;
		}
	} while (!atomic_compare_exchange_weak(&target->health->verdicts, &old, next));
	if (verdicts_are_down(next) != verdicts_are_down(old))
		announce(proxy, target, failure);
}

bool health_record_connect(struct proxy *proxy, struct target *target, int status,
			   uint64_t began_us)
{
	if (status == 0)
		record_accept(proxy, target->health, began_us);
	if (!is_the_targets_fault(status) ||
	    (status == -ETIMEDOUT && judge_timeout(proxy, target->health, began_us)))
		return false;
	health_record(proxy, target, TEST_CONNECT, status < 0 ? health_describe(status) : NULL);
	return true;
}

void health_allow_slow_connect(const struct proxy *proxy, struct gyre_conn *conn)
{
	gyre_connect_set_timeout(conn,
				 SLOW_TIMEOUT_FACTOR * proxy_settings(proxy)->connect_timeout_us);
}

static void forget(struct proxy *proxy, struct health *health, enum test test)
{
	struct verdicts old = health->verdicts, next;

	do {
		next = old;
		next.is_failing[test] = false;
		next.streak[test] = 0;
	} while (!atomic_compare_exchange_weak(&health->verdicts, &old, next));
	if (old.is_failing[test])
		show_on_all_workers(proxy);
}

/* Forgets the verdicts of the tests that the settings have turned off. */
void health_reload(struct proxy *proxy)
{
	bool has_checks = proxy_settings(proxy)->health_interval_us > 0;

	for (unsigned int i = 0; i < proxy->target_end; i++) {
		struct target *target = &proxy->targets[i];

		if (target->id && !has_checks)
			forget(proxy, target->health, TEST_CONNECT);
		if (target->id && !(has_checks && target_has_http_checks(proxy, target))) {
			if (target->probe.answer_due_us)
				probe_cancel(target);
			forget(proxy, target->health, TEST_HTTP);
		}
	}
	health_show(proxy);
}
