/* SPDX-License-Identifier: GPL-2.0 */
/* What /proc says about running tasks. A task may exit at any moment. */
#ifndef MARKREC_HOST_PROCFS_H
#define MARKREC_HOST_PROCFS_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Returns a file's text for g_free(), or NULL. */
char *procfs_read(pid_t tid, const char *file);

/* Returns the number at that index in a field of the task's status, or -1. */
int64_t procfs_status_number(pid_t tid, const char *field, unsigned int index);

/* These return 0 if there is no such thread. */
pid_t procfs_process_of(pid_t tid);
pid_t procfs_parent_of(pid_t tid);
pid_t procfs_inner_id(pid_t tid); /* in the thread's own pid namespace */

/* Both return an array of pid_t. */
GArray *procfs_processes(void);
GArray *procfs_threads(pid_t pid);

/* Returns the pid_t of every descendant of these processes, but markrec and its own. */
GArray *procfs_descendants(const GArray *pids);

/* Returns the process's thread that has this id in its own pid namespace, or 0. */
pid_t procfs_find_thread(pid_t pid, pid_t own_tid);

/* Whether the thread has all of markrec's capabilities, and in the same user namespace. */
bool procfs_is_as_capable(pid_t tid);

/* Whether the thread is in markrec's namespace of that kind, such as "mnt". */
bool procfs_shares_namespace(pid_t tid, const char *kind);

/* Whether markrec is in the initial pid namespace, whose ids tracepoints use. */
bool procfs_has_global_pids(void);

/* Whether the thread has an address space, unlike the kernel's and one that is exiting. */
bool procfs_has_memory(pid_t tid);

/* Returns the soft limit that /proc/PID/limits gives that name, or UINT64_MAX. */
uint64_t procfs_limit(pid_t tid, const char *name);

/* Whether the thread exists, and has never been on a CPU. */
bool procfs_has_never_run(pid_t tid);

/* Bit N - 1 is signal N. Returns 0 if /proc does not show that process as a child of markrec. */
uint64_t procfs_child_pending_signals(pid_t pid);

#endif
