/* Formatting a message for people into a buffer of fixed size. */
#ifndef GYRE_BASE_FORMAT_H
#define GYRE_BASE_FORMAT_H

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define CUT_MARK "..."

/* Like vsnprintf(), but a message that does not fit ends in CUT_MARK. */
__attribute__((format(printf, 3, 0))) static inline void
format_message(char *text, size_t size, const char *format, va_list args)
{
	if (vsnprintf(text, size, format, args) >= (int)size)
		memcpy(text + size - sizeof(CUT_MARK), CUT_MARK, sizeof(CUT_MARK));
}

#endif
