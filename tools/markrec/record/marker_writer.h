/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A marker as the file has it, whichever transport brought it: a tracepoint's sample, taken where
 * the program called the library.
 */
#ifndef MARKREC_RECORD_MARKER_WRITER_H
#define MARKREC_RECORD_MARKER_WRITER_H

#include "perfdata/writer.h"

/* The markers' id in the file. The samplers' count up from 1. */
#define MARKER_FILE_ID (UINT64_C(1) << 62)

struct marker_format {
	uint64_t id;
	bool has_stack;
	bool has_counters; /* which then read as not counted */
};

struct marker_origin {
	uint32_t pid;
	uint32_t tid;
	uint32_t cpu;
	uint64_t time;
};

/* Shown each marker on its way to the file, if it has a function. */
struct marker_tap {
	void (*see)(void *context, const struct marker *marker, uint64_t time);
	void *context;
};

/* Takes a sample from the module, with SAMPLE_TYPE_BASE, perhaps a stack, and raw data. */
void marker_sample_copy(struct writer *writer, const struct sample_head *sample, bool has_stack,
			const struct marker_tap *tap);

/* Makes the same sample from any other marker. Its stack is the caller alone. */
void marker_sample_write(struct writer *writer, const struct marker_format *format,
			 const struct marker_origin *origin, const struct marker *marker);

void marker_loss_write(struct writer *writer, const struct marker_format *format,
		       const struct marker_origin *origin, uint64_t count);

#endif
