/*
 * The reason that a program gives for failing /readyz. Its worker writes it and any thread reads
 * it. The worker fills the spare one of two copies and then switches, so neither waits for the
 * other.
 */
#ifndef GYRE_WORKER_UNREADY_H
#define GYRE_WORKER_UNREADY_H

#include <gyre/worker.h>

#include <stdatomic.h>

#define UNREADY_SIZE (GYRE_UNREADY_REASON_MAX + 1)

/* It starts zeroed, which means ready. */
struct unready {
	atomic_uint version; /* its lowest bit chooses the copy that is in force */
	atomic_char copies[2][UNREADY_SIZE];
};

/* Only the worker may call this. A NULL reason means ready. */
void unready_set(struct unready *unready, const char *reason);

/* Copies the reason. Returns false if there is none. */
bool unready_get(const struct unready *unready, char reason[UNREADY_SIZE]);

#endif
