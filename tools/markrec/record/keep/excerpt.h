/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Writes the records that the tail sampler keeps, so that a reader pairs their markers just as it
 * would in a full recording. The spans and the context around a kept marker are repeated before it
 * with MARKER_FLAG_PARTIAL, and markers are renumbered so that only real losses leave gaps.
 *
 * The file follows each move of a fiber that has a kept span. Any other fiber's spans end in the
 * file as they are suspended, and begin again if they are needed.
 */
#ifndef MARKREC_RECORD_KEEP_EXCERPT_H
#define MARKREC_RECORD_KEEP_EXCERPT_H

#include "record/keep/seen_span.h"
#include "record/marker_writer.h"

/* A thread as a reader of the file will know it. */
struct file_thread {
	uint32_t references;
	uint32_t pid;
	uint32_t tid;
	uint32_t markers; /* how many with a number have been written */
	uint32_t seq_offset; /* what their numbers skip */
	uint64_t context_id;
	struct seen_span *context;
	struct seen_span *previous; /* the last that it left, while it is in no span; or NULL */
	struct seen_span *job; /* for kept_waits.c */
};

enum entry_content {
	CONTENT_OTHER,
	CONTENT_MARKER,
	CONTENT_BATCH, /* several markers: see batch.h */
	CONTENT_SWITCH,
	CONTENT_WAIT_STACK,
	CONTENT_WAKEUP,
	CONTENT_EXIT,
};

/* How a record concerns a span. */
enum role {
	ROLE_TOP, /* the thread's innermost span before the record */
	ROLE_CONTEXT, /* and its context */
	ROLE_OPENED, /* the span that the marker begins, makes the context, or labels by its id */
	ROLE_FAMILY = ROLE_OPENED, /* for a sample or a switch: the span of the thread's family */
	ROLE_CLOSED, /* the outermost span that the marker closes */
	ROLE_LEFT, /* an earlier context, whose last counters or whose damage this marker shows */
	ROLE_RESUMED, /* the innermost span of the fiber that the marker resumes */
	ROLE_COUNT
};

/* The state of the spans at one record. The record follows it in the backlog. */
struct backlog_entry {
	struct seen_span *spans[ROLE_COUNT];
	uint64_t serial;
	uint64_t time;
	uint32_t tid; /* for a wake-up, of the thread that is woken */
	uint32_t cpu;
	uint32_t size; /* of the record, or of the batch */
	struct file_thread *thread; /* never NULL for a marker. The next two go with it */
	uint64_t context_id; /* before the marker; or the one that it sets */
	uint32_t seq_offset; /* how many of the thread's markers the recorder never saw */
	uint32_t resumed_from; /* the thread that suspended ROLE_RESUMED */
	uint16_t raw_at; /* where a marker has its struct perfmark_record */
	uint8_t kind;
	uint8_t content : 4; /* an enum entry_content */
	bool is_numbered : 1;
	bool ends_closed : 1; /* it is the end marker of ROLE_CLOSED */
	bool ends_away : 1; /* and that span is suspended, or on another thread */
	bool ends_last_left : 1; /* in the context that the thread last suspended spans in */
	bool suspends : 1; /* the fiber of ROLE_TOP */
	bool is_stray : 1; /* an end whose begin a reader might wrongly look for in a gap */
	bool is_wanted : 1; /* whatever the decisions */
};

typedef void (*record_fn)(void *context, const struct perf_event_header *record);

struct excerpt {
	record_fn pass;
	void *context;
	struct marker_writer repeated;
	GPtrArray *unwritten;
};

void excerpt_init(struct excerpt *excerpt, struct header *header, record_fn pass, void *context);
void excerpt_release(struct excerpt *excerpt);

void excerpt_write(struct excerpt *excerpt, const struct backlog_entry *entry,
		   struct perf_event_header *record, uint64_t now);

/* If the batch is not kept, it only places its thread, with partial spans. */
void excerpt_write_batch(struct excerpt *excerpt, const struct backlog_entry *entry, void *records,
			 bool is_kept);

/*
 * For a record that is not a marker: writes the spans that its thread is in, or else the last that
 * it left, if the file lacks them.
 */
void excerpt_write_position(struct excerpt *excerpt, const struct backlog_entry *entry);

/* Takes each dropped marker. Returns whether it moved a span that the file has. */
bool excerpt_skip(struct excerpt *excerpt, const struct backlog_entry *entry,
		  const struct perf_event_header *record);

void file_thread_unref(struct file_thread *thread);

static inline struct backlog_entry entry_copy(const struct backlog_entry *entry)
{
	for (int role = 0; role < ROLE_COUNT; role++)
		seen_span_ref(entry->spans[role]);
	if (entry->thread)
		entry->thread->references++;
	return *entry;
}

static inline void entry_release(const struct backlog_entry *entry)
{
	for (int role = 0; role < ROLE_COUNT; role++)
		seen_span_unref(entry->spans[role]);
	file_thread_unref(entry->thread);
}

#endif
