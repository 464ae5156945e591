/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A thread that is born during an attach can have an event twice: inherited, and opened for it.
 * This picks one of the two for each thread, source and ring.
 */
#ifndef MARKREC_RECORD_PERF_DUPLICATES_H
#define MARKREC_RECORD_PERF_DUPLICATES_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct duplicates;

struct sighting {
	const void *source;
	const void *ring;
	uint32_t tid;
	uint64_t id; /* the kernel's, which an inherited event shares with its original */
};

struct duplicates *duplicates_new(void);
void duplicates_free(struct duplicates *duplicates);

/* Returns whether the record is one to leave out. */
bool duplicates_check(struct duplicates *duplicates, const struct sighting *sighting);

/*
 * The same for a tracepoint, which may also reach the events of a task that it only concerns. So
 * the thread says nothing, and a duplicate is a record that repeats the one before it.
 */
bool duplicates_check_echo(struct duplicates *duplicates, struct sighting sighting, const void *raw,
			   size_t size);

/* The id may come again, as another thread's. */
void duplicates_see_exit(struct duplicates *duplicates, uint32_t tid);

/* To be called after each pass over all the rings. */
void duplicates_end_pass(struct duplicates *duplicates);

#endif
