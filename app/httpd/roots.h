/* The folders that the settings name as roots. */
#ifndef HTTPD_ROOTS_H
#define HTTPD_ROOTS_H

#include "settings.h"

/* FNV-1a. It needs no secret, since only the operator chooses the texts that a table holds. */
static inline uint32_t hash_ignoring_case(const char *text, size_t len)
{
	uint32_t hash = UINT32_C(2166136261);

	for (size_t i = 0; i < len; i++)
		hash = (hash ^ ((uint8_t)text[i] | 0x20)) * UINT32_C(16777619);
	return hash;
}

/*
 * Only from check_settings. Checks that every root can be served, and makes it known to
 * root_find(). Returns NULL, or the problem.
 */
const char *roots_check(const struct settings *settings);

/*
 * Only from on_worker_start and on_worker_reload. Returns the one copy of a root's path, or NULL if
 * there is none. So two roots are the same if their pointers are.
 */
const char *root_find(const char *path);

/*
 * Any thread. A copy outlasts the next roots_check() only while it is held. root may be NULL, and
 * root_hold() returns it.
 */
const char *root_hold(const char *root);
void root_release(const char *root);

/* May block. Returns NULL, or the first root that can't be served, with the cause in *error. */
const char *roots_find_broken(const struct settings *settings, int *error);

#endif
