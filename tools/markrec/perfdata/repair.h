/* SPDX-License-Identifier: GPL-2.0 */
/* Makes a valid perf.data file from a truncated or unfinished one. */
#ifndef MARKREC_PERFDATA_REPAIR_H
#define MARKREC_PERFDATA_REPAIR_H

#include "perfdata/infile.h"

struct salvage {
	uint64_t records; /* the whole ones, before any damage */
	uint64_t left_over; /* bytes */
	bool is_compressed;
};

int repair_measure(const struct infile *file, struct salvage *salvage);

/* Writes those records, with the file's events and whatever features the file still has. */
int repair_write(const struct infile *file, const struct salvage *salvage, int fd,
		 const char *name);

#endif
