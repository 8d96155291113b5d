/*
 * The command line, and --help. getopt_long() is not used because it accepts abbreviations, and
 * each new flag could then break a script that relies on one.
 */
#include "config/loader.h"

#include <ctype.h>

#define HELP_COLUMN 28

static const struct config_flag general_flags[FIRST_KEY_FLAG] = {
	[FLAG_REPLAY] = {"replay", "FILE", .help = "serve the clients in a capture, not a device"},
	[FLAG_RECORD] = {"record", "FILE", .help = "write a replay's frames to a pcap file"},
	[FLAG_EXPECT] = {"expect", "FILE",
			 .help = "fail unless a replay answers as in this record"},
	[FLAG_CONFIG] = {"config", "FILE", .help = "read an INI file; flags beat it"},
	[FLAG_SET] = {"set", "SECTION.KEY=VALUE", .help = "set any key below; repeatable"},
	[FLAG_CHECK] = {"check", .help = "print the settings and the memory needed, and exit"},
	[FLAG_HELP] = {"help", .help = "print this, and exit"},
	[FLAG_VERSION] = {"version", .help = "print the version, and exit"},
};

/* One occurrence of a flag on the command line. key is NULL unless it sets one. */
struct argument {
	struct config_flag *flag;
	struct config_key *key;
	const char *value;
};

/* Leaves space for config_add_key() to append the flag of each key. */
void config_list_flags(struct config_loader *loader, size_t max_keys)
{
	loader->flags = config_alloc(loader, FIRST_KEY_FLAG + max_keys, sizeof(*loader->flags));
	loader->flag_count = FIRST_KEY_FLAG;
	memcpy(loader->flags, general_flags, sizeof(general_flags));
}

void config_yield_flag(struct config_loader *loader, const char *name)
{
	for (size_t i = 0; i < loader->flag_count; i++) {
		struct config_flag *flag = &loader->flags[i];
		bool is_for_tls = flag->key && flag->key < loader->keys + config_table_size &&
				  config_same_prefix(flag->name, "tls-", strlen("tls-"));

		if ((i > FLAG_EXPECT && !is_for_tls) || !config_same_name(name, flag->name))
			continue;
		flag->name = config_format(loader, "gyre-%s", name);
		if (flag->key)
			flag->key->flag = flag->name;
	}
}

static struct config_flag *flag_named(const struct config_loader *loader, const char *name)
{
	for (size_t i = 0; i < loader->flag_count; i++)
		if (strcmp(name, loader->flags[i].name) == 0)
			return &loader->flags[i];
	return NULL;
}

static struct config_flag *flag_with_letter(const struct config_loader *loader, char letter)
{
	for (size_t i = 0; i < loader->flag_count; i++)
		if (loader->flags[i].short_form && loader->flags[i].short_form->letter == letter)
			return &loader->flags[i];
	return NULL;
}

/* --set is refused because it can carry a secret, which may_be_secret_flag() would not see. */
static const char *short_form_problem(const struct config_loader *loader,
				      const struct gyre_short_flag *form,
				      const struct config_flag *flag)
{
	if (!isalpha((unsigned char)form->letter) || flag_with_letter(loader, form->letter))
		return "needs a letter of its own, other than h";
	if (flag->short_form)
		return "is for a flag that has a short form already";
	if (flag == &loader->flags[FLAG_SET] || (flag->key && flag->key->file_key))
		return "is for a flag that can carry a secret";
	if (form->unit && !(flag->key && flag->key->type->units))
		return "has a .unit, but its flag takes no number";
	return NULL;
}

void config_add_short_flags(struct config_loader *loader)
{
	static const struct gyre_short_flag help = {.letter = 'h'};
	const struct gyre_short_flag *forms = loader->service.short_flags;

	loader->flags[FLAG_HELP].short_form = &help;
	for (size_t i = 0; forms && forms[i].letter; i++) {
		struct config_flag *flag = forms[i].flag ? flag_named(loader, forms[i].flag) : NULL;

		if (!flag)
			config_fail(loader,
				    "the program's short_flags[%zu] needs a .flag that exists", i);

		const char *problem = short_form_problem(loader, &forms[i], flag);

		if (problem)
			config_fail(loader, "the program's short_flags[%zu] %s", i, problem);
		flag->short_form = &forms[i];
	}
}

/* typed is the argument up to any '='. An unknown flag ends the load, with a suggestion. */
static struct config_flag *find_flag(struct config_loader *loader, const char *typed)
{
	const char *name = typed + strspn(typed, "-"), *nearest = loader->flags[0].name;
	struct config_flag *flag = name == typed + 2 ? flag_named(loader, name) : NULL;

	if (flag)
		return flag;

	const struct config_key *key = config_nearest_key(loader, name);

