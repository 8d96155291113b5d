/* The characters, tokens and lists that HTTP's grammar is made of (RFC 9110 5.5 and 5.6). */
#ifndef GYRE_HTTP_PARSER_SYNTAX_H
#define GYRE_HTTP_PARSER_SYNTAX_H

#include <gyre/http_text.h>

#define HTTP_CRLF_LEN 2

/* GCC inlines nothing else into the scanner, which is tuned for other CPUs than the rest. */
#define HTTP_INLINE __attribute__((always_inline)) static inline

/* The bit that a lower-case letter has and its capital lacks. */
#define HTTP_CASE_BIT 0x20

enum http_char_class {
	HTTP_TOKEN = 1 << 0,	 /* may be in a method or a header's name */
	HTTP_AUTHORITY = 1 << 1, /* may be in a host and port (RFC 3986 3.2.2) */
	HTTP_PATH = 1 << 2,
	HTTP_QUERY = 1 << 3,
};

extern const uint8_t http_char_classes[256];

static inline bool http_char_is(char c, enum http_char_class class)
{
	return http_char_classes[(uint8_t)c] & class;
}

/*
 * Returns the first byte that is not of the class. There is no length, so the caller must know that
 * such a byte follows, as the CR or LF at the end of a line does.
 */
static inline const char *http_skip(const char *at, enum http_char_class class)
{
	/*
	 * Unrolled by hand, since GCC's own unrolling spends five instructions on a byte, not
	 * three.
	 */
	for (;; at += 4) {
		if (!http_char_is(at[0], class))
			return at;
		if (!http_char_is(at[1], class))
			return at + 1;
		if (!http_char_is(at[2], class))
			return at + 2;
		if (!http_char_is(at[3], class))
			return at + 3;
	}
}

static inline bool http_is_space(char c)
{
	return c == ' ' || c == '\t';
}

static inline bool http_is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static inline bool http_is_letter(char c)
{
	return (c | HTTP_CASE_BIT) >= 'a' && (c | HTTP_CASE_BIT) <= 'z';
}

/* These read bytes at any alignment, so that several can be compared at once. */
HTTP_INLINE uint16_t http_load16(const char *at)
{
	uint16_t word;

	memcpy(&word, at, sizeof(word));
	return word;
}

HTTP_INLINE uint32_t http_load32(const char *at)
{
	uint32_t word;

	memcpy(&word, at, sizeof(word));
	return word;
}

HTTP_INLINE uint64_t http_load64(const char *at)
{
	uint64_t word;

	memcpy(&word, at, sizeof(word));
	return word;
}

/* Compares four bytes with those of a word for http_is_word(), in which only letters have 0x40. */
HTTP_INLINE bool http_has_word_part(const char *at, const char *part)
{
	uint32_t wanted = http_load32(part);

	return (http_load32(at) | (wanted & 0x40404040) >> 1) == wanted;
}

/*
 * Does what gyre_http_name_is() does, in a few instructions. word must be a literal of at least
 * four lower-case letters, digits and hyphens.
 */
HTTP_INLINE bool http_is_word(struct gyre_http_text text, const char *word)
{
	size_t len = strlen(word), last = len - sizeof(uint32_t);

	if (text.len != len)
		return false;
	for (size_t at = 0; at < last; at += sizeof(uint32_t))
		if (!http_has_word_part(text.data + at, word + at))
			return false;
	return http_has_word_part(text.data + last, word + last);
}

/* Returns -1 if c is not a hexadecimal digit. */
static inline int http_hex_value(char c)
{
	int lower = c | 0x20;

	if (http_is_digit(c))
		return c - '0';
	return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}

/* Whether c is a control character other than a tab. No header's value may hold one. */
static inline bool http_is_control(char c)
{
	return (((uint8_t)c < ' ') & (c != '\t')) | (c == 0x7f);
}

/* The compiler uses a SIMD register for this type if the CPU has one. */
typedef uint8_t http_byte_vector __attribute__((vector_size(16)));

/* Whether the 8 bytes at first or the 8 at second include a control character or a tab. */
static inline bool http_may_have_control(const char *first, const char *second)
{
	uint64_t words[2];
	http_byte_vector bytes;

	memcpy(&words[0], first, sizeof(*words));
	memcpy(&words[1], second, sizeof(*words));
	memcpy(&bytes, words, sizeof(bytes));
	bytes = (http_byte_vector)((bytes < ' ') | (bytes == 0x7f));
	memcpy(words, &bytes, sizeof(bytes));
	return words[0] | words[1];
}

/*
 * Checks 8 bytes from each end at a time, moving towards the middle. Only a short text, or the part
 * that is left when a tab or a control character turns up, is checked byte by byte.
 */
static inline bool http_has_control(struct gyre_http_text text)
{
	const size_t stride = sizeof(uint64_t);
	size_t start = 0, end = text.len;

	while (text.len >= stride && start < end &&
	       !http_may_have_control(text.data + start, text.data + end - stride)) {
		start += stride;
		end -= stride;
	}
	for (; start < end; start++)
		if (http_is_control(text.data[start]))
			return true;
	return false;
}

static inline struct gyre_http_text http_text(const char *start, const char *end)
{
	return (struct gyre_http_text){start, end - start};
}

static inline struct gyre_http_text http_string(const char *string)
{
	return (struct gyre_http_text){string, strlen(string)};
}

/* Returns where the CRLF or the bare LF starts that ends a line. The line must not be empty. */
static inline const char *http_end_of_line(const char *next_line)
{
	return next_line[-HTTP_CRLF_LEN] == '\r' ? next_line - HTTP_CRLF_LEN : next_line - 1;
}

static inline struct gyre_http_text http_trim(const char *start, const char *end)
{
	while (start < end && http_is_space(*start))
		start++;
	while (start < end && http_is_space(end[-1]))
		end--;
	return http_text(start, end);
}

#endif
