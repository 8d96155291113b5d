/* The ctl command "trace". It sends the workers' spans, which gyre-ctl turns into trace events. */
#include "control/ctl/query.h"

#include <gyre/worker.h>

#include <rte_mbuf_dyn.h>

#define TRACE_CHANNEL_BYTES (1 << 20)

/* Each worker gets a span for every job that it may have outstanding, and this many more. */
#define SPARE_SPANS 4096
#define MAX_SPANS 65536

static json_t *time_or_null(const struct trace_settings *settings, uint64_t time_ns)
{
	return time_ns ? json_integer((json_int_t)(time_ns - settings->began_ns)) : json_null();
}

/* Returns pairs of a name and the time at which that step began. */
static json_t *steps_of(const struct trace_settings *settings, const struct span *span)
{
	static const char *const names[] = {
		[SPAN_STEP_TASK] = "task",	   [SPAN_STEP_READY] = "ready",
		[SPAN_STEP_SLEEP] = "sleep",	   [SPAN_STEP_POOL] = "pool",
		[SPAN_STEP_QUEUE] = "queue",	   [SPAN_STEP_RUN] = "run",
		[SPAN_STEP_RETURN] = "return",	   [SPAN_STEP_MAIL] = "mail",
		[SPAN_STEP_PEER] = "peer",	   [SPAN_STEP_ROOM] = "room",
		[SPAN_STEP_WAIT] = "wait",	   [SPAN_STEP_CHILDREN] = "children",
		[SPAN_STEP_TRANSMIT] = "transmit", [SPAN_STEP_LATER] = "later steps",
	};
	json_t *steps = json_array();

	for (unsigned int i = 0; i < span->step_count; i++)
		json_array_append_new(steps,
				      json_pack("[so]", names[span->steps[i]],
						time_or_null(settings, span->step_began_ns[i])));
	return steps;
}

static void forward_span(struct query *query, unsigned int worker, struct record *record,
			 uint64_t time __rte_unused)
{
	static const char *const kinds[] = {
		[SPAN_TCP] = "tcp", [SPAN_UDP] = "udp", [SPAN_JOB] = "job", [SPAN_TASK] = "task"};
	static const char *const outcomes[] = {
		[SPAN_DONE] = "done",
		[SPAN_JOB_CANCELLED] = "cancelled",
		[SPAN_JOB_EXPIRED] = "expired",
		[SPAN_CLOSED] = "closed",
		[SPAN_UNFINISHED] = "unfinished",
	};
	const struct config *config = query->ctl->dataplane->group.config;
	char local[GYRE_ADDR_TEXT_SIZE], remote[GYRE_ADDR_TEXT_SIZE];
	json_t *times = json_array();
	struct span span;

	record_read(record, &span, offsetof(struct span, step_began_ns));
	record_read(record, span.step_began_ns, span.step_count * sizeof(uint64_t));

	const uint64_t times_ns[CTL_TIMES] = {
		[CTL_TIME_RECEIVE] = span.receive_ns, [CTL_TIME_HANDLER] = span.handler_ns,
		[CTL_TIME_HANDLED] = span.handled_ns, [CTL_TIME_ENQUEUE] = span.enqueue_ns,
		[CTL_TIME_START] = span.start_ns,     [CTL_TIME_FINISH] = span.finish_ns,
		[CTL_TIME_RETURN] = span.return_ns,   [CTL_TIME_TRANSMIT] = span.transmit_ns,
		[CTL_TIME_END] = span.end_ns,
	};
	bool has_peer = span.kind == SPAN_TCP || span.kind == SPAN_UDP;

	for (size_t i = 0; i < RTE_DIM(times_ns); i++)
		json_array_append_new(times, time_or_null(query->state, times_ns[i]));
	client_send_json(query->client, CTL_MESSAGE_JSON,
			 json_pack("{si so so s{ss ss sb ss? ss? si si ss?}}", "worker",
				   (int)worker, "times_ns", times, "steps",
				   steps_of(query->state, &span), "about", "kind", kinds[span.kind],
				   "outcome", outcomes[span.outcome], "sampled", span.is_sampled,
				   "local", has_peer ? gyre_addr_format(&span.local, local) : NULL,
				   "remote",
				   has_peer ? gyre_addr_format(&span.remote, remote) : NULL,
				   "bytes", (int)span.bytes, "jobs", (int)span.jobs, "pool",
				   span.jobs ? config->pools[span.pool].name : NULL));
}

static bool is_tracing(const struct ctl *ctl)
{
	for (unsigned int slot = 0; slot < MAX_PROBES; slot++)
		if (ctl->queries[slot] && ctl->queries[slot]->type->kind == PROBE_TRACE &&
		    !ctl->queries[slot]->is_ending)
			return true;
	return false;
}

static uint32_t count_spans(const struct config *config)
{
	uint64_t count = SPARE_SPANS;

	for (unsigned int i = 0; i < config_tls_pool(config); i++)
		count += config->pools[i].depth;
	return RTE_MIN(count, (uint64_t)MAX_SPANS);
}

static const char *read_settings(json_t *request, struct trace_settings *settings)
{
	static const struct rte_mbuf_dynfield stamp = {
		.name = "gyre_received_ns", .size = sizeof(uint64_t), .align = alignof(uint64_t)};
	json_int_t sample = 0, threshold_ns = -1;

	if (json_unpack(request, "{s?I s?I}", "sample", &sample, "threshold_ns", &threshold_ns) <
		    0 ||
	    sample < 0)
		return "the request is malformed";
	*settings = (struct trace_settings){
		.sample = sample,
		.threshold_ns = threshold_ns < 0 ? NEVER : (uint64_t)threshold_ns,
		.stamp_offset = rte_mbuf_dynfield_register(&stamp)};
	return settings->stamp_offset < 0 ? "its mbufs have no room for the time of arrival" : NULL;
}

void command_trace(struct client *client, json_t *request)
{
	static const struct query_type type = {
		.kind = PROBE_TRACE, .channel_bytes = TRACE_CHANNEL_BYTES, .forward = forward_span};
	json_int_t count = json_integer_value(json_object_get(request, "count"));
	uint32_t spans = count_spans(client->ctl->dataplane->group.config);
	struct trace_settings settings;
	const char *fault = is_tracing(client->ctl) ? "another trace is running"
						    : read_settings(request, &settings);

	if (fault) {
		client_fail(client, "%s", fault);
		return;
	}

	struct query *query = query_create(client, &type, UINT64_MAX,
					   spans * sizeof(struct open_span), sizeof(settings));

	if (!query)
		return;
	settings.began_ns = gyre_now_ns();
	memcpy(query->state, &settings, sizeof(settings));
	if (count > 0)
		query->left = count;
	for (unsigned int i = 0; i < query->count; i++) {
		struct probe *probe = query->sources[i].probe;

		probe->tracer.settings = settings;
		probe->tracer.channel = probe->channel;
		probe->tracer.spans = (struct open_span *)(probe + 1);
		probe->tracer.capacity = spans;
		spans_init(&probe->tracer);
	}
	query_start(query, json_pack("{si}", "workers", (int)query->count));
}
