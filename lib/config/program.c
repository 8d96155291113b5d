/* A program's own settings: checking its table, adding its keys, and taking its defaults. */
#include "config/loader.h"

#include <gyre/opts.h>

#define MAX_KEY_BYTES 128
#define KNOWN_OPTIONS (GYRE_SETTING_RELOADABLE | GYRE_SETTING_SECRET | GYRE_SETTING_REQUIRED)
#define WORD_CHARACTERS LOWER_CASE DIGITS "_-"

static const struct config_type *const types[] = {
	[GYRE_SETTING_BOOL] = &config_bool,   [GYRE_SETTING_COUNT] = &config_count,
	[GYRE_SETTING_SIZE] = &config_size,   [GYRE_SETTING_DURATION] = &config_duration,
	[GYRE_SETTING_TEXT] = &config_text,   [GYRE_SETTING_CHOICE] = &config_choice,
	[GYRE_SETTING_ADDR] = &config_addr,   [GYRE_SETTING_LIST] = &config_list,
	[GYRE_SETTING_TEXTS] = &config_texts,
};

static const char *const yielding_sections[] = {"kernel", "log", "metrics",
						"task",	  "tls", "watchdog"};

static bool yields(const char *section)
{
	for (size_t i = 0; i < RTE_DIM(yielding_sections); i++)
		if (strcmp(section, yielding_sections[i]) == 0)
			return true;
	return false;
}

/*
 * A program may not add to Gyre's sections, so that a new built-in key can't clash with its own.
 * It may take over one of yielding_sections, whose keys then move to [service.NAME].
 * This function and the next two return NULL, or what is wrong with the setting.
 */
static const char *claim_name(struct config_loader *loader, const char *name)
{
	size_t length = name ? strspn(name, WORD_CHARACTERS ".") : 0;

	if (length == 0 || length > MAX_KEY_BYTES || name[length] != '\0' || !strchr(name, '.') ||
	    name[0] == '.' || name[length - 1] == '.' || strstr(name, ".."))
		return "needs a .key of the form section.key, in lower case";
	for (size_t i = 0; i < config_table_size; i++) {
		struct config_key *key = &loader->keys[i];

		if (!config_same_prefix(name, key->name, strcspn(name, ".") + 1))
			continue;
		if (!yields(key->section))
			return "is in one of Gyre's own sections; use one named after the program";
		key->name = config_format(loader, "service.%s", key->name);
		key->section = config_section_of(loader, key->name);
	}
	return config_find_key(loader, name) ? "has the key of an earlier setting" : NULL;
}

static const char *flag_problem(const struct config_loader *loader, const char *name)
{
	if (name[0] == '\0' || name[0] == '-' || name[strspn(name, WORD_CHARACTERS)] != '\0')
		return "needs a .flag in lower case, without the leading dashes";
	for (size_t i = 0; i < loader->flag_count; i++) {
		const struct config_key *key = loader->flags[i].key;

		if (config_same_name(name, loader->flags[i].name))
			return key && key >= loader->keys + config_table_size
				       ? "has the flag of an earlier setting"
				       : "has one of Gyre's own flags";
	}
	return NULL;
}

static const char *field_problem(const struct config_loader *loader,
				 const struct gyre_setting *setting)
{
	const struct config_type *type =
		(size_t)setting->type < RTE_DIM(types) ? types[setting->type] : NULL;
	size_t struct_size = loader->service.settings_size, offset = setting->offset;

	if (!type)
		return "has no known .type";
	if (offset > struct_size || type->size > struct_size - offset)
		return "has a field that ends beyond gyre_service.settings_size";
	if (offset % type->alignment != 0)
		return "has an .offset that is not aligned for its .type";
	for (size_t i = config_table_size; i < loader->key_count; i++) {
		const struct config_key *other = &loader->keys[i];

		if (offset < other->offset + other->type->size &&
		    other->offset < offset + type->size)
			return "has a field that overlaps an earlier setting's; check .offset and "
			       ".type";
	}
	if (type == &config_choice && (!setting->choices || !setting->choices[0]))
		return "is a choice without .choices";
	if (setting->min > (setting->max ? setting->max : INT64_MAX))
		return "has a .min above its .max";
	if (type->is_repeatable && setting->min > 0)
		return "is a list with a .min; ask for that in check_settings";
	if (setting->check && type != &config_text && !type->is_repeatable)
		return "has a .check, which is for a text or a list";
	if ((setting->options & GYRE_SETTING_SECRET) && type != &config_text)
		return "is a secret, which must be a GYRE_SETTING_TEXT";
	if ((setting->options & GYRE_SETTING_REQUIRED) && setting->default_value)
		return "is required, but has a .default_value";
	if (setting->options & ~KNOWN_OPTIONS)
		return "has .options that need a newer Gyre than " GYRE_VERSION;
	return NULL;
}

