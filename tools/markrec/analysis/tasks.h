/* SPDX-License-Identifier: GPL-2.0 */
/* The recorded threads' names and mappings, as they stood at the last record given. */
#ifndef MARKREC_ANALYSIS_TASKS_H
#define MARKREC_ANALYSIS_TASKS_H

#include "symbols/space.h"

struct tasks;

struct tasks *tasks_new(const struct header *header);
void tasks_free(struct tasks *tasks);

/* Takes every record, in time order. */
void tasks_update(struct tasks *tasks, const struct record *record);

const char *tasks_comm(struct tasks *tasks, const struct record *record);

/* Where a sample was taken. */
struct location tasks_locate(struct tasks *tasks, const struct record *sample);

/* Walks a sample's stack from the innermost frame. Start with a zeroed struct, one walk at a time. */
struct frames {
	uint64_t index;
	bool in_kernel;
};

bool tasks_next_frame(struct tasks *tasks, const struct record *sample, struct frames *frames,
		      struct location *location);

#endif
