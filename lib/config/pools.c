/*
 * The pools beyond the two built-in ones: those that the program declares or a user's section
 * names, and the one for TLS's handshakes.
 */
#include "config/loader.h"

#include <gyre/opts.h>

#define PREFIX "pool."
#define MAX_NAME_BYTES 31

/* No program's pool can have this name, because of its hyphen. */
#define TLS_POOL_NAME "tls-handshake"
#define TLS_MAX_AUTO_THREADS 8
#define TLS_AGEING_US (10 * GYRE_MS)

/* Each class also has a built-in pool of the same name, whose keys hold the class's defaults. */
static const char *const class_names[] = {[POOL_CPU] = "cpu", [POOL_BLOCKING] = "blocking", NULL};

static struct config_key *pool_key(struct config_loader *loader, const char *pool, const char *leaf)
{
	return config_find_key(loader, config_format(loader, PREFIX "%s.%s", pool, leaf));
}

static void apply_class_default(struct config_key *key, const struct pool_settings *pool)
{
	const struct config_key *model = pool_key(key->loader, class_names[pool->class], key->leaf);

	if (key->origin.source == CONFIG_FROM_DEFAULT)
		config_assign_default(key, model->default_value);
}

static struct pool_settings *find_pool(struct config *config, const char *name)
{
	for (unsigned int i = 0; i < config->pool_count; i++)
		if (strcmp(config->pools[i].name, name) == 0)
			return &config->pools[i];
	return NULL;
}

/* The numbers are left alone, since the table has already given the built-in pools theirs. */
static struct pool_settings *add_pool(struct config_loader *loader, const char *name,
				      enum pool_class class)
{
	struct config *config = loader->config;

	if (config->pool_count == CONFIG_MAX_POOLS)
		config_fail(loader, "too many pools; allowed: up to %d", CONFIG_MAX_POOLS);
	config->pools[config->pool_count].name = name;
	config->pools[config->pool_count].class = class;
	return &config->pools[config->pool_count++];
}

/* The keys are copies of the table's rows for the blocking pool, which have the wider ranges. */
static void add_pool_keys(struct config_loader *loader, struct pool_settings *pool)
{
	for (size_t i = 0; i < config_table_size; i++) {
		struct config_key row = config_table[i];
		const char *leaf = loader->keys[i].leaf;

		if (strcmp(loader->keys[i].section, PREFIX "blocking") != 0)
			continue;
		row.name = config_format(loader, PREFIX "%s.%s", pool->name, leaf);
		row.offset -= offsetof(struct config, pools[POOL_BLOCKING]);
		row.help = strcmp(leaf, "threads") == 0 ? "the pool's threads" : row.help;
		apply_class_default(config_add_key(loader, &row, pool), pool);
	}
}

static bool is_pool_name(const char *name)
{
	size_t length = strspn(name, LOWER_CASE DIGITS "_");

	return length > 0 && length <= MAX_NAME_BYTES && name[length] == '\0';
}

/* Adds a pool if section is pool.NAME with a new name, and otherwise does nothing. */
void config_add_pool_section(struct config_loader *loader, const char *section)
{
	if (!config_same_prefix(section, PREFIX, strlen(PREFIX)))
		return;

	char *name = config_copy(loader, section + strlen(PREFIX));

	for (char *c = name; *c; c++)
		*c = config_fold(*c);
	if (!is_pool_name(name))
		config_fail(
			loader,
			QUOTED
			" is not a pool's name; allowed: 1 to %d letters, digits and underscores",
			name, MAX_NAME_BYTES);
	if (find_pool(loader->config, name))
		return;

	struct pool_settings *pool = add_pool(loader, name, POOL_BLOCKING);
	struct config_key class = {
		.name = config_format(loader, PREFIX "%s.class", name),
		.type = &config_choice,
		.offset = offsetof(struct pool_settings, class),
		.choices = class_names,
		.help = "what the pool's threads are for",
		.origin = loader->at, /* the place to blame if the class is never set */
	};

	config_add_key(loader, &class, pool);
	add_pool_keys(loader, pool);
}

/* Returns NULL, or what is wrong. known is the pool that already has the name, if any. */
static const char *declaration_problem(struct config_loader *loader,
				       const struct gyre_pool_opts *opts,
				       const struct pool_settings *known, const bool *is_declared)
{
	if (known && is_declared[known - loader->config->pools])
		return "has the name of an earlier one";
	if (known && opts->pool_class && opts->pool_class != known->class + GYRE_POOL_CPU)
		return "may not change its .pool_class";
	if (!known && opts->pool_class != GYRE_POOL_CPU && opts->pool_class != GYRE_POOL_BLOCKING)
		return "needs a .pool_class";
	if (opts->threads > POOL_MAX_THREADS || opts->depth > pool_key(loader, "cpu", "depth")->max)
		return "has more .threads or .depth than any pool may";
	return NULL;
}

