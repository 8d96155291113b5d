/* Writes a log file. The worker adds lines to one batch while the blocking pool writes the other.
 */
#include "log_file.h"

#include <gyre/job.h>
#include <gyre/log.h>
#include <gyre/replay.h>
#include <gyre/slab.h>
#include <gyre/timer.h>

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define BATCH_BYTES ((size_t)1024 * 1024)
#define FLUSH_BYTES ((size_t)64 * 1024)
#define FLUSH_US (100 * GYRE_MS)

/* All workers' writes share this key, so a stuck disk blocks at most one of the pool's threads. */
#define SERIAL_KEY 1

/* No client can send this, because its backslashes are escaped. */
#define CUT_MARK "\\..."

struct batch {
	char *bytes;
	size_t len, lines;
};

struct log_file {
	struct gyre_worker *worker;
	struct gyre_pool *pool;
	const char *title;
	struct gyre_metric *dropped;
	struct batch filling, writing;
	bool is_writing, has_timer;
	bool has_dropped;
	bool wants_reopen; /* a job must run even if there are no lines */
	int fd;		   /* the file that was last opened */

	/* The results of the last attempts, so that a lasting error is logged only once. */
	int open_error, write_error;

	time_t stamp_s;
	char stamp[sizeof("06/Nov/1994:08:49:37")];
	char path[PATH_MAX];
};

/* With O_NONBLOCK a FIFO that has no reader fails with ENXIO, where a plain open would wait. */
static int open_log(const char *path)
{
	int fd;

	if (strcmp(path, "-") == 0)
		return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0640);
	if (fd >= 0)
		fcntl(fd, F_SETFL, O_APPEND); /* clears O_NONBLOCK, so that writes wait */
	return fd;
}

/* The lock keeps the lines of different workers from being mixed by partial writes. */
static int write_batch(int fd, const struct batch *batch)
{
	static pthread_mutex_t write_lock = PTHREAD_MUTEX_INITIALIZER;
	int err = 0;

	pthread_mutex_lock(&write_lock);
	for (size_t done = 0; done < batch->len && !err;) {
		ssize_t written = write(fd, batch->bytes + done, batch->len - done);

		if (written >= 0)
			done += written;
		else if (errno != EINTR)
			err = -errno;
	}
	pthread_mutex_unlock(&write_lock);
	return err;
}

static void log_write_error(const struct log_file *log, int err)
{
	gyre_log(GYRE_LOG_ERROR, "can't write the %s %s: %s", log->title, log->path,
		 err == -ENXIO ? "nothing reads it" : strerror(-err));
}

static bool is_deleted(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 && status.st_nlink == 0;
}

/*
 * Switches to the file that the path names at this moment. If that cannot be opened, the old file
 * stays in use, and this fails only if nobody could read the old file either. The new file is
 * opened before the old one is closed, so that the reader of a FIFO never sees its end.
 */
static int reopen(struct log_file *log)
{
	int fd = open_log(log->path), err = fd < 0 ? -errno : 0;

	if (err == -ENXIO || (err && is_deleted(log->fd)))
		return err;
	if (fd >= 0) {
		close(log->fd);
		log->fd = fd;
	} else if (!log->open_error) {
		gyre_log(GYRE_LOG_ERROR, "can't reopen the %s %s, so the old file stays in use: %s",
			 log->title, log->path, strerror(-err));
	}
	log->open_error = err;
	return 0;
}

/*
 * Writes a batch, and may block. It reopens the file first, so that rotating the log needs no
 * signal.
 */
static void reopen_and_write(struct log_file *log, const struct batch *batch)
{
	int err = reopen(log);

	if (!err)
		err = write_batch(log->fd, batch);
	if (err && !log->write_error)
		log_write_error(log, err);
	log->write_error = err;
}

static int open_at_start(struct log_file *log)
{
	log->fd = open_log(log->path);

	int err = log->fd < 0 ? -errno : 0;

	if (err)
		log_write_error(log, err);
	return err;
}

int log_file_create(struct gyre_worker *worker, const char *title, const char *path,
		    const struct gyre_metric_opts *dropped, struct log_file **created)
{
	struct gyre_slab *self, *batches;
	struct log_file *log;
	int err = gyre_slab_create(worker, sizeof(*log), 1, &self);

	if (!err)
		err = gyre_slab_create(worker, BATCH_BYTES, 2, &batches);
	if (err)
		return err;
	*created = log = gyre_slab_get(self);
	*log = (struct log_file){.worker = worker,
				 .pool = gyre_pool_find(worker, "blocking"),
				 .title = title,
				 .fd = -1};
	log->filling.bytes = gyre_slab_get(batches);
	log->writing.bytes = gyre_slab_get(batches);
	if (snprintf(log->path, sizeof(log->path), "%s", path) >= (int)sizeof(log->path)) {
		log_write_error(log, -ENAMETOOLONG);
		return -ENAMETOOLONG;
	}
	err = gyre_metric_create(worker, dropped, &log->dropped);
	return err ? err : open_at_start(log);
}

