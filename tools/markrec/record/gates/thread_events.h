/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The sampling events of --only-in. Each thread has a group, and a ring. The thread switches the
 * group's leader, a dummy, and markrec the members, so a member runs only if both enable it.
 *
 * The gate server's thread opens groups, and the recording loop drains and retires them.
 */
#ifndef MARKREC_RECORD_GATES_THREAD_EVENTS_H
#define MARKREC_RECORD_GATES_THREAD_EVENTS_H

#include "record/perf/evlist.h"

struct thread_events {
	struct evlist *evlist;
	GMutex *lock; /* guards both lists and the evsels' fds, and is never held across output */
	GPtrArray *arrivals; /* the groups that the recording loop has not seen yet */
	GPtrArray *threads; /* only the recording loop changes this, so it reads without the lock */
	size_t ring_size;
	size_t overflowed_size; /* of a ring that lost samples, or 0 */
	uint64_t inside_ns; /* how long the retired threads ran inside their spans */
	uint64_t opened;
	uint64_t refused; /* threads */
	int error; /* from reading the counts */
};

void thread_events_init(struct thread_events *set, struct evlist *evlist,
			const struct record_options *options, GMutex *lock);
void thread_events_release(struct thread_events *set);

/* Tries a group on markrec itself, and gives the nanoseconds that switching it on and off takes. */
int thread_events_try(struct thread_events *set, uint64_t *cost_ns);

/* These three need the lock. */

/* Whether the recording loop is so far behind that no group should be added. */
bool thread_events_are_backed_up(const struct thread_events *set);

/* own_tid is in the process's pid namespace. Returns the leader's descriptor, which stays ours. */
int thread_events_add(struct thread_events *set, pid_t pid, pid_t own_tid, uint64_t *id);

/* Stops that group, if it belongs to that process. The next drain retires it. */
void thread_events_drop(struct thread_events *set, pid_t pid, uint64_t id);

/* The rest are for the recording loop, and take the lock themselves. */

void thread_events_add_fds(const struct thread_events *set, struct poll_set *polls);

/* Also retires the groups of threads that have exited or execed. */
void thread_events_drain(struct thread_events *set);

/* Retires all the groups. */
void thread_events_finish(struct thread_events *set);

#endif
