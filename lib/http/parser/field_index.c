/* Looks up a request's headers. The head has been accepted, so every line is known to be valid. */
#include "http/parser/request_head.h"

static const char *find_next_line(const struct http_head *head, const char *bytes, const char *line)
{
	return (const char *)memchr(line, '\n', bytes + head->len - line) + 1;
}

/* The empty line starts with CR or LF, and a header with a visible character. */
static inline bool is_header(const char *line)
{
	return *line > '\r';
}

/* Adds the lines that the scanner did not see, until the head ends or the index is full. */
__attribute__((noinline)) static void
complete_index(const struct http_head *head, const char *bytes, struct http_field_index *index)
{
	if (index->count == 0)
		index->lines[0].offset = head->fields;
	while (index->count < HTTP_INDEX_MAX &&
	       is_header(bytes + index->lines[index->count].offset)) {
		const char *line = bytes + index->lines[index->count].offset;

		index->lines[index->count++].name_len = http_skip(line, HTTP_TOKEN) - line;
		index->lines[index->count].offset = find_next_line(head, bytes, line) - bytes;
	}
}

/* The cursor counts headers as far as the index goes, and bytes from there on. */
bool http_head_next_field(const struct http_head *head, const char *bytes,
			  struct http_field_index *index, size_t *cursor,
			  struct gyre_http_text *name, struct gyre_http_text *value)
{
	const char *line, *next;

	if (*cursor >= index->count)
		complete_index(head, bytes, index);
	if (*cursor < index->count) {
		*name = http_indexed_name(index, bytes, *cursor);
		*value = http_indexed_value(index, bytes, (*cursor)++);
		return true;
	}
	line = bytes + index->lines[index->count].offset + (*cursor - index->count);
	if (!is_header(line))
		return false;
	next = find_next_line(head, bytes, line);
	*cursor += next - line;
	return http_field_split(line, http_end_of_line(next), name, value);
}

/*
 * Compares four bytes of a name, which are ASCII, and ignores the case of letters. The two sums set
 * a byte's high bit if it is at least "a", and if it is above "z".
 */
static inline bool is_same_part(const char *name, const char *wanted)
{
	const uint32_t each = 0x01010101;
	uint32_t bytes = http_load32(name), lower = bytes | each * HTTP_CASE_BIT;
	uint32_t letters = (lower + each * (0x80 - 'a')) & ~(lower + each * (0x7f - 'z'));
	uint32_t differences = bytes ^ http_load32(wanted);

	return differences == 0 || (differences & ~(letters >> 2 & each * HTTP_CASE_BIT)) == 0;
}

/* Does what gyre_http_name_is() does, for a wanted name that is known to be as long. */
static inline bool is_same_name(struct gyre_http_text name, const char *wanted)
{
	size_t last = name.len - sizeof(uint32_t);

	if (name.len < sizeof(uint32_t))
		return gyre_http_name_is(name, wanted);
	for (size_t at = 0; at < last; at += sizeof(uint32_t))
		if (!is_same_part(name.data + at, wanted + at))
			return false;
	return is_same_part(name.data + last, wanted + last);
}

__attribute__((noinline)) static struct gyre_http_text
find_beyond_index(const struct http_head *head, const char *bytes, struct http_field_index *index,
		  const char *name, size_t nth)
{
	struct gyre_http_text found, value;
	size_t cursor = HTTP_INDEX_MAX;

	while (http_head_next_field(head, bytes, index, &cursor, &found, &value))
		if (gyre_http_name_is(found, name) && nth-- == 0)
			return value;
	return (struct gyre_http_text){0};
}

struct gyre_http_text http_head_find_field(const struct http_head *head, const char *bytes,
					   struct http_field_index *index, const char *name,
					   size_t nth)
{
	uint32_t len = strlen(name);
	size_t count;

	if (index->count == 0 || is_header(bytes + index->lines[index->count].offset))
		complete_index(head, bytes, index);
	count = index->count;

	/* The entry after the last stops the inner loop, which therefore need not count. */
	index->lines[count].name_len = len;
	for (size_t i = 0;; i++) {
		while (index->lines[i].name_len != len)
			i++;
		if (i == count)
			break;
		if (is_same_name(http_indexed_name(index, bytes, i), name) && nth-- == 0)
			return http_indexed_value(index, bytes, i);
	}
	if (count == HTTP_INDEX_MAX)
		return find_beyond_index(head, bytes, index, name, nth);
	return (struct gyre_http_text){0};
}
