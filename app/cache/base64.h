/* Base64 with padding (RFC 4648, section 4), in which meta commands carry binary keys. */
#ifndef CACHE_BASE64_H
#define CACHE_BASE64_H

#include <stddef.h>

/* Writes the text and a NUL, and returns a pointer to that NUL. */
char *base64_write(char *out, const char *bytes, size_t len);

/* Returns the number of bytes written to out, which is below len, or 0 if the text is invalid. */
size_t base64_read(const char *text, size_t len, char *out);

#endif
