/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Prints a recording while it is being written. A thread reads the file back, so a slow terminal
 * or a large symbol table delays the printing, and never the recording.
 */
#ifndef MARKREC_OUTPUT_SCRIPT_LIVE_H
#define MARKREC_OUTPUT_SCRIPT_LIVE_H

#include "perfdata/infile.h"

struct live;

/* The descriptor and the header's events must last until live_finish(). */
struct live *live_start(const struct infile *file, int output_fd);

/* Announces that the file's data now has this size, and ends with a complete record. */
void live_advance(struct live *live, uint64_t size);

/* Waits until everything is printed, and frees live. */
void live_finish(struct live *live);

#endif
