/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One recording under analysis.
 *
 * In: a perf.data file, and the options that choose a part of it.
 * Out: instances of spans, with their costs, for observers. The other headers here are such
 * observers: each answers one question with plain structs.
 * Called by: cmd/, which opens the trace, and output/, which asks the questions.
 *
 * A prescan reads the file first, for what a streaming pass cannot know in time. Each later pass
 * holds only the open spans in memory.
 */
#ifndef MARKREC_ANALYSIS_TRACE_H
#define MARKREC_ANALYSIS_TRACE_H

#include "analysis/filter.h"
#include "analysis/group_keys.h"
#include "analysis/observer.h"
#include "analysis/prescan.h"
#include "perfdata/infile.h"

#define MAX_ROWS 250000

struct trace_options {
	const char *given_input; /* from -i, or NULL */
	const char *event; /* the profile's, or NULL */
	GPtrArray *group_by; /* each --group-by as it was typed, or NULL */
	struct filter filter;
	struct redactor *redactor; /* or NULL */
	bool defers_prescan; /* the caller reads trace->prescan only after its first pass */
};

/* Outside analysis/, it is only read. Names, functions and stacks last as long as the trace. */
struct trace {
	struct infile file;
	struct event_roles events;
	struct prescan prescan;
	struct filter filter;
	struct intern_table *names;
	struct stacks stacks;
	struct machine *machine;
	struct history *history; /* of the latest pass */
	const char *group_by; /* the first key, or NULL */
	const struct name *group_key; /* NULL unless it groups by one label */
	struct group_keys *group_keys; /* NULL unless it groups by several keys */
	GArray *late_groups;
	const char *given_input; /* this and the next are for suggested commands, and may be NULL */
	const char *given_event;
	bool is_damaged; /* then the statistics are of what could be read */
};

/* trace_close() must follow, even after an error. */
int trace_open(struct trace *trace, const char *input, const struct trace_options *options);
void trace_close(struct trace *trace);

/* Makes one pass for all the observers, of which at most MAX_SLOTS may have a slot. */
int trace_replay(struct trace *trace, const struct observer *observers, unsigned int count);

/* For a caller that reads the records itself, and gives each to replay_update(). */
struct replay;
void trace_start_replay(struct trace *trace, struct replay *replay, struct pass pass);

/* If no span has the name, it says so and lists some that there are. */
int trace_require_span(struct trace *trace, const struct name *name);

/* The same, but a span that fails the filter will do. */
int trace_require_span_anywhere(struct trace *trace, const struct name *name);

/* Returns an error, and says what to do, if a report may not have that many rows. */
int trace_check_rows(const struct trace *trace, unsigned int count);

/* The recording's times within --time, after the prescan. If they have none, the end comes first. */
static inline struct time_range trace_times(const struct trace *trace)
{
	return (struct time_range){ MAX(trace->prescan.times.start, trace->filter.window.start),
				    MIN(trace->prescan.times.end, trace->filter.window.end) };
}

/* Whether --keep-slow chose what is in the file. */
static inline bool trace_is_tail_sampled(const struct trace *trace)
{
	return trace->file.header->keep_rules->len;
}

#endif
