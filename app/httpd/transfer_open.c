/* The job that finds a transfer's file on disk. All of this runs on the blocking pool. */
#include "sibling.h"
#include "transfer.h"

#include <unistd.h>

/* As in nginx, a folder that has no index is forbidden rather than missing. */
static int explain_missing_index(const struct target *target)
{
	char folder[DISK_PATH_SIZE] = "";
	size_t len = strrchr(target->path, '/') + 1 - target->path;
	struct version version;
	int result;

	memcpy(folder, target->path, len);
	result = disk_open((struct location){target->root, folder, len, CODING_IDENTITY}, &version);
	if (result >= 0)
		close(result);
	return result == -EISDIR ? -EACCES : -ENOENT;
}

/* Exchanges the file that is open as fd for a sibling, if the client prefers one. */
static int prefer_sibling(struct transfer *transfer, int fd)
{
	struct location location = target_location(&transfer->target);
	struct version *version = &transfer->version, found;
	int sibling;

	version->siblings = siblings_find(location, version);
	if (version->siblings == 0)
		return fd;
	location.coding =
		sibling_choose(&transfer->accepted, version->siblings,
			       transfer->may_gzip && file_compresses(location.path, version->size));
	if (location.coding == CODING_IDENTITY)
		return fd;
	sibling = sibling_open(location, version, &found);
	if (sibling < 0)
		return fd;
	close(fd);
	transfer->target.coding = location.coding;
	transfer->original = *version;
	*version = found;
	return sibling;
}

void transfer_run_open(struct gyre_job *job)
{
	struct transfer *transfer = gyre_job_arg(job);
	const struct target *target = &transfer->target;
	struct version *version = &transfer->version;
	int result = disk_open(target_location(target), version);

	if (target->is_index && (result == -ENOENT || result == -EISDIR))
		result = explain_missing_index(target);
	if (result < 0) {
		transfer->error = result;
		return;
	}
	if (transfer->finds_siblings)
		result = prefer_sibling(transfer, result);
	if (!transfer->expects_cache || version->size > CACHE_FILE_MAX ||
	    (version->is_racy && transfer->has_settled))
		disk_read_tail(result, version);
	if (transfer->descriptor)
		transfer->descriptor->fd = result;
	else
		close(result);
}
