/* SPDX-License-Identifier: GPL-2.0 */
/* Holds finished instances until the history reaches BLAME_LOOKAHEAD_NS beyond them. */
#ifndef MARKREC_ANALYSIS_LOOKAHEAD_H
#define MARKREC_ANALYSIS_LOOKAHEAD_H

#include "analysis/instance.h"

struct lookahead {
	void (*take)(void *context, const struct instance *instance, void *data);
	void *context;
	uint64_t longest_ns; /* of any instance that may be added */
	uint64_t pin; /* for the observer; it starts as UINT64_MAX */
	GQueue held;
};

void lookahead_add(struct lookahead *lookahead, struct instance *instance, void *data,
		   uint64_t now);

/* Hands on the instances that are due. After a pass, call it with UINT64_MAX. */
void lookahead_advance(struct lookahead *lookahead, uint64_t now);

#endif
