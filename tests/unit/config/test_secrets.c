/* Secret and required settings: where a value may come from, and where it must never appear. */
#include "harness.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define START_ARGS "--device=net_tap0", "--address=198.18.0.2/24"
#define SECRET "hunter2"
#define MAX_FILE_BYTES 65536

struct values {
	const char *token, *user;
};

static struct gyre_setting settings[2];
static struct config fresh;
static char report[512];

static const char *check_token(const char *text)
{
	return strchr(text, '!') ? "has a bang" : NULL;
}

static void use_settings(void)
{
	settings[0] = (struct gyre_setting)GYRE_SETTING(.key = "app.token", .flag = "token",
							.type = GYRE_SETTING_TEXT,
							.offset = offsetof(struct values, token),
							.check = check_token,
							.options = GYRE_SETTING_SECRET);
	settings[1] =
		(struct gyre_setting)GYRE_SETTING(.key = "app.user", .type = GYRE_SETTING_TEXT,
						  .offset = offsetof(struct values, user));
	service.settings = settings;
	service.settings_count = RTE_DIM(settings);
	service.settings_size = sizeof(struct values);
}

static void remove_files(void)
{
	config_free(&fresh);
	unsetenv("CREDENTIALS_DIRECTORY");
	unlink("key");
	unlink("etc/key");
	unlink("etc/app.ini");
	rmdir("etc");
}

FIXTURE(.set_up = use_settings, .tear_down = remove_files);

static void save_bytes(const char *path, const char *bytes, size_t length)
{
	write_file(bytes, length);
	assert_int_equal(rename("test.ini", path), 0);
}

static void save(const char *path, const char *text)
{
	save_bytes(path, text, strlen(text));
}

static const char *token_of(const struct config *loaded)
{
	return ((const struct values *)loaded->program)->token;
}

static bool reload(void)
{
	config_free(&fresh);
	memset(report, 0, sizeof(report));

	FILE *stream = fmemopen(report, sizeof(report) - 1, "w");
	bool is_accepted = config_reload(&fresh, &config, &service, stream, stream);

	fclose(stream);
	return is_accepted;
}

TEST(check_and_help_leave_a_secret_out)
{
	CHECK("--token", SECRET);
	assert_string_equal(token_of(&config), SECRET);
	assert_contains(out, "# token is set, but is a secret, so this file lacks it");
	assert_null(strstr(out, SECRET));

	settings[0].default_value = SECRET;
	RUN("--help");
	assert_contains(out, "--token-file FILE");
	assert_contains(out, "; secret; --token)");
	assert_null(strstr(out, SECRET));
}

TEST(no_mistake_in_the_file_repeats_a_secret)
{
	static const char *const lines[] = {
		"token = \"" SECRET, "token = #" SECRET, "token = \1" SECRET,
		"token = !" SECRET,  "token " SECRET,	 "token " SECRET "==",
		"tokn = " SECRET,    SECRET "==",	 SECRET,
		"[" SECRET,	     "[" SECRET "]",	 "token = a\ntoken = " SECRET,
	};
	char text[64];

	for (size_t i = 0; i < RTE_DIM(lines); i++) {
		snprintf(text, sizeof(text), "[app]\n%s\n", lines[i]);
		CHECK_FILE(text);
		assert_refused("test.ini:");
		assert_null(strstr(err, SECRET));
	}
	CHECK_FILE("[app]\ntokn = " SECRET);
	assert_refused("unknown key \"tokn\" in [app]; did you mean token?");
}

TEST(no_mistake_in_the_flags_repeats_a_secret)
{
	static const char *const flags[][2] = {
		{"--token=", SECRET},
		{"--token" SECRET},
		{"--tokn=" SECRET},
		{"--set", "app.token:" SECRET},
		{"--set", SECRET "=="},
		{"--token", "!" SECRET},
		{"--token=a", "-" SECRET},
		{"--set=app.tokn=" SECRET},
		{"--workers", "--token=" SECRET},
		{"--config", "--set=app.token=" SECRET},
	};

	for (size_t i = 0; i < RTE_DIM(flags); i++) {
		CHECK(flags[i][0], flags[i][1]);
		assert_refused("gyre: ");
		assert_null(strstr(err, SECRET));
	}
}

TEST(a_value_may_still_look_like_a_flag)
{
	CHECK("--eal", "--log-level=debug");
	assert_accepted();
}

TEST(a_secrets_file_may_be_saved_by_any_editor)
{
	static const char *const texts[] = {SECRET, SECRET "\n", SECRET "\r\n", SECRET " \n\n",
					    "\xef\xbb\xbf" SECRET "\r\n"};

	for (size_t i = 0; i < RTE_DIM(texts); i++) {
		save("key", texts[i]);
		CHECK("--token-file=key");
		assert_accepted();
		assert_string_equal(token_of(&config), SECRET);
	}
	save("key", "\"a\" #b\r\nc\u00a0d\r\n");
	CHECK("--token-file=key");
	assert_string_equal(token_of(&config), "\"a\" #b\nc\u00a0d");
}

