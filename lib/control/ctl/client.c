/* Reading a client's request, and queueing and writing its answer. */
#include "control/ctl/client.h"

#include "base/format.h"
#include "control/ctl/query.h"

#include <stdlib.h>
#include <sys/socket.h>

#define REQUEST_TIMEOUT_US (5 * GYRE_SEC)

/* We produce at most about this much output at a time, which takes about a millisecond. */
#define FULL_BYTES (64 << 10)

void client_refuse(int fd, const char *reason)
{
	struct ctl_message_header head = {CTL_MESSAGE_ERROR, strlen(reason)};
	struct iovec parts[] = {{&head, sizeof(head)}, {(void *)reason, head.len}};

	sendmsg(fd, &(struct msghdr){.msg_iov = parts, .msg_iovlen = RTE_DIM(parts)}, MSG_NOSIGNAL);
	close(fd);
}

void client_destroy(struct client *client)
{
	if (client->query)
		query_abandon(client->query);
	list_remove(&client->reload_waiter.link);
	events_remove(client->ctl->events, &client->watch);
	close(client->watch.fd);
	list_remove(&client->link);
	client->ctl->client_count--;
	free(client->buffer);
	free(client);
}

/* If memory runs out, the answer is cut short, and gyre-ctl reports that. */
void *client_reserve(struct client *client, enum ctl_message_kind kind, size_t len)
{
	struct ctl_message_header head = {kind, len};
	size_t end = client->len + sizeof(head) + len;

	if (client->is_answered)
		return NULL;
	client->is_answered = kind == CTL_MESSAGE_ERROR || kind == CTL_MESSAGE_END;
	if (end > client->capacity) {
		char *larger = realloc(client->buffer, end + FULL_BYTES);

		if (!larger) {
			client->is_answered = true;
			return NULL;
		}
		client->buffer = larger;
		client->capacity = end + FULL_BYTES;
	}
	memcpy(client->buffer + client->len, &head, sizeof(head));
	client->len = end;
	return client->buffer + end - len;
}

void client_send(struct client *client, enum ctl_message_kind kind, const void *data, size_t len)
{
	void *place = client_reserve(client, kind, len);

	if (place)
		memcpy(place, data, len);
}

void client_send_json(struct client *client, enum ctl_message_kind kind, json_t *value)
{
	char *text = value ? json_dumps(value, JSON_COMPACT) : NULL;

	if (text)
		client_send(client, kind, text, strlen(text));
	else
		client_fail(client, "it is out of memory");
	free(text);
	json_decref(value);
}

void client_answer(struct client *client, json_t *value)
{
	client_send_json(client, CTL_MESSAGE_JSON, value);
	client_send_json(client, CTL_MESSAGE_END, json_object());
}

void client_fail(struct client *client, const char *format, ...)
{
	char text[CTL_MAX_ERROR_BYTES];
	va_list args;

	va_start(args, format);
	format_message(text, sizeof(text), format, args);
	va_end(args);
	client_send(client, CTL_MESSAGE_ERROR, text, strlen(text));
}

bool client_is_full(const struct client *client)
{
	return client->len >= FULL_BYTES;
}

bool client_flush(struct client *client)
{
	ssize_t sent = client->len == 0 ? 0
					: send(client->watch.fd, client->buffer + client->sent,
					       client->len - client->sent, MSG_NOSIGNAL);
	bool was_full = client_is_full(client);

	if (sent > 0 && (client->sent += sent) == client->len)
		client->sent = client->len = 0;
	if ((sent < 0 && errno != EAGAIN) || (client->is_answered && client->len == 0)) {
		client_destroy(client);
		return false;
	}

	/* A query that filled the buffer has more records, and need not wait for the next tick. */
	uint32_t wanted = (client->has_shut_down ? 0 : EPOLLRDHUP) |
			  (client->len > 0 || was_full ? EPOLLOUT : 0);

	if (wanted != client->wanted)
		events_change(client->ctl->events, &client->watch, wanted);
	client->wanted = wanted;
	return true;
}

static void refuse_request(struct client *client, const char *reason)
{
	client->has_request = true;
	client->len = 0;
	client_fail(client, "%s", reason);
}

void client_check_timeout(struct client *client, uint64_t now_us)
{
	if (client->has_request || now_us - client->accepted_us < REQUEST_TIMEOUT_US)
		return;
	refuse_request(client, "no request came in time");
	client_flush(client);
}

static void read_request(struct client *client)
{
	char *fresh = client->buffer + client->len;
	ssize_t len = read(client->watch.fd, fresh, CTL_MAX_REQUEST_BYTES - client->len);
	const char *end = len > 0 ? memchr(fresh, '\n', len) : NULL;

	if (len < 0 && errno == EAGAIN)
		return;
	if (len <= 0) {
		refuse_request(client, "the request has no end");
	} else if (end) {
		json_t *request = json_loadb(client->buffer, end - client->buffer, 0, NULL);

		client->has_request = true;
		client->len = 0;
		commands_run(client, request);
		json_decref(request);
	} else if ((client->len += len) == CTL_MAX_REQUEST_BYTES) {
		refuse_request(client,
			       "the request is over " RTE_STR(CTL_MAX_REQUEST_BYTES) " bytes");
	}
}

/*
 * A client that shuts down its side asks us to end its query, and still gets the remaining records.
 */
static void on_ready(struct watch *watch, uint32_t ready)
{
	struct client *client = container_of(watch, struct client, watch);

	if (ready & (EPOLLHUP | EPOLLERR)) {
		client_destroy(client);
		return;
	}
	if (!client->has_request)
		read_request(client);
	if (!client->has_request)
		return;
	if (ready & EPOLLRDHUP)
		client->has_shut_down = true;
	if (client->query && client->has_shut_down)
		query_end(client->query);
	if (client->query)
		query_pump(client->query, events_now_us());
	client_flush(client);
}

int client_create(struct ctl *ctl, int fd)
{
	struct client *client = malloc(sizeof(*client));

	if (!client)
		return -ENOMEM;
	*client = (struct client){.ctl = ctl,
				  .watch = {.fd = fd, .on_ready = on_ready},
				  .wanted = EPOLLIN,
				  .accepted_us = events_now_us(),
				  .buffer = malloc(CTL_MAX_REQUEST_BYTES),
				  .capacity = CTL_MAX_REQUEST_BYTES};
	if (!client->buffer || events_add(ctl->events, &client->watch, client->wanted) < 0) {
		free(client->buffer);
		free(client);
		return -ENOMEM;
	}
	list_push_back(&ctl->clients, &client->link);
	ctl->client_count++;
	return 0;
}
