/* SPDX-License-Identifier: GPL-2.0 */
/* Makes a valid perf.data file from a truncated or unfinished one. */
#ifndef MARKREC_PERFDATA_REPAIR_H
#define MARKREC_PERFDATA_REPAIR_H

#include "perfdata/block.h"
#include "perfdata/infile.h"

/* Finds the whole records at the start of the data. */
int repair_measure(const struct infile *file, struct extent *intact);

/* Writes those records, with the file's events and whatever features the file still has. */
int repair_write(const struct infile *file, struct extent intact, int fd, const char *name);

#endif
