// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "base/array.h"
#include "symbols/machine.h"
#include "symbols/unwind.h"

/* A thread can still be sampled just after its exit record, so readers keep the latest to exit. */
#define EXITED_KEPT 1024

enum thread_life {
	THREAD_ALIVE,
	THREAD_EXITED, /* and in the machine's queue */
	THREAD_ZOMBIE, /* a leader that is kept only for as long as its process has other threads */
};

struct thread {
	uint32_t pid;
	uint32_t tid;
	enum thread_life life;
	bool has_comm; /* from a record, directly or through forks; otherwise comm is a guess */
	char comm[COMM_SIZE];
	struct maps *maps;
	struct thread *prev, *next; /* the circular list of the threads that share maps */
};

struct machine {
	GHashTable *threads; /* tid -> struct thread */
	struct thread *last;
	GQueue exited; /* tids */
	struct maps *kernel;

	/* Only for machine_new_sideband(). Modules' ranges can overlap, so all records are kept. */
	GPtrArray *kernel_records;

	/* Only for machine_new(). */
	unsigned int exited_kept;
	struct dsos *dsos;
	struct unwinder *unwinder;
	uint64_t unwound[MAX_FRAMES];
	unsigned int unwound_count;
};

static void thread_leave_maps(struct thread *thread)
{
	if (thread->next == thread)
		maps_free(thread->maps);
	thread->prev->next = thread->next;
	thread->next->prev = thread->prev;
	thread->prev = thread;
	thread->next = thread;
}

static void thread_free(void *thread)
{
	thread_leave_maps(thread);
	g_free(thread);
}

struct machine *machine_new_sideband(void)
{
	struct machine *machine = g_new0(struct machine, 1);

	machine->threads = g_hash_table_new_full(NULL, NULL, NULL, thread_free);
	machine->kernel = maps_new(NULL);
	machine->kernel_records = g_ptr_array_new_with_free_func(g_free);
	return machine;
}

struct machine *machine_new(const struct header *header)
{
	struct machine *machine = machine_new_sideband();

	machine->exited_kept = EXITED_KEPT;
	machine->dsos = dsos_new(header);
	machine->unwinder = unwinder_new();
	return machine;
}

void machine_free(struct machine *machine)
{
	g_clear_pointer(&machine->unwinder, unwinder_free);
	g_clear_pointer(&machine->dsos, dsos_free);
	g_ptr_array_unref(machine->kernel_records);
	g_queue_clear(&machine->exited);
	g_hash_table_unref(machine->threads);
	maps_free(machine->kernel);
	g_free(machine);
}

void machine_reset(struct machine *machine)
{
	g_queue_clear(&machine->exited);
	g_hash_table_remove_all(machine->threads);
	machine->last = NULL;
	maps_free(machine->kernel);
	machine->kernel = maps_new(NULL);
}

static struct thread *thread_find(const struct machine *machine, uint32_t tid)
{
	return g_hash_table_lookup(machine->threads, GUINT_TO_POINTER(tid));
}

/* The thread inherits its parent's comm and maps, and replaces any earlier thread with that tid. */
static struct thread *thread_add(struct machine *machine, uint32_t pid, uint32_t tid,
				 struct thread *parent)
{
	struct thread *thread = g_new(struct thread, 1);

	*thread = (struct thread){ .pid = pid, .tid = tid, .prev = thread, .next = thread };
	g_strlcpy(thread->comm, parent ? parent->comm : tid ? "[unknown]" : "swapper", COMM_SIZE);
	if (parent && parent->pid == pid && pid != tid) {
		thread->maps = parent->maps;
		thread->prev = parent;
		thread->next = parent->next;
		parent->next->prev = thread;
		parent->next = thread;
	} else {
		thread->maps = maps_new(parent ? parent->maps : NULL);
	}

	g_hash_table_replace(machine->threads, GUINT_TO_POINTER(tid), thread);
	machine->last = thread;
	return thread;
}

/* A thread whose fork was not recorded inherits from its process's leader. */
static struct thread *thread_get(struct machine *machine, uint32_t pid, uint32_t tid)
{
	struct thread *thread = machine->last, *leader;

