/*
 * A query is one question to Linux's resolver. Its thread cannot be interrupted and may outlive the
 * worker, so queries lie in a table that belongs to the process.
 */
#ifndef GYRE_RESOLVE_QUERY_H
#define GYRE_RESOLVE_QUERY_H

#include <gyre/resolve.h>

#include <stdatomic.h>

#define MAX_PROCESS_QUERIES 1024U

struct name_query {
	atomic_uint state;
	int family; /* AF_INET, AF_INET6 or AF_UNSPEC */
	char name[GYRE_HOST_NAME_SIZE];
	int status;
	struct gyre_addresses found;
	bool has_more; /* the name has more addresses than found can hold */
};

/* These are for the worker. name_query_claim() returns NULL if the table is full. */
struct name_query *name_query_claim(const char name[GYRE_HOST_NAME_SIZE], int family);
bool name_query_is_finished(const struct name_query *query);

/* Gives the query up. One that is not finished becomes free when it is. */
void name_query_release(struct name_query *query);

/*
 * system.c. Runs in a job on the blocking pool, and must lead to one name_query_finish(), at once
 * or later.
 */
void name_query_ask(struct name_query *query);

/* Any thread. These give the answer. status is 0, -ENOENT or -EREMOTEIO. */
void name_query_add(struct name_query *query, struct gyre_addr addr);
void name_query_finish(struct name_query *query, int status);

#endif
