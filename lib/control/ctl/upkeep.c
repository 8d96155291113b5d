/* The ctl commands that change a running server: drain and reload. */
#include "control/ctl/client.h"
#include "control/signals.h"
#include "observe/log_output.h"

static void set_lame_duck(struct worker_group *group, bool is_lame_duck)
{
	if (atomic_exchange(&group->is_lame_duck, is_lame_duck) != is_lame_duck)
		log_announce(is_lame_duck ? "gyre-ctl began a drain, so /readyz fails"
					  : "gyre-ctl undid its drain");
}

/* A request without "drained" only asks. */
void command_drain(struct client *client, json_t *request)
{
	struct dataplane *dataplane = client->ctl->dataplane;
	const json_t *wanted = json_object_get(request, "drained");
	json_int_t connections = 0, accepted = 0;

	if (json_is_false(wanted) &&
	    lifecycle_phase(&dataplane->group.lifecycle) >= PHASE_DRAINING) {
		client_fail(client, "it is stopping, which can't be undone");
		return;
	}
	if (wanted)
		set_lame_duck(&dataplane->group, json_is_true(wanted));
	for (unsigned int i = 0; i < dataplane->loop_count; i++) {
		const struct conn_table *conns = &dataplane->loops[i].worker->conns;

		/* In this order, the first count can't exceed the second. */
		uint64_t ended = __atomic_load_n(&conns->clients_ended, __ATOMIC_ACQUIRE);
		uint64_t begun = counter_read(&conns->clients_begun);

		connections += (json_int_t)(begun - ended);
		accepted += (json_int_t)begun;
	}
	client_answer(client, json_pack("{sb sI sI}", "drained",
					atomic_load(&dataplane->group.is_lame_duck), "connections",
					connections, "accepted", accepted));
}

static json_t *split_lines(const char *text)
{
	json_t *lines = json_array();

	for (size_t len; *(text += strspn(text, "\n")); text += len) {
		len = strcspn(text, "\n");
		json_array_append_new(lines, json_stringn(text, len));
	}
	return lines;
}

static void on_reloaded(struct reload_waiter *waiter, const char *refusal, const char *restart)
{
	struct client *client = container_of(waiter, struct client, reload_waiter);

	if (refusal)
		client_fail(client, "%s", refusal);
	else
		client_send_json(client, CTL_MESSAGE_END,
				 json_pack("{so}", "needs_restart", split_lines(restart)));
	client_flush(client);
}

/* The first message leaves at once, since gyre-ctl waits only a short time for that one. */
void command_reload(struct client *client, json_t *request __rte_unused)
{
	struct ctl *ctl = client->ctl;
	struct reload *reload = ctl->signals->reload;

	if (signals_pass_hangup(ctl->signals)) {
		client_send_json(client, CTL_MESSAGE_JSON, json_object());
		client_send_json(client, CTL_MESSAGE_END, json_pack("{sn}", "needs_restart"));
		return;
	}
	signals_reopen_logs(&ctl->dataplane->group.lifecycle);
	if (!reload_is_possible(reload)) {
		client_fail(client,
			    "it has nothing to reload, since it was started without --config");
		return;
	}
	client_send_json(client, CTL_MESSAGE_JSON, json_object());
	client->reload_waiter.on_outcome = on_reloaded;
	reload_request_and_wait(reload, &client->reload_waiter);
}
