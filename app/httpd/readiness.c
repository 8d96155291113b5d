/* Looks at the roots once a second, on the blocking pool, and tells Gyre whether all are there. */
#include "readiness.h"

#include "roots.h"

#include <gyre/gyre.h>

#include <limits.h>
#include <stdio.h>
#include <string.h>

#define PERIOD_US GYRE_SEC

/* Probes do not overlap, so a stuck disk blocks at most one of the pool's threads. */
static bool is_probing;

/* The probe's result, which is empty if all the roots are there. */
static char reason[PATH_MAX + 128];

static void run_probe(struct gyre_job *job)
{
	int error;
	const char *path = roots_find_broken(gyre_thread_settings(gyre_job_thread(job)), &error);

	reason[0] = '\0';
	if (path)
		snprintf(reason, sizeof(reason), "can't serve a root (%s): %s",
			 strerrordesc_np(-error), path);
}

static void on_probed(struct gyre_job *job, int status)
{
	is_probing = false;
	if (status == 0)
		gyre_worker_set_unready(gyre_job_worker(job), is_set(reason) ? reason : NULL);
}

/* If the pool is full, the next period tries again. */
static void start_probe(struct gyre_worker *worker, int status, void *arg)
{
	(void)arg;
	if (status == 0 && !is_probing)
		is_probing = gyre_job_submit(
				     worker, gyre_pool_find(worker, "blocking"),
				     GYRE_OPTS(gyre_job_opts, .run = run_probe, .done = on_probed),
				     NULL) == 0;
}

int readiness_start(struct gyre_worker *worker)
{
	return gyre_timer_every(worker, PERIOD_US, start_probe, NULL, NULL);
}
