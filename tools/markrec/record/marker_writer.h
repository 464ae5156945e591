/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Writes and counts markers. Whatever its source, a marker in the file is a tracepoint's sample,
 * whose address is where the program called the library.
 */
#ifndef MARKREC_RECORD_MARKER_WRITER_H
#define MARKREC_RECORD_MARKER_WRITER_H

#include "perfdata/writer.h"

/* The markers' id in the file. The ids of sampling events count up from 1. */
#define MARKER_FILE_ID (UINT64_C(1) << 62)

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

void marker_writer_add_lost(struct marker_writer *out, const struct marker_origin *origin,
			    uint64_t count);

#endif
