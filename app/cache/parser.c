/* The grammar of memcached's protocol.txt. Where that is silent, this follows memcached 1.6. */
#include "parser.h"

#include "meta_flags.h"
#include "word.h"

/* The longest classic command, cas with noreply, has this many words. */
#define MAX_WORDS 7

#define UNKNOWN "ERROR\r\n"
#define BAD_EXPTIME "CLIENT_ERROR invalid exptime argument\r\n"

/* Every request of memcached's binary protocol starts with this byte. */
#define BINARY_MAGIC '\x80'

/* The last word of an HTTP request's first line starts with this. */
#define HTTP_PREFIX "HTTP/"

enum stage { STAGE_FIRST_COMMAND, STAGE_COMMAND, STAGE_KEYS, STAGE_SKIP_LINE, STAGE_SKIP_BYTES };

struct line {
	struct word words[MAX_WORDS + 1];
	size_t count; /* at most MAX_WORDS + 1; further words are ignored */
	const char *end;
};

#define COMMAND(name, ...)                            \
	{                                             \
		{name, sizeof(name) - 1}, __VA_ARGS__ \
	}

/* min_words and max_words include the command's name. */
static const struct command {
	struct word name;
	uint8_t verb, min_words, max_words;
	uint8_t noreply_from; /* the first word that may be noreply, or 0 if none may */
} commands[] = {
	COMMAND("set", VERB_SET, 5, 6, 1),
	COMMAND("get", VERB_GET, 1, UINT8_MAX, 0),
	COMMAND("gets", VERB_GETS, 1, UINT8_MAX, 0),
	COMMAND("mg", VERB_META_GET, 2, UINT8_MAX, 0),
	COMMAND("ms", VERB_META_SET, 2, UINT8_MAX, 0),
	COMMAND("mn", VERB_META_NOOP, 1, UINT8_MAX, 0),
	COMMAND("md", VERB_META_DELETE, 2, UINT8_MAX, 0),
	COMMAND("ma", VERB_META_ARITHMETIC, 2, UINT8_MAX, 0),
	COMMAND("delete", VERB_DELETE, 2, 4, 2),
	COMMAND("incr", VERB_INCR, 3, 4, 1),
	COMMAND("decr", VERB_DECR, 3, 4, 1),
	COMMAND("add", VERB_ADD, 5, 6, 1),
	COMMAND("cas", VERB_CAS, 6, 7, 1),
	COMMAND("touch", VERB_TOUCH, 3, 4, 1),
	COMMAND("gat", VERB_GAT, 2, UINT8_MAX, 0),
	COMMAND("gats", VERB_GATS, 2, UINT8_MAX, 0),
	COMMAND("replace", VERB_REPLACE, 5, 6, 1),
	COMMAND("append", VERB_APPEND, 5, 6, 1),
	COMMAND("prepend", VERB_PREPEND, 5, 6, 1),
	COMMAND("flush_all", VERB_FLUSH, 1, 3, 1),
	COMMAND("stats", VERB_STATS, 1, 2, 0),
	COMMAND("version", VERB_VERSION, 1, UINT8_MAX, 0),
	COMMAND("verbosity", VERB_FIXED_REPLY, 2, 3, 1),
	COMMAND("quit", VERB_QUIT, 1, UINT8_MAX, 0),
};

/* Turns the request into one whose reply is this constant text. */
static inline void set_reply(struct request *request, enum verb verb, const char *text)
{
	request->verb = verb;
	request->value = text;
	request->value_len = strlen(text);
}

static void end_keys(struct parser *parser, struct request *request)
{
	if (parser->needs_key)
		set_reply(request, VERB_ERROR, UNKNOWN);
	else
		set_reply(request, VERB_FIXED_REPLY, "END\r\n");
}

/*
 * Parses the next key of a fetch, and returns the bytes consumed. It returns 0 while bytes that
 * have not arrived yet could change the result.
 */
static inline size_t next_key(struct parser *parser, const char *data, size_t len,
			      struct request *request)
{
	const size_t longest = KEY_MAX_BYTES + 2;
	size_t window = len < longest ? len : longest;
	const char *newline = memchr(data, '\n', window);
	const char *space = memchr(data, ' ', newline ? (size_t)(newline - data) : window);
	const char *end = space ? space : newline;

