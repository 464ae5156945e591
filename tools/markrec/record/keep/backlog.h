/* SPDX-License-Identifier: GPL-2.0 */
/* Records that wait, in time order, to learn whether the instances that own them are kept. */
#ifndef MARKREC_RECORD_KEEP_BACKLOG_H
#define MARKREC_RECORD_KEEP_BACKLOG_H

#include "perfdata/header.h"
#include "record/keep/chunk_queue.h"

#define BACKLOG_MAX (256 << 20)

enum fate {
	FATE_DROP,
	FATE_UNKNOWN,
	FATE_KEEP,
};

/* An instance of one of the spans, for as long as it is open or a record of it waits. */
struct watch {
	struct keep_rule *rule;
	struct watch *outer;
	uint64_t start;
	uint64_t missing; /* of its thread's markers, at its begin */
	uint64_t references;
	uint32_t repeats;
	enum fate fate;
	bool is_open;
};

enum owner {
	OWNER_SPAN,
	OWNER_CONTEXT,
	OWNER_OTHER, /* the async span that the record begins, ends or leaves */
	OWNER_COUNT
};

/* The record follows. With no owner, it passes. */
struct backlog_entry {
	struct watch *owners[OWNER_COUNT];
} __attribute__((aligned(8)));

typedef void (*record_fn)(void *context, const struct perf_event_header *record);

struct backlog {
	record_fn pass;
	void *context;
	struct chunk_queue waiting;
	size_t released; /* bytes of the oldest chunk */
	uint64_t forced; /* instances that were kept only because it was full */
};

/* These take NULL too. */
struct watch *watch_ref(struct watch *watch);
void watch_unref(struct watch *watch);

static inline bool watch_is_slow(const struct watch *watch, uint64_t now)
{
	return now - watch->start > watch->rule->above_ns;
}

/* It takes over the entry's references. */
void backlog_add(struct backlog *backlog, const struct backlog_entry *entry,
		 const struct perf_event_header *record);

/* Passes on or drops the oldest records, up to the first whose fate is still open. */
void backlog_release(struct backlog *backlog, uint64_t now);

#endif
