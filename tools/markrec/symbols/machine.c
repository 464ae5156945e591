// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "symbols/machine.h"
#include "symbols/unwind.h"

/* A thread can still be sampled just after its exit record, so the latest to exit are kept. */
#define EXITED_KEPT 1024

struct thread {
	uint32_t pid;
	uint32_t tid;
	bool exited;
	char comm[COMM_SIZE];
	struct maps *maps;
};

struct machine {
	struct dsos *dsos;
	struct maps *kernel;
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

	maps_unref(thread->maps);
	g_free(thread);
}

struct machine *machine_new(const struct header *header)
{
	struct machine *machine = g_new0(struct machine, 1);

	machine->dsos = dsos_new(header);
	machine->kernel = maps_new(NULL);
	machine->unwinder = unwinder_new();
	machine->threads = g_hash_table_new_full(NULL, NULL, NULL, thread_free);
	return machine;
}

void machine_free(struct machine *machine)
{
	unwinder_free(machine->unwinder);
	g_queue_clear(&machine->exited);
	g_hash_table_unref(machine->threads);
	maps_unref(machine->kernel);
	dsos_free(machine->dsos);
	g_free(machine);
}

void machine_reset(struct machine *machine)
{
	g_queue_clear(&machine->exited);
	g_hash_table_remove_all(machine->threads);
	machine->last = NULL;
	maps_unref(machine->kernel);
	machine->kernel = maps_new(NULL);
}

static struct thread *thread_find(const struct machine *machine, uint32_t tid)
{
	return g_hash_table_lookup(machine->threads, GUINT_TO_POINTER(tid));
}

/* It takes after its parent, and replaces an earlier thread with that id. */
static struct thread *thread_add(struct machine *machine, uint32_t pid, uint32_t tid,
				 const struct thread *parent)
{
	struct thread *thread = g_new0(struct thread, 1);

	thread->pid = pid;
	thread->tid = tid;
	g_strlcpy(thread->comm, parent ? parent->comm : tid ? "[unknown]" : "swapper", COMM_SIZE);
	if (parent && parent->pid == pid && pid != tid)
		thread->maps = maps_ref(parent->maps);
	else
		thread->maps = maps_new(parent ? parent->maps : NULL);

	g_hash_table_replace(machine->threads, GUINT_TO_POINTER(tid), thread);
	machine->last = thread;
	return thread;
}

/* A thread whose birth was not recorded takes after its process's first thread. */
static struct thread *thread_get(struct machine *machine, uint32_t pid, uint32_t tid)
{
	struct thread *thread = machine->last;
	const struct thread *leader;

	if (!thread || thread->tid != tid)
		thread = thread_find(machine, tid);
	if (thread && thread->pid == pid) {
		machine->last = thread;
		return thread;
	}

	leader = pid == tid ? NULL : thread_find(machine, pid);
	if (pid != tid && !leader)
		leader = thread_add(machine, pid, pid, NULL);
	return thread_add(machine, pid, tid, leader);
}

static void on_comm(struct machine *machine, const struct record *record)
{
	struct thread *thread = thread_get(machine, record->pid, record->tid);

	g_strlcpy(thread->comm, record->comm, COMM_SIZE);
	if (record->misc & PERF_RECORD_MISC_COMM_EXEC) {
		maps_unref(thread->maps);
		thread->maps = maps_new(NULL);
		/* A thread that execs takes the id of its leader, which has just exited. */
		thread->exited = false;
	}
}

static void on_exit_record(struct machine *machine, const struct record *record)
{
	struct thread *oldest;

	thread_get(machine, record->pid, record->tid)->exited = true;
	g_queue_push_tail(&machine->exited, GUINT_TO_POINTER(record->tid));
	if (machine->exited.length <= EXITED_KEPT)
		return;

	oldest = g_hash_table_lookup(machine->threads, g_queue_pop_head(&machine->exited));
	if (oldest && oldest->exited) {
		machine->last = NULL;
		g_hash_table_remove(machine->threads, GUINT_TO_POINTER(oldest->tid));
	}
}

static bool is_kernel_record(const struct record *record)
{
	return (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
}

static struct maps *maps_of(struct machine *machine, const struct record *record, bool kernel)
{
	return kernel ? machine->kernel : thread_get(machine, record->pid, record->tid)->maps;
}

static void on_mmap(struct machine *machine, const struct record *record)
{
	uint64_t offset;
	struct dso *dso = dsos_get(machine->dsos, record, &offset);

	maps_map(maps_of(machine, record, is_kernel_record(record)), record->mmap.start,
		 record->mmap.size, dso, offset);
}

void machine_update(struct machine *machine, const struct record *record)
{
	switch (record->kind) {
	case RECORD_COMM:
		on_comm(machine, record);
		break;
	case RECORD_FORK:
		thread_add(machine, record->pid, record->tid,
			   thread_get(machine, record->parent.pid, record->parent.tid));
		break;
	case RECORD_EXIT:
		on_exit_record(machine, record);
		break;
	case RECORD_MMAP:
		if (!(record->misc & PERF_RECORD_MISC_MMAP_DATA))
			on_mmap(machine, record);
		break;
	default:
		break;
	}
}

const char *machine_comm(struct machine *machine, uint32_t pid, uint32_t tid)
{
	return thread_get(machine, pid, tid)->comm;
}

struct location machine_locate(struct machine *machine, const struct record *sample)
{
	return maps_locate(maps_of(machine, sample, is_kernel_record(sample)), sample->ip);
}

/* These follow the frames that the kernel walked. */
static bool next_unwound_frame(struct machine *machine, const struct record *sample,
			       struct frames *frames, struct location *location)
{
	const struct maps *maps = maps_of(machine, sample, false);
	const uint64_t index = frames->index++ - sample->stack_size;

	frames->in_kernel = false;
	if (!index)
		machine->unwound_count =
			unwinder_walk(machine->unwinder, maps, sample, machine->unwound);
	if (index >= machine->unwound_count)
		return false;
	*location = maps_locate(maps, machine->unwound[index]);
	return true;
}

bool machine_next_frame(struct machine *machine, const struct record *sample, struct frames *frames,
			struct location *location)
{
	while (frames->index < sample->stack_size) {
		uint64_t entry;

		memcpy(&entry, sample->stack + frames->index++ * sizeof(entry), sizeof(entry));
		if (entry < PERF_CONTEXT_MAX) {
			*location = maps_locate(maps_of(machine, sample, frames->in_kernel), entry);
			return true;
		}
		frames->in_kernel = entry == PERF_CONTEXT_KERNEL;
	}
	return sample->user.registers && next_unwound_frame(machine, sample, frames, location);
}