	if (!end && len < longest)
		return 0;

	size_t key_len = end ? (size_t)(end - data) : longest;

	if (!space && newline && key_len > 0 && end[-1] == '\r')
		key_len--;
	if (key_len > KEY_MAX_BYTES) {
		set_reply(request, VERB_ERROR, BAD_FORMAT);
		parser->stage = STAGE_SKIP_LINE;
		return KEY_MAX_BYTES;
	}
	if (key_len > 0) {
		request->verb = parser->verb;
		request->key = data;
		request->key_len = key_len;
		request->exptime = parser->exptime;
		request->is_last = !space;
		parser->needs_key = false;
	} else if (!space) {
		end_keys(parser, request);
	}
	if (!space)
		parser->stage = STAGE_COMMAND;
	return end + 1 - data;
}

static void split_words(struct line *line, const char *at, const char *end)
{
	size_t count = 0;

	while (count <= MAX_WORDS && word_next(&at, end, &line->words[count]))
		count++;
	line->count = count;
	line->end = end;
}

/* Names are so short that a loop is quicker than memcmp(). */
static bool has_name(const struct command *command, struct word name)
{
	if (command->name.len != name.len)
		return false;
	for (size_t i = 0; i < name.len; i++)
		if (command->name.at[i] != name.at[i])
			return false;
	return true;
}

static const struct command *find_command(const struct line *line)
{
	for (size_t i = 0; line->count > 0 && i < sizeof(commands) / sizeof(commands[0]); i++) {
		const struct command *command = &commands[i];

		if (has_name(command, line->words[0]))
			return line->count >= command->min_words &&
					       line->count <= command->max_words
				       ? command
				       : NULL;
	}
	return NULL;
}

/*
 * A web page or a webhook can be made to post to the cache's port. The connection is closed, as by
 * memcached, so that the lines of the body are not run as commands.
 */
static void refuse_unknown(const struct line *line, struct request *request)
{
	struct word last = line->words[line->count > 0 ? line->count - 1 : 0];

	if (last.len >= strlen(HTTP_PREFIX) &&
	    memcmp(last.at, HTTP_PREFIX, strlen(HTTP_PREFIX)) == 0)
		set_reply(request, VERB_FATAL_ERROR, "");
	else
		set_reply(request, VERB_ERROR, UNKNOWN);
}

static bool parse_key(const struct line *line, struct request *request)
{
	request->key = line->words[1].at;
	request->key_len = line->words[1].len;
	return line->words[1].len <= KEY_MAX_BYTES;
}

/* Parses the key and the flags of a meta command. Returns the error reply, or NULL. */
static const char *parse_meta(const struct line *line, struct request *request, char *key_space)
{
	struct word last = line->words[request->verb == VERB_META_SET ? 2 : 1];

	if (!parse_key(line, request))
		return BAD_FORMAT;
	request->meta = last.at + last.len;
	request->meta_len = line->end - request->meta;
	return meta_flags_check(request, key_space);
}

static bool parse_storage_fields(const struct line *line, struct request *request)
{
	uint64_t flags;

	if (!parse_key(line, request) || !word_read_number(line->words[2], UINT32_MAX, &flags))
		return false;
	request->flags = flags;
	return word_read_exptime(line->words[3], &request->exptime) &&
	       (request->verb != VERB_CAS ||
		word_read_number(line->words[5], UINT64_MAX, &request->number));
}

static bool is_plain_set(const struct request *request)
{
	if (!request->meta)
		return request->verb == VERB_SET;
	return meta_flags_read(request).verb == VERB_SET && !request_has_flag(request, 'C');
}

/*
 * Parses a storage command, whose value is at the start of rest. Returns false if the value has not
 * all arrived. The value of a refused command is skipped, so that its lines are not run as
 * commands.
 */
static bool parse_storage_command(struct parser *parser, const struct line *line, struct word rest,
				  struct request *request, char *key_space, size_t *consumed)
{
	bool is_meta = request->verb == VERB_META_SET;
	const char *error = NULL;
	uint64_t len;

