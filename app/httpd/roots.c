/*
 * Checks the roots, and keeps their paths. A reload frees the settings while downloads, cached
 * files and jobs still refer to their roots. So each distinct path is copied once and never freed.
 * Only the control thread adds to the table, which lets workers read it without a lock.
 */
#include "roots.h"

#include "hosts.h"

#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define BUCKET_COUNT 4096

struct root {
	struct root *next; /* in its bucket */
	char path[];
};

static struct root *_Atomic *bucket_of(const char *path)
{
	static struct root *_Atomic buckets[BUCKET_COUNT];

	return &buckets[hash_ignoring_case(path, strlen(path)) % BUCKET_COUNT];
}

const char *root_find(const char *path)
{
	for (const struct root *root = atomic_load(bucket_of(path)); root; root = root->next)
		if (strcmp(root->path, path) == 0)
			return root->path;
	return NULL;
}

static bool keep(const char *path)
{
	size_t size = strlen(path) + 1;
	struct root *root;

	if (root_find(path))
		return true;
	root = malloc(sizeof(*root) + size);
	if (!root)
		return false;
	memcpy(root->path, path, size);
	root->next = atomic_load(bucket_of(path));
	atomic_store(bucket_of(path), root);
	return true;
}

/* Gives the hosts' roots in turn, then httpd.root if it is set, and then NULL. */
static const char *root_at(const struct settings *settings, size_t index)
{
	if (index < settings->hosts.count)
		return host_root(settings->hosts.items[index]);
	return index == settings->hosts.count && is_set(settings->root) ? settings->root : NULL;
}

static int try_root(const char *path)
{
	struct stat status;

	if (stat(path, &status) == 0 && !S_ISDIR(status.st_mode))
		return -ENOTDIR;
	return access(path, X_OK) == 0 ? 0 : -errno;
}

const char *roots_find_broken(const struct settings *settings, int *error)
{
	const char *path;

	for (size_t i = 0; (path = root_at(settings, i)); i++) {
		*error = try_root(path);
		if (*error)
			return path;
	}
	return NULL;
}

const char *roots_check(const struct settings *settings)
{
	static char message[PATH_MAX + 128];
	int error;
	const char *path = roots_find_broken(settings, &error);

	if (path) {
		const char *key = path == settings->root ? "httpd.root" : "httpd.host";

		if (strlen(path) >= PATH_MAX)
			snprintf(message, sizeof(message), "%s is too long", key);
		else
			snprintf(message, sizeof(message), "%s: can't serve \"%s\": %s", key, path,
				 strerror(-error));
		return message;
	}
	for (size_t i = 0; (path = root_at(settings, i)); i++)
		if (!keep(path))
			return "httpd.root: out of memory";
	return NULL;
}
