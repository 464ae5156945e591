/* SPDX-License-Identifier: GPL-2.0 */
/* Opening a perf.data file: everything but its records. */
#ifndef MARKREC_PERFDATA_INFILE_H
#define MARKREC_PERFDATA_INFILE_H

#include "perfdata/header.h"

struct infile {
	const char *name;
	int fd;
	uint64_t size;
	struct header *header;
	struct file_section data;
};

/* infile_close() must follow, even after an error. */
int infile_open(struct infile *file, const char *name);
void infile_close(struct infile *file);

/* Reads exactly size bytes. */
int infile_read(const struct infile *file, void *to, size_t size, uint64_t offset);

#endif