	if (!word_read_number(line->words[is_meta ? 2 : 4], INT64_MAX, &len)) {
		set_reply(request, VERB_ERROR, BAD_FORMAT);
		return true;
	}
	if (is_meta)
		error = parse_meta(line, request, key_space);
	else if (!parse_storage_fields(line, request))
		error = BAD_FORMAT;
	if (error) {
		set_reply(request, VERB_ERROR, error);
	} else if (len > VALUE_MAX_BYTES) {
		request->number = is_plain_set(request);
		request->verb = VERB_OVERSIZE;
	} else if (rest.len < len + 2) {
		return false;
	} else {
		request->value = rest.at;
		request->value_len = len;
		if (memcmp(rest.at + len, "\r\n", 2) != 0)
			set_reply(request, VERB_ERROR, "CLIENT_ERROR bad data chunk\r\n");
		*consumed += len + 2;
		return true;
	}
	*parser = (struct parser){.stage = STAGE_SKIP_BYTES, .skip_bytes = len + 2};
	return true;
}

/* items, slabs and sizes list memcached's size classes. The store has none, so they are empty. */
static bool parse_stats_kind(struct word kind, struct request *request)
{
	if (word_is(kind, "reset"))
		request->verb = VERB_STATS_RESET;
	else if (word_is(kind, "settings"))
		request->verb = VERB_STATS_SETTINGS;
	else if (word_is(kind, "items") || word_is(kind, "slabs") || word_is(kind, "sizes"))
		set_reply(request, VERB_FIXED_REPLY, "END\r\n");
	else
		return false;
	return true;
}

/* Parses the arguments of a command that has no value. Returns the error reply, or NULL. */
static const char *parse_arguments(const struct line *line, struct request *request,
				   char *key_space)
{
	size_t count = line->count - request->noreply;

	if (request_has_key(request) && !parse_key(line, request))
		return BAD_FORMAT;
	switch (request->verb) {
	case VERB_META_GET:
	case VERB_META_DELETE:
	case VERB_META_ARITHMETIC:
		return parse_meta(line, request, key_space);
	case VERB_META_NOOP:
		set_reply(request, VERB_FIXED_REPLY, "MN\r\n");
		return NULL;
	case VERB_DELETE: /* old clients send a time, which must be 0 */
		if (count <= 2 || (count == 3 && word_is(line->words[2], "0")))
			return NULL;
		return "CLIENT_ERROR bad command line format.  Usage: delete <key> [noreply]\r\n";
	case VERB_INCR:
	case VERB_DECR:
		if (word_read_number(line->words[2], UINT64_MAX, &request->number))
			return NULL;
		return "CLIENT_ERROR invalid numeric delta argument\r\n";
	case VERB_TOUCH:
		return word_read_exptime(line->words[2], &request->exptime) ? NULL : BAD_EXPTIME;
	case VERB_FLUSH:
		return count == 1 || word_read_exptime(line->words[1], &request->exptime)
			       ? NULL
			       : BAD_EXPTIME;
	case VERB_STATS:
		return count == 1 || parse_stats_kind(line->words[1], request) ? NULL : UNKNOWN;
	case VERB_FIXED_REPLY:
		set_reply(request, VERB_FIXED_REPLY, "OK\r\n");
		return word_read_number(line->words[1], UINT64_MAX, &request->number) ? NULL
										      : BAD_FORMAT;
	default:
		return NULL;
	}
}

static bool has_noreply(const struct line *line, const struct command *command)
{
	return command->noreply_from > 0 && line->count > command->noreply_from &&
	       word_is(line->words[line->count - 1], "noreply");
}

/*
 * Consumes the words that come before a fetch's keys. Returns 0 if they reach LINE_MAX_BYTES, since
 * the last word may then be cut short.
 */
static size_t begin_keys(struct parser *parser, const struct line *line, const char *data,
			 struct request *request)
{
	bool is_gat = request_is_gat(request);
	struct word last = line->words[is_gat];
	size_t consumed = last.at + last.len - data;

