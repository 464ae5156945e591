/* SPDX-License-Identifier: GPL-2.0 */
/* Makes a whole file of what is left of one. */
#ifndef MARKREC_PERFDATA_REPAIR_H
#define MARKREC_PERFDATA_REPAIR_H

#include "perfdata/block.h"
#include "perfdata/infile.h"

/* Finds the whole records at the start of the data. */
int repair_measure(const struct infile *file, struct extent *salvage);

/* Writes those, with the file's events and whatever sections it still has. */
int repair_write(const struct infile *file, struct extent salvage, int fd, const char *name);

#endif
