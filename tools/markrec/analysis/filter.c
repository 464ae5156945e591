// SPDX-License-Identifier: GPL-2.0
#include <errno.h>

#include "analysis/filter.h"
#include "base/array.h"
#include "base/clock.h"
#include "base/diagnostic.h"

static uint64_t bound_time(struct time_bound bound, struct time_range recording, uint64_t otherwise)
{
	switch (bound.kind) {
	case BOUND_ABSOLUTE:
		return bound.ns;
	case BOUND_RELATIVE:
		return recording.start + bound.ns;
	case BOUND_SHARE:
		return recording.start +
		       (uint64_t)(bound.share * (double)(recording.end - recording.start + 1));
	default:
		return otherwise;
	}
}

int filter_resolve(struct filter *filter, struct time_range recording)
{
	const struct time_range window = { bound_time(filter->from, recording, 0),
					   bound_time(filter->until, recording, UINT64_MAX) };

	filter->window = window;
	if (window.start >= window.end)
		return fail(-EINVAL, "--time ends before it starts");
	if (window.start <= recording.end && window.end > recording.start)
		return 0;

	note("--time lies outside the recording, which runs from %.6f to %.6f",
	     (double)recording.start / NSEC_PER_SEC, (double)recording.end / NSEC_PER_SEC);
	suggest("times from its start, as in --time +0.5s,+2s");
	return -EINVAL;
}

static bool is_listed(const GArray *ids, uint32_t wanted)
{
	if (!ids)
		return true;
	array_for_each(const uint32_t, id, ids)
		if (*id == wanted)
			return true;
	return false;
}

bool filter_lists(const struct filter *filter, uint32_t pid, uint32_t tid)
{
	return is_listed(filter->pids, pid) && is_listed(filter->tids, tid);
}

bool filter_is_set(const struct filter *filter)
{
	return filter->pids || filter->tids || filter->from.kind || filter->until.kind;
}
