/* The value types that are not about the network: texts, choices, lists and numbers with units. */
#include "config/loader.h"
#include "machine/cpulist.h"

#include <ctype.h>
#include <stdlib.h>

/* An instance's name becomes part of paths, so it has no slash, and no dot at its start. */
#define NAME_CHARACTERS LOWER_CASE "ABCDEFGHIJKLMNOPQRSTUVWXYZ" DIGITS "-_."
#define MAX_NAME_BYTES 32
#define MAX_WEIGHT 100
#define MAX_UNITS 5
#define MAX_SPELLINGS 6
#define MAX_FRACTION_DIGITS 18

static void parse_bool(struct config_key *key, char *text)
{
	static const char *const words[] = {"no", "yes", "off", "on", "false", "true", "0", "1"};
	size_t i = 0;

	while (!config_same_name(text, words[i]))
		if (++i == RTE_DIM(words))
			config_refuse(key, QUOTED " is neither yes nor no", text);
	*(bool *)key->field = i % 2;
}

static const char *format_bool(__rte_unused const struct config_key *key, const void *value)
{
	return *(const bool *)value ? "yes" : "no";
}

const struct config_type config_bool = {"yes|no", parse_bool, format_bool, FIELD(bool)};

static void parse_choice(struct config_key *key, char *text)
{
	unsigned int i = 0;

	while (!config_same_name(text, key->choices[i]))
		if (!key->choices[++i])
			config_refuse(key, QUOTED " is not a choice; allowed: %s", text,
				      config_allowed_values(key));
	*(unsigned int *)key->field = i;
}

static const char *format_choice(const struct config_key *key, const void *value)
{
	return key->choices[*(const unsigned int *)value];
}

const struct config_type config_choice = {"CHOICE", parse_choice, format_choice,
					  FIELD(unsigned int)};

static void run_program_check(const struct config_key *key, const char *text)
{
	const char *problem = key->check ? key->check(text) : NULL;

	if (problem)
		config_refuse(key, "%s %s", config_show_value(key, text), problem);
}

static void parse_text(struct config_key *key, char *text)
{
	if (key->file_key && *text == '\0')
		config_refuse(key, "the secret is empty");
	run_program_check(key, text);
	*(const char **)key->field = text;
}

const char *config_format_text(__rte_unused const struct config_key *key, const void *value)
{
	return *(const char *const *)value;
}

const struct config_type config_text = {"TEXT", parse_text, config_format_text, FIELD(char *),
					.keeps_blanks = true};

static void parse_list_item(struct config_key *key, char *text)
{
	text = config_trim(text);
	if (*text == '\0')
		return;
	run_program_check(key, text);
	*(const char **)config_add_item(key, "values") = text;
}

const struct config_type config_list = {"LIST",
					parse_list_item,
					config_format_text,
					FIELD(struct gyre_setting_list),
					LIST_OF(char *, ",", ", "),
					.is_repeatable = true};

const struct config_type config_texts = {"TEXT",
					 parse_list_item,
					 config_format_text,
					 FIELD(struct gyre_setting_list),
					 LIST_OF(char *, "", "\n"),
					 .is_repeatable = true};

/* Turns any text into a valid instance name, by shortening it and replacing bad characters. */
const char *config_make_name(struct config_loader *loader, const char *wanted)
{
	char *name = config_format(loader, "%.*s", MAX_NAME_BYTES, *wanted ? wanted : "gyre");

	for (char *c = name; *c; c++)
		if (!strchr(NAME_CHARACTERS, *c) || (c == name && *c == '.'))
			*c = '_';
	return name;
}

static void parse_name(struct config_key *key, char *text)
{
	if (strcmp(text, config_make_name(key->loader, text)) != 0)
		config_refuse(key,
			      QUOTED " is not a name; allowed: 1 to %d letters, digits, '-', '_' "
				     "and '.', with no dot at the start",
			      text, MAX_NAME_BYTES);
	*(const char **)key->field = text;
}

const struct config_type config_name = {"NAME", parse_name, .format = config_format_text};

static void parse_weight(struct config_key *key, char *text)
{
	unsigned long weight = strtoul(text, NULL, 10);

	if (text[strspn(text, DIGITS)] != '\0' || weight > MAX_WEIGHT)
		config_refuse(key, QUOTED " is not a weight; allowed: 0 to %d", text, MAX_WEIGHT);
	*(uint8_t *)config_add_item(key, "weights") = weight;
}

static const char *format_weight(const struct config_key *key, const void *value)
{
	return config_format(key->loader, "%u", *(const uint8_t *)value);
}

const struct config_type config_weights = {"LIST", parse_weight, format_weight,
					   LIST_OF(uint8_t, "," BLANKS, ",")};

