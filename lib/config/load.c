/* Loading and reloading a configuration, and the error handling and memory that a load uses. */
#include "config/loader.h"

#include "base/format.h"

#include <gyre/opts.h>

#include <stdarg.h>
#include <stdlib.h>
#include <sys/stat.h>

#define MAX_MESSAGE_BYTES 1024

struct config_block {
	struct config_block *next;
	size_t size; /* of data */
	max_align_t data[];
};

/* A callback from inih or from the program has its own config_try(), so no jump crosses them. */
bool config_try(struct config_loader *loader, void (*step)(void *arg), void *arg)
{
	jmp_buf here, *outer = loader->on_failure;

	loader->on_failure = &here;
	if (setjmp(here) != 0)
		loader->outcome = CONFIG_INVALID;
	if (loader->outcome != CONFIG_INVALID)
		step(arg);
	loader->on_failure = outer;
	return loader->outcome != CONFIG_INVALID;
}

/* Passes on a failure that a nested config_try() has caught. */
void config_propagate_failure(struct config_loader *loader)
{
	if (loader->outcome == CONFIG_INVALID)
		longjmp(*loader->on_failure, 1);
}

/* Outside a path, a byte beyond ASCII is often the invisible cause, so it is escaped too. */
static void print_escaped(FILE *out, const char *text, bool is_path)
{
	for (const unsigned char *c = (const unsigned char *)text; *c; c++)
		if (*c < ' ' || *c == 0x7f || (*c > 0x7f && !is_path))
			fprintf(out, "\\x%02x", *c);
		else
			fputc(*c, out);
}

/* Prints one line that blames the origin, and names the key if there is one. */
__attribute__((format(printf, 4, 0))) static void vreport(FILE *err, const struct config_origin *at,
							  const char *key, const char *format,
							  va_list args)
{
	char message[MAX_MESSAGE_BYTES];

	format_message(message, sizeof(message), format, args);
	fputs(at->source == CONFIG_FROM_FLAG ? "gyre: --" : "gyre: ", err);
	if (at->name) {
		print_escaped(err, at->name, true);
		fprintf(err, at->line > 0 ? ":%u: " : ": ", at->line);
	}
	if (key)
		fprintf(err, "%s%s: ", at->name ? "" : "the default of ", key);
	print_escaped(err, message, false);
	fputc('\n', err);
}

__attribute__((format(printf, 4, 5))) static void report(FILE *err, const struct config_origin *at,
							 const char *key, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vreport(err, at, key, format, args);
	va_end(args);
}

void config_stop(struct config_loader *loader, const char *key, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vreport(loader->err, &loader->at, key, format, args);
	va_end(args);
	longjmp(*loader->on_failure, 1);
}

void *config_alloc(struct config_loader *loader, size_t count, size_t size)
{
	struct config_block *block = NULL;

	if (size == 0 || count <= (PTRDIFF_MAX - sizeof(*block)) / size)
		block = calloc(1, sizeof(*block) + count * size);
	if (!block)
		config_fail(loader, "out of memory");
	block->size = count * size;
	block->next = loader->config->blocks;
	loader->config->blocks = block;
	return block->data;
}

char *config_format(struct config_loader *loader, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	size_t size = vsnprintf(NULL, 0, format, args) + 1;
	va_end(args);

	char *text = config_alloc(loader, size, 1);

	va_start(args, format);
	vsnprintf(text, size, format, args);
	va_end(args);
	return text;
}

void config_free(struct config *config)
{
	for (struct config_block *block = config->blocks, *next; block; block = next) {
		next = block->next;
		explicit_bzero(block->data, block->size); /* any block may hold a secret */
		free(block);
	}
	memset(config, 0, sizeof(*config));
}

