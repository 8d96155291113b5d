/* As in memcached, a meta command ignores a flag that only another one has a use for. */
#include "meta_flags.h"

#include "base64.h"
#include "change.h"
#include "word.h"

#define OPAQUE_MAX_BYTES 32

#define BAD_TOKEN "CLIENT_ERROR bad token in command line format\r\n"

/* P and L are hints for a proxy. */
static const char known_letters[] = "bcfhklqstuvxCDEFIJLMNOPRT";

/* These flags are each answered by a space, the letter and a number. */
#define NUMBER_LETTERS "cfhlst"
#define NUMBER_FLAG_BYTES (2 + DECIMAL_MAX_BYTES)

/* CHANGE_REPLY_MAX_BYTES holds an error, or the status with Z, X, W and an ma's number. */
_Static_assert(CHANGE_REPLY_MAX_BYTES + (sizeof(NUMBER_LETTERS) - 1) * NUMBER_FLAG_BYTES +
			       sizeof(" O") + OPAQUE_MAX_BYTES + sizeof(" k b") + KEY_MAX_BYTES <=
		       META_REPLY_MAX_BYTES,
	       "the longest reply fits");

static const char *read_mode(struct word token, enum verb verb, struct meta_tokens *tokens)
{
	static const struct {
		char letter;
		uint8_t meta_verb, verb;
	} modes[] = {
		{'S', VERB_META_SET, VERB_SET},		{'E', VERB_META_SET, VERB_ADD},
		{'R', VERB_META_SET, VERB_REPLACE},	{'A', VERB_META_SET, VERB_APPEND},
		{'P', VERB_META_SET, VERB_PREPEND},	{'I', VERB_META_ARITHMETIC, VERB_INCR},
		{'+', VERB_META_ARITHMETIC, VERB_INCR}, {'D', VERB_META_ARITHMETIC, VERB_DECR},
		{'-', VERB_META_ARITHMETIC, VERB_DECR},
	};

	if (token.len != 1)
		return "CLIENT_ERROR incorrect length for M token\r\n";
	for (size_t i = 0; i < sizeof(modes) / sizeof(modes[0]); i++) {
		if (modes[i].letter == token.at[0] && modes[i].meta_verb == verb) {
			tokens->verb = modes[i].verb;
			return NULL;
		}
	}
	if (verb == VERB_META_SET)
		return "CLIENT_ERROR invalid mode for ms M token\r\n";
	return verb == VERB_META_ARITHMETIC ? "CLIENT_ERROR invalid mode for ma M token\r\n" : NULL;
}

/* Returns the error reply, or NULL. */
static const char *read_token(struct word flag, enum verb verb, struct meta_tokens *tokens)
{
	struct word token = {flag.at + 1, flag.len - 1};

	switch (flag.at[0]) {
	case 'C':
		return word_read_number(token, UINT64_MAX, &tokens->cas) ? NULL : BAD_TOKEN;
	case 'E':
		return word_read_number(token, UINT64_MAX, &tokens->new_cas) ? NULL : BAD_TOKEN;
	case 'F':
		return word_read_number(token, UINT32_MAX, &tokens->client_flags) ? NULL
										  : BAD_FORMAT;
	case 'D':
		if (word_read_number(token, UINT64_MAX, &tokens->delta))
			return NULL;
		return "CLIENT_ERROR invalid numeric delta value\r\n";
	case 'J':
		if (word_read_number(token, UINT64_MAX, &tokens->initial))
			return NULL;
		return "CLIENT_ERROR invalid numeric initial value\r\n";
	case 'T':
		return word_read_exptime(token, &tokens->exptime) ? NULL : BAD_TOKEN;
	case 'N':
		return word_read_exptime(token, &tokens->create_exptime) ? NULL : BAD_TOKEN;
	case 'R':
		return word_read_exptime(token, &tokens->recache_exptime) ? NULL : BAD_TOKEN;
	case 'M':
		return read_mode(token, verb, tokens);
	case 'O':
		return token.len > OPAQUE_MAX_BYTES ? "CLIENT_ERROR opaque token too long\r\n"
						    : NULL;
	default:
		return NULL;
	}
}

/* Returns the most bytes that this flag adds to the reply. */
static size_t reply_bytes_for(struct word flag, const struct request *request)
{
	if (flag.at[0] == 'O')
		return 1 + flag.len;
	if (flag.at[0] == 'k')
		return sizeof(" k b") + request->key_len;
	return strchr(NUMBER_LETTERS, flag.at[0]) ? NUMBER_FLAG_BYTES : 0;
}

const char *meta_flags_check(struct request *request, char key_space[KEY_MAX_BYTES])
{
	const char *at = request->meta, *end = at + request->meta_len;
	struct meta_tokens unused;

	request->reply_bytes = CHANGE_REPLY_MAX_BYTES;
	for (struct word flag; word_next(&at, end, &flag);) {
		if (!memchr(known_letters, flag.at[0], sizeof(known_letters) - 1))
			return "CLIENT_ERROR invalid flag\r\n";
		if (request_has_flag(request, flag.at[0]))
			return "CLIENT_ERROR duplicate flag\r\n";

		const char *error = read_token(flag, request->verb, &unused);

		if (error)
			return error;
		request->letters |= LETTER_BIT(flag.at[0]);
		request->reply_bytes += reply_bytes_for(flag, request);
	}
	if (!request_has_flag(request, 'b'))
		return NULL;
	request->key_len = base64_read(request->key, request->key_len, key_space);
	request->key = key_space;
	return request->key_len > 0 ? NULL : "CLIENT_ERROR error decoding key\r\n";
}

struct meta_tokens meta_flags_read(const struct request *request)
{
	const char *at = request->meta, *end = at + request->meta_len;
	struct meta_tokens tokens = {.delta = 1,
				     .verb = request->verb == VERB_META_SET ? VERB_SET : VERB_INCR};

	for (struct word flag; word_next(&at, end, &flag);)
		read_token(flag, request->verb, &tokens);
	return tokens;
}
