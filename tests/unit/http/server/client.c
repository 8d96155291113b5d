/* Implements the contracts of gyre/conn.h, slab.h, timer.h and reply.h for a single connection. */
#include "client.h"

#include "base/role.h"
#include "observe/registry.h"

#include <gyre/gyre.h>

#include <stdlib.h>

#define STREAM_MAX (128 * 1024)
#define SLABS_MAX 8

struct gyre_slab {
	size_t size, free;
	void *first; /* an object that the server takes at start-up and never gives back */
};

struct gyre_conn {
	struct gyre_conn_opts opts;
	void *state;
	bool paused, ended, draining, has_claim;
	bool was_refused, awaits_room; /* on_data has met -EAGAIN; it has then returned 0 */
	bool has_fin, read_done, is_woken;
	size_t drain_left;
	char in[STREAM_MAX], out[STREAM_MAX];
	size_t in_len, out_len;
};

struct gyre_worker {
	bool started;
	uint64_t now_us;
	gyre_wake_fn *tick;
	void *tick_arg;
	struct gyre_slab slabs[SLABS_MAX];
	unsigned int slab_count;
};

struct gyre_pool {
	int unused;
};

static struct gyre_conn the_conn;
static struct gyre_worker the_worker;
static struct gyre_pool the_pool;

struct client client;
struct gyre_pool *const client_pool = &the_pool;

void client_connect_to(const struct gyre_http_opts *opts)
{
	assert_int_equal(gyre_http_listen(&the_worker, NULL, opts, NULL), 0);
	the_worker.started = true;
}

static void deliver(void)
{
	struct gyre_conn *conn = &the_conn;
	bool goes_on = true;

	while (goes_on && (conn->in_len > 0 || conn->is_woken) && !conn->paused &&
	       !conn->awaits_room && !conn->read_done) {
		unsigned int resumes = client.resumes;

		conn->was_refused = conn->is_woken = false;

		size_t used = conn->opts.on_data(conn, conn->in, conn->in_len);

		assert_false(conn->has_claim);
		goes_on = used > 0 || client.resumes != resumes || conn->is_woken;
		conn->awaits_room = !goes_on && !conn->paused && conn->was_refused;
		conn->is_woken |= conn->awaits_room;
		conn->in_len -= used;
		conn->drain_left -= used < conn->drain_left ? used : conn->drain_left;
		memmove(conn->in, conn->in + used, conn->in_len);
	}
	if (conn->has_fin && !conn->paused && !conn->awaits_room && !conn->read_done) {
		conn->read_done = true;
		conn->opts.on_end(conn, conn->in, conn->in_len);
	}
}

void client_send(const char *text)
{
	memcpy(the_conn.in + the_conn.in_len, text, strlen(text));
	the_conn.in_len += strlen(text);
	deliver();
}

void client_send_bytewise(const char *text)
{
	while (*text)
		client_send((char[]){*text++, '\0'});
}

void client_half_close(void)
{
	the_conn.has_fin = true;
	the_conn.opts.on_peer_shutdown(&the_conn);
	deliver();
}

void client_reset(void)
{
	client.closed = the_conn.ended = true;
	the_conn.opts.on_close(&the_conn, -ECONNRESET);
}

void client_drain(void)
{
	the_conn.draining = true;
	the_conn.drain_left = the_conn.in_len;
	the_conn.opts.on_drain(&the_conn);
}

void client_wake(void)
{
	the_conn.awaits_room = false;
	deliver();
}

void client_turn(void)
{
	deliver();
}

void client_wait(unsigned int seconds)
{
	while (seconds-- > 0) {
		the_worker.now_us += GYRE_SEC;
		the_worker.tick(&the_worker, 0, the_worker.tick_arg);
	}
}

const char *client_receive_dated(void)
{
	the_conn.out[the_conn.out_len] = '\0';
	the_conn.out_len = 0;
	return the_conn.out;
}

