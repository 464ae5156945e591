// SPDX-License-Identifier: GPL-2.0
#include <errno.h>

#include "analysis/threshold.h"
#include "base/array.h"
#include "base/diagnostic.h"

#define DEFAULT_PERCENTILE 99

/* A tail-sampled recording has no percentiles, so the default is the threshold of its rule. */
bool threshold_settle(const struct trace *trace, const char *span, struct threshold *above)
{
	if (above->ns)
		return true;
	if (!trace_is_tail_sampled(trace)) {
		above->percent = above->percent > 0 ? above->percent : DEFAULT_PERCENTILE;
		return true;
	}

	array_for_each(const struct keep_rule, kept, trace->file.header->keep_rules)
		if (!strcmp(kept->span, span) && above->percent <= 0)
			above->ns = kept->above_ns;
	return above->ns;
}

int threshold_require(const struct trace *trace, const char *span, struct threshold *above)
{
	if (threshold_settle(trace, span, above))
		return 0;
	note("%s is tail-sampled (--keep-slow), so its percentiles are not the run's",
	     trace->file.name);
	suggest("--above with a time, such as 5ms");
	return -EINVAL;
}
