/* SPDX-License-Identifier: GPL-2.0 */
/* Reads a file's records in time order. At most two rounds are in memory, not the file. */
#ifndef MARKREC_PERFDATA_READER_H
#define MARKREC_PERFDATA_READER_H

#include "perfdata/decode.h"
#include "perfdata/infile.h"

struct reader;

struct reader *reader_new(const struct infile *file);
void reader_follow(struct reader *reader, scan_wait_fn wait, void *context);
void reader_free(struct reader *reader);

/*
 * Returns 1 with a record that is valid until the next call, 0 at the end, or an error. Damage is
 * reported at the end, after every record that could be read.
 */
int reader_next(struct reader *reader, struct record *record);

#endif
