/* Finds the headers of a request whose head is complete, without reading the head again. */
#ifndef GYRE_HTTP_PARSER_FIELD_INDEX_H
#define GYRE_HTTP_PARSER_FIELD_INDEX_H

#include "http/parser/syntax.h"

/* A head may have more headers than this, and those are found by reading their lines. */
#define HTTP_INDEX_MAX 64

struct http_head;

/*
 * Where a head's first headers lie. The scanner notes those that it passes, and the first lookup
 * adds any that are missing. So an index whose count is 0 is valid for every head.
 */
struct http_field_index {
	uint32_t count;
	struct {
		uint32_t offset;
		uint32_t name_len;
	} lines[HTTP_INDEX_MAX + 1]; /* unless count is 0, lines[count].offset ends the last */
};

/* Gives each header in turn, and then false. *cursor starts at 0. */
bool http_head_next_field(const struct http_head *head, const char *bytes,
			  struct http_field_index *index, size_t *cursor,
			  struct gyre_http_text *name, struct gyre_http_text *value);

/* The value of the nth header of this name, counting from 0. It may be absent. */
struct gyre_http_text http_head_find_field(const struct http_head *head, const char *bytes,
					   struct http_field_index *index, const char *name,
					   size_t nth);

static inline struct gyre_http_text http_indexed_name(const struct http_field_index *index,
						      const char *bytes, size_t number)
{
	return (struct gyre_http_text){bytes + index->lines[number].offset,
				       index->lines[number].name_len};
}

static inline struct gyre_http_text http_indexed_value(const struct http_field_index *index,
						       const char *bytes, size_t number)
{
	struct gyre_http_text name = http_indexed_name(index, bytes, number);

	return http_trim(name.data + name.len + 1,
			 http_end_of_line(bytes + index->lines[number + 1].offset));
}

#endif
