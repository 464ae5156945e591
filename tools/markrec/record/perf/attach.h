/* SPDX-License-Identifier: GPL-2.0 */
/* Gives each thread of running processes the events, although they may be starting threads. */
#ifndef MARKREC_RECORD_PERF_ATTACH_H
#define MARKREC_RECORD_PERF_ATTACH_H

#include "record/perf/evlist.h"

struct attach;

/* Opens the events for the threads that are there now. attach_free() must follow in any case. */
int attach_start(struct attach **result, struct evlist *evlist);
void attach_free(struct attach *attach);

/* Returns once every thread has them. It drains the rings, so the file must be open. */
int attach_settle(struct attach *attach);

/* For a short while after that, catches a thread whose birth took as long as the whole attach. */
int attach_update(struct attach *attach);

/* Writes the threads' names and mappings. */
void attach_describe(const struct attach *attach);

#endif
