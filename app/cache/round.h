/*
 * Runs a batch, as one or more rounds. In a round each worker runs the commands whose keys it owns,
 * at the cost of one mail. The log (see round_log.h) makes them all take effect at the same moment,
 * and a round begins only when the one before it has ended. So the connection's commands take
 * effect in the order sent.
 *
 * A fetch whose answer does not fit cuts the batch short, and it and the commands after it are run
 * again later. Other workers may have run some of those already, which is harmless for a get but
 * not for a change. So a round ends before a change that follows another worker's fetch, unless
 * that fetch's answer is known to fit. An mg counts as a change if its flags ask for one. Any other
 * mg changes only a stale item, and so cuts the batch short when it finds one.
 */
#ifndef CACHE_ROUND_H
#define CACHE_ROUND_H

#include "batch.h"

/* Runs this worker's part of the rounds in the log. Call it before running any other command. */
void rounds_catch_up(struct shard *shard);

/* Runs the batch, and finishes it now or later. */
void rounds_run(struct batch *batch);

#endif
