/* Compresses files with libdeflate, which works on a whole buffer at a time. */
#include "gzip.h"

#include "settings.h"

#include <libdeflate.h>

static _Thread_local struct libdeflate_compressor *compressor;
static _Thread_local uint64_t compressor_level;

/* If there is no memory for the new level, the compressor stays as it was. */
static int follow_level(const struct settings *settings)
{
	struct libdeflate_compressor *fresh;

	if (settings->gzip_level == compressor_level || settings->gzip_level == 0)
		return 0;
	fresh = libdeflate_alloc_compressor(settings->gzip_level);
	if (!fresh)
		return -ENOMEM;
	libdeflate_free_compressor(compressor);
	compressor = fresh;
	compressor_level = settings->gzip_level;
	return 0;
}

int gzip_start_thread(struct gyre_thread *thread, void *arg)
{
	const struct settings *settings = gyre_thread_settings(thread);

	(void)arg;
	return has_roots(settings) ? follow_level(settings) : 0;
}

void gzip_stop_thread(struct gyre_thread *thread, void *arg)
{
	(void)thread;
	(void)arg;
	libdeflate_free_compressor(compressor);
}

size_t gzip_compress(struct gyre_thread *thread, const void *data, size_t len, void *out,
		     size_t size)
{
	follow_level(gyre_thread_settings(thread));
	return compressor ? libdeflate_gzip_compress(compressor, data, len, out, size) : 0;
}

int gzip_compress_once(unsigned int level, const void *data, size_t len, void *out, size_t size,
		       size_t *out_len)
{
	struct libdeflate_compressor *own = libdeflate_alloc_compressor(level);

	if (!own)
		return -ENOMEM;
	*out_len = libdeflate_gzip_compress(own, data, len, out, size);
	libdeflate_free_compressor(own);
	return 0;
}
