/* Evaluates a request's Accept-Encoding, preconditions and ranges against a file. */
#include "plan.h"

static bool consume_char(struct gyre_http_text *text, char c)
{
	if (text->len == 0 || *text->data != c)
		return false;
	text->data++;
	text->len--;
	return true;
}

static struct gyre_http_text *condition_named(struct conditions *conditions,
					      struct gyre_http_text name)
{
	if (gyre_http_name_is(name, "if-none-match"))
		return &conditions->if_none_match;
	if (gyre_http_name_is(name, "if-modified-since"))
		return &conditions->if_modified_since;
	if (gyre_http_name_is(name, "if-match"))
		return &conditions->if_match;
	if (gyre_http_name_is(name, "if-unmodified-since"))
		return &conditions->if_unmodified_since;
	if (gyre_http_name_is(name, "if-range"))
		return &conditions->if_range;
	return !conditions->is_head && gyre_http_name_is(name, "range") ? &conditions->range : NULL;
}

void conditions_add_header(struct conditions *conditions, struct gyre_http_text name,
			   struct gyre_http_text value)
{
	struct gyre_http_text *condition;

	if (gyre_http_name_is(name, "accept-encoding")) {
		accepted_add(&conditions->accepted, value);
		conditions->accepts_gzip = accepted_choose(&conditions->accepted,
							   CODING_BIT(CODING_GZIP)) == CODING_GZIP;
	}
	condition = condition_named(conditions, name);
	if (condition) {
		conditions->has_duplicate |= condition->data != NULL;
		*condition = value;
		conditions->has_any = true;
	}
}

/*
 * Compares ETags as in RFC 9110 8.8.3.2. Splitting at commas may cut a foreign tag in two, but
 * neither piece can equal one of ours.
 */
static bool lists_tag(struct gyre_http_text list, const char *ours, bool may_be_weak)
{
	struct gyre_http_text tag;

	if (gyre_http_text_is(list, "*"))
		return true;
	while (gyre_http_list_next(&list, &tag)) {
		if (may_be_weak && tag.len > 2 && memcmp(tag.data, "W/", 2) == 0)
			tag = (struct gyre_http_text){tag.data + 2, tag.len - 2};
		if (gyre_http_text_is(tag, ours))
			return true;
	}
	return false;
}

/* RFC 9110 13.2.2: an ETag takes precedence over a date, and a malformed date is ignored. */
static unsigned int check_preconditions(const struct conditions *conditions,
					const struct file *file, bool is_gzip)
{
	const char *tag = is_gzip ? file->gzip_tag : file->tag;
	int64_t date_s;

	/* With a repeated header, we could only guess which one the client meant. */
	if (conditions->has_duplicate)
		return 400;
	if (conditions->if_match.data) {
		if (!lists_tag(conditions->if_match, tag, false))
			return 412;
	} else if (gyre_http_date_parse(conditions->if_unmodified_since, &date_s) == 0 &&
		   file->modified_s > date_s) {
		return 412;
	}
	if (conditions->if_none_match.data)
		return lists_tag(conditions->if_none_match, tag, true) ? 304 : 200;
	if (gyre_http_date_parse(conditions->if_modified_since, &date_s) == 0 &&
	    file->modified_s <= date_s)
		return 304;
	return 200;
}

/* Evaluates If-Range (RFC 9110 13.1.5). It holds if the header is absent. */
static bool if_range_holds(struct gyre_http_text if_range, const struct file *file)
{
	return !if_range.data || gyre_http_text_is(if_range, file->tag) ||
	       gyre_http_text_is(if_range, file->modified);
}

/* Returns false if there is no digit. A number too large for 64 bits becomes UINT64_MAX. */
static bool consume_number(struct gyre_http_text *text, uint64_t *number)
{
	size_t len_before = text->len;

	for (*number = 0; text->len > 0 && *text->data >= '0' && *text->data <= '9';) {
		uint64_t digit = *text->data - '0';

		*number = *number > (UINT64_MAX - digit) / 10 ? UINT64_MAX : *number * 10 + digit;
		consume_char(text, *text->data);
	}
	return text->len < len_before;
}

/*
 * Parses one range (RFC 9110 14.1.2), and returns false if it is malformed. A range that lies past
 * the end of the file gets a len of 0.
 */
static bool read_range(struct gyre_http_text text, uint64_t size, struct range *range)
{
	uint64_t first, last;
	bool has_first = consume_number(&text, &first), has_dash = consume_char(&text, '-');
	bool has_last = consume_number(&text, &last);

	if (!has_dash || text.len > 0 || (!has_first && !has_last) || (has_last && last < first))
		return false;
	if (!has_first)
		first = last < size ? size - last : 0;
	if (!has_first || !has_last || last >= size)
		last = size - 1;
	*range = (struct range){first, first < size ? last - first + 1 : 0};
	return true;
}

/*
 * Parses the Range header, and returns the status. RFC 9110 14.2 allows sending the whole file if
 * there are too many ranges, or if they add up to more than the file.
 */
static unsigned int read_ranges(struct plan *plan, struct gyre_http_text header, uint64_t size)
{
	const size_t unit_len = strlen("bytes=");
	struct gyre_http_text list, element;
	uint64_t total = 0;
	struct range range;

	if (size == 0 || header.len < unit_len ||
	    !gyre_http_name_is((struct gyre_http_text){header.data, unit_len}, "bytes="))
		return 200;
	list = (struct gyre_http_text){header.data + unit_len, header.len - unit_len};
	while (gyre_http_list_next(&list, &element)) {
		if (!read_range(element, size, &range))
			return 416;
		if (range.len == 0)
			continue;
		total += range.len;
		if (plan->range_count == PLAN_MAX_RANGES || total > size)
			return 200;
		plan->ranges[plan->range_count++] = range;
	}
	return plan->range_count > 0 ? 206 : 416;
}

void plan_make(struct plan *plan, const struct conditions *conditions, const struct file *file,
	       uint64_t gzip_size)
{
	plan->is_gzip = gzip_size > 0 && conditions_allow_gzip(conditions);
	plan->range_count = 0;
	plan->status =
		conditions->has_any ? check_preconditions(conditions, file, plan->is_gzip) : 200;
	if (plan->status == 200 && conditions->range.data &&
	    if_range_holds(conditions->if_range, file))
		plan->status = read_ranges(plan, conditions->range, file->size);

	if (plan->status == 200)
		plan->ranges[0] = (struct range){0, plan->is_gzip ? gzip_size : file->size};
	if (plan->status != 206)
		plan->range_count = plan->status == 200;
}
