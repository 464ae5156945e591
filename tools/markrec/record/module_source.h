/* SPDX-License-Identifier: GPL-2.0 */
/* Markers from the kernel module, which are the samples of its PMU's event. */
#ifndef MARKREC_RECORD_MODULE_SOURCE_H
#define MARKREC_RECORD_MODULE_SOURCE_H

#include "record/marker_source.h"

/* counters is an array of struct event_spec to read into each marker, or NULL. */
struct marker_source *module_source_new(const GArray *counters);

#endif