static void add_setting(struct config_loader *loader, const struct gyre_setting *setting)
{
	struct config_key row = {
		.name = setting->key,
		.type = types[setting->type],
		.offset = setting->offset,
		.default_value = setting->default_value,
		.min = setting->min,
		.max = setting->max ? setting->max : INT64_MAX,
		.help = setting->help ? setting->help : "",
		.flag = setting->flag,
		.choices = setting->choices,
		.check = setting->check,
		.is_reloadable = setting->options & GYRE_SETTING_RELOADABLE,
		.is_required = setting->options & GYRE_SETTING_REQUIRED,
	};

	if (row.type->is_repeatable)
		row.max = RTE_MIN(row.max, (uint64_t)GYRE_SETTING_LIST_MAX);
	/* A field without a default stays zero, which is shown wherever it is a valid value. */
	row.has_value =
		!row.is_required && (row.type == &config_bool || row.type == &config_choice ||
				     (row.type->units && row.min == 0));
	config_add_key(loader, &row, loader->config->program);
}

static void add_file_key(struct config_loader *loader, struct config_key *secret)
{
	struct config_key row = {
		.name = config_format(loader, "%s_file", secret->name),
		.type = &config_secret_path,
		.help = config_format(loader, "a file that holds %s", secret->name),
		.flag = secret->flag ? config_format(loader, "%s-file", secret->flag) : NULL,
		.is_reloadable = secret->is_reloadable,
	};

	if (config_find_key(loader, row.name) || (row.flag && flag_problem(loader, row.flag)))
		config_fail(loader,
			    "the program's secret %s needs the key or the flag of %s, which "
			    "another setting has",
			    secret->name, row.name);
	secret->file_key = config_add_key(loader, &row, config_alloc(loader, 1, sizeof(char *)));
	loader->has_secrets = true;
}

void config_add_program_keys(struct config_loader *loader)
{
	const struct gyre_service *service = &loader->service;
	const char *element = (const char *)service->settings;
	bool *is_secret = config_alloc(loader, service->settings_count, sizeof(*is_secret));

	if (service->settings_count > 0 && !element)
		config_fail(loader, "the program has a settings_count but no settings");
	if (service->settings_size > 0)
		loader->config->program = config_alloc(loader, 1, service->settings_size);

	for (size_t i = 0; i < service->settings_count; i++) {
		size_t stride = *(const size_t *)element;
		struct gyre_setting setting;

		if (stride == 0 || stride % alignof(struct gyre_setting) != 0)
			config_fail(loader,
				    "the program's settings[%zu] has no valid .size; make it with "
				    "GYRE_SETTING()",
				    i);
		if (gyre_opts_read(&setting, sizeof(setting), element) < 0)
			config_fail(loader,
				    "the program's settings[%zu] needs a newer Gyre than %s", i,
				    GYRE_VERSION);

		const char *problem = claim_name(loader, setting.key);

		if (!problem && setting.flag) {
			config_yield_flag(loader, setting.flag);
			problem = flag_problem(loader, setting.flag);
		}
		if (!problem)
			problem = field_problem(loader, &setting);
		if (problem)
			config_fail(loader, "the program's settings[%zu] (%.80s) %s", i,
				    setting.key ? setting.key : "no key", problem);
		add_setting(loader, &setting);
		is_secret[i] = setting.options & GYRE_SETTING_SECRET;
		element += stride;
	}

	/* These come last, so that the program's own keys stay in step with its table. */
	for (size_t i = 0; i < service->settings_count; i++)
		if (is_secret[i])
			add_file_key(loader, &loader->keys[config_table_size + i]);
}

static bool is_missing(const struct config_key *key)
{
	if (!key->has_value)
		return true;
	if (key->type == &config_text)
		return **(const char **)key->field == '\0';
	return key->type->item_size > 0 && key->item_count == 0;
}