static void add_keys(struct config_loader *loader)
{
	int status =
		gyre_opts_read(&loader->service, sizeof(loader->service), loader->given_service);

	if (status == -ENOTSUP)
		config_fail(loader, "the program needs a newer Gyre than " GYRE_VERSION);
	if (status < 0)
		config_fail(loader, "the program's gyre_service has no .size");

	/*
	 * A secret has two keys. Each pool that is added gets a class key, and a copy of the
	 * blocking pool's keys.
	 */
	size_t max_keys = config_table_size + 2 * loader->service.settings_count +
			  CONFIG_MAX_POOLS + config_max_port_keys;

	for (size_t i = 0; i < config_table_size; i++)
		if (strstr(config_table[i].name, "pool.blocking."))
			max_keys += CONFIG_MAX_POOLS;
	loader->keys = config_alloc(loader, max_keys, sizeof(*loader->keys));
	config_list_flags(loader, max_keys);
	for (size_t i = 0; i < config_table_size; i++)
		config_add_key(loader, &config_table[i], loader->config);
	config_add_program_keys(loader);
	config_add_short_flags(loader);
	config_add_first_port(loader);
}

/* The key is one number, unless the program asks for a list. */
static void prepare_service_port(struct config_loader *loader)
{
	struct config *config = loader->config;
	struct config_key *key = config_find_key(loader, "service.port");

	if (loader->service.max_ports > GYRE_SERVICE_PORTS_MAX)
		config_fail(loader, "the program's max_ports is above %d", GYRE_SERVICE_PORTS_MAX);
	if (loader->service.max_ports > 1) {
		key->type = &config_service_ports;
		key->field = config->service_ports;
		key->count_offset = offsetof(struct config, service_port_count);
		key->max = loader->service.max_ports;
	}
	if (loader->service.port)
		config_assign(key, config_format(loader, "%u", loader->service.port));
}

static void apply_defaults(struct config_loader *loader)
{
	struct config *config = loader->config;
	const char *name = loader->service.name ? loader->service.name : loader->program_name;

	for (size_t i = 0; i < loader->key_count; i++)
		if (loader->keys[i].default_value)
			config_assign_default(&loader->keys[i], loader->keys[i].default_value);

	/* These defaults depend on the program or the process, so the table can't hold them. */
	config_assign(config_find_key(loader, "service.name"), config_make_name(loader, name));
	prepare_service_port(loader);
	config_find_key(loader, "service.cpus")->has_value =
		sched_getaffinity(0, sizeof(config->cpus), &config->cpus) == 0;
}

static void apply_file_and_flags(struct config_loader *loader)
{
	struct config *config = loader->config;

	config->path = loader->flags[FLAG_CONFIG].value;
	if (config->path)
		config_read_file(loader, config->path);
	config_apply_flags(loader);
	config_read_secrets(loader);
	config_check_required(loader);
	config_adjust_defaults(loader);
	config_read_replay_flags(loader);
	config_cross_check(loader);

	for (size_t i = 0; i < loader->key_count; i++)
		loader->keys[i].text = config_format_value(&loader->keys[i]);
	config->keys = loader->keys;
	config->key_count = loader->key_count;
	config->eal_args = config->eal.items ? (char **)config->eal.items
					     : config_alloc(loader, 1, sizeof(char *));
}

static void copy_arguments(struct config_loader *loader)
{
	struct config *config = loader->config;

	config->argc = loader->argc;
	config->argv = config_alloc(loader, loader->argc + 1, sizeof(*config->argv));
	for (int i = 0; i < loader->argc; i++)
		config->argv[i] = config_copy(loader, loader->argv[i]);
}

static void load(void *arg)
{
	struct config_loader *loader = arg;

	copy_arguments(loader);
	add_keys(loader);
	apply_defaults(loader);
	config_add_program_pools(loader);
	config_scan_flags(loader);

	if (loader->flags[FLAG_HELP].value) {
		config_print_help(loader);
		loader->outcome = CONFIG_DONE;
	} else if (loader->flags[FLAG_VERSION].value) {
		fprintf(loader->out, "%s (Gyre) %s\n", loader->program_name, GYRE_VERSION);
		loader->outcome = CONFIG_DONE;
	} else {
		apply_file_and_flags(loader);
		loader->outcome = loader->flags[FLAG_CHECK].value ? CONFIG_CHECK : CONFIG_RUN;
	}
	if (loader->outcome == CONFIG_CHECK)
		config_write_file(loader);
}

