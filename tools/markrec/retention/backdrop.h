/* SPDX-License-Identifier: GPL-2.0 */
/* The living tasks' names and mappings, as the records that have been thrown away left them. */
#ifndef MARKREC_RETENTION_BACKDROP_H
#define MARKREC_RETENTION_BACKDROP_H

#include "perfdata/writer.h"

struct backdrop;

struct backdrop *backdrop_new(void);
void backdrop_free(struct backdrop *backdrop);

/* Takes any of markrec's own records, in time order. */
void backdrop_update(struct backdrop *backdrop, const struct perf_event_header *record);

/* As records from before all others. */
void backdrop_write(const struct backdrop *backdrop, struct writer *writer);

#endif
