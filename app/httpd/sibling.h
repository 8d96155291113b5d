/* A sibling is a compressed copy that lies beside its file, such as app.js.br beside app.js. */
#ifndef HTTPD_SIBLING_H
#define HTTPD_SIBLING_H

#include "disk.h"

/* These block. This one returns a CODING_BIT() for each sibling that may stand for the version. */
unsigned int siblings_find(struct location location, const struct version *original);

/* As disk_open(), but gives -ESTALE if the sibling may not stand for the original's version. */
int sibling_open(struct location location, const struct version *original, struct version *version);

/*
 * Returns the coding of the sibling to send, or CODING_IDENTITY for none. may_gzip says that the
 * server could compress the file itself, which a client may prefer to a sibling.
 */
static inline enum coding sibling_choose(const struct accepted *accepted, unsigned int siblings,
					 bool may_gzip)
{
	enum coding coding =
		accepted_choose(accepted, siblings | (may_gzip ? CODING_BIT(CODING_GZIP) : 0));

	return siblings & CODING_BIT(coding) ? coding : CODING_IDENTITY;
}

#endif
