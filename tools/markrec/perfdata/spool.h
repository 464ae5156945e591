/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Readers make several passes over the records. So piped and compressed input is first spooled to a
 * temporary file of plain records, which takes over the input's descriptor.
 */
#ifndef MARKREC_PERFDATA_SPOOL_H
#define MARKREC_PERFDATA_SPOOL_H

#include "perfdata/features.h"

/* Copies everything from a descriptor that cannot seek, and gives the size of the copy. */
int spool_copy(int fd, const char *name, uint64_t *size);

struct spool {
	int fd;
	const char *name; /* for messages */
	struct file_section *data; /* where the records lie: in the input, then in the result */
	struct features *features; /* receives the features that come as records */
	/* Receives the events that come as records, in pipe mode. NULL for an ordinary file. */
	int (*add_event)(void *context, const void *attr, size_t attr_size, const void *ids,
			 size_t ids_size);
	void *context;
	uint64_t *dropped; /* receives the size of any partial records at the end */
};

/* Decompresses the records, and takes out those that describe the file. */
int spool_records(const struct spool *spool);

#endif
