/* Formatting log lines as text or JSON, and queueing them until standard error takes them. */
#include "observe/log_output.h"

#include "base/format.h"

#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include <jansson.h>

#define QUEUE_BYTES (256 << 10)
#define MESSAGE_BYTES 1024
#define MESSAGES_AT_ONCE 64
#define FLUSH_US GYRE_SEC
#define DROP_REPORT_US GYRE_SEC

static struct {
	struct events *events;
	enum log_format format;
	struct doorbell bell;
	struct watch bell_watch, writable;

	/* While standard error is full, we watch `writable` and leave the threads' rings unread. */
	bool is_blocked;
	struct ticker ticker;
	uint64_t drops_reported[LOG_DROPS];
	size_t queued;
	char queue[QUEUE_BYTES];
} output;

/*
 * Standard error is shared with other processes, so we can't make it non-blocking. But a pipe or a
 * socket that polls as writable takes PIPE_BUF bytes without blocking. If a write fails, the queued
 * text is discarded.
 */
static void write_queue(int timeout_ms)
{
	struct pollfd out = {.fd = STDERR_FILENO, .events = POLLOUT};

	while (output.queued > 0 && poll(&out, 1, timeout_ms) > 0) {
		size_t len = RTE_MIN(output.queued, (size_t)PIPE_BUF);
		const char *last = memrchr(output.queue, '\n', len);
		ssize_t taken =
			write(out.fd, output.queue, last ? (size_t)(last + 1 - output.queue) : len);

		if (taken < 0 && (errno == EAGAIN || errno == EINTR))
			break;
		len = taken > 0 ? (size_t)taken : output.queued;
		output.queued -= len;
		memmove(output.queue, output.queue + len, output.queued);
		timeout_ms = 0;
	}
	if (output.queued > 0 && !output.is_blocked) {
		output.is_blocked = events_add(output.events, &output.writable, EPOLLOUT) == 0;
	} else if (output.queued == 0 && output.is_blocked) {
		events_remove(output.events, &output.writable);
		output.is_blocked = false;
	}
}

struct text {
	FILE *out;
	char *bytes;
	size_t len;
};

static bool text_open(struct text *text)
{
	text->out = open_memstream(&text->bytes, &text->len);
	return text->out != NULL;
}

static json_t *text_to_json(struct text *text)
{
	json_t *string = fclose(text->out) == 0 ? json_stringn(text->bytes, text->len) : NULL;

	free(text->bytes);
	return string;
}

static void text_send(struct text *text)
{
	if (fclose(text->out) == 0 && text->len <= QUEUE_BYTES - output.queued) {
		memcpy(output.queue + output.queued, text->bytes, text->len);
		output.queued += text->len;
	} else {
		log_count_drop();
	}
	free(text->bytes);
	write_queue(0);
}

static json_t *escaped(const char *bytes, size_t len)
{
	struct text text;

	if (!text_open(&text))
		return NULL;
	log_escape(text.out, bytes, len, 0);
	return text_to_json(&text);
}

static json_t *line_object(uint64_t time_us, enum gyre_log_level level, const char *thread,
			   const char *message, size_t len)
{
	struct text time;

	if (!text_open(&time))
		return NULL;
	log_print_time(time.out, time_us);
	return json_pack("{so ss so so}", "time", text_to_json(&time), "level",
			 log_level_names[level], "thread", escaped(thread, strlen(thread)),
			 "message", escaped(message, len));
}

static void print_object(FILE *out, json_t *object)
{
	if (json_dumpf(object, out, JSON_COMPACT) == 0)
		fputc('\n', out);
	json_decref(object);
}

static void print_json(FILE *out, const struct log_record *record)
{
	json_t *line = line_object(record->time_us, record->level, record->thread, record->bytes,
				   record->text_len);

	if (record->has_data)
		json_object_set_new(line, "bytes",
				    escaped(record->bytes + record->text_len, record->data_len));
	if (record->is_truncated)
		json_object_set_new(line, "cut", json_true());
	print_object(out, line);
}

static void queue_record(const struct log_record *record)
{
	struct text text;

	if (!text_open(&text)) {
		log_count_drop();
		return;
	}
	(output.format == LOG_JSON ? print_json : log_print_text)(text.out, record);
	text_send(&text);
}

/*
 * Reads at most `most` messages. If it stops at that limit, it rings the bell, so that the control
 * thread does its other work and then comes back.
 */
static void read_rings(unsigned int most)
{
	doorbell_arm(&output.bell);
	while (output.queued == 0 && log_read(queue_record)) {
		if (--most == 0) {
			doorbell_ring(&output.bell);
			break;
		}
	}
	if (output.queued > 0)
		doorbell_disarm(&output.bell);
}

static void print_own_text(FILE *out, const char *message, const char *frames)
{
	fputs("gyre: ", out);
	log_escape(out, message, strlen(message), 0);
	fputc('\n', out);
	for (const char *end; (end = strchr(frames, '\n')); frames = end + 1) {
		fputs("gyre:   ", out);
		log_escape(out, frames, end - frames, 0);
		fputc('\n', out);
	}
}

