/*
 * What the files of lib/config share. Every setting is a struct config_key, whether it comes from
 * table.c, from the program, a pool or a port, and its struct config_type converts it to and from
 * text. The file, the flags, --help, --check and reloading all work from one array of those keys.
 *
 * The first mistake ends a load: config_fail() or config_refuse() prints it and jumps back to
 * config_try(). Nothing leaks, because all memory comes from config_alloc() and is released by
 * config_free().
 */
#ifndef GYRE_CONFIG_LOADER_H
#define GYRE_CONFIG_LOADER_H

#include "config/config.h"

#include <inttypes.h>
#include <limits.h>
#include <setjmp.h>
#include <stdalign.h>
#include <stdlib.h>

#define BLANKS " \t"
#define UTF8_BOM "\xef\xbb\xbf"
#define DIGITS "0123456789"
#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"

/* The format for a user's text in a message. It is cut short so that the cause stays in view. */
#define QUOTED "\"%.80s\""

/* Where a value came from. The sources are in rising order of precedence. */
struct config_origin {
	enum { CONFIG_FROM_DEFAULT, CONFIG_FROM_FILE, CONFIG_FROM_FLAG } source;
	const char *name;  /* the file's path, or the flag without its dashes */
	unsigned int line; /* 0 means the file as a whole */
};

struct config_type {
	const char *placeholder; /* stands for a value in --help */

	/* parse may modify text and keep it. For a list, both functions handle a single item. */
	void (*parse)(struct config_key *key, char *text);
	const char *(*format)(const struct config_key *key, const void *value);

	size_t size, alignment; /* of the field, if a program's setting can have this type */
	const struct config_units *units; /* set only for numbers */
	bool keeps_blanks;		  /* blanks at the ends of the text belong to the value */

	size_t item_size;	/* set only for lists, as are the members below */
	const char *separators; /* any of these characters ends an item */
	const char *joiner;	/* is printed between two items */
	bool is_repeatable;	/* a second value from the same source adds to the list */
};

#define FIELD(type) .size = sizeof(type), .alignment = alignof(type)
#define LIST_OF(type, ends, join) .item_size = sizeof(type), .separators = ends, .joiner = join

struct config_key {
	const char *name; /* "section.leaf"; the section may contain dots */
	const struct config_type *type;
	size_t offset;	     /* of the field in its struct */
	size_t count_offset; /* of the unsigned int that counts a list held in a fixed array */
	const char *default_value, *help, *flag;
	uint64_t min, max; /* the range of a number; max is also the capacity of a list */
	const char *const *choices;
	const char *(*check)(const char *text);
	bool is_reloadable, is_required;
	bool takes_auto; /* a number may also be "auto"; min must be above CONFIG_AUTO */

	/* The members below are filled in by a load. */
	struct config_loader *loader; /* valid only until the load returns */
	const char *section, *leaf;
	struct config_key *file_key; /* NAME_file if this key is a secret, and otherwise NULL */
	void *field;
	bool has_value;
	struct config_origin origin;
	void *items; /* a list's items, followed by a zeroed one */
	struct config_origin *item_origins;
	size_t item_count;
	const char *text; /* the final value in its canonical spelling, or NULL if there is none */
};

/* The flags that set no key of their own come first in config_loader.flags, in this order. */
enum {
	FLAG_REPLAY,
	FLAG_RECORD,
	FLAG_EXPECT,
	FLAG_CONFIG,
	FLAG_SET,
	FLAG_CHECK,
	FLAG_HELP,
	FLAG_VERSION,
	FIRST_KEY_FLAG
};

struct config_flag {
	const char *name;
	const char *placeholder; /* NULL if the flag needs no value */
	const char *help;
	struct config_key *key;
	const char *value; /* what the command line gave, or NULL if it lacks the flag */
	const struct gyre_short_flag *short_form; /* or NULL */
};

struct config_loader {
	struct config *config;
	const struct gyre_service *given_service; /* may be from an older or newer header */
	struct gyre_service service;
	const struct config *running; /* NULL unless this is a reload */
	int argc;
	char **argv;
	const char *program_name;
	FILE *out, *err;
	enum config_outcome outcome;

	struct config_key *keys; /* the built-in keys, then the program's, then the added ones */
	struct config_flag *flags;
	size_t key_count, flag_count;
	bool has_secrets;

	struct config_origin port_origins[GYRE_PORTS_MAX]; /* where each was first named */
	struct config_origin at; /* what is being read, and so what an error message blames */
	jmp_buf *on_failure;
};

