/* SPDX-License-Identifier: GPL-2.0 */
/* FEATURE_TRACING_DATA: the tracefs format files that say how to decode tracepoints. */
#ifndef MARKREC_PERFDATA_TRACING_DATA_H
#define MARKREC_PERFDATA_TRACING_DATA_H

#include "base/cursor.h"
#include "perfdata/header.h"

void tracing_data_write(const struct header *header, GByteArray *out);
void tracing_data_read(struct header *header, struct cursor *in);

/* Gives the event a copy of its tracefs format, which may be NULL, and recognises wake-ups. */
void event_set_format(struct header *header, struct event *event, const char *format);

#endif
