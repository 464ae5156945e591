/* SPDX-License-Identifier: GPL-2.0 */
/* The random sample of normal instances. It is drawn at the begin, so no duration can bias it. */
#ifndef MARKREC_RECORD_KEEP_BASELINE_H
#define MARKREC_RECORD_KEEP_BASELINE_H

#include "perfdata/header.h"

struct baseline {
	GArray *rules; /* struct keep_rule */
	double share; /* or 0, for one that falls as instances come */
	GRand *random;
	uint64_t *until_draw; /* for each rule, how many instances come before the next drawn one */
	uint64_t *earlier; /* for each rule, its normal instances before the last restart */
};

void baseline_init(struct baseline *baseline, GArray *rules, double share);
void baseline_release(struct baseline *baseline);

/* A falling share starts high again. */
void baseline_restart(struct baseline *baseline);

/* Takes the begin of an instance of the rule with that index. Returns whether it is drawn. */
bool baseline_draw(struct baseline *baseline, uint32_t rule);

/* Takes it only if it is not drawn, and returns whether it did. */
static inline bool baseline_pass_over(struct baseline *baseline, uint32_t rule)
{
	if (!baseline->until_draw[rule])
		return false;
	baseline->until_draw[rule]--;
	return true;
}

/* Undoes baseline_pass_over(). */
static inline void baseline_take_back(struct baseline *baseline, uint32_t rule)
{
	baseline->until_draw[rule]++;
}

#endif
