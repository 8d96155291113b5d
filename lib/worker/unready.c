/* Passing a program's reason for failing /readyz from its worker to the threads that report it. */
#include "worker/unready.h"

#include <string.h>

#define ELLIPSIS "..."

void unready_set(struct unready *unready, const char *reason)
{
	unsigned int version = atomic_load(&unready->version) + 1;
	atomic_char *spare = unready->copies[version % 2];
	char text[UNREADY_SIZE] = "";

	if (reason && !memccpy(text, *reason ? reason : "not ready", '\0', sizeof(text)))
		memcpy(text + sizeof(text) - sizeof(ELLIPSIS), ELLIPSIS, sizeof(ELLIPSIS));
	for (size_t i = 0, len = strlen(text); i <= len; i++)
		atomic_store(&spare[i], text[i]);
	atomic_store(&unready->version, version);
}

/* The worker overwrites a copy only after it has switched to the other, which changes the version.
 */
bool unready_get(const struct unready *unready, char reason[UNREADY_SIZE])
{
	unsigned int version;

	do {
		version = atomic_load(&unready->version);
		for (size_t i = 0; i < UNREADY_SIZE; i++)
			reason[i] = atomic_load(&unready->copies[version % 2][i]);
	} while (version != atomic_load(&unready->version));
	return reason[0] != '\0';
}
