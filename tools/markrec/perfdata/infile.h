/* SPDX-License-Identifier: GPL-2.0 */
/* Opening a perf.data file: everything but its records. */
#ifndef MARKREC_PERFDATA_INFILE_H
#define MARKREC_PERFDATA_INFILE_H

#include "perfdata/features.h"
#include "perfdata/redact.h"
#include "perfdata/scan.h"

/* Where a file is cut off. Its whole records can still be read. */
enum truncation {
	TRUNCATION_NONE,
	TRUNCATION_UNFINISHED, /* the recorder has not finished the file */
	TRUNCATION_IN_DATA, /* some records and the features are missing */
	TRUNCATION_IN_FEATURES, /* only features are missing */
};

struct infile {
	const char *name; /* "-" is standard input */
	int fd;
	uint64_t size;
	struct header *header;
	struct file_section data; /* may be compressed: read it through infile_scan() */
	struct features features;
	uint64_t id_count;
	enum truncation truncation;
	uint64_t dropped; /* the bytes of a partial record, which follow the data of a piped file */
	struct redactor
		*redactor; /* if the caller sets it, readers give tokens for the markers' texts */
};

/* infile_close() must follow, even after an error. */
int infile_open(struct infile *file, const char *name);
void infile_close(struct infile *file);

bool infile_is_being_written(const struct infile *file);

static inline struct scan infile_scan(const struct infile *file)
{
	return (struct scan){ .fd = file->fd, .name = file->name, .data = file->data };
}

/* After a scan has ended: the bytes that are not part of a whole record. */
uint64_t infile_left_over(const struct infile *file, const struct scan *scan);

/* Says what is missing, including the left_over bytes of a partial record. Returns an error. */
int infile_explain_truncation(const struct infile *file, uint64_t left_over);

/* Reads exactly size bytes. */
int infile_read(const struct infile *file, void *to, size_t size, uint64_t offset);

#endif
