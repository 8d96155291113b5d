/* Reads Accept-Encoding, and chooses a coding by its weights. */
#include "coding.h"

#include <string.h>
#include <sys/param.h>

#define FULL_WEIGHT 1000u
#define ANY CODING_COUNT

const char *coding_name(enum coding coding)
{
	static const char *const names[] = {"identity", "gzip", "br", [ANY] = "*"};

	return names[coding];
}

const char *coding_suffix(enum coding coding)
{
	static const char *const suffixes[] = {"", ".gz", ".br"};

	return suffixes[coding];
}

/* Reads the "q=" of an element (RFC 9110 12.4.2). Digits beyond the third decimal round up. */
static unsigned int weight_of(struct gyre_http_text element)
{
	const char *at = memchr(element.data, '=', element.len), *end = element.data + element.len;
	unsigned int weight = 0, unit = FULL_WEIGHT;

	if (!at)
		return FULL_WEIGHT;
	while (++at < end && weight < FULL_WEIGHT) {
		if (*at == '.') {
			unit = FULL_WEIGHT / 10;
		} else if (*at >= '0' && *at <= '9') {
			weight += unit > 0 ? (*at - '0') * unit : *at > '0';
			unit /= 10;
		}
	}
	return MIN(weight, FULL_WEIGHT);
}

void accepted_add(struct accepted *accepted, struct gyre_http_text list)
{
	struct gyre_http_text element;

	while (gyre_http_list_next(&list, &element)) {
		struct gyre_http_text name = {element.data, 0};
		unsigned int coding = 0;

		while (name.len < element.len && name.data[name.len] != ';' &&
		       name.data[name.len] != ' ' && name.data[name.len] != '\t')
			name.len++;
		if (gyre_http_name_is(name, "x-gzip"))
			coding = CODING_GZIP;
		else
			while (coding <= ANY && !gyre_http_name_is(name, coding_name(coding)))
				coding++;
		if (coding <= ANY) {
			accepted->weights[coding] = weight_of(element);
			accepted->listed |= CODING_BIT(coding);
		}
	}
}

static unsigned int weight_for(const struct accepted *accepted, enum coding coding)
{
	return accepted->weights[accepted->listed & CODING_BIT(coding) ? coding : ANY];
}

enum coding accepted_choose(const struct accepted *accepted, unsigned int available)
{
	enum coding best = CODING_IDENTITY;

	for (enum coding coding = CODING_GZIP; coding < CODING_COUNT; coding++)
		if ((available & CODING_BIT(coding)) &&
		    weight_for(accepted, coding) >= MAX(weight_for(accepted, best), 1))
			best = coding;
	return best;
}
