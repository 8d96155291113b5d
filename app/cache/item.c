/* Reads the fields that an item keeps in its text, to save space in its header. */
#include "item.h"

#include "decimal.h"

uint64_t item_cas(struct item *item)
{
	if (!item->has_own_cas)
		return item->serial;

	struct cursor cursor = item_text(item);
	uint64_t cas;

	cursor_skip(&cursor, item_text_len(item));
	cursor_read(&cursor, &cas, sizeof(cas));
	return cas;
}

uint32_t item_flags(struct item *item)
{
	struct cursor cursor = item_text(item);
	char digits[DECIMAL_MAX_BYTES];
	size_t len = item->suffix_len - decimal_length(item->value_len) - 2;
	uint64_t flags = 0;

	cursor_skip(&cursor, item->key_len + 1);
	cursor_read(&cursor, digits, len);
	decimal_read(digits, len, &flags);
	return flags;
}
