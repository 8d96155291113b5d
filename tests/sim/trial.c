/* One seed from start to end: draw, build, run, judge. */
#include "trial.h"

#include "talk.h"

/* After the deadline, for the stacks' own timers to run out. */
#define AFTERMATH_US (3 * TIMEOUT_US)

/* Every stream is a stretch of these, from a start of its own. */
static const uint8_t *stream_source(void)
{
	static uint8_t bytes[STREAM_STARTS + MAX_STREAM_BYTES];
	static bool is_filled;
	struct random random = {0};

	for (size_t i = 0; !is_filled && i < sizeof(bytes); i++)
		bytes[i] = random_next(&random);
	is_filled = true;
	return bytes;
}

static void prepare_talk(struct trial *trial, unsigned int index, struct random *random)
{
	struct talk *talk = &trial->talks[index];
	const struct talk_plan *plan = &trial->scenario.talks[index];

	*talk = (struct talk){.trial = trial, .plan = plan};
	for (unsigned int side = CLIENT; side <= SERVER; side++) {
		struct end *end = &talk->ends[side];

		end->talk = talk;
		end->peer = &talk->ends[!side];
		end->habits = &plan->habits[side];
		end->program = trial->programs[(plan->client_host + side) % STATIONS];
		end->random = random_fork(random);
		end->stream = stream_source() + random_between(random, 0, STREAM_STARTS - 1);
	}
}

static void start_host(struct trial *trial, unsigned int index, struct random *random)
{
	const struct host_setup *setup = &trial->scenario.hosts[index];
	const char *settings[MAX_SETTINGS + 1] = {NULL};

	for (unsigned int i = 0; i < setup->setting_count; i++)
		settings[i] = setup->settings[i];

	struct station *station = world_configure(&trial->world, index, settings, &setup->pace);
	struct memory_settings *memory = &station->node.config.memory;

	memory->receive_packets = setup->receive_packets ?: memory->receive_packets;
	memory->message_buffers = setup->message_buffers ?: memory->message_buffers;
	memory->shared_buffers = setup->shared_buffers ?: memory->shared_buffers;
	station->node.link.attaches_buffers = setup->takes_chains;
	station->node.link.offloads = setup->offloads;
	station->node.link.mbufs_held += TXQ_DATA_FRAMES * setup->offloads.tso_mbufs;
	station->node.link.queues = setup->queues;
	if (setup->drain_us)
		station->drain_us = trial->scenario.start_us + setup->drain_us;
	for (unsigned int i = 0; i < setup->workers; i++) {
		struct program *program = &trial->programs[index][i];

		program->trial = trial;
		program->host = index;
		program->setup = setup;
		program->jobs.random = random_fork(random);
		program->letters.random = random_fork(random);
	}
	station_start(station, program_start, trial->programs[index]);
}

static void play(struct trial *trial)
{
	struct world *world = &trial->world;

	world_run(world, trial->scenario.deadline_us);
	verdict_at_deadline(trial);

	bool is_restless = world_run(world, trial->scenario.deadline_us + AFTERMATH_US);

	verdict_at_rest(trial);
	if (is_restless)
		world_fail(world, "spin: the hosts never come to rest");
	trial->is_stopping = true;
	world_end(world);
	verdict_after_stop(trial);
}

static void sum_up(const struct trial *trial, struct outcome *outcome)
{
	const struct world *world = &trial->world;

	*outcome = (struct outcome){
		.digest = world->digest, .frames = world->frames, .counters = world->totals};
	memcpy(outcome->feats, world->feats, sizeof(outcome->feats));
	memcpy(outcome->failure, world->failure, sizeof(outcome->failure));
	for (unsigned int i = 0; i < trial->scenario.talk_count; i++) {
		const struct end *ends = trial->talks[i].ends;

		outcome->bytes += ends[CLIENT].read + ends[SERVER].read;
		outcome->connections += trial->talks[i].port != 0;
		outcome->errors += ends[CLIENT].status < 0 || ends[SERVER].status < 0;
	}
}

void trial_run(uint64_t seed, const struct trial_opts *opts, struct outcome *outcome)
{
	static struct trial trial;
	struct random random = random_fork(&(struct random){seed});

	memset(&trial, 0, sizeof(trial));
	scenario_draw(&trial.scenario, &random);
	world_init(&trial.world, &trial.scenario.weather, &random, trial.scenario.start_us);
	if (opts) {
		trial.world.capture = opts->capture;
		trial.world.captures_arrivals = opts->captures_arrivals;
		if (opts->description)
			scenario_print(&trial.scenario, opts->description);
	}
	for (unsigned int i = 0; i < trial.scenario.talk_count; i++)
		prepare_talk(&trial, i, &random);
	for (unsigned int i = 0; i < STATIONS; i++)
		start_host(&trial, i, &random);
	if (opts && opts->snapshot_us) {
		world_run(&trial.world, trial.scenario.start_us + opts->snapshot_us);
		snapshot_print(&trial, opts->description);
	}
	play(&trial);
	sum_up(&trial, outcome);
}
