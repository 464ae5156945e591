/* SPDX-License-Identifier: GPL-2.0 */
/* Chooses single records by their task, their time and the span that they lie in. */
#ifndef MARKREC_ANALYSIS_RECORD_FILTER_H
#define MARKREC_ANALYSIS_RECORD_FILTER_H

#include "analysis/trace.h"

struct record_filter;

/* Applies the trace's filter. With a span's name, the trace's prescan must be complete. */
struct record_filter *record_filter_new(struct trace *trace, const struct name *span);

/* Returns an error if the spans could not be followed. */
int record_filter_free(struct record_filter *filter);

/* Takes every record of the trace, in order. Losses pass, since what was lost might have. */
bool record_filter_admits(struct record_filter *filter, const struct record *record);

#endif
