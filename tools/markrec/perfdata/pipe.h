/* SPDX-License-Identifier: GPL-2.0 */
/* Writing perf.data's form for pipes, in which the events and the features are records too. */
#ifndef MARKREC_PERFDATA_PIPE_H
#define MARKREC_PERFDATA_PIPE_H

#include "perfdata/header.h"

/* Writes all of it, however long the reader takes. */
int pipe_write(int fd, const void *bytes, size_t size);

/* What comes before the first record, and after the last. */
int pipe_begin(int fd, const struct header *header);
int pipe_end(int fd, const struct header *header);

#endif
