/* SPDX-License-Identifier: GPL-2.0 */
/* One recording under analysis. It is read once for a survey, and again for each question. */
#ifndef MARKREC_ANALYSIS_STUDY_H
#define MARKREC_ANALYSIS_STUDY_H

#include "analysis/filter.h"
#include "analysis/instance.h"
#include "analysis/stacks.h"

#define GROUP_BY_VALUE "value"

struct study_options {
	const char *event; /* the profile's, or NULL */
	const char *group_by; /* GROUP_BY_VALUE, a label's key, or NULL */
	struct filter filter;
	bool may_guess; /* the caller can take STUDY_AGAIN from its first reading */
};

/* A span's label may come after the spans and gauges inside it, which share its group. */
struct late_group {
	uint64_t ordinal;
	const struct name *group;
};

struct study {
	struct infile file;
	struct events events;
	struct survey survey;
	struct filter filter;
	struct intern_table *names;
	struct stacks stacks;
	struct machine *machine; /* of the latest reading */
	const char *group_by;
	const struct name *group_key; /* NULL unless it groups by a label */
	GArray *late_groups; /* by ordinal */
	bool is_surveyed;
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
struct place {
	struct instance *span;
	struct instance *async;
};

/* Any hook may be NULL. An instance comes as it ends, so children come before their parent. */
struct observer {
	void *context;
	unsigned int needs;
	int (*instance)(void *context, struct instance *instance);
	void (*marker)(void *context, const struct record *marker, struct place place);
	void (*sample)(void *context, const struct record *sample, const struct stack *stack,
		       struct place place);
};

/* study_close() must follow, even after an error. */
int study_open(struct study *study, const char *input, const struct study_options *options);
void study_close(struct study *study);

/* The reading was also the survey, and guessed that wrong: forget what it gave, and read again. */
#define STUDY_AGAIN 2

/* Functions and stacks last until the next reading. */
int study_read(struct study *study, const struct observer *observer);

/* If no span has the name, it says so and lists some that there are. */
int study_require_span(struct study *study, const struct name *name);

/* Whether --keep-slow chose what is in the file. */
static inline bool study_is_selection(const struct study *study)
{
	return study->file.header->keep_rules->len;
}

/* The one that a label, a gauge or a wait belongs to, or NULL. */
static inline struct instance *place_innermost(struct place place)
{
	return place.span ? place.span : place.async;
}

/* The innermost span with that name that the place is in, or NULL. */
static inline struct instance *place_within(struct place place, const struct name *name)
{
	struct instance *found = instance_within(place.span, name);

	return found ? found : instance_within(place.async, name);
}

#endif
