/* SPDX-License-Identifier: GPL-2.0 */
/* A recording as viewers want it: a track for each thread, with its samples and its entries. */
#ifndef MARKREC_ANALYSIS_TIMELINE_H
#define MARKREC_ANALYSIS_TIMELINE_H

#include "analysis/selection.h"
#include "analysis/thread_intervals.h"

struct track_sample {
	uint64_t time;
	uint32_t stack; /* its id */
	float period;
};

struct track {
	struct key key;
	uint32_t pid;
	uint32_t tid;
	uint32_t generation; /* how many earlier tracks' threads had this tid */
	uint32_t index;
	const struct track *main; /* of its process */
	char comm[COMM_SIZE];
	GArray *samples;
	bool has_states;
};

enum entry_kind {
	ENTRY_SPAN, /* it nests with the others of its track */
	ENTRY_OVERLAPPING_SPAN,
	ENTRY_MARK,
	ENTRY_GAUGE,
	ENTRY_STATE, /* those of a track never overlap */
	ENTRY_WAKEUP, /* from another thread's wake-up of this one, until this one ran */
};

struct timeline_entry {
	enum entry_kind kind;
	struct track *track;
	const char *text;
	size_t len;
	uint64_t start;
	uint64_t end;
	uint64_t value;
	const struct instance *instance; /* a span's */
	const struct thread_interval *state; /* a state's, which may be longer than the entry */
	const struct track *waker; /* a wake-up's */
};

struct timeline {
	const struct selection *selection;
	struct intern_set tracks;
	void (*take)(void *context, const struct timeline_entry *entry);
	void *context;
	GHashTable *tids; /* tid -> struct tid_uses */
};

/* The caller has set all but the tracks and the tids. Release it in any case. */
int timeline_read(struct timeline *timeline);
void timeline_release(struct timeline *timeline);

#endif
