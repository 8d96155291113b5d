/* The message that explains why start-up failed: one sentence with the cause and the fix. */
#ifndef GYRE_BASE_ERROR_H
#define GYRE_BASE_ERROR_H

#include "base/format.h"

struct error {
	char text[512];
};

/* Formats the message and returns code, which is a negative errno. */
__attribute__((format(printf, 3, 4))) static inline int error_set(struct error *error, int code,
								  const char *format, ...)
{
	va_list args;

	va_start(args, format);
	format_message(error->text, sizeof(error->text), format, args);
	va_end(args);
	return code;
}

#endif
