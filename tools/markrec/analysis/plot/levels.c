// SPDX-License-Identifier: GPL-2.0
#include "analysis/plot/levels.h"

static struct plotted_gauge *gauge_get(struct levels *levels, const struct marker *marker)
{
	for (unsigned int i = 0; i < levels->count; i++)
		if (name_is(levels->gauges[i].name, marker->text, marker->text_len))
			return &levels->gauges[i];
	if (levels->count == MAX_PLOTTED_GAUGES) {
		levels->has_more = true;
		return NULL;
	}
	levels->gauges[levels->count].name = marker_intern(levels->names, marker);
	return &levels->gauges[levels->count++];
}

static void on_marker(void *context, const struct record *record,
		      struct span_context where G_GNUC_UNUSED)
{
	const int64_t value = (int64_t)record->marker.value;
	struct levels *levels = context;
	struct plotted_gauge *gauge = record->marker.kind == PERFMARK_KIND_GAUGE ?
					      gauge_get(levels, &record->marker) :
					      NULL;
	struct level *level;

	if (!gauge)
		return;
	level = &gauge->levels[time_column(levels->times, record->time)];
	level->min = level->count ? MIN(level->min, value) : value;
	level->max = level->count ? MAX(level->max, value) : value;
	level->last = value;
	level->count++;
}

struct observer levels_observer(struct levels *levels)
{
	return (struct observer){ levels, .marker = on_marker };
}
