/* Lets a handler keep a request, so that it can respond later or a piece at a time. */
#include "http/server/protocol.h"

#include <gyre/opts.h>

struct gyre_http_deferred *http_defer(struct gyre_http_request *request)
{
	struct gyre_http_deferred *deferred = request->protocol->defer(request);

	if (!deferred)
		return NULL;
	request->exchange->deferred = deferred;
	deferred->serial = ++request->server->deferrals;
	deferred->body_allowed = SIZE_MAX;
	deferred->holds = 1;
	return deferred;
}

int gyre_http_defer(struct gyre_http_request *request, const struct gyre_http_defer_opts *opts,
		    struct gyre_http_deferred **deferred)
{
	struct gyre_http_defer_opts ours;
	struct gyre_http_deferred *made;
	int err = gyre_opts_read(&ours, sizeof(ours), opts);

	if (err)
		return err;
	if (!ours.on_resume)
		return -EINVAL;
	if (request->is_tasks || request->exchange->deferred ||
	    request->exchange->response >= HTTP_RESPONSE_CUT)
		return -EALREADY;
	made = http_defer(request);
	if (!made)
		return http_note_result(request, -EAGAIN);

	if (made->state)
		memset(made->state, 0, request->server->state_size);
	ours.arg = ours.arg ?: made->state;
	made->opts = ours;
	*deferred = made;
	return 0;
}

void *gyre_http_state(const struct gyre_http_deferred *deferred)
{
	return deferred->state;
}

void *gyre_http_defer_arg(const struct gyre_http_request *request)
{
	/* A task can outlive its request's exchange. */
	if (request->is_tasks || !request->exchange->deferred)
		return NULL;
	return request->exchange->deferred->opts.arg;
}

void http_defer_update(struct gyre_http_deferred *deferred)
{
	if (!http_defer_has_ended(deferred))
		deferred->request->protocol->update(deferred);
}

/*
 * Only public calls check the thread, and http_defer_update() makes none for a request that has
 * ended or is in a callback.
 */
static void check_thread(const struct gyre_http_deferred *deferred)
{
#ifdef GYRE_THREAD_CHECKS
	gyre_worker_now_us(deferred->request->server->worker);
#else
	(void)deferred;
#endif
}

void gyre_http_resume(struct gyre_http_deferred *deferred)
{
	check_thread(deferred);
	deferred->wants_resume = true;
	http_defer_update(deferred);
}

void gyre_http_allow_body(struct gyre_http_deferred *deferred, size_t len)
{
	bool was_paused = deferred->body_allowed == 0;

	check_thread(deferred);
	deferred->body_allowed = len;
	if (was_paused != (len == 0))
		http_defer_update(deferred);
}

int gyre_http_demand(struct gyre_http_deferred *deferred, size_t *len)
{
	int err;

	*len = 0;
	if (http_defer_has_ended(deferred))
		return -EPIPE;
	err = deferred->request->protocol->demand(deferred->request, len);
	if (err == -EAGAIN)
		gyre_http_resume(deferred);
	return err;
}

void gyre_http_end(struct gyre_http_request *request)
{
	struct gyre_http_deferred *deferred = request->exchange->deferred;

	request->wants_end = true;
	if (deferred) {
		deferred->wants_end = true;
		http_defer_update(deferred);
	}
}

void http_defer_notify(struct gyre_http_deferred *deferred, bool has_shut_down, bool is_draining)
{
	const struct gyre_http_defer_opts *opts = &deferred->opts;

	if (has_shut_down && !deferred->knows_of_shutdown && opts->on_peer_shutdown)
		opts->on_peer_shutdown(deferred, opts->arg);
	if (is_draining && !deferred->knows_of_drain && opts->on_drain)
		opts->on_drain(deferred, opts->arg);
	deferred->knows_of_shutdown |= has_shut_down;
	deferred->knows_of_drain |= is_draining;
}

/* The last hold counts until on_release has returned, so that the memory stays that long. */
static void drop_hold(struct gyre_http_deferred *deferred)
{
	const struct gyre_http_request *request = deferred->request;

	if (deferred->holds == 1 && deferred->opts.on_release)
		deferred->opts.on_release(request->server->worker, deferred->status,
					  deferred->opts.arg);
	if (--deferred->holds == 0)
		request->protocol->release(deferred);
}

static void unlink_tie(struct http_tie *tie)
{
	if (tie->is_linked)
		LIST_REMOVE(tie, link);
	tie->is_linked = false;
}

void http_defer_end(struct gyre_http_deferred *deferred, int status)
{
	struct gyre_http_request *request = deferred->request;
	struct http_tie *tie;

	deferred->status = status;
	request->conn = NULL;
	request->exchange->deferred = NULL;
	while ((tie = LIST_FIRST(&deferred->ties))) {
		unlink_tie(tie);
		tie->on_end(tie, status);
	}
	drop_hold(deferred);
}

void http_tie_add(struct gyre_http_deferred *deferred, struct http_tie *tie)
{
	tie->deferred = deferred;
	tie->is_linked = true;
	LIST_INSERT_HEAD(&deferred->ties, tie, link);
	deferred->holds++;
}

void http_tie_remove(struct http_tie *tie)
{
	unlink_tie(tie);
	drop_hold(tie->deferred);
}
