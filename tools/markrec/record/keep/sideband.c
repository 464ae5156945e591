// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "base/array.h"
#include "base/hash.h"
#include "record/keep/sideband.h"

/* A GRcBox, which a process shares with its children. */
struct mapping {
	uint64_t serial;
	struct perf_event_header header;
	struct mmap_body body; /* the rest of the record follows */
};

struct process {
	GHashTable *names; /* a living thread's tid -> its name */
	GHashTable *mappings; /* a set; one of the same place and size replaces another */
};

struct sideband {
	GHashTable *processes; /* by pid; the kernel has one too */
	uint64_t serials;
};

static guint mapping_hash(const void *mapping)
{
	return hash_number(((const struct mapping *)mapping)->body.start);
}

static gboolean mapping_equal(const void *left, const void *right)
{
	const struct mapping *a = left, *b = right;

	return a->body.start == b->body.start && a->body.size == b->body.size;
}

static void process_free(void *data)
{
	struct process *process = data;

	g_hash_table_unref(process->names);
	g_hash_table_unref(process->mappings);
	g_free(process);
}

struct sideband *sideband_new(void)
{
	struct sideband *sideband = g_new0(struct sideband, 1);

	sideband->processes = g_hash_table_new_full(NULL, NULL, NULL, process_free);
	return sideband;
}

void sideband_free(struct sideband *sideband)
{
	g_hash_table_unref(sideband->processes);
	g_free(sideband);
}

static struct process *process_find(const struct sideband *sideband, uint32_t pid)
{
	return g_hash_table_lookup(sideband->processes, GUINT_TO_POINTER(pid));
}

static struct process *process_start(struct sideband *sideband, uint32_t pid)
{
	struct process *process = g_new(struct process, 1);

	process->names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	process->mappings =
		g_hash_table_new_full(mapping_hash, mapping_equal, g_rc_box_release, NULL);
	g_hash_table_insert(sideband->processes, GUINT_TO_POINTER(pid), process);
	return process;
}

static struct process *process_get(struct sideband *sideband, uint32_t pid)
{
	return process_find(sideband, pid) ?: process_start(sideband, pid);
}

static void on_mapping(struct sideband *sideband, const struct perf_event_header *record)
{
	struct mapping *mapping = g_rc_box_alloc(offsetof(struct mapping, header) + record->size);

	mapping->serial = sideband->serials++;
	memcpy((char *)mapping + offsetof(struct mapping, header), record, record->size);
	g_hash_table_add(process_get(sideband, mapping->body.pid)->mappings, mapping);
}

static void on_name(struct sideband *sideband, const struct perf_event_header *record)
{
	const uint32_t *ids = (const void *)(record + 1);
	struct process *process = record->misc & PERF_RECORD_MISC_COMM_EXEC ?
					  process_start(sideband, ids[0]) :
					  process_get(sideband, ids[0]);

	g_hash_table_insert(process->names, GUINT_TO_POINTER(ids[1]),
			    g_strdup((const char *)(ids + 2)));
}

static void share_mapping(void *mapping, void *value G_GNUC_UNUSED, void *mappings)
{
	g_hash_table_add(mappings, g_rc_box_acquire(mapping));
}

static void on_birth(struct sideband *sideband, const struct task_body *task)
{
	const struct process *parent = process_get(sideband, task->parent_pid);
	char *name =
		g_strdup(g_hash_table_lookup(parent->names, GUINT_TO_POINTER(task->parent_tid)));

	if (task->pid != task->parent_pid)
		g_hash_table_foreach(parent->mappings, share_mapping,
				     process_start(sideband, task->pid)->mappings);
	g_hash_table_insert(process_get(sideband, task->pid)->names, GUINT_TO_POINTER(task->tid),
			    name);
}

static void on_death(struct sideband *sideband, const struct task_body *task)
{
	const struct process *process = process_get(sideband, task->pid);

	g_hash_table_remove(process->names, GUINT_TO_POINTER(task->tid));
	if (!g_hash_table_size(process->names))
		g_hash_table_remove(sideband->processes, GUINT_TO_POINTER(task->pid));
}

void sideband_update(struct sideband *sideband, const struct perf_event_header *record)
{
	if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2)
		on_mapping(sideband, record);
	else if (record->type == PERF_RECORD_COMM)
		on_name(sideband, record);
	else if (record->type == PERF_RECORD_FORK)
		on_birth(sideband, (const void *)(record + 1));
	else if (record->type == PERF_RECORD_EXIT)
		on_death(sideband, (const void *)(record + 1));
}

static int mapping_compare(const void *left, const void *right)
{
	return COMPARE(((const struct mapping *)left)->serial,
		       ((const struct mapping *)right)->serial);
}

static void mapping_write(const struct mapping *mapping, uint32_t pid, struct writer *writer)
{
	const uint16_t size = mapping->header.size;
	char *record = memcpy(writer_append(writer, size),
			      (const char *)mapping + offsetof(struct mapping, header), size);
	struct mmap_body *body = (void *)(record + sizeof(mapping->header));

	if (body->pid != pid) {
		body->pid = pid;
		body->tid = pid;
	}
	*((struct record_trailer *)(record + size) - 1) =
		(struct record_trailer){ .pid = body->pid, .tid = body->tid };
}

static void process_write(void *key, void *data, void *writer)
{
	const struct process *process = data;
	const uint32_t pid = GPOINTER_TO_UINT(key);
	g_autoptr(GList) mappings =
		g_list_sort(g_hash_table_get_keys(process->mappings), mapping_compare);
	const char *own_name = g_hash_table_lookup(process->names, key);
	GHashTableIter threads;
	void *tid, *name;

	if (own_name)
		writer_add_comm(writer, pid, pid, 0, own_name);
	for (g_hash_table_iter_init(&threads, process->names);
	     g_hash_table_iter_next(&threads, &tid, &name);)
		if (name && tid != key)
			writer_add_comm(writer, pid, GPOINTER_TO_UINT(tid), 0, name);
	for (const GList *link = mappings; link; link = link->next)
		mapping_write(link->data, pid, writer);
}

void sideband_write(const struct sideband *sideband, struct writer *writer)
{
	g_hash_table_foreach(sideband->processes, process_write, writer);
}
