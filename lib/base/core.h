/* What every layer of one worker shares. */
#ifndef GYRE_BASE_CORE_H
#define GYRE_BASE_CORE_H

#include "base/counters.h"
#include "base/mempool.h"
#include "base/room.h"
#include "base/roster.h"
#include "base/txq.h"
#include "base/wheel.h"

#include <gyre/types.h>

struct core {
	uint64_t now_us; /* read once a turn */
	enum worker_phase phase;
	struct gyre_worker *worker; /* only to hand to callbacks */
	struct inbox *inbox;
	struct rte_mempool *packets;
	struct list attachments; /* the mbufs that point into a gyre_buf, oldest first */
	struct placement placement;
	struct rooms rooms;
	struct counters counters;
	struct txq txq;
	struct wheel wheel;
};

#endif
