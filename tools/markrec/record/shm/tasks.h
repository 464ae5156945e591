/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The watched processes and threads, as perf's records show them. An arena's ids are only claims,
 * and may be those of another pid namespace, so they are checked here.
 */
#ifndef MARKREC_RECORD_SHM_TASKS_H
#define MARKREC_RECORD_SHM_TASKS_H

#include "record/marker_writer.h"
#include "record/target.h"

struct process {
	pid_t pid;
	char comm[COMM_SIZE];
	uint64_t named; /* when it got that name, or 0 */
	struct process *parent; /* NULL unless perf saw the fork */
	unsigned int references;
	uint64_t born; /* 0 unless perf saw the fork */
	uint64_t execed; /* when it last did, or 0 */
	uint64_t mapped; /* when it last mapped code, or 0 */
	uint64_t ended; /* when its main thread exited, or 0 */
	bool is_in_cgroup; /* -G's, at any time */
	bool is_outside_cgroup; /* when it was last looked for */
	unsigned int listing; /* the last of the cgroup's listings by which it was seen there */
	unsigned int cgroups; /* while it is outside, a hash of its /proc/PID/cgroup; or 0 */
	bool has_module_markers;
	bool was_heard; /* it or a descendant has sent markers through the module, or rings */

	/* For attacher.c. */
	unsigned int libraries; /* the copies of the library that it has loaded */
	unsigned int arenas; /* those that it has sent, or been offered */
	unsigned int made_arenas; /* by markrec */
	uint64_t library_at; /* the last copy's address */
	uint64_t loaded; /* when it mapped that copy, or 0 if the copy was there */
	uint64_t served_at; /* children that are born after this inherit an arena; 0 for none */
	bool has_library;
	bool has_old_library; /* release 0.1 */
	bool has_unseen_file; /* it has mapped code that markrec could not read */
	bool locks_memory; /* all that it maps */
	bool lacks_device; /* as its control block says */
	bool left_offer_open; /* as far as markrec has seen */
	bool is_queued;
	bool was_queued;
	bool is_named; /* as one whose markers are missing */
};

/* What the first entry of a ring says. */
struct task_claim {
	pid_t pid; /* or 0 */
	pid_t tid;
	bool is_foreign; /* the arena was mapped in another pid namespace */
};

enum task_verdict {
	TASK_CONFIRMED,
	TASK_PLAUSIBLE, /* the thread has gone, and nothing speaks against the claim */
	TASK_UNKNOWN, /* the tid is not one of markrec's namespace, or was another task's */
};

struct tasks;

struct tasks *tasks_new(const struct target *target);
void tasks_free(struct tasks *tasks);

/* Takes any record of perf's but a sample of an event that is not for markers. */
void tasks_see(struct tasks *tasks, const struct perf_event_header *record);

/* Adds the processes that a running target has now. */
void tasks_add_target(struct tasks *tasks);

/* The process lasts until tasks_sweep(), or as long as the caller holds a reference. */
struct process *tasks_process(struct tasks *tasks, pid_t pid);
struct process *process_ref(struct process *process);
void process_unref(struct process *process);

void process_set_heard(struct process *process);

/* Whether perf's events have left the process at an exec. Its records must all have been seen. */
bool process_has_escaped(const struct process *process);

/*
 * Returns the ancestor from which it inherited the library without an arena or an offer, or NULL.
 * perf gives the time of a fork's end, and the memory may have been copied up to fork_ns before.
 */
const struct process *process_unserved_ancestor(const struct process *process, uint64_t fork_ns);

/* Returns each struct process, for g_ptr_array_unref(). */
GPtrArray *tasks_processes(const struct tasks *tasks);

/* Whether the process is, or was, part of the target. */
bool tasks_watch_process(struct tasks *tasks, pid_t pid);
bool tasks_is_own_descendant(const struct tasks *tasks, pid_t pid);
bool tasks_watch_thread(struct tasks *tasks, const struct marker_origin *thread);

/*
 * Sets the origin's pid and tid to those of a thread of the family, which is a process and its
 * descendants. The origin has the time and the CPU of the claim.
 */
enum task_verdict tasks_identify(struct tasks *tasks, const struct process *family,
				 const struct task_claim *claim, struct marker_origin *origin);

/* Forgets the tasks that had gone by then, whose rings must have been read since; and lists -G's. */
void tasks_sweep(struct tasks *tasks, uint64_t before);

/* Whether no task has that id now. A zombie still has its own. */
bool task_has_gone(pid_t tid);

#endif