	if (!thread || thread->tid != tid)
		thread = thread_find(machine, tid);
	if (thread && thread->pid == pid) {
		machine->last = thread;
		return thread;
	}

	leader = pid == tid ? NULL : thread_find(machine, pid);
	if (pid != tid && !leader) {
		/* An unseen leader may have exited long ago, so its exit record may never come. */
		leader = thread_add(machine, pid, pid, NULL);
		leader->life = THREAD_ZOMBIE;
	}
	return thread_add(machine, pid, tid, leader);
}

static void thread_exit(struct machine *machine, struct thread *thread)
{
	thread->life = THREAD_EXITED;
	g_queue_push_tail(&machine->exited, GUINT_TO_POINTER(thread->tid));
}

/* Frees the threads that exited longest ago. A leader goes with the last thread of its process. */
static void reap_threads(struct machine *machine)
{
	while (machine->exited.length > machine->exited_kept) {
		struct thread *thread =
			g_hash_table_lookup(machine->threads, g_queue_pop_head(&machine->exited));
		struct thread *other = thread && thread->next != thread ? thread->next : NULL;

		if (!thread || thread->life != THREAD_EXITED)
			continue;
		if (other && thread->pid == thread->tid) {
			thread->life = THREAD_ZOMBIE;
			continue;
		}
		machine->last = NULL;
		g_hash_table_remove(machine->threads, GUINT_TO_POINTER(thread->tid));
		if (other && other->life == THREAD_ZOMBIE && other->next == other)
			g_hash_table_remove(machine->threads, GUINT_TO_POINTER(other->tid));
	}
}

static void on_comm(struct machine *machine, const struct record *record)
{
	struct thread *thread = thread_get(machine, record->pid, record->tid);
	const bool is_exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;

	/* A record shows an unseen leader to be alive. A thread that execs takes its leader's tid. */
	if (is_exec || (thread->life == THREAD_ZOMBIE && !thread->has_comm))
		thread->life = THREAD_ALIVE;
	g_strlcpy(thread->comm, record->comm, COMM_SIZE);
	thread->has_comm = true;
	if (!is_exec)
		return;

	/* No exit record comes for the tid that the thread had before its exec. */
	for (struct thread *other = thread->next; other != thread; other = other->next)
		if (other->life != THREAD_EXITED)
			thread_exit(machine, other);
	thread_leave_maps(thread);
	thread->maps = maps_new(NULL);
	reap_threads(machine);
}

static void on_fork(struct machine *machine, const struct record *record)
{
	struct thread *parent = thread_get(machine, record->parent.pid, record->parent.tid);
	const bool has_comm = parent->has_comm;

	thread_add(machine, record->pid, record->tid, parent)->has_comm = has_comm;
}