TEST(a_file_that_holds_no_secret_is_refused)
{
	static char large[MAX_FILE_BYTES + 1];

	CHECK_FILE("[app]\ntoken_file = key\n");
	assert_refused("test.ini:2: app.token_file: can't open /");
	CHECK("--token-file=/");
	assert_refused("can't read /: Is a directory");
	CHECK("--token=");
	assert_refused("app.token: the secret is empty");
	save("key", " \r\n");
	CHECK("--token-file=key");
	assert_refused("/key is empty");
	save_bytes("key", "\xff\xfeh\0i\0", 6);
	CHECK("--token-file=key");
	assert_refused("UTF-16");
	save("key", "!" SECRET);
	CHECK("--token-file=key");
	assert_refused("--token-file: app.token: the secret has a bang");

	memset(large, 'a', sizeof(large));
	save_bytes("key", large, MAX_FILE_BYTES);
	CHECK("--token-file=key");
	assert_accepted();
	save_bytes("key", large, sizeof(large));
	CHECK("--token-file=key");
	assert_refused("is longer than 65536 bytes");
}

TEST(a_relative_path_starts_at_the_configuration_file_and_check_keeps_its_meaning)
{
	assert_int_equal(mkdir("etc", 0700), 0);
	save("etc/key", SECRET);
	save("etc/app.ini", "[app]\ntoken_file = key\n");
	CHECK("--config=etc/app.ini");
	assert_accepted();
	assert_null(strstr(out, SECRET));
	assert_output_loads_again();
	assert_string_equal(token_of(&config), SECRET);
}

TEST(a_secret_may_be_a_systemd_credential)
{
	save("key", SECRET);
	CHECK_FILE("[app]\ntoken_file = $CREDENTIALS_DIRECTORY/key\n");
	assert_refused("LoadCredential=");
	setenv("CREDENTIALS_DIRECTORY", ".", 1);
	CHECK_FILE("[app]\ntoken_file = ${CREDENTIALS_DIRECTORY}/key\n");
	assert_output_loads_again();
	assert_string_equal(token_of(&config), SECRET);
}

TEST(a_flag_overrides_either_key_of_the_file)
{
	save("key", SECRET);
	CHECK_FILE_WITH("[app]\ntoken = other\n", "--token-file=key");
	assert_string_equal(token_of(&config), SECRET);
	CHECK_FILE_WITH("[app]\ntoken_file = missing\n", "--token=other");
	assert_string_equal(token_of(&config), "other");
	assert_null(strstr(out, "missing"));
	CHECK_FILE("[app]\ntoken = other\ntoken_file = key\n");
	assert_refused("app.token is set too; remove one");
}

TEST(a_reload_reads_a_reloadable_secret_again)
{
	settings[0].options |= GYRE_SETTING_RELOADABLE;
	save("key", "first");
	RUN(START_ARGS, "--token-file=key");
	assert_true(config.rereads_secrets);
	save("key", SECRET);
	assert_true(reload());
	assert_string_equal(token_of(&fresh), SECRET);
	unlink("key");
	assert_false(reload());

	/* Opening a pipe that has no writer would block. */
	assert_int_equal(mkfifo("key", 0600), 0);
	assert_true(reload());
	assert_string_equal(token_of(&fresh), "first");
}

TEST(a_reload_keeps_any_other_secret)
{
	save("key", "first");
	RUN(START_ARGS, "--token-file=key");
	save("key", SECRET);
	assert_true(reload());
	assert_string_equal(report, "app.token\n");
	assert_string_equal(token_of(&fresh), "first");
	unlink("key");
	assert_true(reload());
	assert_string_equal(report, "");
}

TEST(a_required_setting_names_its_key_and_flag)
{
	settings[0].options |= GYRE_SETTING_REQUIRED;
	settings[1].options |= GYRE_SETTING_REQUIRED;
	RUN("--help");
	assert_contains(out, "; required; secret");
	CHECK("--set=app.user=me");
	assert_refused(
		"app.token is required; give --token-file FILE, or set token_file under [app]");
	CHECK("--token=a", "--set=app.user=");
	assert_refused("app.user is required; give --set app.user=TEXT, or set user under [app]");
	CHECK("--token=a", "--set=app.user=me");
	assert_accepted();
}

TEST(a_table_that_misuses_the_options_is_refused)
{
	settings[1].key = "app.token_file";
	RUN("--help");
	assert_refused("needs the key or the flag of app.token_file");
	settings[1].options = GYRE_SETTING_REQUIRED;
	settings[1].default_value = "a";
	RUN("--help");
	assert_refused("is required, but has a .default_value");
	settings[1].options = GYRE_SETTING_SECRET;
	settings[1].type = GYRE_SETTING_COUNT;
	RUN("--help");
	assert_refused("is a secret, which must be a GYRE_SETTING_TEXT");
}

TEST(a_secret_that_a_later_flag_replaces_is_not_shown)
{
	CHECK("--token", SECRET, "--set=app.token=later");
	assert_int_equal(config.warning_count, 1);
	assert_string_equal(config.warnings[0], "app.token is given more than once: the last wins, "
						"and the earlier secret is dropped");
}

TEST(a_message_that_is_too_long_shows_that_it_was_cut)
{
	char flag[2000];

	snprintf(flag, sizeof(flag), "--set=app.token_file=/%01500d", 0);
	CHECK(flag);
	assert_refused("000...\n");
}
