/* SPDX-License-Identifier: GPL-2.0 */
/* Tells slow instances from normal ones as report --slow does, for one span or for all at once. */
#ifndef MARKREC_ANALYSIS_SPEEDS_H
#define MARKREC_ANALYSIS_SPEEDS_H

#include "analysis/threshold.h"

enum speed {
	SPEED_NONE, /* the instance is not one of those that are judged */
	SPEED_NORMAL,
	SPEED_SLOW,
	SPEED_UNKNOWN, /* it is incomplete, lost records, fails the filter or has no threshold */
	SPEED_COUNT
};

struct span_speed {
	union {
		struct key key;
		const struct name *name;
	};
	bool is_judged; /* some instance of it is */
	bool has_threshold;
	uint64_t threshold;
	GArray *durations; /* while measuring, and only for a percentile */
	struct threshold above;
};

struct speeds {
	const struct trace *trace;
	const struct name
		*span; /* whose instances are judged; or NULL for those without a parent */
	struct threshold above;
	struct intern_set spans; /* struct span_speed */
	uint64_t longest_ns; /* of the judged instances */
};

/* Makes a pass. speeds_release() must follow, even after an error. */
int speeds_measure(struct speeds *speeds, struct trace *trace, const struct name *span,
		   struct threshold above);
void speeds_release(struct speeds *speeds);

/* Takes a finished instance of a later pass. */
enum speed speeds_judge(const struct speeds *speeds, const struct instance *instance);

#endif