static bool is_kernel_record(const struct record *record)
{
	return (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
}

static struct maps *maps_of(struct machine *machine, const struct record *record, bool kernel)
{
	if (machine->dsos)
		dsos_set_time(machine->dsos, record->time);
	return kernel ? machine->kernel : thread_get(machine, record->pid, record->tid)->maps;
}

static void on_mmap(struct machine *machine, const struct record *record)
{
	const struct perf_event_header *head = (const void *)record->mmap.bytes;
	const bool is_kernel = is_kernel_record(record);
	uint64_t offset;

	if (!machine->dsos && is_kernel) {
		g_ptr_array_add(machine->kernel_records, g_memdup2(head, head->size));
	} else if (!machine->dsos) {
		maps_add_record(maps_of(machine, record, false), record);
	} else if (!(record->misc & PERF_RECORD_MISC_MMAP_DATA)) {
		struct dso *dso = dsos_get(machine->dsos, record, &offset);

		if (is_kernel)
			maps_insert(machine->kernel, record->mmap.start, record->mmap.size, dso,
				    offset);
		else
			maps_add(maps_of(machine, record, false), record, dso, offset);
	}
}

void machine_update(struct machine *machine, const struct record *record)
{
	switch (record->kind) {
	case RECORD_COMM:
		on_comm(machine, record);
		break;
	case RECORD_FORK:
		on_fork(machine, record);
		break;
	case RECORD_EXIT:
		thread_exit(machine, thread_get(machine, record->pid, record->tid));
		reap_threads(machine);
		break;
	case RECORD_MMAP:
		on_mmap(machine, record);
		break;
	default:
		break;
	}
}

/* A mapping that was inherited through a fork is written as the child's own. */
static void write_mmaps(const GPtrArray *records, uint32_t pid, struct writer *writer)
{
	pointers_for_each(const struct perf_event_header, record, records) {
		char *copy = writer_copy(writer, record);
		struct mmap_body *body = (void *)(copy + sizeof(*record));

		if (body->pid != pid) {
			body->pid = pid;
			body->tid = pid;
		}
		*((struct record_trailer *)(copy + record->size) - 1) =
			(struct record_trailer){ .pid = body->pid, .tid = body->tid };
	}
}

static void write_thread(void *tid G_GNUC_UNUSED, void *value, void *writer)
{
	const struct thread *thread = value;
	g_autoptr(GPtrArray) records =
		thread->pid == thread->tid ? maps_records(thread->maps) : NULL;

	if (thread->has_comm)
		writer_add_comm(writer, thread->pid, thread->tid, 0, thread->comm);
	if (records)
		write_mmaps(records, thread->pid, writer);
}

void machine_synthesize(const struct machine *machine, struct writer *writer)
{
	write_mmaps(machine->kernel_records, KERNEL_PID, writer);
	g_hash_table_foreach(machine->threads, write_thread, writer);
}

const char *machine_comm(struct machine *machine, uint32_t pid, uint32_t tid)
{
	return thread_get(machine, pid, tid)->comm;
}

struct location machine_locate(struct machine *machine, const struct record *sample)
{
	return maps_locate(maps_of(machine, sample, is_kernel_record(sample)), sample->ip);
}

struct dsos *machine_dsos(const struct machine *machine)
{
	return machine->dsos;
}

unsigned int machine_unwind(struct machine *machine, const struct record *sample, uint64_t *frames)
{
	return unwinder_walk(machine->unwinder, maps_of(machine, sample, false), sample, frames);
}

/* The DWARF-unwound user frames follow the callchain that the kernel recorded. */
static bool next_unwound_frame(struct machine *machine, const struct record *sample,
			       struct frames *frames, struct location *location)
{
	const struct maps *maps = maps_of(machine, sample, false);
	const uint64_t index = frames->index++ - sample->stack_size;

	frames->in_kernel = false;
	frames->is_caller = index;
	frames->is_return = false;
	if (!index)
		machine->unwound_count =
			unwinder_walk(machine->unwinder, maps, sample, machine->unwound);
	if (index >= machine->unwound_count)
		return false;
	*location = maps_locate(maps, machine->unwound[index]);
	return true;
}

/* The LBR gives the address of a call, and not its return address. */
static bool has_lbr_callers(const struct record *sample)
{
	const struct perf_event_attr *attr = &sample->event->attr;

	return attr->sample_type & PERF_SAMPLE_BRANCH_STACK &&
	       attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;
}

bool machine_next_frame(struct machine *machine, const struct record *sample, struct frames *frames,
			struct location *location)
{
	while (frames->index < sample->stack_size) {
		uint64_t entry;

		memcpy(&entry, sample->stack + frames->index++ * sizeof(entry), sizeof(entry));
		if (entry < PERF_CONTEXT_MAX) {
			*location = maps_locate(maps_of(machine, sample, frames->in_kernel), entry);
			frames->is_caller = frames->has_started;
			frames->is_return = frames->has_started &&
					    (frames->in_kernel || !has_lbr_callers(sample));
			frames->has_started = true;
			return true;
		}
		frames->in_kernel = entry == PERF_CONTEXT_KERNEL;
		frames->has_started = false;
	}
	return sample->user.registers && next_unwound_frame(machine, sample, frames, location);
}

const struct source_frame *frames_source(const struct frames *frames, struct location location)
{
	if (!location.symbol)
		return NULL;
	return dso_frames(location.dso, location.symbol,
			  location.symbol->start + location.offset -
				  (frames->is_return && location.offset));
}