void config_add_program_pools(struct config_loader *loader)
{
	const char *element = (const char *)loader->service.pools;
	bool is_declared[CONFIG_MAX_POOLS] = {false};

	add_pool(loader, class_names[POOL_CPU], POOL_CPU);
	add_pool(loader, class_names[POOL_BLOCKING], POOL_BLOCKING);
	for (size_t i = 0; i < loader->service.pool_count; i++) {
		struct gyre_pool_opts opts;

		if (gyre_opts_read(&opts, sizeof(opts), element) < 0 ||
		    opts.size % alignof(struct gyre_pool_opts) != 0 || !opts.name ||
		    !is_pool_name(opts.name))
			config_fail(
				loader,
				"the program's pools[%zu] needs a .size that Gyre %s knows, and "
				"a .name in lower case",
				i, GYRE_VERSION);

		struct pool_settings *pool = find_pool(loader->config, opts.name);
		const char *problem = declaration_problem(loader, &opts, pool, is_declared);

		if (problem)
			config_fail(loader, "the program's pool %s %s", opts.name, problem);
		if (!pool) {
			pool = add_pool(loader, opts.name, opts.pool_class - GYRE_POOL_CPU);
			add_pool_keys(loader, pool);
		}
		pool->threads = opts.threads ? opts.threads : pool->threads;
		pool->depth = opts.depth ? opts.depth : pool->depth;
		pool->on_thread_start = opts.on_thread_start;
		pool->on_thread_stop = opts.on_thread_stop;
		pool->arg = opts.arg;
		is_declared[pool - loader->config->pools] = true;
		element += opts.size;
	}
}

static unsigned int count_tls_threads(const struct config *config)
{
	/* The control thread has an lcore too. */
	int spare = RTE_MIN(CPU_COUNT(&config->cpus), RTE_MAX_LCORE - 1) - (int)config->workers;

	if (config->tls.threads != CONFIG_AUTO)
		return config->tls.threads;
	for (unsigned int i = 0; i < config->pool_count; i++)
		if (config->pools[i].class == POOL_CPU)
			spare -= (int)config->pools[i].threads;
	return RTE_MIN(RTE_MAX(spare, 1), TLS_MAX_AUTO_THREADS);
}

/*
 * Handshakes have a pool of their own, so that they and the program's jobs never wait behind each
 * other. Every service has it, because a program asks for TLS only after DPDK's lcores are fixed.
 * A handshake's last job is submitted while the one before it is still held, hence the 1.
 * The watchdog is the lenient one, since a handshake may read the system's store of authorities.
 */
static void add_tls_pool(struct config *config)
{
	config->pools[config->pool_count] =
		(struct pool_settings){.name = TLS_POOL_NAME,
				       .class = POOL_CPU,
				       .threads = count_tls_threads(config),
				       .depth = config->tls.handshakes + 1,
				       .ageing_us = TLS_AGEING_US,
				       .watchdog_us = config->pools[POOL_BLOCKING].watchdog_us,
				       .is_background = true};
	config->pool_count++;
}

/* A user's pool may get its class last, so what depends on the class waits for every source. */
void config_finish_pools(struct config_loader *loader)
{
	const struct pool_settings *pools = loader->config->pools;

	for (unsigned int i = 0; i < loader->config->pool_count; i++) {
		const char *name = pools[i].name, *nearest = pools[0].name;
		const struct config_key *class = pool_key(loader, name, "class");
		struct config_key *threads = pool_key(loader, name, "threads");

		/* The class is required, or a typo in a pool's name would quietly add a pool. */
		if (class && !class->has_value) {
			for (unsigned int j = 1; j < i; j++)
				nearest = config_nearer(name, nearest, pools[j].name);
			loader->at = class->origin;
			config_fail(
				loader,
				"there is no pool.%s; did you mean pool.%s? To add one, set its "
				"class to cpu or blocking",
				name, nearest);
		}
		/* These are the keys whose defaults differ between the classes. */
		if (class) {
			apply_class_default(threads, &pools[i]);
			apply_class_default(pool_key(loader, name, "watchdog"), &pools[i]);
		}
		loader->at = threads->origin;
		if (pools[i].class == POOL_CPU && pools[i].threads > POOL_MAX_CPU_THREADS)
			config_refuse(threads,
				      "%" PRIu64 " is too many for a cpu pool; allowed: 1 to %d",
				      pools[i].threads, POOL_MAX_CPU_THREADS);
	}
	add_tls_pool(loader->config);
}
