/* SPDX-License-Identifier: GPL-2.0 */
/* One pass over a recording. It makes an instance of each span that the matcher finds. */
#ifndef MARKREC_ANALYSIS_REPLAY_H
#define MARKREC_ANALYSIS_REPLAY_H

#include "analysis/filter.h"
#include "analysis/history.h"
#include "analysis/labels.h"
#include "analysis/prescan.h"

struct replay {
	/* The caller sets these, and the matcher's header and names, before replay_start(). */
	struct pass pass;
	struct labeller labeller;
	struct matcher matcher;
	const struct event_roles *events;
	const struct prescan *prescan; /* it may be under way */
	const struct filter *filter;
	struct machine *machine;
	struct stacks *stacks;
	struct history *history; /* or NULL */
	bool is_grouped;

	bool has_spans; /* or else plain markers start phases */
	GHashTable *processes; /* by pid, for their phases */
	unsigned int next_lost_window;
};

void replay_start(struct replay *replay);
void replay_update(struct replay *replay, const struct record *record);

/* What the thread is working on now. */
struct span_context replay_context(struct replay *replay, uint32_t tid);

/* Closes the spans that are still open, and returns the pass's first error. */
int replay_finish(struct replay *replay);

#endif
