/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What every thread and CPU did lately, so that a wait can be traced once it has ended. The replay
 * fills it for observers with a history_ns, and it lasts until the next pass.
 */
#ifndef MARKREC_ANALYSIS_HISTORY_H
#define MARKREC_ANALYSIS_HISTORY_H

#include "analysis/wait.h"

/* Beyond this many entries in all, a log that grows forgets its oldest. */
#define HISTORY_MAX (1U << 21)

/* Entries in time order, each of which starts with its time as a uint64_t. */
struct log {
	uint8_t *entries;
	uint32_t entry_size;
	uint32_t end;
	uint32_t room;
};

enum slice_state {
	SLICE_RUNNING,
	SLICE_BLOCKED,
	SLICE_WOKEN, /* and not yet running */
	SLICE_PREEMPTED,
	SLICE_IDLE, /* only in a blame: blocked between two spans, with nothing to do */
	SLICE_UNKNOWN, /* before the thread's first slice, or after its exit */
};

/* The labels of an instance and of those around it, the latest first. Equal chains are one. */
struct label_chain {
	union {
		struct key key;
		struct {
			struct label label;
			const struct label_chain *earlier;
		};
	};
};

/* Only this many of a chain's latest labels are looked at. */
#define MAX_CHAIN_LABELS 8

/* Which span a thread was in. Either may be NULL. */
struct labelled_span {
	const struct name *name;
	const struct label_chain *labels;
};

/* A thread's state from a time until its next slice. */
struct slice {
	uint64_t start;
	const struct call_path *spans; /* the names of the spans that it is in, innermost first */
	struct labelled_span latest; /* the innermost of those; or else the last that it left */
	const struct stack *stack; /* where it blocked, or NULL */
	uint32_t waker_tid; /* this and the next are of the wake-up that ended a blocked slice */
	uint8_t waker_kind;
	uint8_t state;
	uint16_t cpu; /* where it runs, or last ran */
};

struct history_sample {
	uint64_t time;
	const struct stack *stack;
	uint64_t period;
};

struct thread_history {
	uint32_t pid;
	uint32_t tid;
	const struct name *comm; /* its latest */
	uint64_t forked; /* when; or 0 if that was before the recording */
	struct log slices; /* empty for a thread that is only known as a waker */
	struct log samples;
	const struct stack *working_in; /* its latest sample's, unless it has blocked since */
	GList recent; /* in history->recent */
	GList runnable; /* in history->runnable, if its data is not NULL */
};

/* From a time on, this thread had the CPU; or with tid 0, one that is not recorded, or none. */
struct occupant {
	uint64_t start;
	uint32_t tid;
};

/* One of markrec's own gauges rose by that much between two times. */
struct rise {
	uint64_t end;
	uint64_t start;
	uint64_t ns;
	uint32_t id; /* a pid, or 0 for all; or a CPU */
};

struct history {
	struct machine *machine;
	struct intern_table *comms;
	struct intern_set label_chains;
	uint64_t length_ns; /* older entries are forgotten */
	GPtrArray *pins; /* but none from any of these times on, which observers may move */
	uint64_t now;
	uint64_t entries;
	bool lacks_others; /* the recording does not show what other threads did during a wait */
	bool was_cut; /* HISTORY_MAX has cost entries that were still wanted */

	GHashTable *threads; /* by tid */
	GQueue recent; /* all threads, the last to change its state first */
	GQueue runnable; /* the threads that are not blocked now */
	GPtrArray *cpus; /* a struct log of struct occupant for each, or NULL */
	struct log throttles; /* struct rise */
	struct log steals;
};

struct history *history_new(struct machine *machine);
void history_free(struct history *history);
void history_reset(struct history *history, uint64_t length_ns);

struct thread_history *history_find(const struct history *history, uint32_t tid);

/* These take records in time order. The slice's start is taken to be history->now. */
void history_add_slice(struct history *history, const struct record *record, struct slice slice);
void history_add_sample(struct history *history, const struct record *sample,
			const struct stack *stack);
void history_add_wakeup(struct history *history, const struct record *sample, uint32_t wakee,
			struct waker waker);
void history_add_gauge(struct history *history, const struct record *marker);
void history_add_fork(struct history *history, const struct record *fork);

/* The label also counts for the instance's time so far, since it may come at any point in it. */
void history_add_label(struct history *history, struct instance *instance, struct label label);

static inline const struct label_chain *history_chain(struct history *history, struct label label,
						      const struct label_chain *earlier)
{
	return intern_set_get(&history->label_chains, KEY(label.key, label.text, earlier));
}

/* Gives the latest label of each key, in the order in which they were set. Returns how many. */
unsigned int label_chain_read(const struct label_chain *chain,
			      struct label labels[MAX_CHAIN_LABELS]);

/* The log of struct occupant, or NULL. */
static inline const struct log *history_cpu(const struct history *history, uint32_t cpu)
{
	return cpu < history->cpus->len ? g_ptr_array_index(history->cpus, cpu) : NULL;
}

/* Returns the index of the first entry that is later than the time, or log->end. */
uint32_t log_after(const struct log *log, uint64_t time);

/* Returns the index of the entry that is in force at the time, or else of the first. */
static inline uint32_t log_at(const struct log *log, uint64_t time)
{
	const uint32_t next = log_after(log, time);

	return next - (next > 0);
}

static inline void *log_entry(const struct log *log, uint32_t index)
{
	return log->entries + (size_t)index * log->entry_size;
}

static inline uint64_t log_time(const struct log *log, uint32_t index)
{
	return index < log->end ? *(const uint64_t *)log_entry(log, index) : UINT64_MAX;
}

#endif
