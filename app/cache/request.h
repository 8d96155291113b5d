/* One unit of a client's work: a command, or one key of a command that fetches several. */
#ifndef CACHE_REQUEST_H
#define CACHE_REQUEST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define KEY_MAX_BYTES 250
#define VALUE_MAX_BYTES ((size_t)1 << 20)

#define BAD_FORMAT "CLIENT_ERROR bad command line format\r\n"

/* The bit that stands for a meta command's flag. */
#define LETTER_BIT(letter) (UINT64_C(1) << ((letter) - 'A'))

/* The order matters: the code tells these groups apart by comparing verbs. */
enum verb {
	/* These fetch a key. */
	VERB_GET,
	VERB_GETS,
	VERB_GAT,
	VERB_GATS,
	VERB_META_GET,

	/* These change a key. */
	VERB_SET,
	VERB_ADD,
	VERB_REPLACE,
	VERB_APPEND,
	VERB_PREPEND,
	VERB_CAS,
	VERB_META_SET,
	VERB_META_DELETE,
	VERB_META_ARITHMETIC,
	VERB_DELETE,
	VERB_INCR,
	VERB_DECR,
	VERB_TOUCH,
	VERB_OVERSIZE, /* a value above VALUE_MAX_BYTES; number is 1 for a set */

	/* These concern every worker. */
	VERB_FLUSH,
	VERB_STATS,
	VERB_STATS_RESET,

	/* The connection's worker answers these without the store. */
	VERB_META_NOOP, /* the parser turns this into VERB_FIXED_REPLY */
	VERB_VERSION,
	VERB_STATS_SETTINGS,
	VERB_FIXED_REPLY, /* value is the reply */
	VERB_ERROR,	  /* value is the error */
	VERB_FATAL_ERROR, /* value is the error, after which the connection closes */
	VERB_BINARY,	  /* likewise, for a client of the binary protocol */
	VERB_QUIT,
	VERB_NONE, /* bytes that need no answer */
};

/* The pointers lead into the bytes that were parsed, except for a key that was sent in base64. */
struct request {
	const char *key, *value;
	const char *meta; /* the flags of a meta command, and NULL for any other */
	union {
		uint64_t number;  /* a delta, a cas's unique value or a flush's deadline */
		uint64_t letters; /* the LETTER_BIT() of each of a meta command's flags */
	};
	int64_t exptime;
	uint32_t value_len, flags;
	uint16_t meta_len;
	uint16_t reply_bytes; /* the most that a meta command's reply has, apart from a value */
	uint8_t key_len;
	uint8_t verb;
	bool noreply;
	bool is_last; /* this is the last key of its fetch, so END follows */
};

static inline bool request_is_fetch(const struct request *request)
{
	return request->verb <= VERB_META_GET;
}

static inline bool request_has_key(const struct request *request)
{
	return request->verb <= VERB_OVERSIZE;
}

static inline bool request_is_error(const struct request *request)
{
	return request->verb >= VERB_ERROR && request->verb <= VERB_BINARY;
}

static inline bool request_ends_connection(const struct request *request)
{
	return request->verb >= VERB_FATAL_ERROR && request->verb <= VERB_QUIT;
}

static inline bool request_is_gat(const struct request *request)
{
	return request->verb == VERB_GAT || request->verb == VERB_GATS;
}

/* The request must be a meta command. */
static inline bool request_has_flag(const struct request *request, char letter)
{
	return request->letters & LETTER_BIT(letter);
}

/*
 * Returns false for a fetch that may be run twice if its first answer is thrown away. An mg's h and
 * l would show the first run.
 */
static inline bool request_is_change(const struct request *request)
{
	if (request->verb != VERB_META_GET)
		return request->verb > VERB_GETS;
	return request->letters & (LETTER_BIT('T') | LETTER_BIT('N') | LETTER_BIT('R') |
				   LETTER_BIT('h') | LETTER_BIT('l'));
}

/* Returns the bytes that the request's pointers lead to. */
static inline size_t request_input_bytes(const struct request *request)
{
	return (size_t)request->key_len + request->value_len + request->meta_len;
}

#endif
