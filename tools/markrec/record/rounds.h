/* SPDX-License-Identifier: GPL-2.0 */
/* When to end a round, which lets readers sort and release what came before the previous round. */
#ifndef MARKREC_RECORD_ROUNDS_H
#define MARKREC_RECORD_ROUNDS_H

#include "perfdata/writer.h"

struct rounds {
	uint64_t started; /* on perf's clock */
	uint64_t offset;
	unsigned int empty;
};

/* To be called after a pass over all rings. No marker older than the watermark is still to come. */
int rounds_update(struct rounds *rounds, struct writer *writer, uint64_t watermark);

#endif
