/* Opens and reads the files below a root. These calls block, so they run on the blocking pool. */
#ifndef HTTPD_DISK_H
#define HTTPD_DISK_H

#include "coding.h"

/* The size of a buffer for a path below the root, including its NUL. */
#define DISK_PATH_SIZE 1024

/* This exceeds the resolution of timestamps with a fraction, which is the kernel's tick. */
#define DISK_TIME_STEP_MS 20

/* Names a file, or with a coding other than identity, its sibling of that coding. */
struct location {
	const char *root; /* from root_find() */
	const char *path; /* from gyre_http_clean_path() */
	uint32_t len;
	enum coding coding;
};

/* The attributes that distinguish one state of a file from another. */
struct version {
	uint64_t device, inode, size;
	int64_t modified_s, changed_s;
	uint32_t modified_ns, changed_ns;

	/* A checksum of its last bytes, which tells an append from a rewrite. */
	uint32_t tail_crc;
	bool has_tail_crc;

	/* The file changed so recently that a further change could leave the same timestamps. */
	bool is_racy;

	/* The file was written so recently that its writer may not have finished. */
	bool is_recent;

	/* From siblings_find(), or 0 if that was not asked. version_equals() ignores it. */
	uint8_t siblings;
};

static inline bool version_equals(const struct version *a, const struct version *b)
{
	return a->device == b->device && a->inode == b->inode && a->size == b->size &&
	       a->modified_s == b->modified_s && a->modified_ns == b->modified_ns &&
	       a->changed_s == b->changed_s && a->changed_ns == b->changed_ns;
}

/*
 * Opens a regular file and returns its descriptor.
 * Returns -EISDIR for a folder, and -ENOENT for a special file or for anything outside the root.
 */
int disk_open(struct location location, struct version *version);

/* DISK_APPENDED needs the version's tail_crc. These set it, from the open file or from its copy. */
void disk_read_tail(int fd, struct version *version);
void version_note_tail(struct version *version, const char *content);

/* How far a file may have changed and still be read as a version. */
enum disk_tolerance {
	DISK_UNCHANGED,
	DISK_APPENDED, /* it may have grown, as a log does, if the version's last bytes are intact
			*/
};

/* Opens a file again. Returns -ESTALE if the path no longer leads to that version. */
int disk_reopen(struct location location, const struct version *version,
		enum disk_tolerance tolerance);

/* Reads exactly len bytes. Returns -ESTALE if the file has been written since that version. */
int disk_read(int fd, const struct version *version, enum disk_tolerance tolerance, void *out,
	      size_t len, uint64_t offset);

#endif
