/* SPDX-License-Identifier: GPL-2.0 */
/* The names and mappings that tasks had before the recording, of which the kernel tells nothing. */
#ifndef MARKREC_RECORD_PERF_SYNTHESIZE_H
#define MARKREC_RECORD_PERF_SYNTHESIZE_H

#include "record/perf/evlist.h"

/* Both write records with time 0, and keep the rings drained meanwhile. */
void existing_describe(struct evlist *evlist, pid_t pid);
void existing_describe_all(struct evlist *evlist);

#endif