	if (!key->flag && (config_same_name(name, key->leaf) || config_same_name(name, key->name)))
		config_fail(loader, "unknown flag " QUOTED "; did you mean --set %s=%s?", typed,
			    key->name, key->type->placeholder);
	for (size_t i = 0; i < loader->flag_count; i++)
		nearest = config_nearer(name, nearest, loader->flags[i].name);
	typed = config_show_unknown(loader, typed, config_format(loader, "--%s", nearest));
	if (config_edit_distance(name, nearest) > strlen(name) / 2)
		config_fail(loader, "unknown flag %s; --help lists them", typed);
	config_fail(loader, "unknown flag %s; did you mean --%s?", typed, nearest);
}

/* Turns the value of a --set into the key that it names and the value for that key. */
static void resolve_set(struct config_loader *loader, struct argument *argument)
{
	char *value = config_copy(loader, argument->value);
	const char *name = config_trim(strsep(&value, "="));

	if (!value)
		config_fail(loader, "%s is not of the form SECTION.KEY=VALUE",
			    config_show_unknown(loader, argument->value, NULL));
	config_add_pool_section(loader, config_section_of(loader, name));
	config_add_port_section(loader, config_section_of(loader, name));
	argument->key = config_find_key(loader, name);
	argument->value = config_trim(value);
	if (argument->key)
		return;

	const char *near = config_nearest_key(loader, name)->name;

	config_fail(loader, "unknown key %s; did you mean %s?",
		    config_show_unknown(loader, name, near), near);
}

/*
 * If a flag's value is missing, the next argument takes its place, and messages would repeat that.
 * It could be --token=SECRET.
 */
static bool may_be_secret_flag(struct config_loader *loader, const char *word)
{
	for (size_t i = 0; loader->has_secrets && i < loader->flag_count; i++) {
		const struct config_flag *flag = &loader->flags[i];

		if (i != FLAG_SET && !(flag->key && flag->key->file_key))
			continue;

		const char *start = config_format(loader, "--%s=", flag->name);

		if (strncmp(word, start, strlen(start)) == 0)
			return true;
	}
	return false;
}

/*
 * Returns the flag if word is its short form, and otherwise NULL. A long flag that lacks a dash,
 * such as -port, is not taken for a short form with a value.
 */
static struct config_flag *find_short_flag(struct config_loader *loader, const char *word)
{
	struct config_flag *flag = flag_with_letter(loader, word[1]);
	char *name = config_copy(loader, word + 1);

	if (!flag || word[2] == '\0')
		return flag;
	return flag->placeholder && !flag_named(loader, strsep(&name, "=")) ? flag : NULL;
}

static const char *with_unit(struct config_loader *loader, const char *value, const char *unit)
{
	bool is_bare = *value != '\0' && value[strspn(value, DIGITS ".")] == '\0';

	return unit && is_bare ? config_format(loader, "%s%s", value, unit) : value;
}

/* Reads the flag at argv[*next] with its value, and advances. Returns false after the last one. */
static bool next_argument(struct config_loader *loader, int *next, struct argument *argument)
{
	bool after_dashes = *next < loader->argc && strcmp(loader->config->argv[*next], "--") == 0;

	loader->at = (struct config_origin){0};
	*next += after_dashes;
	if (*next >= loader->argc)
		return false;

	char *value = config_copy(loader, loader->config->argv[(*next)++]);

	if (after_dashes || value[0] != '-' || value[1] == '\0')
		config_fail(loader, "unexpected argument %s; --help lists the flags",
			    config_show_unknown(loader, value, NULL));

	struct config_flag *flag = find_short_flag(loader, value);
	const char *unit = flag ? flag->short_form->unit : NULL;

	if (flag)
		value = value[2] != '\0' ? value + 2 : NULL;
	else
		flag = find_flag(loader, strsep(&value, "="));
	loader->at = (struct config_origin){CONFIG_FROM_FLAG, .name = flag->name};
	if (value && !flag->placeholder && !flag->key)
		config_fail(loader, "takes no value");
	if (!value && flag->placeholder) {
		if (*next == loader->argc ||
		    may_be_secret_flag(loader, loader->config->argv[*next]))
			config_fail(loader, "needs a value");
		value = config_copy(loader, loader->config->argv[(*next)++]);
	}
	*argument =
		(struct argument){flag, flag->key, value ? with_unit(loader, value, unit) : "yes"};
	if (flag == &loader->flags[FLAG_SET])
		resolve_set(loader, argument);
	else if (flag->key)
		argument->key = config_redirect_to_port(loader, flag->key, &argument->value);
	return true;
}

/* word is the argument that ends in the secret, in the caller's argv. */
static void hide_secret(char *word, const char *secret)
{
	size_t start = strlen(word) - strlen(secret);

	/* --set trims its value, so blanks may follow it. */
	while (start > 0 && strncmp(word + start, secret, strlen(secret)) != 0)
		start--;
	config_hide_argument(word + start);
}