void log_file_stop(struct log_file *log)
{
	if (log->writing.len > 0)
		reopen_and_write(log, &log->writing);
	if (log->filling.len > 0)
		reopen_and_write(log, &log->filling);
	close(log->fd);
}

static void flush(struct log_file *log);

static void on_timer(struct gyre_worker *worker, int status, void *arg)
{
	struct log_file *log = arg;

	(void)worker;
	log->has_timer = false;
	if (status == 0)
		flush(log);
}

static void flush_soon(struct log_file *log)
{
	if (!log->has_timer)
		log->has_timer = gyre_timer_once(log->worker, FLUSH_US, on_timer, log, NULL) == 0;
}

static void run_write(struct gyre_job *job)
{
	struct log_file *log = gyre_job_arg(job);

	reopen_and_write(log, &log->writing);
}

/* If the service's stop has cancelled the job, log_file_stop() writes the batch. */
static void on_written(struct gyre_job *job, int status)
{
	struct log_file *log = gyre_job_arg(job);

	log->is_writing = false;
	if (status != 0)
		return;
	if (log->write_error)
		gyre_metric_add(log->dropped, log->writing.lines);
	log->writing.len = log->writing.lines = 0;
	if (log->filling.len >= FLUSH_BYTES || log->wants_reopen)
		flush(log);
	else if (log->filling.len > 0)
		flush_soon(log);
}

/* Hands the gathered lines to the pool. A batch that has not been written yet goes first. */
static void flush(struct log_file *log)
{
	struct batch empty = log->writing;

	if (log->is_writing)
		return;
	if (empty.len == 0) {
		log->writing = log->filling;
		log->filling = empty;
	}
	if (log->writing.len == 0 && !log->wants_reopen)
		return;
	if (log->wants_reopen)
		log->open_error = 0; /* a requested reopen logs its failure again */
	log->is_writing =
		gyre_job_submit(log->worker, log->pool,
				GYRE_OPTS(gyre_job_opts, .run = run_write, .done = on_written,
					  .arg = log, .serial_key = SERIAL_KEY),
				NULL) == 0;
	if (log->is_writing)
		log->wants_reopen = false;
	else
		flush_soon(log);
}

void log_file_reopen(struct log_file *log)
{
	log->wants_reopen = true;
	flush(log);
}

char *log_file_quote(char *at, struct gyre_http_text text, size_t max_len)
{
	char *limit = at + 1 + max_len, *mark = at + 1;

	*at++ = '"';
	if (!text.data)
		*at++ = '-';
	for (size_t i = 0; text.data && i < text.len; i++) {
		unsigned char c = text.data[i];
		bool is_plain = c >= ' ' && c <= '~' && c != '"' && c != '\\';

		if (limit - at >= (ptrdiff_t)strlen(CUT_MARK))
			mark = at;
		if (limit - at < (is_plain ? 1 : 4)) {
			at = stpcpy(mark, CUT_MARK);
			break;
		}
		if (is_plain)
			*at++ = c;
		else
			at += sprintf(at, "\\x%02X", c);
	}
	*at++ = '"';
	return at;
}

/*
 * The C library's calendar functions take a lock, so the timestamp is put together from the parts
 * of an HTTP date.
 */
const char *log_file_timestamp(struct log_file *log)
{
	time_t now_s = (time_t)(gyre_wall_clock_us() / GYRE_SEC);
	char date[GYRE_HTTP_DATE_SIZE];

	if (now_s != log->stamp_s) {
		gyre_http_date_format(now_s, date);
		snprintf(log->stamp, sizeof(log->stamp), "%.2s/%.3s/%.4s:%.8s", date + 5, date + 8,
			 date + 12, date + 17);
		log->stamp_s = now_s;
	}
	return log->stamp;
}

char *log_file_begin_line(struct log_file *log, size_t max_len)
{
	if (BATCH_BYTES - log->filling.len >= max_len)
		return log->filling.bytes + log->filling.len;
	if (!log->has_dropped)
		gyre_log(GYRE_LOG_WARNING, "the %s is behind, and drops lines", log->title);
	log->has_dropped = true;
	gyre_metric_add(log->dropped, 1);
	return NULL;
}

void log_file_end_line(struct log_file *log, size_t len)
{
	log->filling.len += len;
	log->filling.lines++;
	if (log->filling.len >= FLUSH_BYTES)
		flush(log);
	else
		flush_soon(log);
}
