/*
 * The flags of a meta command. Each is a word: a letter, and for some letters a token. A request
 * keeps them as text, which the parser checks and the key's owner reads again.
 */
#ifndef CACHE_META_FLAGS_H
#define CACHE_META_FLAGS_H

#include "request.h"

/* No meta reply is longer than this, apart from an item's value. */
#define META_REPLY_MAX_BYTES 512

/* What the tokens say. A field whose flag is absent has its default. */
struct meta_tokens {
	uint64_t cas;		 /* C */
	uint64_t new_cas;	 /* E */
	uint64_t delta;		 /* D */
	uint64_t initial;	 /* J */
	uint64_t client_flags;	 /* F */
	int64_t exptime;	 /* T */
	int64_t create_exptime;	 /* N */
	int64_t recache_exptime; /* R */
	uint8_t verb;		 /* M: the classic command that an ms or an ma stands for */
};

/*
 * Checks the request's flags, and sets its letters and reply_bytes. A base64 key is decoded into
 * key_space. Returns the error reply, or NULL.
 */
const char *meta_flags_check(struct request *request, char key_space[KEY_MAX_BYTES]);

/* Reads the tokens of a request that has passed the check. */
struct meta_tokens meta_flags_read(const struct request *request);

#endif
