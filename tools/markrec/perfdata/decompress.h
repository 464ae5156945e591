/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Readers go over their records more than once. So perf's piped and compressed forms are first
 * turned into a temporary file of plain records.
 */
#ifndef MARKREC_PERFDATA_DECOMPRESS_H
#define MARKREC_PERFDATA_DECOMPRESS_H

#include "perfdata/infile.h"

/* Replaces a descriptor that cannot seek with a temporary copy of all that comes through it. */
int unpack_spool(struct infile *file);

/* Replaces the file's data. From a pipe's records, it also takes its events and its sections. */
int unpack_records(struct infile *file, bool is_pipe);

#endif
