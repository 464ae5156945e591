/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Writes and counts markers. Whatever its source, a marker in the file is a tracepoint's sample,
 * whose address is where the program called the library.
 */
#ifndef MARKREC_RECORD_MARKER_WRITER_H
#define MARKREC_RECORD_MARKER_WRITER_H

#include "perfdata/writer.h"
#include "proto/ring.h"
#include "proto/text.h"

/* The markers' id in the file. The ids of sampling events count up from 1. */
#define MARKER_FILE_ID (UINT64_C(1) << 62)

/* The id of a struct brief_marker. No file has it. */
#define BRIEF_MARKER_ID (MARKER_FILE_ID + 1)

/*
 * A marker with no flags, times or counters, in little more than half the bytes of its sample. It
 * waits in this form for the tail sampler, which drops nearly all. Up to its time it is a sample.
 */
struct brief_marker {
	struct perf_event_header header;
	uint64_t id;
	uint64_t caller;
	uint32_t pid;
	uint32_t tid;
	uint64_t time;
	uint16_t cpu;
	uint8_t kind;
	uint8_t text_len;
	uint32_t seq;
	uint64_t value;
	char text[];
};

/* Room for the sample of any brief marker. */
union expanded_marker {
	struct sample_head sample;
	uint8_t bytes[512];
};

struct marker_origin {
	uint32_t pid;
	uint32_t tid;
	uint32_t cpu;
	uint64_t time;
};

/* If see is not NULL, it is called with each marker on its way to the file. */
struct marker_tap {
	void (*see)(void *context, const struct marker *marker, uint64_t time);
	void *context;
};

struct marker_writer {
	struct writer *writer;
	struct header *header;
	struct marker_tap tap;
	bool has_stack;
	bool has_counters;
	bool is_brief; /* the writer takes a struct brief_marker in place of a sample */
	uint64_t written;
	uint64_t lost;
};

/* The attr of the module's event that gives samples in the file's format, except for its type. */
struct perf_event_attr marker_writer_attr(const struct marker_writer *out);

/* Writes a sample that is in that format already. */
void marker_writer_copy(struct marker_writer *out, const struct sample_head *sample);

/* Writes any other marker. Its stack is the caller alone; NULL counters read as not counted. */
void marker_writer_add(struct marker_writer *out, const struct marker_origin *origin,
		       const struct marker *marker);

/* Returns the record itself, or if it is a brief marker, its sample. */
const struct sample_head *marker_writer_expand(const struct marker_writer *out,
					       const struct sample_head *record,
					       union expanded_marker *room);

void marker_writer_add_lost(struct marker_writer *out, const struct marker_origin *origin,
			    uint64_t count);

/* The later kinds are in no batch, and would only have to be expanded. */
static inline bool brief_marker_holds(const struct ring_entry *entry)
{
	return entry->kind <= PERFMARK_KIND_LABEL_U64 && !entry->flags &&
	       entry->text_len <= UINT8_MAX;
}

/* Returns its size. */
static inline uint16_t brief_marker_put(void *to, const struct marker_origin *origin,
					const struct ring_entry *entry, const char *text)
{
	const uint16_t size = (uint16_t)((sizeof(struct brief_marker) + entry->text_len + 7) & ~7U);
	struct brief_marker *brief = to;

	*brief = (struct brief_marker){
		.header = { PERF_RECORD_SAMPLE, 0, size },
		.id = BRIEF_MARKER_ID,
		.caller = entry->caller,
		.pid = origin->pid,
		.tid = origin->tid,
		.time = origin->time,
		.cpu = entry->cpu,
		.kind = entry->kind,
		.text_len = (uint8_t)entry->text_len,
		.seq = entry->seq,
		.value = entry->value,
	};
	copy_text(brief->text, text, entry->text_len);
	return size;
}

static inline bool record_is_brief_marker(const struct sample_head *record)
{
	return record->header.type == PERF_RECORD_SAMPLE && record->id == BRIEF_MARKER_ID;
}

#endif
