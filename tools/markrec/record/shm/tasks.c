// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "base/array.h"
#include "host/procfs.h"
#include "host/sysfs.h"
#include "record/shm/tasks.h"

/* For each CPU: about as many switches as a perf ring holds between two passes. */
#define HISTORY 4096

#define MAX_ANCESTORS 64

struct thread {
	struct process *process;
	uint64_t ended;
};

/* From this time on a CPU ran that thread, or with tid 0 none that is watched. */
struct turn {
	uint64_t time;
	uint32_t pid;
	uint32_t tid;
};

struct history {
	uint64_t count;
	struct turn turns[HISTORY];
};

struct tasks {
	const struct target *target;
	GHashTable *processes; /* pid -> struct process */
	GHashTable *threads; /* tid -> struct thread */
	GPtrArray *histories; /* struct history or NULL, by CPU */
	struct process *last; /* that was looked up */
	unsigned int listings; /* of the target's processes */
};

struct process *process_ref(struct process *process)
{
	process->references++;
	return process;
}

void process_unref(struct process *process)
{
	while (process && !--process->references) {
		struct process *parent = process->parent;

		g_free(process);
		process = parent;
	}
}

void process_set_heard(struct process *process)
{
	for (; process && !process->was_heard; process = process->parent)
		process->was_heard = true;
}

/* perf then reports the exec, and an exit before the new program is mapped. */
bool process_has_escaped(const struct process *process)
{
	return process->mapped < process->execed && process->execed <= process->ended;
}

const struct process *process_unserved_ancestor(const struct process *process, uint64_t fork_ns)
{
	for (; process->parent; process = process->parent) {
		const struct process *parent = process->parent;
		const uint64_t began = parent->execed < process->born ? parent->execed : 0;
		const bool had_library = parent->has_library && began <= parent->loaded &&
					 parent->loaded < process->born;
		const bool was_served =
			parent->served_at && parent->served_at + fork_ns <= process->born;

		if (had_library)
			return was_served ? NULL : parent;
		if (began)
			break;
	}
	return NULL;
}

static void process_drop(void *process)
{
	process_unref(process);
}

static void thread_free(void *data)
{
	process_unref(((struct thread *)data)->process);
	g_free(data);
}

struct tasks *tasks_new(const struct target *target)
{
	struct tasks *tasks = g_new0(struct tasks, 1);

	tasks->target = target;
	tasks->processes = g_hash_table_new_full(NULL, NULL, NULL, process_drop);
	tasks->threads = g_hash_table_new_full(NULL, NULL, NULL, thread_free);
	tasks->histories = g_ptr_array_new_with_free_func(g_free);
	return tasks;
}

void tasks_free(struct tasks *tasks)
{
	g_hash_table_unref(tasks->threads);
	g_hash_table_unref(tasks->processes);
	g_ptr_array_unref(tasks->histories);
	g_free(tasks);
}

static struct process *process_find(const struct tasks *tasks, pid_t pid)
{
	return g_hash_table_lookup(tasks->processes, GINT_TO_POINTER(pid));
}

static struct thread *thread_find(const struct tasks *tasks, pid_t tid)
{
	return g_hash_table_lookup(tasks->threads, GINT_TO_POINTER(tid));
}

struct process *tasks_process(struct tasks *tasks, pid_t pid)
{
	if (tasks->last && tasks->last->pid == pid)
		return tasks->last;

	tasks->last = process_find(tasks, pid);
	if (!tasks->last) {
		tasks->last = g_new(struct process, 1);
		*tasks->last = (struct process){ .pid = pid, .references = 1 };
		g_hash_table_insert(tasks->processes, GINT_TO_POINTER(pid), tasks->last);
	}
	return tasks->last;
}

GPtrArray *tasks_processes(const struct tasks *tasks)
{
	GPtrArray *all = g_ptr_array_new_with_free_func(process_drop);
	GHashTableIter iter;
	void *process;

	g_hash_table_iter_init(&iter, tasks->processes);
	while (g_hash_table_iter_next(&iter, NULL, &process))
		g_ptr_array_add(all, process_ref(process));
	return all;
}

