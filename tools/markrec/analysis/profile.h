/* SPDX-License-Identifier: GPL-2.0 */
/* Ranks the samples and waits among a set of charges. */
#ifndef MARKREC_ANALYSIS_PROFILE_H
#define MARKREC_ANALYSIS_PROFILE_H

#include "analysis/costs.h"
#include "analysis/stacks.h"

struct hot_function {
	union {
		struct key key;
		const struct function *function;
	};
	uint64_t samples;
	uint64_t self; /* in the event's units */
	uint64_t inclusive;
	const struct cost *last_seen;
};

struct profile {
	struct intern_set functions; /* struct hot_function, by their own weight */
	uint64_t weight;
};

void profile_init(struct profile *profile, const GArray *costs);
void profile_release(struct profile *profile);

/* Stacks that read alike are one path. */
struct path {
	char *text;
	uint64_t count;
	uint64_t amount;
};

/* These return a GPtrArray of struct path, the heaviest first. */
GPtrArray *profile_callers(const GArray *costs, const struct function *function);
GPtrArray *profile_waits(const GArray *costs);

/* Where a COST_WAIT waited: its stack, or else its span. For g_free(). */
char *wait_describe(const struct cost *wait);

#endif
