/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the one instance that the user means. */
#ifndef MARKREC_ANALYSIS_WATERFALL_CHOICE_H
#define MARKREC_ANALYSIS_WATERFALL_CHOICE_H

#include "analysis/trace.h"

struct instance_query {
	const char *name; /* its bytes, or else as a terminal shows them */
	bool has_value;
	uint64_t value;
	struct time_range start; /* it began in this range, unless the end is 0 */
};

/* The slowest instance that matches. An incomplete one is chosen only if all are. */
struct choice {
	struct instance *instance;
	uint64_t matches;
	uint64_t incomplete; /* among the matches */
	uint64_t longest_ns; /* among the matches, even if it is incomplete */
};

/* If nothing matches, it says what there is. choice_release() must follow in any case. */
int choice_make(struct choice *choice, struct trace *trace, const struct instance_query *query);
void choice_release(struct choice *choice);

#endif
