/* The reasons for which /healthz and /readyz fail. */
#include "worker/dataplane.h"

#include "base/log.h"

static const char *about_device(const struct device *device, const char *problem)
{
	static _Thread_local char text[128];

	snprintf(text, sizeof(text), "%s%s", device->prefix, problem);
	return text;
}

static const char *device_fault(const struct dataplane *dataplane)
{
	FOR_EACH_DEVICE(device, dataplane) {
		const char *fault = atomic_load(&device->fault);

		if (fault)
			return about_device(device, fault);
	}
	return NULL;
}

const char *dataplane_why_not_healthy(const struct dataplane *dataplane)
{
	return dataplane->stuck[0] ? dataplane->stuck : device_fault(dataplane);
}

/* Returns the reason of the first worker to which the program has given one. */
static const char *program_complaint(const struct dataplane *dataplane)
{
	static _Thread_local char text[UNREADY_SIZE * sizeof("\\xff")];
	char reason[UNREADY_SIZE];

	for (unsigned int i = 0; i < dataplane->loop_count; i++) {
		if (!unready_get(&dataplane->loops[i].worker->unready, reason))
			continue;

		FILE *out = fmemopen(text, sizeof(text), "w");

		if (!out)
			return "not ready";
		log_escape(out, reason, strlen(reason), 0);
		fclose(out);
		return text;
	}
	return NULL;
}

const char *dataplane_why_not_ready(const struct dataplane *dataplane)
{
	const char *fault = device_fault(dataplane);

	if (fault)
		return fault;
	if (lifecycle_phase(&dataplane->group.lifecycle) >= PHASE_DRAINING)
		return "draining";
	if (atomic_load(&dataplane->group.is_lame_duck))
		return "drained by gyre-ctl";
	if (!dataplane->is_ready)
		return "starting";
	FOR_EACH_DEVICE(device, dataplane)
		if (device->port.is_nic && !device->link.is_up)
			return about_device(device, "the link is down");
	return atomic_load(&dataplane->lacks_budget) ? "memory.budget is spent"
						     : program_complaint(dataplane);
}
