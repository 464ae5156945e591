/* SPDX-License-Identifier: GPL-2.0 */
/* Ranks the functions, callers and off-CPU waits in a set of costs. */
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

/* Where some samples were called from, or where some waits were. */
struct site {
	union {
		struct key key;
		struct {
			const struct call_path *path;
			const struct name *span; /* for waits without a stack */
		};
	};
	uint64_t count;
	uint64_t amount;
};

/* These return a GPtrArray of struct site, the heaviest first. */
GPtrArray *profile_callers(const GArray *costs, const struct function *function,
			   struct stacks *stacks);
GPtrArray *profile_waits(const GArray *costs);

#endif
