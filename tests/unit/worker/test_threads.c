/* A build with thread checks stops a call from the wrong thread, and says which it was. */
#include "unit/script.h"

#ifdef GYRE_THREAD_CHECKS

#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

#define HTTP_PORT 80

static struct gyre_buf *buf;
static void (*careless_job)(struct gyre_job *job);

/* Runs the mistake in a child process, which must abort with both parts in its message. */
static void expect_stopped(void (*mistake)(void), const char *caller, const char *owner)
{
	char report[512] = "";
	int pipe_fds[2], status;

	assert_int_equal(pipe(pipe_fds), 0);

	pid_t child = fork();

	if (child == 0) {
		setrlimit(RLIMIT_CORE, &(struct rlimit){0});
		signal(SIGABRT, SIG_DFL);
		dup2(pipe_fds[1], STDERR_FILENO);
		mistake();
		_exit(0);
	}
	close(pipe_fds[1]);
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_true(read(pipe_fds[0], report, sizeof(report) - 1) > 0);
	close(pipe_fds[0]);
	assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
	if (!strstr(report, caller) || !strstr(report, owner))
		fail_msg("the message was: %s", report);
}

/* DPDK's memory is shared with a child process, so the mistakes change nothing before they abort.
 */
static void send_from_job(__rte_unused struct gyre_job *job)
{
	gyre_conn_send(peer->conn, "x", 1);
}

static void run_careless_job(void)
{
	static struct job_queue queue;
	static struct gyre_job job = {.queue = &queue, .deadline_us = NEVER};

	job.run = careless_job;
	job.state = JOB_QUEUED;
	pool_thread_run(&gyre_pool_find(node.worker, "cpu")->thread_table[0], &job, now_us);
}

TEST(a_job_may_not_send_on_its_connection)
{
	start();
	establish();
	careless_job = send_from_job;
	expect_stopped(run_careless_job,
		       "gyre_conn_send() was called on thread 0 of the pool \"cpu\"",
		       "belongs to worker 0");
}

static struct gyre_http_deferred *deferred;

static void resume_from_job(__rte_unused struct gyre_job *job)
{
	gyre_http_resume(deferred);
}

static void expect_resume_stopped(const char *event)
{
	careless_job = resume_from_job;
	expect_stopped(run_careless_job, "was called on thread 0 of the pool \"cpu\"",
		       "belongs to worker 0");
	log_event("%s", event);
}

static void on_resume(__rte_unused struct gyre_http_request *request, __rte_unused void *arg)
{
	expect_resume_stopped("resume");
}

static void on_release(__rte_unused struct gyre_worker *worker, __rte_unused int status,
		       __rte_unused void *arg)
{
	expect_resume_stopped("release");
}

static void defer(struct gyre_http_request *request, __rte_unused void *arg)
{
	const struct gyre_http_defer_opts opts = {
		.size = sizeof(opts), .on_resume = on_resume, .on_release = on_release};

	assert_int_equal(gyre_http_defer(request, &opts, &deferred), 0);
	gyre_http_resume(deferred);
}

static int serve_http(struct gyre_worker *worker)
{
	return gyre_http_listen(worker, &(struct gyre_addr){.port = HTTP_PORT},
				GYRE_OPTS(gyre_http_opts, .on_request = defer), NULL);
}

TEST(a_job_may_not_resume_a_request_that_is_in_a_callback_or_has_ended)
{
	static const char request[] = "GET / HTTP/1.1\r\nHost: a\r\n\r\n";

	program.on_start = serve_http;
	start();
	peer->ours.port = HTTP_PORT;
	arrive(SYN, .mss = MSS);
	expect(SYN | ACK, 0, 1);

	struct frame frame = frame_of((struct seg){ACK, 1, 1});

	frame.payload = (const void *)request;
	frame.len = strlen(request);
	queue_frame(frame);
	pass(10 * GYRE_MS);
	expect_log("resume");
	arrive(RST, 1 + strlen(request));
	expect_log("release");
	ignore_output();
}

static bool touch_other_worker(__rte_unused struct gyre_worker *worker, __rte_unused void *arg)
{
	gyre_worker_set_state(node.workers[1], NULL);
	return false;
}

static void take_turn(void)
{
	worker_turn(node.worker, NULL, 0, now_us);
}

TEST(a_callback_may_not_use_another_worker)
{
	start("service.workers=2");
	gyre_worker_set_poll(node.worker, touch_other_worker, NULL);
	expect_stopped(take_turn, "gyre_worker_set_state() was called on worker 0",
		       "belongs to worker 1");
	gyre_worker_set_poll(node.worker, NULL, NULL);
}

static void *drop_buf(__rte_unused void *arg)
{
	gyre_buf_unref(buf);
	return NULL;
}

static void drop_buf_on_new_thread(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, drop_buf, NULL);
	pthread_join(thread, NULL);
}

TEST(a_programs_own_thread_may_drop_only_a_shared_buffer)
{
	start();
	assert_int_equal(gyre_buf_alloc(node.worker, 1, &buf), 0);
	expect_stopped(drop_buf_on_new_thread, "gyre_buf_unref() was called on thread ",
		       "not a worker or in a pool, but its object belongs to worker 0");
	buf_mark_shared(buf);
	drop_buf_on_new_thread();
	settle();
}

#endif