static bool is_in_family(const struct process *process, const struct process *family)
{
	while (process && process != family)
		process = process->parent;
	return process;
}

/* Each CPU has its own ring, so a task's exit may have been seen before its fork. */
static struct thread *thread_add(struct tasks *tasks, struct process *process, pid_t tid,
				 uint64_t time)
{
	struct thread *thread = thread_find(tasks, tid);

	if (thread && thread->process == process && (!thread->ended || thread->ended >= time))
		return thread;

	thread = g_new0(struct thread, 1);
	thread->process = process_ref(process);
	g_hash_table_insert(tasks->threads, GINT_TO_POINTER(tid), thread);
	return thread;
}

static void see_new_process(struct tasks *tasks, const struct task_body *fork)
{
	struct process *child = tasks_process(tasks, (pid_t)fork->pid), *parent;

	if (child->ended && child->ended < fork->time) {
		tasks->last = NULL;
		g_hash_table_remove(tasks->processes, GUINT_TO_POINTER(fork->pid));
		child = tasks_process(tasks, (pid_t)fork->pid);
	}
	parent = tasks_process(tasks, (pid_t)fork->parent_pid);
	if (child->parent || is_in_family(parent, child))
		return;

	child->parent = process_ref(parent);
	child->born = fork->time;
	if (child->was_heard)
		process_set_heard(parent);
	if (!child->comm[0])
		memcpy(child->comm, parent->comm, sizeof(child->comm));
}

static void see_task(struct tasks *tasks, const struct task_body *task, bool is_exit)
{
	struct thread *thread;

	/* The task is in a pid namespace that markrec cannot see. */
	if ((pid_t)task->pid <= 0 || (pid_t)task->tid <= 0)
		return;

	/* -t's events report their threads' forks, but do not follow them to their exits. */
	if (!is_exit && tasks->target->kind == TARGET_THREADS)
		return;

	if (!is_exit && task->pid == task->tid)
		see_new_process(tasks, task);
	thread = thread_add(tasks, tasks_process(tasks, (pid_t)task->pid), (pid_t)task->tid,
			    task->time);
	if (is_exit)
		thread->ended = task->time;
	if (is_exit && task->pid == task->tid)
		thread->process->ended = task->time;
}

static void see_name(struct tasks *tasks, const uint32_t *ids, uint64_t time, bool is_exec)
{
	struct process *process = tasks_process(tasks, (pid_t)ids[0]);

	thread_add(tasks, process, (pid_t)ids[1], time);
	if (ids[0] == ids[1] && time >= process->named) {
		g_strlcpy(process->comm, (const char *)&ids[2], sizeof(process->comm));
		process->named = time;
	}
	if (is_exec)
		process->execed = MAX(process->execed, time);
}

static void see_mapping(struct tasks *tasks, const struct record_trailer *trailer)
{
	struct process *process = tasks_process(tasks, (pid_t)trailer->pid);

	process->mapped = MAX(process->mapped, trailer->time);
}

static void see_marker(struct tasks *tasks, const struct sample_head *sample)
{
	struct process *process = tasks_process(tasks, (pid_t)sample->pid);

	process->has_module_markers = true;
	process_set_heard(process);
}

static void see_in_target(struct tasks *tasks, pid_t pid)
{
	struct process *process = tasks_process(tasks, pid);

	process->is_in_cgroup = tasks->target->cgroup_fd >= 0;
	process->is_outside_cgroup = false;
	process->listing = tasks->listings;
	process->cgroups = 0;
}

static void see_switch(struct tasks *tasks, const struct record_trailer *trailer, bool is_out)
{
	struct history *history;

	if (trailer->cpu >= tasks->histories->len)
		g_ptr_array_set_size(tasks->histories, (int)trailer->cpu + 1);
	if (!tasks->histories->pdata[trailer->cpu])
		tasks->histories->pdata[trailer->cpu] = g_new0(struct history, 1);

	history = tasks->histories->pdata[trailer->cpu];
	history->turns[history->count++ % HISTORY] =
		(struct turn){ trailer->time, trailer->pid, is_out ? 0 : trailer->tid };
	/* Unlike the other records, switches come only from the cgroup. */
	if (tasks->target->cgroup_fd >= 0)
		see_in_target(tasks, (pid_t)trailer->pid);
}

