/* SPDX-License-Identifier: GPL-2.0 */
/* Opening a perf.data file: everything but its records. */
#ifndef MARKREC_PERFDATA_INFILE_H
#define MARKREC_PERFDATA_INFILE_H

#include "perfdata/features.h"

/* What a file is short of. Its whole records can still be read. */
enum truncation {
	TRUNCATION_NONE,
	TRUNCATION_UNFINISHED, /* its recorder has not completed it */
	TRUNCATION_IN_DATA, /* some of its records, and all that follows them */
	TRUNCATION_IN_FEATURES, /* only what follows the records */
};

struct infile {
	const char *name; /* "-" is standard input */
	int fd;
	uint64_t size;
	struct header *header;
	struct file_section data;
	struct features features;
	uint64_t id_count;
	enum truncation truncation;
	uint64_t dropped; /* bytes that unpacking left out, since they were no whole record */
};

/* infile_close() must follow, even after an error. */
int infile_open(struct infile *file, const char *name);
void infile_close(struct infile *file);

bool infile_is_being_written(const struct infile *file);

/* Says what it lacks, and that so many bytes at its end were no whole record. Returns an error. */
int infile_explain_truncation(const struct infile *file, uint64_t left_over);

/* Reads exactly size bytes. */
int infile_read(const struct infile *file, void *to, size_t size, uint64_t offset);

#endif
