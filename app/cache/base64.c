/* Each group of four digits stands for three bytes. */
#include "base64.h"

#include <sodium.h>
#include <stdint.h>
#include <string.h>

static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

char *base64_write(char *out, const char *bytes, size_t len)
{
	size_t size = sodium_base64_encoded_len(len, sodium_base64_VARIANT_ORIGINAL);

	sodium_bin2base64(out, size, (const uint8_t *)bytes, len, sodium_base64_VARIANT_ORIGINAL);
	return out + size - 1;
}

/* libsodium's decoder refuses a last digit whose unused bits are not zero. This one takes it. */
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