const char *client_receive(void)
{
	size_t date_len = strlen("Date: Sun, 06 Nov 1994 08:49:37 GMT\r\n");
	char *date;

	client_receive_dated();
	while ((date = strstr(the_conn.out, "Date: ")))
		memmove(date, date + date_len, strlen(date + date_len) + 1);
	return the_conn.out;
}

void client_tear_down(void)
{
	unsigned int held;

	if (the_worker.started && !the_conn.ended)
		client_reset();
	held = client.objects_held;
	for (unsigned int i = 0; i < the_worker.slab_count; i++)
		free(the_worker.slabs[i].first);
	memset(&client, 0, sizeof(client));
	memset(&the_conn, 0, sizeof(the_conn));
	memset(&the_worker, 0, sizeof(the_worker));
	assert_int_equal(held, 0);
}

#pragma GCC diagnostic ignored "-Wunused-parameter"

int gyre_listen(struct gyre_worker *worker, const struct gyre_addr *local,
		const struct gyre_conn_opts *opts, struct gyre_listener **listener)
{
	the_conn.opts = *opts;
	*listener = NULL;
	return 0;
}

void gyre_listener_close(struct gyre_listener *listener)
{
	fail();
}

int gyre_timer_every(struct gyre_worker *worker, uint64_t period_us, gyre_wake_fn *fn, void *arg,
		     struct gyre_timer **timer)
{
	worker->tick = fn;
	worker->tick_arg = arg;
	return 0;
}

/* The server needs this only for a crowd. */
int gyre_timer_once(struct gyre_worker *worker, uint64_t delay_us, gyre_wake_fn *fn, void *arg,
		    struct gyre_timer **timer)
{
	fail();
	return -EAGAIN;
}

uint64_t gyre_worker_now_us(const struct gyre_worker *worker)
{
	(void)worker;
	return the_worker.now_us;
}

int gyre_metric_create(struct gyre_worker *worker, const struct gyre_metric_opts *opts,
		       struct gyre_metric **metric)
{
	(void)worker;
	role_enter(WORKER_ROLE(0)); /* the metric's thread check must take us for its worker */
	return metric_register(0, opts, metric);
}

int gyre_slab_create(struct gyre_worker *worker, size_t size, size_t count, struct gyre_slab **slab)
{
	*slab = &worker->slabs[worker->slab_count++];
	(*slab)->size = size;
	(*slab)->free = count;
	return 0;
}

int gyre_slab_create_per_conn(struct gyre_worker *worker, size_t size, struct gyre_slab **slab)
{
	return gyre_slab_create(worker, size, 1, slab);
}

void *gyre_slab_get(struct gyre_slab *slab)
{
	assert_true(slab->free-- > 0);

	void *object = memset(malloc(slab->size), 0xa5, slab->size);

	if (the_worker.started)
		client.objects_held++;
	else
		slab->first = object;
	return object;
}

void gyre_slab_put(struct gyre_slab *slab, void *object)
{
	slab->free++;
	client.objects_held--;
	free(object);
}

static int refuse(struct gyre_conn *conn)
{
	conn->was_refused = true;
	return -EAGAIN;
}

static int admit(struct gyre_conn *conn, size_t len)
{
	assert_false(client.closed);
	if (client.send_buffer && len > client.send_buffer)
		return -EMSGSIZE;
	return client.is_full || client.refuses_sends ? refuse(conn) : 0;
}

static void append(struct gyre_conn *conn, const void *data, size_t len)
{
	memcpy(conn->out + conn->out_len, data, len);
	conn->out_len += len;
}

int gyre_conn_send(struct gyre_conn *conn, const void *data, size_t len)
{
	int err = admit(conn, len);

	if (err == 0)
		append(conn, data, len);
	return err;
}

int gyre_conn_sendv_extra(struct gyre_conn *conn, const struct iovec *pieces, size_t count)
{
	assert_false(client.closed);
	for (size_t i = 0; i < count; i++)
		if (client.send_buffer && pieces[i].iov_len > client.send_buffer)
			return -EMSGSIZE;
	if (client.refuses_sends)
		return refuse(conn);
	for (size_t i = 0; i < count; i++)
		if (pieces[i].iov_len > 0)
			append(conn, pieces[i].iov_base, pieces[i].iov_len);
	return 0;
}

