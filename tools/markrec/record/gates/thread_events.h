/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The samplers of --only-in. Each thread has a group, and a ring. The thread switches the group's
 * leader, which is a dummy, and markrec the members: so a sampler runs only if both want it to.
 */
#ifndef MARKREC_RECORD_GATES_THREAD_EVENTS_H
#define MARKREC_RECORD_GATES_THREAD_EVENTS_H

#include "record/perf/evlist.h"

struct thread_samplers {
	struct perf_events *events;
	GPtrArray *threads;
	size_t ring_size;
	size_t overflowed_size; /* of a ring that lost samples, or 0 */
	uint64_t inside_ns; /* how long the retired threads ran inside their spans */
	uint64_t opened;
	uint64_t refused; /* threads */
	int error; /* from reading the figures */
};

void thread_samplers_init(struct thread_samplers *samplers, struct perf_events *events,
			  const struct capture_options *options);
void thread_samplers_release(struct thread_samplers *samplers);

/* Tries a group on markrec itself, and gives the nanoseconds that switching it on and off takes. */
int thread_samplers_try(struct thread_samplers *samplers, uint64_t *cost_ns);

/* The tid is as that process knows it. Returns the leader's descriptor, which stays ours. */
int thread_samplers_add(struct thread_samplers *samplers, pid_t pid, pid_t own_tid, uint64_t *id);

/* Retires that group, if it is that process's. */
void thread_samplers_remove(struct thread_samplers *samplers, pid_t pid, uint64_t id);

void thread_samplers_add_waits(const struct thread_samplers *samplers, struct waits *waits);

/* It also retires the groups of threads that have exited or execed. */
void thread_samplers_drain(struct thread_samplers *samplers);

/* Retires them all. */
void thread_samplers_finish(struct thread_samplers *samplers);

#endif
