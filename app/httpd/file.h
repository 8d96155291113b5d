/* The metadata that a response gives about a file. */
#ifndef HTTPD_FILE_H
#define HTTPD_FILE_H

#include "disk.h"

#include <gyre/http.h>

/* The largest file that the server compresses. */
#define FILE_GZIP_MAX ((size_t)16 * 1024 * 1024)

#define FILE_VALIDATORS_MAX 3
#define FILE_TAG_SIZE sizeof("\"ffffffffffffffff.ffffffff-ffffffffffffffff-gzip\"")

struct file {
	uint64_t size;
	int64_t modified_s;
	const char *type;
	bool may_gzip;
	bool varies;			    /* by Accept-Encoding */
	struct gyre_http_prepared whole[2]; /* the headers of a 200: plain, then compressed */
	char tag[FILE_TAG_SIZE], gzip_tag[FILE_TAG_SIZE];
	char modified[GYRE_HTTP_DATE_SIZE];
};

/* Whether a file's type and size make it worth compressing. */
bool file_compresses(const char *path, uint64_t size);

/* may_gzip says whether the caller could compress the file. Its type and size then decide. */
void file_describe(struct file *file, struct location location, const struct version *version,
		   bool may_gzip);

/* Fills in the headers that 200, 206 and 304 share, and returns their number. */
size_t file_validators(const struct file *file, bool is_gzip, struct gyre_http_field *fields);

#endif
