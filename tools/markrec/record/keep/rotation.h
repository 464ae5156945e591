/* SPDX-License-Identifier: GPL-2.0 */
/*
 * --switch-output: writes the recording as a series of complete files. Each starts with the threads
 * and mappings as they stood at the cut, so it can be read alone.
 */
#ifndef MARKREC_RECORD_KEEP_ROTATION_H
#define MARKREC_RECORD_KEEP_ROTATION_H

#include "perfdata/outfile.h"
#include "perfdata/writer.h"

struct rotation_options {
	bool is_wanted; /* with neither of the next two, only a request cuts a file */
	uint64_t period_ns; /* or 0 */
	size_t size; /* or 0 */
	uint64_t max_files; /* or 0 */
};

struct rotation;

/*
 * The file is a regular one, and its name is always that of the part being written. The writer takes
 * records in time order, and owns the rotation. writer_free() must follow, even after an error.
 */
int rotation_open(struct rotation **result, struct writer **writer,
		  const struct rotation_options *options, struct outfile *file,
		  const struct header *header);

/* Whether a record of that time belongs in a new file. */
bool rotation_is_due(struct rotation *rotation, uint64_t time);

/* Completes the file, unless it lacks samples, and starts the next. The writer reports any error. */
void rotation_cut(struct rotation *rotation);

#endif
