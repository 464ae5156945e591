/* SPDX-License-Identifier: GPL-2.0 */
/* What a thread has used so far. A span gets the difference between two readings. */
#ifndef MARKREC_ANALYSIS_METER_H
#define MARKREC_ANALYSIS_METER_H

#include "analysis/instance.h"
#include "perfdata/decode.h"

struct meter {
	uint64_t time;
	enum time_part state;
	uint64_t parts[PART_UNATTENDED];
	struct perfmark_counters counters; /* at its last marker */
};

void meter_advance(struct meter *meter, uint64_t time);

/* Takes each of the thread's switches, samples and markers. */
void meter_update(struct meter *meter, const struct record *record);

/* For a reading that is not at a marker. */
static inline void meter_forget_counters(struct meter *meter)
{
	meter->counters.count = 0;
}

void meter_charge_times(const struct meter *from, const struct meter *to,
			struct instance *instance);
void meter_charge_counts(const struct meter *from, const struct meter *to,
			 struct instance *instance);

#endif
