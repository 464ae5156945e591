/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A marker as the file has it, whichever transport brought it: a tracepoint's sample, taken where
 * the program called the library.
 */
#ifndef MARKREC_CAPTURE_MARKER_SAMPLE_H
#define MARKREC_CAPTURE_MARKER_SAMPLE_H

#include "perfdata/writer.h"

struct marker_format {
	uint64_t id;
	bool has_stack;
};

struct marker_origin {
	uint32_t pid;
	uint32_t tid;
	uint32_t cpu;
	uint64_t time;
};

/* Takes a sample from the module, with SAMPLE_TYPE_BASE, perhaps a stack, and raw data. */
void marker_sample_copy(struct writer *writer, const struct sample_head *sample, bool has_stack);

/* Makes the same sample from a ring's marker. Its stack is the caller alone. */
void marker_sample_write(struct writer *writer, const struct marker_format *format,
			 const struct marker_origin *origin, const struct marker *marker);

void marker_loss_write(struct writer *writer, const struct marker_format *format,
		       const struct marker_origin *origin, uint64_t count);

#endif
