/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Takes the records that leave the backlog, with their decisions. Besides the kept records, it
 * writes those of the other threads while a kept instance waits, since one of them is the culprit.
 */
#ifndef MARKREC_RECORD_KEEP_BYSTANDERS_H
#define MARKREC_RECORD_KEEP_BYSTANDERS_H

#include "record/keep/kept_waits.h"

struct bystanders {
	struct excerpt *excerpt;
	struct kept_waits waits;
	GHashTable *threads; /* by tid */
	GQueue unwritten; /* the threads whose last switch is not in the file, oldest first */
	uint64_t last_written; /* a time */
};

void bystanders_init(struct bystanders *bystanders, struct excerpt *excerpt);
void bystanders_release(struct bystanders *bystanders);

/* A record that is written may be changed. */
void bystanders_take(struct bystanders *bystanders, const struct backlog_entry *entry,
		     struct perf_event_header *record, bool is_kept, uint64_t now);

/* The same for a record that is not kept, and that no wait covers. */
void bystanders_drop(struct bystanders *bystanders, const struct backlog_entry *entry,
		     const struct perf_event_header *record);

#endif