void config_check_required(struct config_loader *loader)
{
	loader->at = (struct config_origin){0};
	for (size_t i = 0; i < loader->key_count; i++) {
		const struct config_key *key = &loader->keys[i];
		/* The advice for a secret is the way that keeps it off the command line. */
		const struct config_key *way = key->file_key ? key->file_key : key;
		const char *value = way->type->placeholder;

		if (!key->is_required || !is_missing(key))
			continue;
		config_fail(loader, "%s is required; give %s, or set %s under [%s] in the file",
			    key->name,
			    way->flag ? config_format(loader, "--%s%s%s", way->flag,
						      way->type == &config_bool ? "=" : " ", value)
				      : config_format(loader, "--set %s=%s", way->name, value),
			    way->leaf, way->section);
	}
}

struct gyre_defaults {
	const struct config *config;
	struct config_loader *loader; /* NULL during config_recheck_defaults() */
	char *problem;		      /* the first refusal of that call */
	size_t problem_size;
	const char *name, *value; /* the arguments of the current gyre_defaults_set() */
};

static void set_default(void *arg)
{
	const struct gyre_defaults *defaults = arg;
	struct config_key *key = config_find_key(defaults->loader, defaults->name);

	if (!key)
		config_fail(defaults->loader,
			    "the program has a default for the unknown key " QUOTED,
			    defaults->name);
	if (key->type == &config_secret_path)
		config_fail(defaults->loader, "the program has a default for %s, which takes none",
			    key->name);
	if (key->origin.source == CONFIG_FROM_DEFAULT)
		config_assign(key, defaults->value);
}

void gyre_defaults_set(struct gyre_defaults *defaults, const char *key, const char *value)
{
	defaults->name = key;
	defaults->value = value;
	if (defaults->loader)
		config_try(defaults->loader, set_default, defaults);
}

double config_worker_share(const struct config *config, unsigned int worker)
{
	unsigned int total = 0;

	for (unsigned int i = 0; i < config->weights.count; i++)
		total += config->weights.of[i];
	return total > 0 ? (double)config->weights.of[worker] / total : 1.0 / config->workers;
}

double gyre_defaults_worker_share(const struct gyre_defaults *defaults)
{
	const struct config *config = defaults->config;
	double most = config_worker_share(config, 0);

	for (unsigned int i = 1; i < config->weights.count; i++)
		most = RTE_MAX(most, config_worker_share(config, i));
	return most;
}

uint16_t config_service_port(const struct config *config, unsigned int index)
{
	if (index == 0)
		return (uint16_t)config->port;
	return index < config->service_port_count ? config->service_ports[index] : 0;
}

uint16_t gyre_defaults_port(const struct gyre_defaults *defaults, unsigned int index)
{
	return config_service_port(defaults->config, index);
}

uint16_t gyre_defaults_tls_port(const struct gyre_defaults *defaults)
{
	return (uint16_t)defaults->config->tls.port;
}

static void refuse_settings(void *arg)
{
	const struct gyre_defaults *defaults = arg;

	config_fail(defaults->loader, "%s", defaults->value);
}

void gyre_defaults_refuse(struct gyre_defaults *defaults, const char *problem)
{
	defaults->value = problem;
	if (defaults->loader)
		config_try(defaults->loader, refuse_settings, defaults);
	else if (!defaults->problem[0])
		snprintf(defaults->problem, defaults->problem_size, "%s", problem);
}

const char *config_recheck_defaults(const struct gyre_service *service, const void *settings,
				    const struct config *running, char *problem, size_t size)
{
	struct gyre_defaults defaults = {
		.config = running, .problem = problem, .problem_size = size};

	problem[0] = '\0';
	if (service->adjust_defaults)
		service->adjust_defaults(settings, &defaults);
	return problem[0] ? problem : NULL;
}

void config_adjust_defaults(struct config_loader *loader)
{
	struct gyre_defaults defaults = {.config = loader->config, .loader = loader};
	const struct config_key *port = config_find_key(loader, "service.port");

	loader->at = port->origin;
	if (port->has_value && is_missing(port))
		config_refuse(port, "needs a value");
	loader->at = (struct config_origin){0};
	if (loader->service.adjust_defaults)
		loader->service.adjust_defaults(loader->config->program, &defaults);
	config_propagate_failure(loader);
}
