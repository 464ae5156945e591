/* SPDX-License-Identifier: GPL-2.0 */
/* The steps of writing a perf.data file, which the writer's file back end shares with repair. */
#ifndef MARKREC_PERFDATA_WRITER_FILE_H
#define MARKREC_PERFDATA_WRITER_FILE_H

#include "perfdata/features.h"

struct writer_file {
	int fd;
	const char *name; /* for messages */
	struct file_header head;
	uint64_t size; /* of the whole file, once it has ended */
};

/* Writes everything that precedes the records, with these features as the backup. */
int writer_file_begin(struct writer_file *file, const struct header *header,
		      const struct features *features);
int writer_file_append(struct writer_file *file, const void *records, size_t size);
int writer_file_end(struct writer_file *file, const struct features *features);

#endif