	if (consumed == LINE_MAX_BYTES)
		return 0;
	*parser = (struct parser){.stage = STAGE_KEYS, .verb = request->verb, .needs_key = !is_gat};
	request->verb = VERB_NONE;
	if (is_gat && !word_read_exptime(last, &parser->exptime)) {
		set_reply(request, VERB_ERROR, BAD_EXPTIME);
		parser->stage = STAGE_SKIP_LINE;
	}
	return consumed;
}

/* Parses any command but a plain get. It is not inlined, so that a get avoids its stack frame. */
static __attribute__((noinline)) size_t next_command(struct parser *parser, const char *data,
						     size_t len, struct request *request,
						     char *key_space)
{
	const char *newline = memchr(data, '\n', len < LINE_MAX_BYTES ? len : LINE_MAX_BYTES);
	struct line line = {0};

	if (!newline && len < LINE_MAX_BYTES)
		return 0;
	split_words(&line, data,
		    newline ? newline - (newline > data && newline[-1] == '\r')
			    : data + LINE_MAX_BYTES);

	const struct command *command = find_command(&line);
	size_t consumed;

	request->verb = command ? command->verb : VERB_NONE;
	if (command && command->verb <= VERB_GATS &&
	    (consumed = begin_keys(parser, &line, data, request)) > 0)
		return consumed;
	if (!newline) {
		set_reply(request, VERB_FATAL_ERROR, "CLIENT_ERROR line too long\r\n");
		return LINE_MAX_BYTES;
	}
	consumed = newline + 1 - data;
	if (!command) {
		refuse_unknown(&line, request);
		return consumed;
	}
	request->noreply = has_noreply(&line, command);
	if (command->verb >= VERB_SET && command->verb <= VERB_META_SET) {
		struct word rest = {newline + 1, len - consumed};

		if (!parse_storage_command(parser, &line, rest, request, key_space, &consumed))
			return 0;
		return consumed;
	}

	const char *error = parse_arguments(&line, request, key_space);

	if (error)
		set_reply(request, VERB_ERROR, error);
	return consumed;
}

/* As in memcached, only a connection's first byte tells which protocol the client speaks. */
static __attribute__((noinline)) size_t first_command(struct parser *parser, const char *data,
						      size_t len, struct request *request,
						      char *key_space)
{
	if (len > 0 && data[0] == BINARY_MAGIC) {
		set_reply(request, VERB_BINARY,
			  "CLIENT_ERROR the binary protocol is not supported\r\n");
		return 1;
	}

	size_t consumed = next_command(parser, data, len, request, key_space);

	if (consumed > 0 && parser->stage == STAGE_FIRST_COMMAND)
		parser->stage = STAGE_COMMAND;
	return consumed;
}

static size_t skip_refused_input(struct parser *parser, const char *data, size_t len)
{
	if (parser->stage == STAGE_SKIP_LINE) {
		const char *newline = memchr(data, '\n', len);

		if (!newline)
			return len;
		parser->stage = STAGE_COMMAND;
		return newline + 1 - data;
	}
	if (len < parser->skip_bytes) {
		parser->skip_bytes -= len;
		return len;
	}
	parser->stage = STAGE_COMMAND;
	return parser->skip_bytes;
}

size_t parser_next(struct parser *parser, const char *data, size_t len, struct request *request,
		   char key_space[KEY_MAX_BYTES])
{
	static const size_t get_len = sizeof("get ") - 1;
	size_t consumed = 0;

	*request = (struct request){.verb = VERB_NONE};
	if (parser->stage <= STAGE_COMMAND) {
		if (len < get_len || memcmp(data, "get ", get_len) != 0)
			return parser->stage == STAGE_COMMAND
				       ? next_command(parser, data, len, request, key_space)
				       : first_command(parser, data, len, request, key_space);
		*parser = (struct parser){.stage = STAGE_KEYS, .verb = VERB_GET, .needs_key = true};
		consumed = get_len;
	} else if (parser->stage != STAGE_KEYS) {
		return skip_refused_input(parser, data, len);
	}
	return consumed + next_key(parser, data + consumed, len - consumed, request);
}