void tasks_see(struct tasks *tasks, const struct perf_event_header *record)
{
	const struct record_trailer *trailer =
		(const void *)((const char *)record + record->size - sizeof(*trailer));

	if (record->type == PERF_RECORD_SAMPLE)
		see_marker(tasks, (const void *)record);
	else if (record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE)
		see_switch(tasks, trailer, record->misc & PERF_RECORD_MISC_SWITCH_OUT);
	else if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT)
		see_task(tasks, (const void *)(record + 1), record->type == PERF_RECORD_EXIT);
	else if (record->type == PERF_RECORD_COMM)
		see_name(tasks, (const uint32_t *)(record + 1), trailer->time,
			 record->misc & PERF_RECORD_MISC_COMM_EXEC);
	else if (record->type == PERF_RECORD_MMAP2)
		see_mapping(tasks, trailer);
}

void tasks_add_target(struct tasks *tasks)
{
	g_autoptr(GArray) pids = target_processes(tasks->target);

	tasks->listings++;
	array_for_each(const pid_t, pid, pids)
		see_in_target(tasks, *pid);
}

bool tasks_watch_process(struct tasks *tasks, pid_t pid)
{
	const struct target *target = tasks->target;
	const struct process *process = process_find(tasks, pid);

	if (target->kind == TARGET_CPUS)
		return target->cgroup_fd < 0 || (process && process->is_in_cgroup);
	return process;
}

/* A listing also lacks a process that has just exited, whose last markers are still wanted. */
static void check_listed(const struct tasks *tasks, struct process *process)
{
	if (process->listing != tasks->listings && !process->is_outside_cgroup)
		process->is_outside_cgroup = procfs_has_memory(process->pid);
}

/* A fork shares its family's arena wherever it is. One that has gone unseen was with its parent. */
static bool is_cgroup_member(struct tasks *tasks, struct process *process)
{
	for (; process; process = process->parent) {
		g_autofree char *cgroups = NULL;

		if (process->is_in_cgroup && !process->is_outside_cgroup)
			return true;
		cgroups = procfs_read(process->pid, "cgroup");
		if (cgroups && g_str_hash(cgroups) != process->cgroups) {
			process->cgroups = g_str_hash(cgroups);
			tasks_add_target(tasks);
			check_listed(tasks, process);
		}
		if (process->is_in_cgroup || process->is_outside_cgroup)
			return !process->is_outside_cgroup;
	}
	return true;
}

bool tasks_watch_thread(struct tasks *tasks, const struct marker_origin *thread)
{
	if (tasks->target->kind == TARGET_THREADS)
		return number_list_has(tasks->target->options->ids, (int)thread->tid);
	return tasks->target->cgroup_fd < 0 ||
	       is_cgroup_member(tasks, process_find(tasks, (pid_t)thread->pid));
}

bool task_has_gone(pid_t tid)
{
	return tid <= 0 || (kill(tid, 0) && errno == ESRCH);
}

/* perf's records may have been lost, or there may be none. */
static bool belongs_to(const struct tasks *tasks, pid_t pid, const struct process *family)
{
	for (int i = 0; pid > 0 && i < MAX_ANCESTORS; i++, pid = procfs_parent_of(pid)) {
		const struct process *known = process_find(tasks, pid);

		if (pid == family->pid || is_in_family(known, family))
			return true;
	}
	return false;
}

bool tasks_is_own_descendant(const struct tasks *tasks, pid_t pid)
{
	return belongs_to(tasks, pid, &(struct process){ .pid = getpid() });
}

/* Each of these returns the pid, or 0. */

