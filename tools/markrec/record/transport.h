/* SPDX-License-Identifier: GPL-2.0 */
/* Chooses the sources of markers for a recording. */
#ifndef MARKREC_RECORD_TRANSPORT_H
#define MARKREC_RECORD_TRANSPORT_H

#include "record/options.h"

/*
 * Appends each struct marker_source, even after an error, and gives whether perf_event_open() is
 * allowed at all. A fallback from the default has a diagnostic.
 */
int transport_open(const struct record_options *options, GPtrArray *sources, bool *has_perf);

#endif
