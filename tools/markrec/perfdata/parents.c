// SPDX-License-Identifier: GPL-2.0
#include "perfdata/parents.h"

struct task_id {
	uint32_t pid;
	uint32_t tid;
};

struct parents {
	GHashTable *births; /* a living process's pid -> the struct task_id that made it */
	GHashTable *spoken_for; /* the tids that markers have been given to */
};

struct parents *parents_new(void)
{
	struct parents *parents = g_new(struct parents, 1);

	parents->births = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	parents->spoken_for = g_hash_table_new(NULL, NULL);
	return parents;
}

void parents_free(struct parents *parents)
{
	g_hash_table_unref(parents->births);
	g_hash_table_unref(parents->spoken_for);
	g_free(parents);
}

void parents_update(struct parents *parents, const struct record *record)
{
	const struct task_id parent = { record->parent.pid, record->parent.tid };
	void *tid = GUINT_TO_POINTER(record->tid);

	g_hash_table_remove(parents->spoken_for, tid);
	if (record->kind == RECORD_FORK && record->pid == record->tid)
		g_hash_table_insert(parents->births, tid, g_memdup2(&parent, sizeof(parent)));
	else
		g_hash_table_remove(parents->births, tid);
}

static struct task_id parent_of(const struct parents *parents, const struct record *record)
{
	const struct task_id self = { record->pid, record->tid };
	const struct task_id *maker;

	/* A shell runs its last command in its own place, and then the emitter is the shell. */
	if (g_hash_table_contains(parents->spoken_for, GUINT_TO_POINTER(record->tid)))
		return self;
	if (record->marker.end_ns)
		return (struct task_id){ (uint32_t)record->marker.start_ns,
					 (uint32_t)record->marker.end_ns };

	maker = g_hash_table_lookup(parents->births, GUINT_TO_POINTER(record->pid));
	return maker ? *maker : self;
}

void parents_attribute(struct parents *parents, struct record *record)
{
	const struct task_id parent = parent_of(parents, record);

	g_hash_table_add(parents->spoken_for, GUINT_TO_POINTER(parent.tid));
	record->pid = parent.pid;
	record->tid = parent.tid;
	record->ip = 0;
	record->stack_size = 0;
	record->marker.seq = 0;
	record->marker.caller = 0;
	record->marker.start_ns = 0;
	record->marker.end_ns = 0;
	record->marker.counters = NULL;
}