static void print_own_json(FILE *out, enum gyre_log_level level, const char *message,
			   const char *frames)
{
	json_t *line = line_object(log_time_us(), level, "gyre", message, strlen(message));

	if (*frames)
		json_object_set_new(line, "stack", json_array());
	for (const char *end; (end = strchr(frames, '\n')); frames = end + 1)
		json_array_append_new(json_object_get(line, "stack"),
				      escaped(frames, end - frames));
	print_object(out, line);
}

static bool begin_own_message(struct text *text)
{
	read_rings(LOG_RING_RECORDS); /* so that the messages that led up to it come first */
	if (text_open(text))
		return true;
	log_count_drop();
	return false;
}

static void queue_own_message(enum gyre_log_level level, const char *message, const char *frames)
{
	struct text text;

	if (!begin_own_message(&text))
		return;
	if (output.format == LOG_JSON)
		print_own_json(text.out, level, message, frames);
	else
		print_own_text(text.out, message, frames);
	text_send(&text);
}

void log_say_with_stack(const char *message, const char *frames)
{
	queue_own_message(GYRE_LOG_ERROR, message, frames);
}

void log_say_escaped(const char *message)
{
	struct text text;

	if (!begin_own_message(&text))
		return;
	if (output.format == LOG_JSON) {
		json_t *line = line_object(log_time_us(), GYRE_LOG_ERROR, "gyre", "", 0);

		json_object_set_new(line, "message", json_string(message));
		print_object(text.out, line);
	} else {
		fprintf(text.out, "gyre: %s\n", message);
	}
	text_send(&text);
}

void log_say(enum gyre_log_level level, const char *format, ...)
{
	char message[MESSAGE_BYTES];
	va_list args;

	va_start(args, format);
	format_message(message, sizeof(message), format, args);
	va_end(args);
	if (gyre_log_is_enabled(level))
		queue_own_message(level, message, "");
}

void log_announce(const char *format, ...)
{
	char message[MESSAGE_BYTES];
	va_list args;

	va_start(args, format);
	format_message(message, sizeof(message), format, args);
	va_end(args);
	queue_own_message(GYRE_LOG_INFO, message, "");
}

static void report_drops(void)
{
	uint64_t fresh[LOG_DROPS];
	char message[MESSAGE_BYTES];

	if (output.queued > 0)
		return;
	for (unsigned int reason = 0; reason < LOG_DROPS; reason++) {
		fresh[reason] = log_dropped(reason) - output.drops_reported[reason];
		output.drops_reported[reason] += fresh[reason];
	}
	if (fresh[LOG_DROP_RATE] + fresh[LOG_DROP_FULL] == 0)
		return;
	snprintf(message, sizeof(message),
		 "the log dropped %" PRIu64 " messages beyond log.rate and %" PRIu64
		 " for lack of room",
		 fresh[LOG_DROP_RATE], fresh[LOG_DROP_FULL]);
	queue_own_message(GYRE_LOG_WARNING, message, "");
}

static void continue_output(void)
{
	write_queue(0);
	read_rings(MESSAGES_AT_ONCE);
}

static void on_bell(struct watch *watch __rte_unused, uint32_t ready __rte_unused)
{
	doorbell_wait(&output.bell);
	continue_output();
}

static void on_writable(struct watch *watch __rte_unused, uint32_t ready __rte_unused)
{
	continue_output();
}

static void on_tick(struct ticker *ticker __rte_unused, uint64_t now_us __rte_unused)
{
	continue_output();
	report_drops();
}

/*
 * This runs at exit. If another thread logs why it gives up and calls exit(), the control thread
 * needs time to write that message.
 */
static void await_reader(void)
{
	for (uint64_t until_us = events_now_us() + FLUSH_US;
	     gettid() != getpid() && !log_is_empty() && events_now_us() < until_us;)
		usleep(GYRE_MS);
}

int log_output_start(const struct log_settings *settings, struct events *events)
{
	int err = doorbell_init(&output.bell);

	output.events = events;
	output.format = settings->format;
	output.bell_watch = (struct watch){.fd = output.bell.fd, .on_ready = on_bell};
	output.writable = (struct watch){.fd = STDERR_FILENO, .on_ready = on_writable};
	output.ticker = (struct ticker){.interval_us = DROP_REPORT_US, .on_tick = on_tick};
	if (err < 0 || (err = events_add(events, &output.bell_watch, EPOLLIN)) < 0)
		return err;
	events_start_ticker(events, &output.ticker);
	doorbell_arm(&output.bell);
	log_open(settings, &output.bell);
	atexit(await_reader);
	return 0;
}

void log_output_flush(void)
{
	uint64_t now_us = events_now_us(), until_us = now_us + FLUSH_US;

	do {
		write_queue((int)((until_us - now_us) / GYRE_MS));
		read_rings(MESSAGES_AT_ONCE);
		if (log_is_empty())
			report_drops();
	} while ((output.queued > 0 || !log_is_empty()) && (now_us = events_now_us()) < until_us);
}

/* The bell stays open, since one of the program's threads may be about to ring it. */
void log_output_stop(void)
{
	log_output_flush();
	log_close();
	if (output.queued == 0)
		read_rings(LOG_RING_RECORDS);
	events_stop_ticker(&output.ticker);
	events_remove(output.events, &output.bell_watch);
}
