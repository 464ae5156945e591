/* SPDX-License-Identifier: GPL-2.0 */
/* The living tasks' names and mappings, as the records that have been thrown away left them. */
#ifndef MARKREC_RECORD_KEEP_SIDEBAND_H
#define MARKREC_RECORD_KEEP_SIDEBAND_H

#include "perfdata/writer.h"

struct sideband;

struct sideband *sideband_new(void);
void sideband_free(struct sideband *sideband);

/* Takes any of markrec's own records, in time order. */
void sideband_update(struct sideband *sideband, const struct perf_event_header *record);

/* As records from before all others. */
void sideband_write(const struct sideband *sideband, struct writer *writer);

#endif
