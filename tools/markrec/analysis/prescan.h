/* SPDX-License-Identifier: GPL-2.0 */
/* What a first reading learns of a whole recording, and the later ones need from their start. */
#ifndef MARKREC_ANALYSIS_PRESCAN_H
#define MARKREC_ANALYSIS_PRESCAN_H

#include "analysis/event_roles.h"
#include "analysis/templates.h"
#include "perfdata/reader.h"

#define MAX_LABEL_KEYS 1024

struct time_range {
	uint64_t start;
	uint64_t end;
};

struct prescan {
	struct time_range times;
	uint64_t markers;
	uint64_t samples; /* of the profile's event */
	bool has_spans; /* or else plain markers start phases */
	struct templates *templates;
	GPtrArray *label_keys; /* struct name */
	GArray *fixups;

	uint64_t lost_markers;
	uint64_t lost_records; /* of any kind */
	uint64_t last_marker_loss; /* a time, or 0 */
	GArray *lost_windows; /* struct time_range, by start: samples and switches may be missing there */

	/* The time that one count of the profile's event stands for, or 0 if that is not known. */
	double ns_per_unit;
	double ns_per_sample;
};

struct prescanner;

/* The survey fills as the surveyor takes each record, and is complete once that is finished. */
struct prescanner *prescanner_new(struct prescan *prescan, const struct header *header,
				  const struct event_roles *events, struct intern_table *names);
int prescanner_update(struct prescanner *prescanner, const struct record *record);
void prescanner_finish(struct prescanner *prescanner);

/* Whether a reading that knew nothing of it would have come to the same. */
bool prescan_is_plain(const struct prescan *prescan);

void prescan_release(struct prescan *prescan);

/* Whether it has met a loss so far, or more than that many markers without a span. */
static inline bool prescan_surprises(const struct prescan *prescan, uint64_t markers)
{
	return prescan->lost_markers || prescan->lost_records ||
	       (prescan->markers > markers && !prescan->has_spans);
}

/* Stock perf has one ring for everything, so any loss may be of markers. */
static inline bool record_loses_markers(const struct record *record, const struct header *header)
{
	return record->kind == RECORD_LOST && (record->lost.markers || !header->by_markrec);
}

/* The length of the key in a label marker's text. */
static inline size_t label_key_len(const struct marker *marker)
{
	return marker->kind == PERFMARK_KIND_LABEL ? MIN(marker->value, marker->text_len) :
						     marker->text_len;
}

#endif
