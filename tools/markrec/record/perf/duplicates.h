/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A thread that is forked during an attach can have an event twice: inherited, and opened for it.
 * This picks one of the two for each thread, evsel and ring.
 */
#ifndef MARKREC_RECORD_PERF_DUPLICATES_H
#define MARKREC_RECORD_PERF_DUPLICATES_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct duplicates;

struct record_key {
	const void *evsel;
	const void *ring;
	uint32_t tid;
	uint64_t id; /* the kernel's, which an inherited event shares with its original */
};

struct duplicates *duplicates_new(void);
void duplicates_free(struct duplicates *duplicates);

/* Returns whether the record is a duplicate, to be left out. */
bool duplicates_check(struct duplicates *duplicates, const struct record_key *key);

/*
 * The same for a tracepoint, which may also reach the events of a task that it only concerns. So
 * the tid identifies nothing, and a duplicate is a record that repeats the previous record.
 */
bool duplicates_check_tracepoint(struct duplicates *duplicates, struct record_key key,
				 const void *raw, size_t size);

/* Forgets the thread soon, since a new thread may reuse its tid. */
void duplicates_see_exit(struct duplicates *duplicates, uint32_t tid);

/* To be called after each pass over all the rings. */
void duplicates_end_pass(struct duplicates *duplicates);

#endif
