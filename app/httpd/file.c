/* Derives a file's media type from its name, and its validators from its size and time. */
#include "file.h"

#include <inttypes.h>
#include <stdio.h>

/* A smaller file shrinks too little to pay for gzip's header and trailer. */
#define GZIP_MIN_BYTES 256

#define OFFICE "application/vnd.openxmlformats-officedocument."

struct media {
	const char *extensions; /* separated by commas */
	const char *type;
	bool compresses;
};

static const struct media known[] = {
	{"html,htm,shtml", "text/html", true},
	{"css", "text/css", true},
	{"js,mjs", "text/javascript", true},
	{"txt", "text/plain", true},
	{"csv", "text/csv", true},
	{"md", "text/markdown", true},
	{"xml", "text/xml", true},
	{"ics", "text/calendar", true},
	{"vtt", "text/vtt", true},
	{"json,map", "application/json", true},
	{"webmanifest", "application/manifest+json", true},
	{"xhtml", "application/xhtml+xml", true},
	{"atom", "application/atom+xml", true},
	{"rss", "application/rss+xml", true},
	{"wasm", "application/wasm", true},
	{"m3u8", "application/vnd.apple.mpegurl", true},
	{"mpd", "application/dash+xml", true},
	{"svg", "image/svg+xml", true},
	{"ico", "image/x-icon", true},
	{"bmp", "image/bmp", true},
	{"ttf", "font/ttf", true},
	{"otf", "font/otf", true},
	{"woff", "font/woff", false},
	{"woff2", "font/woff2", false},
	{"png", "image/png", false},
	{"jpg,jpeg", "image/jpeg", false},
	{"gif", "image/gif", false},
	{"webp", "image/webp", false},
	{"avif", "image/avif", false},
	{"tif,tiff", "image/tiff", false},
	{"mp3", "audio/mpeg", false},
	{"m4a", "audio/mp4", false},
	{"ogg,oga,opus", "audio/ogg", false},
	{"flac", "audio/flac", false},
	{"wav", "audio/wav", false},
	{"mp4,m4v", "video/mp4", false},
	{"webm", "video/webm", false},
	{"ogv", "video/ogg", false},
	{"mov", "video/quicktime", false},
	{"mpg,mpeg", "video/mpeg", false},
	{"ts", "video/mp2t", false},
	{"avi", "video/x-msvideo", false},
	{"3gp,3gpp", "video/3gpp", false},
	{"flv", "video/x-flv", false},
	{"wmv", "video/x-ms-wmv", false},
	{"mid,midi", "audio/midi", false},
	{"eot", "application/vnd.ms-fontobject", true},
	{"rtf", "application/rtf", true},
	{"ps,eps", "application/postscript", true},
	{"kml", "application/vnd.google-earth.kml+xml", true},
	{"kmz", "application/vnd.google-earth.kmz", false},
	{"pem,crt,der", "application/x-x509-ca-cert", false},
	{"doc", "application/msword", false},
	{"xls", "application/vnd.ms-excel", false},
	{"ppt", "application/vnd.ms-powerpoint", false},
	{"docx", OFFICE "wordprocessingml.document", false},
	{"xlsx", OFFICE "spreadsheetml.sheet", false},
	{"pptx", OFFICE "presentationml.presentation", false},
	{"odt", "application/vnd.oasis.opendocument.text", false},
	{"ods", "application/vnd.oasis.opendocument.spreadsheet", false},
	{"odp", "application/vnd.oasis.opendocument.presentation", false},
	{"jar,war,ear", "application/java-archive", false},
	{"7z", "application/x-7z-compressed", false},
	{"rar", "application/x-rar-compressed", false},
	{"pdf", "application/pdf", false},
	{"epub", "application/epub+zip", false},
	{"zip", "application/zip", false},
	{"gz,tgz", "application/gzip", false},
	{"xz", "application/x-xz", false},
	{"zst", "application/zstd", false},
	{"tar", "application/x-tar", false},
};

static const struct media *media_of(const char *path)
{
	static const struct media unknown = {"", "application/octet-stream", false};
	const char *dot = strrchr(path, '.');

	for (size_t i = 0; dot && i < sizeof(known) / sizeof(known[0]); i++) {
		struct gyre_http_text list = {known[i].extensions, strlen(known[i].extensions)};
		struct gyre_http_text extension;

		while (gyre_http_list_next(&list, &extension))
			if (gyre_http_name_is(extension, dot + 1))
				return &known[i];
	}
	return &unknown;
}

size_t file_validators(const struct file *file, bool is_gzip, struct gyre_http_field *fields)
{
	fields[0] = (struct gyre_http_field){"Last-Modified", file->modified};
	fields[1] = (struct gyre_http_field){"ETag", is_gzip ? file->gzip_tag : file->tag};
	fields[2] = (struct gyre_http_field){"Vary", "Accept-Encoding"};
	return file->varies ? 3 : 2;
}

static void prepare_whole(struct file *file, bool is_gzip, enum coding coding)
{
	struct gyre_http_field fields[FILE_VALIDATORS_MAX + 1];
	size_t count = file_validators(file, is_gzip, fields);

	if (coding == CODING_IDENTITY)
		fields[count] = (struct gyre_http_field){"Accept-Ranges", "bytes"};
	else
		fields[count] = (struct gyre_http_field){"Content-Encoding", coding_name(coding)};
	gyre_http_prepare(&file->whole[is_gzip], file->type, fields, count + 1);
}

/*
 * An ETag leaves out the inode, so that several servers with copies of a site agree on it. Each
 * compressed variant has its own (RFC 9110 8.8.3.3). Otherwise a browser that holds part of that
 * variant could complete it with ranges of the plain file.
 */
static void write_tag(char tag[FILE_TAG_SIZE], const struct version *version, const char *suffix)
{
	snprintf(tag, FILE_TAG_SIZE, "\"%" PRIx64 ".%" PRIx32 "-%" PRIx64 "%s\"",
		 (uint64_t)version->modified_s, version->modified_ns, version->size, suffix);
}

bool file_compresses(const char *path, uint64_t size)
{
	return size >= GZIP_MIN_BYTES && size <= FILE_GZIP_MAX && media_of(path)->compresses;
}

void file_describe(struct file *file, struct location location, const struct version *version,
		   bool may_gzip)
{
	bool is_sibling = location.coding != CODING_IDENTITY;

	file->size = version->size;
	file->modified_s = version->modified_s;
	file->type = media_of(location.path)->type;
	file->may_gzip = may_gzip && !is_sibling && file_compresses(location.path, version->size);
	file->varies = file->may_gzip || is_sibling || version->siblings != 0;
	write_tag(file->tag, version, coding_suffix(location.coding));
	write_tag(file->gzip_tag, version, "-gzip");
	gyre_http_date_format(version->modified_s, file->modified);
	prepare_whole(file, false, location.coding);
	if (file->may_gzip)
		prepare_whole(file, true, CODING_GZIP);
}
