/* SPDX-License-Identifier: GPL-2.0 */
/* What a first reading learns of a whole recording, and the later ones need from their start. */
#ifndef MARKREC_ANALYSIS_SURVEY_H
#define MARKREC_ANALYSIS_SURVEY_H

#include "analysis/events.h"
#include "analysis/patterns.h"
#include "perfdata/reader.h"

#define MAX_LABEL_KEYS 1024

struct stretch {
	uint64_t start;
	uint64_t end;
};

struct survey {
	struct stretch times;
	uint64_t markers;
	uint64_t samples; /* of the profile's event */
	bool has_spans; /* or else plain markers start phases */
	struct patterns *patterns;
	GPtrArray *label_keys; /* struct name */
	GArray *repairs;

	uint64_t lost_markers;
	uint64_t lost_records; /* of any kind */
	uint64_t last_marker_loss; /* a time, or 0 */
	GArray *blind; /* struct stretch, by start: samples and switches may be missing there */

	/* The time that one count of the profile's event stands for, or 0 if that is not known. */
	double ns_per_unit;
	double ns_per_sample;
};

struct surveyor;

/* The survey fills as the surveyor takes each record, and is complete once that is finished. */
struct surveyor *surveyor_new(struct survey *survey, const struct header *header,
			      const struct events *events, struct intern_table *names);
int surveyor_update(struct surveyor *surveyor, const struct record *record);
void surveyor_finish(struct surveyor *surveyor);

/* Whether a reading that knew nothing of it would have come to the same. */
bool survey_is_plain(const struct survey *survey);

void survey_release(struct survey *survey);

/* Whether it has met a loss so far, or more than that many markers without a span. */
static inline bool survey_surprises(const struct survey *survey, uint64_t markers)
{
	return survey->lost_markers || survey->lost_records ||
	       (survey->markers > markers && !survey->has_spans);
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
