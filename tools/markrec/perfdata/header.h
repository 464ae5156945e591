/* SPDX-License-Identifier: GPL-2.0 */
/* What a recording holds besides its records. Both record/ and infile.c build a header. */
#ifndef MARKREC_PERFDATA_HEADER_H
#define MARKREC_PERFDATA_HEADER_H

#include <glib.h>
#include <stdbool.h>

#include "events/classify.h"
#include "perfdata/format.h"
#include "perfdata/marker.h"

#define PPM 1000000

#define WAKEUP_NAME "sched_waking"
#define WAKEUP_EVENT "sched:" WAKEUP_NAME

struct build_id {
	uint8_t size;
	uint8_t bytes[BUILD_ID_MAX];
};

struct event {
	struct perf_event_attr attr;
	char *name;
	GArray *ids; /* uint64_t: the ids that its records carry */
	uint32_t missed_ppm; /* the share of its time that it was off the PMU, if that is known */
	bool is_marker;
	bool is_unwound; /* markrec pack has turned its copies of the stack into call chains */
	struct marker_layout layout;
	const char *format; /* tracefs's text for any other tracepoint, or NULL */
	bool is_wakeup; /* sched:sched_waking, with raw data in a format that is understood */
	struct {
		uint16_t tid_at;
		uint16_t flags_at;
		uint16_t waker_at;
	} wakeup_layout;
};

/* One --keep-slow rule, with the instances that it saw and kept. "Normal" ones are the baseline. */
struct keep_rule {
	char *span;
	uint64_t above_ns;
	uint64_t slow;
	uint64_t normal;
	uint64_t normal_kept;
};

/* Where and when a recording was made. What is not known is empty, or 0. */
struct origin {
	char hostname[65];
	char release[65];
	char arch[65];
	uint32_t cpus; /* those that were online */
	uint64_t wall_offset; /* what CLOCK_REALTIME is ahead of the records' clock, modulo 2^64 */
	uint64_t written_at; /* on CLOCK_REALTIME: the file's own mtime */
};

struct compression {
	int32_t level; /* zstd's, or 0 for plain records */
	uint32_t ratio; /* the writer sets it at the end */
};

/* Beyond these, a header only counts the processes whose markers are missing. */
#define MAX_MISSING 20

/* A process whose markers, or an unknown number of them, the recorder could not get. */
struct missing_process {
	uint32_t pid;
	char *name;
	char *reason;
	const char *remedy; /* static, or NULL; not in the file */
};

struct header {
	struct origin origin;
	GPtrArray *events; /* struct event */
	GHashTable *build_ids; /* path -> struct build_id */
	GArray *keep_rules; /* struct keep_rule; empty unless the recording is tail-sampled */
	GArray *missing; /* struct missing_process */
	uint64_t missing_count;
	GStringChunk *formats; /* the events' tracefs formats, interned */
	char **command;
	GBytes *packed_symbols; /* the section that markrec pack wrote, or NULL */
	struct compression compression; /* for writing: a file that is read leaves it 0 */
	bool by_markrec;
	bool ends_early; /* a write failed, and the recorder finished the file at that point */
	bool keeps_waits; /* it is tail-sampled, and has the other threads' records during waits */
	bool sees_all_wakeups; /* also those that no watched thread raised */
	uint64_t first_time;
	uint64_t last_time;
};

GArray *keep_rules_new(void);

struct origin origin_here(void);

struct header *header_new(void);
void header_free(struct header *header);
void header_set_keep_rules(struct header *header, GArray *rules);
void header_add_missing(struct header *header, uint32_t pid, const char *name, const char *reason,
			const char *remedy);

/* Returns a sentence for each of those, and one for the rest, for g_strfreev(). */
char **header_describe_missing(const struct header *header);

struct event *header_add_event(struct header *header, const struct perf_event_attr *attr,
			       const char *name);
struct event *header_add_marker_event(struct header *header, const struct perf_event_attr *attr);

/* Returns the header's own copy of a format, or NULL for NULL. */
const char *header_intern_format(struct header *header, const char *format);
void header_add_build_id(struct header *header, const char *path, const struct build_id *id);

/* Returns what comes before the colon in a tracepoint's name, for g_free(). */
char *event_system(const struct event *event);
bool build_id_equal(const struct build_id *a, const struct build_id *b);

static inline struct event *header_event(const struct header *header, unsigned int index)
{
	return g_ptr_array_index(header->events, index);
}

/* Whether the event's samples hold its group's counts, with the ids that perf also requires. */
static inline bool event_reads_counts(const struct event *event)
{
	return event->attr.sample_type & PERF_SAMPLE_READ &&
	       event->attr.read_format & PERF_FORMAT_ID;
}

static inline bool event_copies_stack(const struct event *event)
{
	return event->attr.sample_type & PERF_SAMPLE_REGS_USER &&
	       event->attr.sample_type & PERF_SAMPLE_STACK_USER;
}

/* A marker's counters are the events that take no samples, in their order. */
static inline bool event_is_counter(const struct event *event)
{
	return !event->attr.sample_period && !event_reads_counts(event);
}

static inline double event_counted_share(const struct event *event)
{
	return 1 - (double)event->missed_ppm / PPM;
}

static inline void header_extend_time(struct header *header, uint64_t time)
{
	if (!header->first_time || time < header->first_time)
		header->first_time = time;
	header->last_time = MAX(header->last_time, time);
}

#endif
