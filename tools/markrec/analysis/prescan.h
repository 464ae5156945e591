/* SPDX-License-Identifier: GPL-2.0 */
/* What a first pass learns of a whole recording, and later passes need from their start. */
#ifndef MARKREC_ANALYSIS_PRESCAN_H
#define MARKREC_ANALYSIS_PRESCAN_H

#include "analysis/event_roles.h"
#include "analysis/templates.h"
#include "spans/matcher.h"

#define MAX_LABEL_KEYS 1024

struct time_range {
	uint64_t start;
	uint64_t end;
};

/* For sorting by start. */
int time_range_compare(const void *left, const void *right);

struct prescan {
	struct time_range times;
	uint64_t markers;
	uint64_t samples; /* of the profile's event */
	double mean_period; /* of those samples; 0 if their periods are all the same */
	bool has_spans; /* or else plain markers start phases */
	struct templates *templates;
	GPtrArray *label_keys; /* struct name */
	struct hindsight hindsight;
	bool is_complete;

	uint64_t lost_markers;
	uint64_t lost_records; /* of any kind */
	GArray *lost_windows; /* by start: samples and switches may be missing in each range */

	/* The time that one count of the profile's event stands for, or 0 if that is not known. */
	double ns_per_unit;
	double ns_per_sample;
};

struct prescanner;

/*
 * The prescanner fills in the prescan as it takes each record, and completes it when it finishes.
 */
struct prescanner *prescanner_new(struct prescan *prescan, const struct header *header,
				  const struct event_roles *events, struct intern_table *names);
int prescanner_update(struct prescanner *prescanner, const struct record *record);
void prescanner_finish(struct prescanner *prescanner);

/* Whether a pass without the prescan's results would have given the same instances. */
bool prescan_is_plain(const struct prescan *prescan);

void prescan_release(struct prescan *prescan);

/* Whether the prescan has met a loss so far, or more than that many markers without a span. */
static inline bool prescan_needs_hindsight(const struct prescan *prescan, uint64_t markers)
{
	return prescan->lost_markers || prescan->lost_records ||
	       (prescan->markers > markers && !prescan->has_spans);
}

#endif
