/*
 * A program's own settings. Each one is a key for the configuration file and for --set, and may
 * also have a flag. Gyre checks the values and stores them in a struct that the program defines,
 * which every worker reads through gyre_worker_settings(). A mistake in the table of settings ends
 * the program with a message that names the setting.
 */
#ifndef GYRE_SETTING_H
#define GYRE_SETTING_H

#include <gyre/types.h>

/* Each type's comment gives the C type of its field, and examples of its text. */
enum gyre_setting_type {
	GYRE_SETTING_BOOL = 1, /* bool: yes, no, on, off, true, false, 1, 0 */
	GYRE_SETTING_COUNT,    /* uint64_t: 100, 64k */
	GYRE_SETTING_SIZE,     /* uint64_t, in bytes: 512, 64k, 64 KiB */
	GYRE_SETTING_DURATION, /* uint64_t, in microseconds: 200us, 5 ms, 1.5s */
	GYRE_SETTING_TEXT,     /* const char *, which Gyre owns; no control characters but tabs */
	GYRE_SETTING_CHOICE,   /* unsigned int: an index into choices */
	GYRE_SETTING_ADDR,     /* struct gyre_addr: 198.18.0.1, 198.18.0.1:80, [fd00::1]:80 */
	GYRE_SETTING_LIST,     /* struct gyre_setting_list: a, b (the key may be repeated) */
	GYRE_SETTING_TEXTS,    /* the same, but each value is one item, even if it has commas */
};

/* Gyre owns the items. None is empty, or starts or ends with a blank. */
struct gyre_setting_list {
	const char *const *items;
	size_t count;
};

/* The most items that a list may have. */
#define GYRE_SETTING_LIST_MAX 4096

struct gyre_setting {
	size_t size;

	/* "section.key" in lower case. Gyre's own sections, such as tcp, are not allowed. */
	const char *key;
	const char *flag; /* optional: "demo" gives --demo VALUE, or for a bool --demo[=VALUE] */
	const char *help; /* one line, for --help */

	enum gyre_setting_type type;
	size_t offset;		   /* of the field in the program's struct */
	const char *default_value; /* written as in the file; NULL leaves the field zero */

	/*
	 * The range of a count, size or duration, where a max of 0 means 2^63 - 1. For a list, max
	 * limits the number of items. A field without a default stays zero even if min is higher.
	 */
	uint64_t min, max;
	const char *const *choices; /* the words of a choice, followed by NULL */

	/*
	 * Optionally checks a text, or each item of a list. Returns NULL, or the problem in words
	 * that can follow the text, such as "has no port". Gyre adds the file and the line.
	 */
	const char *(*check)(const char *text);

	uint64_t options; /* any of the GYRE_SETTING_ bits below, or 0 */
};

/*
 * Lets SIGHUP change the setting. A reload fills a new struct, and frees the previous one once no
 * callback can be using it, so copy any part of such a setting that you keep. The texts and lists
 * of the other settings stay valid until gyre_main() returns, and so does the struct that
 * gyre_worker_settings() returned in on_worker_start. A job keeps the struct that
 * gyre_thread_settings() first returned to it.
 *
 * On a reload, check_settings must accept both the file as it stands and the mixture of the file's
 * reloadable settings with the running values of the others.
 */
#define GYRE_SETTING_RELOADABLE UINT64_C(1)

/*
 * Marks a text as a secret, which Gyre never prints, and wipes when it frees it. A secret can't be
 * empty. It also gets the key KEY_file, and the flag FLAG-file if it has a flag. Those name a file
 * of up to 64 KiB that holds the value, which may then have several lines. The words that check and
 * check_settings return are printed, so keep the secret out of them.
 */
#define GYRE_SETTING_SECRET UINT64_C(2)

/*
 * The program does not start unless the file or a flag gives a value, and a text or a list is not
 * empty. Such a setting has no default_value.
 */
#define GYRE_SETTING_REQUIRED UINT64_C(4)

/*
 * A short form of a flag, for gyre_service.short_flags. The flag may be the program's or Gyre's,
 * but not a secret's. With {'m', "memory", "MiB"}, both -m 64 and -m64 mean --memory 64MiB.
 */
struct gyre_short_flag {
	char letter;	  /* any letter but h, which is for --help */
	const char *flag; /* without its dashes */
	const char *unit; /* optional; is added to a size or a duration that has none */
};

/* Makes one element of gyre_service.settings. */
#ifndef __cplusplus
#define GYRE_SETTING(...)                                        \
	{                                                        \
		.size = sizeof(struct gyre_setting), __VA_ARGS__ \
	}
#endif

#endif
