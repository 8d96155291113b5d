/*
 * Secret settings. Each has a second key, NAME_file, which names a file that holds its value. No
 * message repeats a secret, or text that may be one, and config_free() wipes every copy.
 */
#include "config/loader.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_FILE_BYTES 65536
#define MAX_TYPOS 2
#define WHITE_SPACE BLANKS "\r\n"
#define CREDENTIALS "CREDENTIALS_DIRECTORY"

/* In /proc/self/stat, arg_start is the 46th field after the process's name. See proc(5). */
#define ARG_START_FIELD 46
#define STAT_BYTES 2048

bool config_is_secret(const struct config_key *key, const char *text)
{
	return key->file_key || strstr(text, "PRIVATE KEY-----");
}

const char *config_show_value(const struct config_key *key, const char *text)
{
	if (config_is_secret(key, text))
		return "the secret";
	return config_format(key->loader, QUOTED, text);
}

bool config_may_be_secret(const struct config_loader *loader, const char *text, const char *near)
{
	bool is_typo = near && strlen(text) <= strlen(near) + MAX_TYPOS &&
		       config_edit_distance(text, near) <= MAX_TYPOS;

	return loader->has_secrets && !is_typo;
}

const char *config_show_unknown(struct config_loader *loader, const char *text, const char *near)
{
	return config_may_be_secret(loader, text, near) ? "(hidden, since it may be a secret)"
							: config_format(loader, QUOTED, text);
}

