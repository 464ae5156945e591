/* SPDX-License-Identifier: GPL-2.0 */
/* A marker as the file has it: a tracepoint's sample, taken where the program called the library. */
#ifndef MARKREC_CAPTURE_MARKER_SAMPLE_H
#define MARKREC_CAPTURE_MARKER_SAMPLE_H

#include "perfdata/writer.h"

/* Takes a sample from the module, with SAMPLE_TYPE_BASE, perhaps a stack, and raw data. */
void marker_sample_copy(struct writer *writer, const struct sample_head *sample, bool has_stack);

#endif
