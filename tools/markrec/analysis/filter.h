/* SPDX-License-Identifier: GPL-2.0 */
/* The part of a recording that a reader is asked about. */
#ifndef MARKREC_ANALYSIS_FILTER_H
#define MARKREC_ANALYSIS_FILTER_H

#include "analysis/prescan.h"

enum bound_kind {
	BOUND_NONE,
	BOUND_ABSOLUTE,
	BOUND_RELATIVE, /* to the recording's start */
	BOUND_SHARE, /* of its length */
};

struct time_bound {
	enum bound_kind kind;
	uint64_t ns;
	double share;
};

struct filter {
	GArray *pids; /* uint32_t, or NULL for any */
	GArray *tids;
	struct time_bound from;
	struct time_bound until;
	struct time_range window; /* from filter_resolve() */
};

/* Refuses a window that misses the recording. */
int filter_resolve(struct filter *filter, struct time_range recording);
bool filter_lists(const struct filter *filter, uint32_t pid, uint32_t tid);
bool filter_is_set(const struct filter *filter);

static inline bool filter_admits(const struct filter *filter, uint32_t pid, uint32_t tid,
				 uint64_t time)
{
	return time >= filter->window.start && time < filter->window.end &&
	       ((!filter->pids && !filter->tids) || filter_lists(filter, pid, tid));
}

#endif
