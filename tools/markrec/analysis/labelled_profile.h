/* SPDX-License-Identifier: GPL-2.0 */
/* The threads' time on and off the CPU, added up by stack, by span, by its labels and by its speed. */
#ifndef MARKREC_ANALYSIS_LABELLED_PROFILE_H
#define MARKREC_ANALYSIS_LABELLED_PROFILE_H

#include "analysis/selection.h"

/* The `what` of a cost. */
struct profile_site {
	union {
		struct key key;
		struct {
			const struct stack *stack; /* or NULL */
			const struct name *comm; /* NULL while no thread works for the span */
			const char *state;
		};
	};
};

/* All the costs that had the same spans, labels and speed. */
struct profile_scope {
	enum speed speed; /* of the last of the spans; SPEED_NONE if there is none */
	GPtrArray *spans; /* struct name, innermost first */
	GArray *labels; /* struct label: those of every span around, where the innermost stands */
	GArray *costs; /* compact. COST_SAMPLE on the CPU, and COST_WAIT off it */
};

/* Labels may differ for each instance, so scopes come in batches, and an equal one may come again. */
typedef void profile_scope_fn(void *context, const struct profile_scope *scope);

/* Makes a pass. The selection's speeds must have been measured. */
int labelled_profile_read(const struct selection *selection, profile_scope_fn *take, void *context);

#endif
