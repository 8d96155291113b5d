/* Makes /readyz fail while a root can't be served. */
#ifndef HTTPD_READINESS_H
#define HTTPD_READINESS_H

#include <gyre/types.h>

/* Call this from one worker's on_worker_start. It fails as gyre_timer_every() does. */
int readiness_start(struct gyre_worker *worker);

#endif