static enum config_outcome run_loader(struct config *config, const struct config *running,
				      const struct gyre_service *service, int argc, char **argv,
				      FILE *out, FILE *err)
{
	struct config_loader loader = {
		.config = config,
		.given_service = service,
		.running = running,
		.argc = argc,
		.argv = argv,
		.program_name = argc > 0 ? basename(argv[0]) : "gyre",
		.out = out,
		.err = err,
	};

	memset(config, 0, sizeof(*config));
	config_try(&loader, load, &loader);
	return loader.outcome;
}

enum config_outcome config_load(struct config *config, const struct gyre_service *service, int argc,
				char **argv, FILE *out, FILE *err)
{
	return run_loader(config, NULL, service, argc, argv, out, err);
}

/* A default that has changed is no edit by the user: service.cpus follows the affinity mask. */
static bool is_set_by_user(const struct config_key *key)
{
	return key && key->origin.source != CONFIG_FROM_DEFAULT;
}

/* Returns NULL for a key of a pool or a port that the other configuration lacks. */
static const struct config_key *counterpart(const struct config *other,
					    const struct config_key *key)
{
	for (size_t i = 0; i < other->key_count; i++)
		if (strcmp(other->keys[i].name, key->name) == 0)
			return &other->keys[i];
	return NULL;
}

/* Values are compared in their canonical spelling, so that 1s equals 1000ms. */
static void list_restart_keys(const struct config *fresh, const struct config *running, FILE *out)
{
	for (size_t i = 0; i < fresh->key_count; i++) {
		const struct config_key *key = &fresh->keys[i], *old = counterpart(running, key);
		bool is_same = old && (key->text && old->text ? strcmp(key->text, old->text) == 0
							      : key->text == old->text);

		if (!key->is_reloadable && !is_same && (is_set_by_user(key) || is_set_by_user(old)))
			fprintf(out, "%s\n", key->name);
	}
	for (size_t i = 0; i < running->key_count; i++)
		if (is_set_by_user(&running->keys[i]) && !counterpart(fresh, &running->keys[i]))
			fprintf(out, "%s\n", running->keys[i].name);
}

bool config_reload(struct config *fresh, const struct config *running,
		   const struct gyre_service *service, FILE *restart, FILE *err)
{
	struct config_origin whole_file = {CONFIG_FROM_FILE, .name = running->path};
	char refusal[MAX_MESSAGE_BYTES];
	struct stat file;

	/* A pipe would block the control thread, or seem to be an empty file. */
	memset(fresh, 0, sizeof(*fresh));
	if (running->path && stat(running->path, &file) == 0 && !S_ISREG(file.st_mode)) {
		report(err, &whole_file, NULL, "only a regular file can be read again");
		return false;
	}
	if (run_loader(fresh, running, service, running->argc, running->argv, err, err) !=
	    CONFIG_RUN)
		return false;
	list_restart_keys(fresh, running, restart);

	/* The program will see a mixture of new and running values, which must be valid too. */
	for (size_t i = config_table_size; i < config_table_size + service->settings_count; i++)
		if (!fresh->keys[i].is_reloadable)
			memcpy(fresh->keys[i].field, running->keys[i].field,
			       fresh->keys[i].type->size);

	const char *problem =
		service->check_settings ? service->check_settings(fresh->program) : NULL;

	if (!problem)
		problem = config_recheck_defaults(service, fresh->program, running, refusal,
						  sizeof(refusal));
	if (problem)
		report(err, &whole_file, NULL, "until a restart brings in the other changes: %s",
		       problem);
	return !problem;
}
