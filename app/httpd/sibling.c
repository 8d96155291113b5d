/* Finds a file's siblings, and judges by their times whether they hold its present content. */
#include "sibling.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

/*
 * gzip and brotli give their output the original's time once it is whole, brotli only in seconds.
 * A sibling with any other time must be newer than the original, and its writer must have finished.
 */
static bool stands_for(const struct version *sibling, const struct version *original)
{
	bool is_same_second = sibling->modified_s == original->modified_s;

	if (sibling->size == 0)
		return false;
	if (is_same_second &&
	    (sibling->modified_ns == original->modified_ns || sibling->modified_ns == 0))
		return true;
	return !sibling->is_recent && (is_same_second ? sibling->modified_ns > original->modified_ns
						      : sibling->modified_s > original->modified_s);
}

int sibling_open(struct location location, const struct version *original, struct version *version)
{
	int fd = disk_open(location, version);

	if (fd < 0 || stands_for(version, original))
		return fd;
	close(fd);
	return -ESTALE;
}

/* Most files have no sibling, and one system call shows that without a walk from the root. */
static bool may_exist(struct location location)
{
	char path[PATH_MAX];
	int len = snprintf(path, sizeof(path), "%s%s%s", location.root, location.path,
			   coding_suffix(location.coding));

	return len >= PATH_MAX || access(path, F_OK) == 0;
}

unsigned int siblings_find(struct location location, const struct version *original)
{
	unsigned int siblings = 0;
	struct version version;

	for (location.coding = CODING_GZIP; location.coding < CODING_COUNT; location.coding++) {
		int fd = may_exist(location) ? sibling_open(location, original, &version) : -ENOENT;

		if (fd >= 0) {
			siblings |= CODING_BIT(location.coding);
			close(fd);
		}
	}
	return siblings;
}
