/* Splits a client's byte stream into requests. It does no I/O. */
#ifndef CACHE_PARSER_H
#define CACHE_PARSER_H

#include "request.h"

/*
 * The longest command line, including its line ending. A fetch's keys do not count, because they
 * are parsed one at a time.
 */
#define LINE_MAX_BYTES 2048

/* The parser never needs to see more than this at once. */
#define REQUEST_MAX_BYTES (LINE_MAX_BYTES + VALUE_MAX_BYTES + 2)

/* A zeroed parser is at the start of a stream. */
struct parser {
	union {
		int64_t exptime;     /* while parsing the keys of a gat */
		uint64_t skip_bytes; /* while skipping a value that was refused */
	};
	uint8_t stage;
	uint8_t verb;
	bool needs_key;
};

/*
 * Fills in the request and returns the number of bytes that it covers. Returns 0, and leaves the
 * parser unchanged, if it needs more bytes. To parse the same request again later, restore a copy
 * of the parser from before the call. key_space receives the request's key if that was sent in
 * base64.
 */
size_t parser_next(struct parser *parser, const char *data, size_t len, struct request *request,
		   char key_space[KEY_MAX_BYTES]);

#endif
