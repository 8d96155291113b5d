/* Setting up and freeing what the workers share. */
#include "worker/group.h"

#include <gyre/replay.h>

#include <sodium.h>

void worker_group_steer(struct worker_group *group, unsigned int entries)
{
	steering_init(&group->steering, group->config->weights.of, group->config->workers, entries);
}

static int configure_tls(struct worker_group *group)
{
	struct error error;
	int err = tls_contexts_configure(&group->tls, &error);

	if (err < 0)
		gyre_log(GYRE_LOG_ERROR, "%s", error.text);
	return err;
}

int worker_group_init(struct worker_group *group, const struct config *config,
		      const struct gyre_service *service)
{
	memset(group, 0, sizeof(*group));
	group->config = config;
	group->service = service;
	group->budget_bytes = config->memory.budget;
	group->settings = config->program;
	tls_contexts_init(&group->tls, &config->tls);

	int err = lifecycle_init(&group->lifecycle, config->workers);

	worker_group_steer(group, STEERING_MAX_ENTRIES);
	mail_hub_init(&group->hub, &group->lifecycle, &group->steering, config->memory.mail);
	if (sodium_init() < 0)
		return -EIO;
	gyre_random_bytes(group->secret, sizeof(group->secret));
	gyre_random_bytes(group->hub.secret, sizeof(group->hub.secret));
	for (unsigned int i = 0; err == 0 && i < config->pool_count; i++) {
		err = pool_init(&group->pools[i], &config->pools[i], i, &group->lifecycle);
		group->pools[i].program_settings = &group->settings;
	}
	return err < 0 ? err : configure_tls(group);
}

void worker_group_destroy(struct worker_group *group)
{
	for (unsigned int i = 0; i < group->config->pool_count; i++)
		pool_destroy(&group->pools[i]);
	tls_contexts_destroy(&group->tls);
	if (mail_hub_close(&group->hub))
		lifecycle_destroy(&group->lifecycle);
}
