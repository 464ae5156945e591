// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "analysis/tasks.h"
#include "symbols/unwind.h"

/* A thread can still be sampled just after its exit record, so the latest to exit are kept. */
#define EXITED_KEPT 1024

struct thread {
	uint32_t pid;
	uint32_t tid;
	bool exited;
	char comm[COMM_SIZE];
	struct space *space;
};

struct tasks {
	struct objects *objects;
	struct space *kernel;
	GHashTable *threads; /* tid -> struct thread */
	struct thread *last;
	GQueue exited; /* tids */
	struct unwinder *unwinder;
	uint64_t unwound[MAX_FRAMES];
	unsigned int unwound_count;
};

static void thread_free(void *data)
{
	struct thread *thread = data;

	space_unref(thread->space);
	g_free(thread);
}

struct tasks *tasks_new(const struct header *header)
{
	struct tasks *tasks = g_new0(struct tasks, 1);

	tasks->objects = objects_new(header);
	tasks->kernel = space_new(NULL);
	tasks->unwinder = unwinder_new();
	tasks->threads = g_hash_table_new_full(NULL, NULL, NULL, thread_free);
	return tasks;
}

void tasks_free(struct tasks *tasks)
{
	unwinder_free(tasks->unwinder);
	g_queue_clear(&tasks->exited);
	g_hash_table_unref(tasks->threads);
	space_unref(tasks->kernel);
	objects_free(tasks->objects);
	g_free(tasks);
}

static struct thread *thread_find(const struct tasks *tasks, uint32_t tid)
{
	return g_hash_table_lookup(tasks->threads, GUINT_TO_POINTER(tid));
}

/* It takes after its parent, and replaces an earlier thread with that id. */
static struct thread *thread_add(struct tasks *tasks, uint32_t pid, uint32_t tid,
				 const struct thread *parent)
{
	struct thread *thread = g_new0(struct thread, 1);

	thread->pid = pid;
	thread->tid = tid;
	g_strlcpy(thread->comm, parent ? parent->comm : tid ? "[unknown]" : "swapper", COMM_SIZE);
	if (parent && parent->pid == pid && pid != tid)
		thread->space = space_ref(parent->space);
	else
		thread->space = space_new(parent ? parent->space : NULL);

	g_hash_table_replace(tasks->threads, GUINT_TO_POINTER(tid), thread);
	tasks->last = thread;
	return thread;
}

/* A thread whose birth was not recorded takes after its process's first thread. */
static struct thread *thread_get(struct tasks *tasks, uint32_t pid, uint32_t tid)
{
	struct thread *thread = tasks->last;
	const struct thread *leader;

	if (!thread || thread->tid != tid)
		thread = thread_find(tasks, tid);
	if (thread && thread->pid == pid) {
		tasks->last = thread;
		return thread;
	}

	leader = pid == tid ? NULL : thread_find(tasks, pid);
	if (pid != tid && !leader)
		leader = thread_add(tasks, pid, pid, NULL);
	return thread_add(tasks, pid, tid, leader);
}

static void on_comm(struct tasks *tasks, const struct record *record)
{
	struct thread *thread = thread_get(tasks, record->pid, record->tid);

	g_strlcpy(thread->comm, record->comm, COMM_SIZE);
	if (record->misc & PERF_RECORD_MISC_COMM_EXEC) {
		space_unref(thread->space);
		thread->space = space_new(NULL);
		/* A thread that execs takes the id of its leader, which has just exited. */
		thread->exited = false;
	}
}

static void on_exit_record(struct tasks *tasks, const struct record *record)
{
	struct thread *oldest;

	thread_get(tasks, record->pid, record->tid)->exited = true;
	g_queue_push_tail(&tasks->exited, GUINT_TO_POINTER(record->tid));
	if (tasks->exited.length <= EXITED_KEPT)
		return;

	oldest = g_hash_table_lookup(tasks->threads, g_queue_pop_head(&tasks->exited));
	if (oldest && oldest->exited) {
		tasks->last = NULL;
		g_hash_table_remove(tasks->threads, GUINT_TO_POINTER(oldest->tid));
	}
}

static bool is_kernel_record(const struct record *record)
{
	return (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
}

static struct space *space_of(struct tasks *tasks, const struct record *record, bool kernel)
{
	return kernel ? tasks->kernel : thread_get(tasks, record->pid, record->tid)->space;
}

static void on_mmap(struct tasks *tasks, const struct record *record)
{
	uint64_t offset;
	struct object *object = objects_get(tasks->objects, record, &offset);

	space_map(space_of(tasks, record, is_kernel_record(record)), record->mmap.start,
		  record->mmap.size, object, offset);
}

void tasks_update(struct tasks *tasks, const struct record *record)
{
	switch (record->kind) {
	case RECORD_COMM:
		on_comm(tasks, record);
		break;
	case RECORD_FORK:
		thread_add(tasks, record->pid, record->tid,
			   thread_get(tasks, record->parent.pid, record->parent.tid));
		break;
	case RECORD_EXIT:
		on_exit_record(tasks, record);
		break;
	case RECORD_MMAP:
		if (!(record->misc & PERF_RECORD_MISC_MMAP_DATA))
			on_mmap(tasks, record);
		break;
	default:
		break;
	}
}

const char *tasks_comm(struct tasks *tasks, const struct record *record)
{
	return thread_get(tasks, record->pid, record->tid)->comm;
}

struct location tasks_locate(struct tasks *tasks, const struct record *sample)
{
	return space_locate(space_of(tasks, sample, is_kernel_record(sample)), sample->ip);
}

/* These follow the frames that the kernel walked. */
static bool next_unwound_frame(struct tasks *tasks, const struct record *sample,
			       struct frames *frames, struct location *location)
{
	const struct space *space = space_of(tasks, sample, false);
	const uint64_t index = frames->index++ - sample->stack_size;

	frames->in_kernel = false;
	if (!index)
		tasks->unwound_count =
			unwinder_walk(tasks->unwinder, space, sample, tasks->unwound);
	if (index >= tasks->unwound_count)
		return false;
	*location = space_locate(space, tasks->unwound[index]);
	return true;
}

bool tasks_next_frame(struct tasks *tasks, const struct record *sample, struct frames *frames,
		      struct location *location)
{
	while (frames->index < sample->stack_size) {
		uint64_t entry;

		memcpy(&entry, sample->stack + frames->index++ * sizeof(entry), sizeof(entry));
		if (entry < PERF_CONTEXT_MAX) {
			*location = space_locate(space_of(tasks, sample, frames->in_kernel), entry);
			return true;
		}
		frames->in_kernel = entry == PERF_CONTEXT_KERNEL;
	}
	return sample->user.registers && next_unwound_frame(tasks, sample, frames, location);
}