static void parse_service_port(struct config_key *key, char *text)
{
	unsigned long port = strtoul(text, NULL, 10);

	if (text[strspn(text, DIGITS)] != '\0' || port == 0 || port > UINT16_MAX)
		config_refuse(key, QUOTED " is not a port; allowed: 1 to %d", text, UINT16_MAX);
	for (size_t i = 0; i < key->item_count; i++)
		if (((const uint16_t *)key->items)[i] == port)
			config_refuse(key, "%lu is given twice", port);
	if (key->item_count == 0)
		key->loader->config->port = port;
	*(uint16_t *)config_add_item(key, "ports") = port;
}

static const char *format_service_port(const struct config_key *key, const void *value)
{
	return config_format(key->loader, "%u", *(const uint16_t *)value);
}

const struct config_type config_service_ports = {"N", parse_service_port, format_service_port,
						 LIST_OF(uint16_t, "," BLANKS, ","),
						 .is_repeatable = true};

static void parse_cpus(struct config_key *key, char *text)
{
	if (!cpulist_parse(text, key->field))
		config_refuse(key, QUOTED " is not a list of CPUs from 0 to %d, such as 0-3,8",
			      text, CPU_SETSIZE - 1);
}

static const char *format_cpus(const struct config_key *key, const void *value)
{
	return config_copy(key->loader, cpulist_format(value).text);
}

const struct config_type config_cpus = {"LIST", parse_cpus, .format = format_cpus};

/* Quotes and backslashes work as in a shell. wordexp() is no use here, since it also expands. */
static void parse_words(struct config_key *key, char *text)
{
	char *to = config_alloc(key->loader, strlen(text) + 1, 1);

	for (const char *from = text; *(from += strspn(from, BLANKS)); to++) {
		char quote = '\0';

		*(char **)config_add_item(key, "arguments") = to;
		for (; *from && (quote || !strchr(BLANKS, *from)); from++) {
			if (*from == quote)
				quote = '\0';
			else if (!quote && (*from == '"' || *from == '\''))
				quote = *from;
			else if (*from == '\\' && from[1] &&
				 (!quote || (quote == '"' && strchr("\"\\$`", from[1]))))
				*to++ = *++from;
			else
				*to++ = *from;
		}
		if (quote)
			config_refuse(key, QUOTED " has no closing quote", text);
	}
}

static const char *format_word(const struct config_key *key, const void *value)
{
	const char *word = config_format_text(key, value);

	if (*word && !strpbrk(word, BLANKS "\"'\\"))
		return word;
	return config_quote(key->loader, word, '\'', "'\\''");
}

/* This list has no separators, because only parse_words() can tell which blanks are quoted. */
const struct config_type config_words = {"'ARGS'",
					 parse_words,
					 format_word,
					 LIST_OF(char *, "", " "),
					 .is_repeatable = true,
					 .keeps_blanks = true};

struct unit {
	uint64_t factor;
	const char *spellings[MAX_SPELLINGS]; /* the first is the one that is printed */
};

struct config_units {
	const char *noun;		 /* completes "is not ..." in a message */
	const char *base;		 /* completes "is not a whole number ..." */
	bool is_required;		 /* every value but 0 needs a unit */
	uint64_t bare_below;		 /* smaller values are printed without a unit */
	struct unit list[MAX_UNITS + 1]; /* largest first; ends with a factor of 0 */
};

static const struct config_units integer_units = {.noun = "a whole number", .base = ""};

static const struct config_units count_units = {
	.noun = "a count, such as 100 or 64k",
	.base = "",
	.bare_below = 16384,
	.list = {{1 << 30, {"G", "Gi"}}, {1 << 20, {"M", "Mi"}}, {1 << 10, {"k", "Ki"}}},
};

static const struct config_units size_units = {
	.noun = "a size, such as 512, 64KiB, 8MiB or 1GiB",
	.base = " of bytes",
	.list = {{UINT64_C(1) << 40, {"TiB", "T", "Ti", "TB"}},
		 {1 << 30, {"GiB", "G", "Gi", "GB"}},
		 {1 << 20, {"MiB", "M", "Mi", "MB"}},
		 {1 << 10, {"KiB", "k", "Ki", "kB"}},
		 {1, {"B", "byte", "bytes"}}},
};

static const struct config_units duration_units = {
	.noun = "a duration, such as 200us, 5ms, 1.5s, 2min or 1h",
	.base = " of microseconds",
	.is_required = true,
	.list = {{3600 * GYRE_SEC, {"h", "hr", "hour", "hours"}},
		 {60 * GYRE_SEC, {"min", "m", "mins", "minute", "minutes"}},
		 {GYRE_SEC, {"s", "sec", "secs", "second", "seconds"}},
		 {GYRE_MS, {"ms", "msec", "millisecond", "milliseconds"}},
		 {1, {"us", "usec", "\u00b5s", "\u03bcs", "microsecond", "microseconds"}}},
};

/* Returns 0 for a spelling that no unit has. */
static uint64_t unit_factor(const struct config_units *units, const char *spelling)
{
	for (const struct unit *unit = units->list; unit->factor; unit++)
		for (size_t i = 0; i < MAX_SPELLINGS && unit->spellings[i]; i++)
			if (config_same_name(unit->spellings[i], spelling))
				return unit->factor;
	return *spelling ? 0 : 1;
}