/*
 * The last flag wins, so that a script can override another's. But that may be a mistake. dropped
 * is NULL for a secret.
 */
static void warn_of_dropped_value(struct config_loader *loader, const char *name,
				  const char *dropped)
{
	struct config *config = loader->config;

	if (!config->warnings)
		config->warnings = config_alloc(loader, loader->argc, sizeof(*config->warnings));
	config->warnings[config->warning_count++] = config_format(
		loader, "%s is given more than once: the last wins, and %s is dropped", name,
		dropped ? config_format(loader, "\"%s\"", dropped) : "the earlier secret");
}

/* --replay, --record and --expect each take one file. */
static void note_value(struct config_loader *loader, struct config_flag *flag, const char *value)
{
	if (flag <= &loader->flags[FLAG_EXPECT] && flag->value && strcmp(flag->value, value) != 0)
		warn_of_dropped_value(loader, config_format(loader, "--%s", flag->name),
				      flag->value);
	flag->value = value;
}

/* The first pass checks the flags and notes which were given, but sets no key. */
void config_scan_flags(struct config_loader *loader)
{
	const struct config_flag *file = &loader->flags[FLAG_CONFIG];
	struct argument argument;

	for (int next = 1; next_argument(loader, &next, &argument);) {
		if (argument.flag == file && file->value)
			config_fail(loader, "given twice; only one file is read");
		if (argument.flag == file && *argument.value == '\0')
			config_fail(loader, "needs a value");
		note_value(loader, argument.flag, argument.value);
		if (argument.key && argument.key->file_key)
			hide_secret(loader->argv[next - 1], argument.value);
	}
}

/* Values are compared in their canonical spelling, so that 1s equals 1000ms. */
static void assign_flag(struct config_key *key, const char *value)
{
	bool replaces = key->origin.source == CONFIG_FROM_FLAG && !key->type->is_repeatable;
	const char *dropped = replaces ? config_format_value(key) : NULL;

	config_assign(key, value);
	if (dropped && strcmp(dropped, config_format_value(key)) != 0)
		warn_of_dropped_value(key->loader, key->name,
				      config_is_secret(key, dropped) ? NULL : dropped);
}

/* The second pass sets the keys. It follows the file, so that the flags override it. */
void config_apply_flags(struct config_loader *loader)
{
	struct argument argument;

	for (int next = 1; next_argument(loader, &next, &argument);)
		if (argument.key)
			assign_flag(argument.key, argument.value);
}

static void print_flag(const struct config_flag *flag, FILE *out)
{
	int used =
		fprintf(out, "  --%s %s", flag->name, flag->placeholder ? flag->placeholder : "");
	const struct gyre_short_flag *form = flag->short_form;

	fprintf(out, "%*s%s%s", RTE_MAX(HELP_COLUMN - used, 1), "", flag->help,
		flag->key && flag->key->type->is_repeatable ? "; repeatable" : "");
	if (form)
		fprintf(out, "; also -%c", form->letter);
	if (form && form->unit)
		fprintf(out, ", in %s", form->unit);
	fputc('\n', out);
}

static void print_key(const struct config_key *key, FILE *out)
{
	fprintf(out, "  %-*s %s\n", HELP_COLUMN - 3, key->name, key->help);
	fprintf(out, "%*s(%s", HELP_COLUMN, "", config_allowed_values(key));
	if (key->is_required)
		fputs("; required", out);
	if (key->file_key)
		fputs("; secret", out);
	else if (key->has_value)
		fprintf(out, "; default: %s", config_format_value(key));
	if (key->flag)
		fprintf(out, "; --%s", key->flag);
	fputs(key->is_reloadable ? "; reloadable)\n" : ")\n", out);
}

/* The keys must still hold their defaults. */
void config_print_help(const struct config_loader *loader)
{
	FILE *out = loader->out;

	fprintf(out, "Usage: %s --device DEVARGS --address CIDR [FLAG]...\n", loader->program_name);
	if (loader->service.summary)
		fprintf(out, "%s\n", loader->service.summary);
	fputs("\nFlags:\n", out);
	for (size_t i = FIRST_KEY_FLAG; i < loader->flag_count; i++)
		print_flag(&loader->flags[i], out);
	for (size_t i = 0; i < FIRST_KEY_FLAG; i++)
		print_flag(&loader->flags[i], out);
	fputs("\nFor a further port, put its name first: --device back=DEVARGS --address "
	      "back=CIDR.\n"
	      "Its keys are those of [device] and [net], as in --set port.back.vlan=7.\n",
	      out);
	fputs("\nKeys, for --set and for the file:\n", out);
	for (size_t i = 0; i < loader->key_count; i++)
		print_key(&loader->keys[i], out);
}