/* Returns whether text is in the memory that /proc/PID/cmdline shows, which is always writable. */
static bool is_on_command_line(const char *text)
{
	char stat[STAT_BYTES] = "";
	int fd = open("/proc/self/stat", O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return false;

	char *field = read(fd, stat, sizeof(stat) - 1) > 0 ? strrchr(stat, ')') : NULL;

	close(fd);
	for (int i = 0; field && i < ARG_START_FIELD; i++)
		field = strchr(field + 1, ' ');
	if (!field)
		return false;

	uintptr_t start = strtoull(field, &field, 10), end = strtoull(field, NULL, 10);

	return (uintptr_t)text >= start && (uintptr_t)text < end;
}

void config_hide_argument(char *secret)
{
	if (is_on_command_line(secret))
		memset(secret, 'x', strlen(secret));
}

/* Returns what follows $CREDENTIALS_DIRECTORY at the start of the path, or NULL. */
static const char *credential_name(const char *path)
{
	static const char *const prefixes[] = {"$" CREDENTIALS "/", "${" CREDENTIALS "}/"};

	for (size_t i = 0; i < RTE_DIM(prefixes); i++)
		if (strncmp(path, prefixes[i], strlen(prefixes[i])) == 0)
			return path + strlen(prefixes[i]);
	return NULL;
}

/* A relative path is made absolute, so that the output of --check can be saved anywhere. */
static void parse_path(struct config_key *key, char *text)
{
	const char **path = key->field;
	char folder[PATH_MAX];
	struct stat file;

	if (*text == '\0')
		config_refuse(key, "needs the path of a file");
	*path = text;
	if (*text == '/' || credential_name(text))
		return;

	const char *ini = key->origin.source == CONFIG_FROM_FILE ? key->origin.name : "";
	const char *slash = strrchr(ini, '/');

	/* A configuration that comes through a pipe has no folder. */
	if (slash && stat(ini, &file) == 0 && S_ISREG(file.st_mode))
		*path = config_format(key->loader, "%.*s/%s", (int)(slash - ini), ini, text);
	if (**path != '/' && getcwd(folder, sizeof(folder)))
		*path = config_format(key->loader, "%s/%s", folder[1] ? folder : "", *path);
}

const struct config_type config_secret_path = {"FILE", parse_path, config_format_text,
					       FIELD(char *), .keeps_blanks = true};

static const char *expand_path(const struct config_key *key)
{
	const char *path = *(const char **)key->field, *name = credential_name(path);
	const char *folder = getenv(CREDENTIALS);

	if (name && !folder)
		config_refuse(key, "$" CREDENTIALS " is not set; systemd sets it for a unit that "
				   "has LoadCredential=");
	return name ? config_format(key->loader, "%s/%s", folder, name) : path;
}

/* Reads without stdio, whose buffer would not be wiped. */
static char *read_whole_file(const struct config_key *key, const char *path)
{
	char *text = config_alloc(key->loader, MAX_FILE_BYTES + 2, 1);
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	size_t length = 0;
	ssize_t got = 1;

	if (fd < 0)
		config_refuse(key, "can't open %s: %s", path, strerror(errno));
	while (length <= MAX_FILE_BYTES &&
	       (got = TEMP_FAILURE_RETRY(read(fd, text + length, MAX_FILE_BYTES + 1 - length))) > 0)
		length += got;

	int err = errno;

	close(fd);
	if (got < 0)
		config_refuse(key, "can't read %s: %s", path, strerror(err));
	if (length > MAX_FILE_BYTES)
		config_refuse(key, "%s is longer than %d bytes", path, MAX_FILE_BYTES);
	if (strlen(text) < length)
		config_refuse(key,
			      "%s has a NUL byte: it is UTF-16 or is not text; save it as "
			      "UTF-8, and a binary key as hex or base64",
			      path);
	return text;
}

/* Removes what an editor adds to a text: a BOM, white space at the ends, and its own line ends. */
static char *read_secret(const struct config_key *key, const char *path)
{
	char *text = read_whole_file(key, path);

	text += strncmp(text, UTF8_BOM, strlen(UTF8_BOM)) == 0 ? strlen(UTF8_BOM) : 0;
	text += strspn(text, WHITE_SPACE);
	for (size_t length = strlen(text); length > 0 && strchr(WHITE_SPACE, text[length - 1]);)
		text[--length] = '\0';
	config_replace(text, "\r\n", "\n");
	config_replace(text, "\r", "\n");
	if (*text == '\0')
		config_refuse(key, "%s is empty", path);
	for (const unsigned char *c = (const unsigned char *)text; *c; c++)
		if ((*c < ' ' && *c != '\t' && *c != '\n') || *c == 0x7f)
			config_refuse(key,
				      "%s has a control character; save a binary key as hex "
				      "or base64",
				      path);
	return text;
}

/*
 * A reload must not wait for a pipe, and must not fail for a file that it has no use for, which may
 * have been removed since the start. Returns the running value in those cases, and otherwise NULL.
 */
static const char *value_to_keep(const struct config_key *key, const char *path)
{
	const struct config *running = key->loader->running;
	struct stat file;

	if (!running)
		return NULL;

	const struct config_key *old = &running->keys[key - key->loader->keys];
	const char *old_path = old->file_key->text;
	bool is_same = old_path && strcmp(old_path, *(const char **)key->file_key->field) == 0;
	bool is_special = stat(path, &file) == 0 && !S_ISREG(file.st_mode);

	if (is_same && (is_special || (!key->is_reloadable && access(path, R_OK) < 0)))
		return old->text;
	if (is_special)
		config_refuse(key->file_key, "%s is not a regular file, so a reload can't read it",
			      path);
	return NULL;
}

static void take_from_file(struct config_key *key)
{
	const char *path = expand_path(key->file_key), *kept = value_to_keep(key, path);

	key->origin = key->file_key->origin;
	key->has_value = true;
	key->type->parse(key,
			 kept ? config_copy(key->loader, kept) : read_secret(key->file_key, path));
}

/* If both keys of a secret are set, a flag overrides the configuration file, as for any key. */
void config_read_secrets(struct config_loader *loader)
{
	for (size_t i = 0; i < loader->key_count; i++) {
		struct config_key *key = &loader->keys[i], *file_key = key->file_key;

		if (!file_key || !file_key->has_value)
			continue;
		loader->at = file_key->origin;
		if (key->origin.source == file_key->origin.source)
			config_refuse(file_key, "%s is set too; remove one", key->name);
		if (key->origin.source > file_key->origin.source) {
			file_key->has_value = false;
			continue;
		}
		take_from_file(key);
		loader->config->rereads_secrets |= key->is_reloadable;
	}
}
