/* The words of a command line, which spaces separate. */
#ifndef CACHE_WORD_H
#define CACHE_WORD_H

#include "decimal.h"

#include <string.h>

struct word {
	const char *at;
	size_t len;
};

/* Finds the first word from *at to end, and moves past it. Returns false if there is none. */
static inline bool word_next(const char **at, const char *end, struct word *word)
{
	const char *start = *at, *stop;

	for (;; start++) {
		if (start == end)
			return false;
		if (*start != ' ')
			break;
	}
	for (stop = start + 1; stop != end && *stop != ' ';)
		stop++;
	*word = (struct word){start, stop - start};
	*at = stop;
	return true;
}

static inline bool word_is(struct word word, const char *text)
{
	return word.len == strlen(text) && memcmp(word.at, text, word.len) == 0;
}

static inline bool word_read_number(struct word word, uint64_t max, uint64_t *number)
{
	return decimal_read(word.at, word.len, number) && *number <= max;
}

static inline bool word_read_exptime(struct word word, int64_t *exptime)
{
	bool is_negative = word.len > 1 && word.at[0] == '-';
	uint64_t number;

	if (!word_read_number((struct word){word.at + is_negative, word.len - is_negative},
			      INT64_MAX, &number))
		return false;
	*exptime = is_negative ? -(int64_t)number : (int64_t)number;
	return true;
}

#endif