static pid_t find_by_tid(const struct tasks *tasks, const struct process *family,
			 const struct task_claim *claim)
{
	const struct thread *thread = thread_find(tasks, claim->tid);
	pid_t pid;

	if (claim->is_foreign)
		return 0;
	if (thread && is_in_family(thread->process, family)) {
		pid = thread->process->pid;
	} else {
		pid = claim->tid == family->pid ? family->pid : procfs_process_of(claim->tid);
		pid = belongs_to(tasks, pid, family) ? pid : 0;
	}
	return !claim->pid || claim->pid == pid ? pid : 0;
}

static pid_t find_by_turn(const struct tasks *tasks, const struct process *family,
			  const struct marker_origin *origin, pid_t *tid)
{
	const struct history *history =
		origin->cpu < tasks->histories->len ? tasks->histories->pdata[origin->cpu] : NULL;

	for (uint64_t back = 1; history && back <= MIN(history->count, HISTORY); back++) {
		const struct turn *turn = &history->turns[(history->count - back) % HISTORY];

		if (turn->time > origin->time)
			continue;
		*tid = (pid_t)turn->tid;
		return turn->tid && belongs_to(tasks, (pid_t)turn->pid, family) ? (pid_t)turn->pid :
										  0;
	}
	return 0;
}

static pid_t find_by_inner_tid(const struct tasks *tasks, const struct process *family,
			       const struct task_claim *claim, pid_t *tid)
{
	g_autoptr(GPtrArray) processes = tasks_processes(tasks);

	pointers_for_each(const struct process, process, processes) {
		if (!is_in_family(process, family) ||
		    (claim->pid && procfs_inner_id(process->pid) != claim->pid))
			continue;
		*tid = procfs_find_thread(process->pid, claim->tid);
		if (*tid)
			return process->pid;
	}
	return 0;
}

static bool is_nobody(const struct tasks *tasks, pid_t id)
{
	return id > 0 && !thread_find(tasks, id) && task_has_gone(id);
}

enum task_verdict tasks_identify(struct tasks *tasks, const struct process *family,
				 const struct task_claim *claim, struct marker_origin *origin)
{
	pid_t tid = claim->tid;
	const pid_t pid = find_by_tid(tasks, family, claim)		    ?:
				  find_by_turn(tasks, family, origin, &tid) ?:
				  find_by_inner_tid(tasks, family, claim, &tid);

	origin->pid = (uint32_t)(pid ?: family->pid);
	origin->tid = (uint32_t)(pid ? tid : claim->tid);
	if (pid)
		return TASK_CONFIRMED;
	if (claim->is_foreign)
		return TASK_UNKNOWN;
	if (!is_nobody(tasks, claim->tid)) {
		origin->tid = origin->pid;
		return TASK_UNKNOWN;
	}
	if (is_nobody(tasks, claim->pid) || belongs_to(tasks, claim->pid, family))
		origin->pid = (uint32_t)claim->pid;
	return TASK_PLAUSIBLE;
}

static gboolean thread_is_over(void *tid G_GNUC_UNUSED, void *value, void *before)
{
	const struct thread *thread = value;

	return thread->ended && thread->ended < *(const uint64_t *)before;
}

static gboolean process_is_over(void *pid G_GNUC_UNUSED, void *value, void *before)
{
	const struct process *process = value;

	return process->ended && process->ended < *(const uint64_t *)before &&
	       task_has_gone(process->pid);
}

static void check_member(void *pid G_GNUC_UNUSED, void *value, void *tasks)
{
	struct process *process = value;

	if (process->is_in_cgroup)
		check_listed(tasks, process);
}

void tasks_sweep(struct tasks *tasks, uint64_t before)
{
	if (tasks->target->cgroup_fd >= 0) {
		tasks_add_target(tasks);
		g_hash_table_foreach(tasks->processes, check_member, tasks);
	}
	tasks->last = NULL;
	g_hash_table_foreach_remove(tasks->threads, thread_is_over, &before);
	g_hash_table_foreach_remove(tasks->processes, process_is_over, &before);
}
