/* Each group of four digits stands for three bytes. */
#include "base64.h"

#include <stdint.h>
#include <string.h>

static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

char *base64_write(char *out, const char *bytes, size_t len)
{
	for (size_t start = 0; start < len; start += 3) {
		uint32_t group = 0;

		for (size_t i = start; i < start + 3; i++)
			group = group << 8 | (i < len ? (uint8_t)bytes[i] : 0);
		for (size_t i = 0; i < 4; i++)
			*out++ = start + i <= len ? digits[group >> (18 - 6 * i) & 63] : '=';
	}
	return out;
}

size_t base64_read(const char *text, size_t len, char *out)
{
	uint32_t bits = 0, bit_count = 0;
	size_t written = 0;

	if (len == 0 || len % 4 != 0)
		return 0;
	if (text[len - 1] == '=')
		len -= text[len - 2] == '=' ? 2 : 1;
	for (size_t i = 0; i < len; i++) {
		const char *digit = memchr(digits, text[i], sizeof(digits) - 1);

		if (!digit)
			return 0;
		bits = bits << 6 | (uint32_t)(digit - digits);
		bit_count += 6;
		if (bit_count >= 8) {
			bit_count -= 8;
			out[written++] = (char)(bits >> bit_count);
		}
	}
	return written;
}