/*
 * Multiplies the digits at whole and at fraction by factor, without rounding. Returns -EDOM if the
 * product is not a whole number, and -ERANGE if it does not fit in value.
 */
static int scale(const char *whole, const char *fraction, uint64_t factor, uint64_t *value)
{
	unsigned __int128 total = 0, numerator = 0, denominator = 1;

	for (; isdigit((unsigned char)*whole); whole++) {
		total = total * 10 + (*whole - '0');
		if (total > UINT64_MAX)
			return -ERANGE;
	}
	for (int i = 0; i < MAX_FRACTION_DIGITS && isdigit((unsigned char)*fraction); i++) {
		numerator = numerator * 10 + (*fraction++ - '0');
		denominator *= 10;
	}
	if (strspn(fraction, DIGITS) > strspn(fraction, "0") ||
	    numerator * factor % denominator != 0)
		return -EDOM;
	total = total * factor + numerator * factor / denominator;
	*value = (uint64_t)total;
	return total > UINT64_MAX ? -ERANGE : 0;
}

static void parse_digits(struct config_key *key, char *text)
{
	const struct config_units *units = key->type->units;
	const char *whole = text + (*text == '-' || *text == '+');
	size_t whole_digits = strspn(whole, DIGITS);
	const char *fraction = whole + whole_digits + (whole[whole_digits] == '.');
	size_t fraction_digits = strspn(fraction, DIGITS);
	const char *unit = fraction + fraction_digits + strspn(fraction + fraction_digits, BLANKS);
	bool has_more_digits = isdigit((unsigned char)unit[strspn(unit, ",._'")]);
	uint64_t factor = unit_factor(units, unit), value = 0;

	/* 1,000 and 1.000 each mean a thousand in one country and one in another. */
	if (whole_digits > 0 && (has_more_digits || (fraction_digits == 3 && !*unit)))
		config_refuse(key,
			      QUOTED " is ambiguous; write thousands without a separator (1000) "
				     "and fractions with a point (1.5)",
			      text);
	if (whole_digits + fraction_digits == 0 || factor == 0)
		config_refuse(key, QUOTED " is not %s%s", text, key->takes_auto ? "auto or " : "",
			      units->noun);

	int status = scale(whole, fraction, factor, &value);

	if (units->is_required && !*unit && (status < 0 || value != 0))
		config_refuse(key, QUOTED " needs a unit, as in %.20ss or %.20sms", text, text,
			      text);
	if (status == -EDOM)
		config_refuse(key, QUOTED " is not a whole number%s", text, units->base);
	if (status < 0 || (*text == '-' && value != 0) || value < key->min || value > key->max)
		config_refuse(key, QUOTED " is out of range; allowed: %s", text,
			      config_allowed_values(key));
	*(uint64_t *)key->field = value;
}

static void parse_number(struct config_key *key, char *text)
{
	if (key->takes_auto && config_same_name(text, "auto"))
		*(uint64_t *)key->field = CONFIG_AUTO;
	else
		parse_digits(key, text);
}

/* Uses the largest unit that divides the number. */
const char *config_format_number(const struct config_key *key, const void *value)
{
	const struct unit *unit = key->type->units->list;
	uint64_t number = *(const uint64_t *)value;

	if (key->takes_auto && number == CONFIG_AUTO)
		return "auto";
	while (unit->factor && number % unit->factor != 0)
		unit++;
	if (!unit->factor || number == 0 || number < key->type->units->bare_below)
		return config_format(key->loader, "%" PRIu64, number);
	return config_format(key->loader, "%" PRIu64 "%s", number / unit->factor,
			     unit->spellings[0]);
}

#define NUMBER(placeholder, unit_table)                                           \
	{                                                                         \
		placeholder, parse_number, config_format_number, FIELD(uint64_t), \
			.units = &unit_table                                      \
	}

const struct config_type config_integer = NUMBER("N", integer_units);
const struct config_type config_count = NUMBER("N", count_units);
const struct config_type config_size = NUMBER("SIZE", size_units);
const struct config_type config_duration = NUMBER("TIME", duration_units);

/* Returns a number's range, a choice's words, or any other type's placeholder. */
const char *config_allowed_values(const struct config_key *key)
{
	if (key->type == &config_choice) {
		const char *text = key->choices[0];

		for (const char *const *word = key->choices + 1; *word; word++)
			text = config_format(key->loader, "%s%s%s", text, word[1] ? ", " : " or ",
					     *word);
		return text;
	}
	if (!key->type->units)
		return key->type->placeholder;

	const char *min = config_format_number(key, &key->min);
	const char *max = key->max == INT64_MAX ? "2^63 - 1" : config_format_number(key, &key->max);

	return key->min == key->max ? config_format(key->loader, "only %s", min)
				    : config_format(key->loader, "%s to %s%s", min, max,
						    key->takes_auto ? ", or auto" : "");
}
