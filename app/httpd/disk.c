/*
 * Opens files without leaving the root. A file is reached only by a walk down from the root that
 * follows no symbolic link and no "..". A path with links is resolved first, and the result is then
 * walked in that way. So a link that changes meanwhile can make the walk fail, but cannot lead it
 * out of the root.
 */
#include "disk.h"

#include <fcntl.h>
#include <libdeflate.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* The coarsest resolution of timestamps in whole seconds, which is FAT's. */
#define COARSE_STEP_MS 2000

/*
 * A file counts as finished once nothing has been written to it for this long. An empty one gets
 * longer, because a shell truncates its output before the command has started.
 */
#define SETTLE_MS 2000
#define SETTLE_EMPTY_MS 10000

#define TAIL_BYTES 4096

/* How long an append may take from setting the time to setting the size. */
#define APPEND_MS 200

/* The most symbolic links in one path. Linux has the same limit. */
#define MAX_LINKS 40

/* Checks the file's type before opening it, because opening a device or a FIFO has side effects. */
static int open_regular_file(int folder, const char *name)
{
	struct stat status;
	int fd;

	if (*name == '\0')
		return -EISDIR;
	if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return -errno;
	if (!S_ISREG(status.st_mode))
		return S_ISLNK(status.st_mode)	 ? -ELOOP
		       : S_ISDIR(status.st_mode) ? -EISDIR
						 : -ENOENT;
	fd = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

/*
 * Opens path one component at a time, and overwrites its slashes. A symbolic link gives -ENOTDIR on
 * the way, and -ELOOP as the last component.
 */
static int open_without_links(const char *root, char *path)
{
	int folder = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC), result;

	if (folder < 0)
		return -errno;
	path += *path == '/';
	for (char *slash; (slash = strchr(path, '/')); path = slash + 1) {
		*slash = '\0';
		result = openat(folder, path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
		result = result < 0 ? -errno : result;
		close(folder);
		if (result < 0)
			return result;
		folder = result;
	}
	result = open_regular_file(folder, path);
	close(folder);
	return result;
}

static bool is_below(const char *root, size_t root_len, const char *path)
{
	return strncmp(path, root, root_len) == 0 &&
	       (path[root_len] == '/' || path[root_len] == '\0');
}

/*
 * Resolves path one component at a time, appending to real, which starts as the root. Each link
 * must end inside the root, even if the rest of the path would lead back in. Otherwise a client
 * could try names outside the root and learn which of them exist.
 */
static bool resolve_links(const char *root, size_t root_len, const char *path, char real[PATH_MAX])
{
	unsigned int links = 0;
	char target[PATH_MAX];
	struct stat status;

	real[root_len] = '\0';
	for (size_t len; *path; path += len) {
		size_t real_len = strcmp(real, "/") == 0 ? 0 : strlen(real);

		len = 1 + strcspn(path + 1, "/");
		if (real_len + len >= PATH_MAX)
			return false;
		*(char *)mempcpy(real + real_len, path, len) = '\0';
		if (lstat(real, &status) < 0)
			return false;
		if (!S_ISLNK(status.st_mode))
			continue;
		if (++links > MAX_LINKS || !realpath(real, target) ||
		    !is_below(root, root_len, target))
			return false;
		memcpy(real, target, strlen(target) + 1);
	}
	return true;
}

/* Every failure to resolve gives -ENOENT, so as to reveal nothing about files outside the root. */
static int open_with_links(const char *root, const char *path)
{
	char real_root[PATH_MAX], real[PATH_MAX];
	size_t root_len;

	if (!realpath(root, real_root))
		return -errno;
	root_len = strcmp(real_root, "/") == 0 ? 0 : strlen(real_root);
	memcpy(real, real_root, root_len);
	if (!resolve_links(real_root, root_len, path, real))
		return -ENOENT;
	return open_without_links(real_root, real + root_len);
}

/* A time may lie in the future, on a file server whose clock is ahead or after a step of ours. */
static bool is_within(struct timespec time, struct timespec now, int64_t limit_ms)
{
	double apart_ms = ((double)now.tv_sec - (double)time.tv_sec) * 1e3 +
			  (double)(now.tv_nsec - time.tv_nsec) / 1e6;

	return apart_ms <= (double)limit_ms && -apart_ms <= (double)limit_ms;
}

/* A read that fails, or comes up short, gives a value that matches no whole tail. */
static uint32_t tail_crc(int fd, uint64_t size)
{
	char tail[TAIL_BYTES];
	size_t len = MIN(size, sizeof(tail));
	ssize_t got = pread(fd, tail, len, (off_t)(size - len));

	return libdeflate_crc32(0, tail, got < 0 ? 0 : got);
}

void disk_read_tail(int fd, struct version *version)
{
	version->tail_crc = tail_crc(fd, version->size);
	version->has_tail_crc = true;
}

void version_note_tail(struct version *version, const char *content)
{
	size_t len = MIN(version->size, TAIL_BYTES);

	version->tail_crc = libdeflate_crc32(0, content + version->size - len, len);
	version->has_tail_crc = true;
}

/*
 * Linux sets a file's time before an append makes it longer. So a file that has only just been
 * written, and is no longer than it was, gets a moment to grow.
 */
static bool was_appended_to(int fd, const struct version *version)
{
	struct timespec now;
	struct stat status;

	for (unsigned int waited_ms = 0;; waited_ms += DISK_TIME_STEP_MS) {
		clock_gettime(CLOCK_REALTIME_COARSE, &now);
		if (fstat(fd, &status) < 0)
			return false;
		if ((uint64_t)status.st_size != version->size || waited_ms >= APPEND_MS ||
		    !is_within(status.st_mtim, now, APPEND_MS))
			break;
		usleep(DISK_TIME_STEP_MS * 1000);
	}
	return (uint64_t)status.st_size > version->size &&
	       tail_crc(fd, version->size) == version->tail_crc;
}

/*
 * is_racy is git's rule for a "racily clean" file. The clock is the one that timestamps come from,
 * and is read first, so that a delay makes the file seem newer and not older.
 */
static int disk_version(int fd, struct version *version)
{
	struct timespec now;
	struct stat status;

	clock_gettime(CLOCK_REALTIME_COARSE, &now);
	if (fstat(fd, &status) < 0)
		return -errno;
	*version = (struct version){
		.device = status.st_dev,
		.inode = status.st_ino,
		.size = status.st_size,
		.modified_s = status.st_mtim.tv_sec,
		.modified_ns = status.st_mtim.tv_nsec,
		.changed_s = status.st_ctim.tv_sec,
		.changed_ns = status.st_ctim.tv_nsec,
		.is_racy = is_within(status.st_ctim, now,
				     status.st_ctim.tv_nsec ? DISK_TIME_STEP_MS : COARSE_STEP_MS),
		.is_recent = is_within(status.st_mtim, now,
				       status.st_size > 0 ? SETTLE_MS : SETTLE_EMPTY_MS),
	};
	return S_ISREG(status.st_mode) ? 0 : -ENOENT;
}

/* The root is opened each time, because it may be a link that is moved to each new release. */
int disk_open(struct location location, struct version *version)
{
	char path[DISK_PATH_SIZE + CODING_SUFFIX_MAX], copy[sizeof(path)];
	int len =
		snprintf(path, sizeof(path), "%s%s", location.path, coding_suffix(location.coding));
	int fd, err;

	fd = open_without_links(location.root, memcpy(copy, path, len + 1));
	if (fd == -ELOOP || fd == -ENOTDIR)
		fd = open_with_links(location.root, path);
	if (fd < 0)
		return fd;
	err = disk_version(fd, version);
	if (err)
		close(fd);
	return err ? err : fd;
}

int disk_reopen(struct location location, const struct version *version,
		enum disk_tolerance tolerance)
{
	struct version found = {0};
	int fd = disk_open(location, &found);

	if (fd < 0)
		return fd == -ENOENT ? -ESTALE : fd;
	if (version_equals(&found, version) ||
	    (tolerance == DISK_APPENDED && found.device == version->device &&
	     found.inode == version->inode && was_appended_to(fd, version)))
		return fd;
	close(fd);
	return -ESTALE;
}

/*
 * Linux sets a file's time before it writes to it, so a check after the read covers what was read.
 * The check leaves out ctime, which also changes when the file is replaced or removed.
 */
int disk_read(int fd, const struct version *version, enum disk_tolerance tolerance, void *out,
	      size_t len, uint64_t offset)
{
	struct stat status;

	for (size_t done = 0; done < len;) {
		ssize_t got = pread(fd, (char *)out + done, len - done, offset + done);

		if (got == 0)
			return -ESTALE;
		if (got < 0 && errno != EINTR)
			return -errno;
		done += got > 0 ? got : 0;
	}
	if (fstat(fd, &status) < 0)
		return -errno;
	if ((uint64_t)status.st_size != version->size ||
	    status.st_mtim.tv_sec != version->modified_s ||
	    status.st_mtim.tv_nsec != version->modified_ns)
		return tolerance == DISK_APPENDED && was_appended_to(fd, version) ? 0 : -ESTALE;
	return 0;
}
