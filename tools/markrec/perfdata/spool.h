/* SPDX-License-Identifier: GPL-2.0 */
/* Readers make several passes over the records, so what comes through a pipe is first copied. */
#ifndef MARKREC_PERFDATA_SPOOL_H
#define MARKREC_PERFDATA_SPOOL_H

#include <stdint.h>

/* Copies all of fd's bytes to a temporary file, which takes over fd. Gives the size of the copy. */
int spool_copy(int fd, const char *name, uint64_t *size);

#endif
