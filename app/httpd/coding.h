/* Content codings, and the choice among them by Accept-Encoding (RFC 9110 12.5.3). */
#ifndef HTTPD_CODING_H
#define HTTPD_CODING_H

#include <gyre/http_text.h>

/* Of two codings that a client likes equally, the later one is chosen. */
enum coding {
	CODING_IDENTITY,
	CODING_GZIP,
	CODING_BROTLI,
	CODING_COUNT,
};

#define CODING_BIT(coding) (1u << (coding))
#define CODING_SUFFIX_MAX 3

/* What a client accepts. It starts zeroed. */
struct accepted {
	/* In thousandths. The last one is that of "*". */
	uint16_t weights[CODING_COUNT + 1];
	uint8_t listed; /* a CODING_BIT() for each weight that was given */
};

/* Return the name for Content-Encoding, and the ending of a file that has the coding. */
const char *coding_name(enum coding coding);
const char *coding_suffix(enum coding coding);

/* Reads the value of one Accept-Encoding header. */
void accepted_add(struct accepted *accepted, struct gyre_http_text list);

/* available has a CODING_BIT() for each choice. Without an acceptable one, it gives identity. */
enum coding accepted_choose(const struct accepted *accepted, unsigned int available);

#endif