int gyre_conn_claim(struct gyre_conn *conn)
{
	assert_false(client.closed || conn->has_claim);
	conn->has_claim = !client.is_full;
	return conn->has_claim ? 0 : refuse(conn);
}

int gyre_conn_send_claimed(struct gyre_conn *conn, const void *data, size_t len)
{
	assert_in_range(len, 0, conn->has_claim ? conn->opts.claim_size : 0);
	conn->has_claim = false;
	if (len > 0)
		append(conn, data, len);
	return 0;
}

/* The lent space has exactly the size asked for, so that a sanitizer sees a write past it. */
static void *lent;

int gyre_conn_send_begin(struct gyre_conn *conn, size_t max_len, void **space)
{
	int err = admit(conn, max_len);

	assert_in_range(max_len, 1, GYRE_SEND_IN_PLACE_MAX);
	if (err == 0)
		*space = lent = malloc(max_len);
	return err;
}

void gyre_conn_send_commit(struct gyre_conn *conn, size_t len)
{
	client.sends_in_place++;
	append(conn, lent, len);
	free(lent);
}

int gyre_reply_from(struct gyre_pool *pool, struct gyre_conn *conn, gyre_reply_fn *fn,
		    const void *request, size_t len, size_t bound)
{
	void *reply;

	if (client.pool_is_full || client.is_full || client.refuses_sends)
		return refuse(conn);
	reply = malloc(bound);
	append(conn, reply, fn(request, len, reply));
	free(reply);
	return 0;
}

int gyre_conn_demand(struct gyre_conn *conn, size_t *len)
{
	*len = client.is_full ? 0 : 4096;
	return client.is_full ? refuse(conn) : 0;
}

int gyre_conn_send_buf(struct gyre_conn *conn, struct gyre_buf *buf, size_t offset, size_t len)
{
	int err = gyre_conn_send(conn, (char *)gyre_buf_data(buf) + offset, len);

	client.sends_by_reference += err == 0;
	return err;
}

struct gyre_addr gyre_conn_remote(const struct gyre_conn *conn)
{
	return (struct gyre_addr){0};
}

size_t gyre_conn_queued(const struct gyre_conn *conn)
{
	return client.unread;
}

size_t gyre_conn_unread(const struct gyre_conn *conn)
{
	return conn->in_len;
}

size_t gyre_conn_unopened(const struct gyre_conn *conn)
{
	(void)conn;
	return 0;
}

bool gyre_worker_is_lame_duck(const struct gyre_worker *worker)
{
	(void)worker;
	return client.is_lame_duck;
}

size_t gyre_conn_drain_left(const struct gyre_conn *conn)
{
	return conn->draining ? conn->drain_left : SIZE_MAX;
}

void gyre_conn_pause(struct gyre_conn *conn)
{
	conn->paused = true;
}

void gyre_conn_resume(struct gyre_conn *conn)
{
	client.resumes += conn->paused;
	conn->paused = false;
}

void gyre_conn_wake(struct gyre_conn *conn)
{
	conn->is_woken = true;
}

bool gyre_conn_is_held_up(const struct gyre_conn *conn)
{
	return client.is_held_up || conn->awaits_room;
}

bool gyre_conn_peer_has_shut_down(const struct gyre_conn *conn)
{
	return conn->has_fin;
}

void gyre_conn_shutdown(struct gyre_conn *conn)
{
	client.closed = true;
}

void gyre_conn_close(struct gyre_conn *conn)
{
	client.closed = conn->read_done = true;
}

void gyre_conn_close_with_reset(struct gyre_conn *conn)
{
	client.was_reset = true;
	gyre_conn_close(conn);
}

void *gyre_conn_state(const struct gyre_conn *conn)
{
	return conn->state;
}

int gyre_conn_set_state(struct gyre_conn *conn, void *state)
{
	conn->state = state;
	return 0;
}

void *gyre_conn_arg(const struct gyre_conn *conn)
{
	return conn->opts.arg;
}
