/*
 * Checks the roots, and keeps their paths. A reload frees the settings while downloads, cached
 * files and jobs still refer to their roots. So each distinct path has one copy, which counts its
 * holds. The next check of the settings frees the copies that have none.
 *
 * The table needs no lock. Only check_settings changes it, and workers look roots up only in
 * on_worker_start and on_worker_reload, which have all returned before Gyre checks settings again.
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
	atomic_size_t holds;
	char path[];
};

static struct root *buckets[BUCKET_COUNT];

static struct root **bucket_of(const char *path)
{
	return &buckets[hash_ignoring_case(path, strlen(path)) % BUCKET_COUNT];
}

const char *root_find(const char *path)
{
	for (const struct root *root = *bucket_of(path); root; root = root->next)
		if (strcmp(root->path, path) == 0)
			return root->path;
	return NULL;
}

static atomic_size_t *holds_of(const char *root)
{
	return &((struct root *)((uintptr_t)root - offsetof(struct root, path)))->holds;
}

const char *root_hold(const char *root)
{
	if (root)
		atomic_fetch_add(holds_of(root), 1);
	return root;
}

void root_release(const char *root)
{
	if (root)
		atomic_fetch_sub(holds_of(root), 1);
}

static void free_unheld(void)
{
	for (size_t i = 0; i < BUCKET_COUNT; i++) {
		for (struct root **link = &buckets[i], *root; (root = *link);) {
			if (atomic_load(&root->holds) > 0) {
				link = &root->next;
			} else {
				*link = root->next;
				free(root);
			}
		}
	}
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
	atomic_init(&root->holds, 0);
	memcpy(root->path, path, size);
	root->next = *bucket_of(path);
	*bucket_of(path) = root;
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
	free_unheld();
	for (size_t i = 0; (path = root_at(settings, i)); i++)
		if (!keep(path))
			return "httpd.root: out of memory";
	return NULL;
}