/* load.c. config_try() returns false if the step fails, and skips it if an earlier one has. */
bool config_try(struct config_loader *loader, void (*step)(void *arg), void *arg);
void config_propagate_failure(struct config_loader *loader);
_Noreturn void config_stop(struct config_loader *loader, const char *key, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
#define config_fail(loader, ...) config_stop(loader, NULL, __VA_ARGS__)
#define config_refuse(key, ...) config_stop((key)->loader, (key)->name, __VA_ARGS__)
void *config_alloc(struct config_loader *loader, size_t count, size_t size); /* zeroed */
char *config_format(struct config_loader *loader, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
#define config_copy(loader, text) config_format(loader, "%s", text)

/* table.c */
extern const struct config_key config_table[];
extern const size_t config_table_size;

/* key.c */
struct config_key *config_add_key(struct config_loader *loader, const struct config_key *row,
				  void *base);
const char *config_section_of(struct config_loader *loader, const char *name);
struct config_key *config_find_key(const struct config_loader *loader, const char *name);
const struct config_key *config_nearest_key(struct config_loader *loader, const char *name);
void config_assign(struct config_key *key, const char *value);
void config_assign_default(struct config_key *key, const char *value);
void *config_add_item(struct config_key *key, const char *plural);
const char *config_format_value(const struct config_key *key);

/* types.c and network.c */
extern const struct config_type config_bool, config_text, config_choice, config_list, config_texts,
	config_name, config_cpus, config_weights, config_service_ports, config_words,
	config_integer, config_count, config_size, config_duration, config_devargs, config_mac,
	config_addr, config_listen, config_subnets, config_gateways, config_routes,
	config_interface, config_port_range;
const char *config_allowed_values(const struct config_key *key);
const char *config_make_name(struct config_loader *loader, const char *wanted);
const char *config_format_text(const struct config_key *key, const void *value);
const char *config_format_number(const struct config_key *key, const void *value);
const char *config_format_ip(const struct config_key *key, const void *value);

/* file.c */
void config_read_file(struct config_loader *loader, const char *path);
void config_write_file(const struct config_loader *loader);
char *config_unquote(const struct config_key *key, const char *value);

/* flags.c */
void config_list_flags(struct config_loader *loader, size_t max_keys);
void config_add_short_flags(struct config_loader *loader);
void config_scan_flags(struct config_loader *loader);
void config_apply_flags(struct config_loader *loader);
void config_print_help(const struct config_loader *loader);

/* If a program has a flag of a replay or of TLS, such as --record, Gyre's becomes --gyre-record. */
void config_yield_flag(struct config_loader *loader, const char *name);

/* program.c, pools.c and check.c */
void config_add_program_keys(struct config_loader *loader);
void config_check_required(struct config_loader *loader);
void config_adjust_defaults(struct config_loader *loader);
const char *config_recheck_defaults(const struct gyre_service *service, const void *settings,
				    const struct config *running, char *problem, size_t size);
void config_add_program_pools(struct config_loader *loader);
void config_add_pool_section(struct config_loader *loader, const char *section);
void config_finish_pools(struct config_loader *loader);
void config_cross_check(struct config_loader *loader);

/* ports.c */
extern const size_t config_max_port_keys;
void config_add_first_port(struct config_loader *loader);
void config_add_port_section(struct config_loader *loader, const char *section);
void config_finish_ports(struct config_loader *loader);

/* Returns the key that is to this port what the key named model is to the first. */
struct config_key *config_port_key(struct config_loader *loader, unsigned int port,
				   const char *model);

/*
 * If a flag such as --address has the value NAME=VALUE, returns that port's key, and moves *value
 * past the name. Otherwise returns the flag's own key.
 */
struct config_key *config_redirect_to_port(struct config_loader *loader, struct config_key *key,
					   const char **value);

/* replay.c */
void config_read_replay_flags(struct config_loader *loader);

/* secret.c */
extern const struct config_type config_secret_path;
void config_read_secrets(struct config_loader *loader);
void config_hide_argument(char *secret);
bool config_is_secret(const struct config_key *key, const char *text);

/*
 * These return a user's text in quotes, or words that stand for it in a message. The first is for a
 * key's value. The second is for text that was not understood, which may be a secret in the wrong
 * place, unless it is a slight misspelling of near. near may be NULL.
 */
const char *config_show_value(const struct config_key *key, const char *text);
const char *config_show_unknown(struct config_loader *loader, const char *text, const char *near);

/* Returns whether config_show_unknown() would hide the text. */
bool config_may_be_secret(const struct config_loader *loader, const char *text, const char *near);

/* text.c. Names are compared without regard to case, and with '-' equal to '_'. */
char config_fold(char c);
bool config_same_name(const char *a, const char *b);
bool config_same_prefix(const char *a, const char *b, size_t length);
unsigned int config_edit_distance(const char *a, const char *b);
const char *config_nearer(const char *typed, const char *best, const char *candidate);
const char *config_quote(struct config_loader *loader, const char *text, char quote,
			 const char *escaped);
void config_replace(char *text, const char *old, const char *replacement);
void config_plain_spaces(char *text);
char *config_trim(char *text);

#endif
