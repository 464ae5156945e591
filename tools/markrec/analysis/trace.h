/* SPDX-License-Identifier: GPL-2.0 */
/* One recording under analysis. It is read once for a survey, and again for each question. */
#ifndef MARKREC_ANALYSIS_TRACE_H
#define MARKREC_ANALYSIS_TRACE_H

#include "analysis/filter.h"
#include "analysis/instance.h"
#include "analysis/stacks.h"

#define GROUP_BY_VALUE "value"

struct trace_options {
	const char *event; /* the profile's, or NULL */
	const char *group_by; /* GROUP_BY_VALUE, a label's key, or NULL */
	struct filter filter;
	bool may_guess; /* the caller can take TRACE_AGAIN from its first reading */
};

/* A span's label may come after the spans and gauges inside it, which share its group. */
struct late_group {
	uint64_t ordinal;
	const struct name *group;
};

struct trace {
	struct infile file;
	struct event_roles events;
	struct prescan prescan;
	struct filter filter;
	struct intern_table *names;
	struct stacks stacks;
	struct machine *machine; /* of the latest reading */
	const char *group_by;
	const struct name *group_key; /* NULL unless it groups by a label */
	GArray *late_groups; /* by ordinal */
	bool is_prescanned;
	bool is_damaged; /* then the figures are of what could be read */
};

enum observer_need {
	NEED_FUNCTIONS = 1 << 0, /* a charge for each sample, to its function */
	NEED_STACKS = 1 << 1, /* the same, to its whole stack */
	NEED_WAITS = 1 << 2, /* a charge for each time that a thread blocks */
	NEED_LABELS = 1 << 3,
	NEED_CONTENTS = 1 << 4, /* charges for the spans, labels and plain markers inside */
	NEED_EVERYTHING = 1 << 5, /* whatever the filter says */
};

/* What a thread is working on. Either may be NULL. */
struct span_context {
	struct instance *span;
	struct instance *async;
};

/* Any hook may be NULL. An instance comes as it ends, so children come before their parent. */
struct observer {
	void *context;
	unsigned int needs;
	int (*instance)(void *context, struct instance *instance);
	void (*marker)(void *context, const struct record *marker, struct span_context where);
	void (*sample)(void *context, const struct record *sample, const struct stack *stack,
		       struct span_context where);
};

/* trace_close() must follow, even after an error. */
int trace_open(struct trace *trace, const char *input, const struct trace_options *options);
void trace_close(struct trace *trace);

/* The reading was also the survey, and guessed that wrong: forget what it gave, and read again. */
#define TRACE_AGAIN 2

/* Functions and stacks last until the next reading. */
int trace_replay(struct trace *trace, const struct observer *observer);

/* If no span has the name, it says so and lists some that there are. */
int trace_require_span(struct trace *trace, const struct name *name);

/* Whether --keep-slow chose what is in the file. */
static inline bool trace_is_tail_sampled(const struct trace *trace)
{
	return trace->file.header->keep_rules->len;
}

/* The one that a label, a gauge or a wait belongs to, or NULL. */
static inline struct instance *span_context_innermost(struct span_context where)
{
	return where.span ? where.span : where.async;
}

/* The innermost span with that name that the place is in, or NULL. */
static inline struct instance *span_context_within(struct span_context where,
						   const struct name *name)
{
	struct instance *found = instance_within(where.span, name);

	return found ? found : instance_within(where.async, name);
}

#endif
