/* SPDX-License-Identifier: GPL-2.0 */
/* Opens the events on a target that is running, and may be starting threads meanwhile. */
#ifndef MARKREC_RECORD_PERF_ATTACH_H
#define MARKREC_RECORD_PERF_ATTACH_H

#include "record/perf/evlist.h"

struct attach;

/*
 * Returns once every thread or CPU has the events, and the tasks' names and mappings are written.
 * The drain must have its writer. attach_free() must follow, even after an error.
 */
int attach_start(struct attach **result, struct evlist *evlist);
void attach_free(struct attach *attach);

/* During a short settle period, catches a thread whose fork took as long as the whole attach. */
int attach_update(struct attach *attach);

#endif
