/* gzip on a pool. Each of the cpu pool's threads has its own compressor. */
#ifndef HTTPD_GZIP_H
#define HTTPD_GZIP_H

#include <gyre/pool.h>

int gzip_start_thread(struct gyre_thread *thread, void *arg);
void gzip_stop_thread(struct gyre_thread *thread, void *arg);

/*
 * Only on the cpu pool. Returns the compressed length, or 0 if that would exceed size. It uses the
 * heap only when a reload has changed the level.
 */
size_t gzip_compress(struct gyre_thread *thread, const void *data, size_t len, void *out,
		     size_t size);

/* The same for any pool, with a compressor that lasts for the call. Returns 0 or -ENOMEM. */
int gzip_compress_once(unsigned int level, const void *data, size_t len, void *out, size_t size,
		       size_t *out_len);

#endif
