// SPDX-License-Identifier: GPL-2.0
#include "analysis/fixups.h"
#include "base/array.h"
#include "base/intern_set.h"
#include "spans/sequence.h"

/* One name on one thread. */
struct usage {
	union {
		struct key key;
		const struct name *name;
	};
	uint64_t open;
	uint64_t last_begin;
};

struct begin {
	struct usage *usage;
	uint64_t ordinal;
};

struct thread {
	uint32_t tid;
	struct sequence sequence;
	struct intern_set usages;
	GArray *open; /* struct begin, outermost first; it never shrinks */
	unsigned int depth;
	bool was_forked;
	uint64_t gap; /* the ordinal of the marker after the last gap, or 0 */
	enum span_status gap_status;
};

struct fixups {
	struct intern_table *names;
	GHashTable *threads; /* tid -> struct thread */
	struct thread *last;
	GArray *found;
	uint64_t ordinal;
};

struct fixups *fixups_new(struct intern_table *names)
{
	struct fixups *fixups = g_new0(struct fixups, 1);

	fixups->names = names;
	fixups->threads = g_hash_table_new(NULL, NULL);
	fixups->found = array_of(struct fixup);
	return fixups;
}

static struct thread *thread_get(struct fixups *fixups, uint32_t tid)
{
	struct thread *thread = fixups->last;

	if (!thread || thread->tid != tid)
		thread = g_hash_table_lookup(fixups->threads, GUINT_TO_POINTER(tid));
	if (!thread) {
		thread = g_new0(struct thread, 1);
		thread->tid = tid;
		intern_set_init(&thread->usages, sizeof(struct usage), g_free);
		thread->open = array_of(struct begin);
		g_hash_table_insert(fixups->threads, GUINT_TO_POINTER(tid), thread);
	}
	fixups->last = thread;
	return thread;
}

static struct usage *usage_get(struct fixups *fixups, struct thread *thread,
			       const struct marker *marker)
{
	return intern_set_get(&thread->usages, KEY(marker_intern(fixups->names, marker)));
}

static const struct begin *innermost(const struct thread *thread)
{
	return thread->depth ? array_at(struct begin, thread->open, thread->depth - 1) : NULL;
}

static void pop(struct thread *thread)
{
	innermost(thread)->usage->open--;
	thread->depth--;
}

static void abandon_innermost(struct fixups *fixups, struct thread *thread, enum span_status status)
{
	const struct begin *begin = innermost(thread);
	const struct fixup fixup = {
		.ordinal = begin->ordinal,
		.status = begin->usage->last_begin > begin->ordinal ? SPAN_DOUBLED : status,
	};

	g_array_append_val(fixups->found, fixup);
	pop(thread);
}

static gboolean thread_finish(void *tid G_GNUC_UNUSED, void *data, void *fixups)
{
	struct thread *thread = data;

	while (innermost(thread))
		abandon_innermost(fixups, thread, SPAN_OPEN);
	intern_set_release(&thread->usages);
	g_array_unref(thread->open);
	g_free(thread);
	return TRUE;
}

static void thread_forget(struct fixups *fixups, uint32_t tid)
{
	void *thread;

	fixups->last = NULL;
	if (g_hash_table_steal_extended(fixups->threads, GUINT_TO_POINTER(tid), NULL, &thread))
		thread_finish(NULL, thread, fixups);
}

static void on_begin(struct fixups *fixups, struct thread *thread, const struct marker *marker)
{
	const struct begin begin = { usage_get(fixups, thread, marker), fixups->ordinal };

	begin.usage->open++;
	begin.usage->last_begin = begin.ordinal;
	if (thread->depth == thread->open->len)
		g_array_set_size(thread->open, thread->depth + 1);
	*array_at(struct begin, thread->open, thread->depth++) = begin;
}

/* If the name has not been begun since the last gap, then that is where its begin went. */
static void on_lone_end(struct fixups *fixups, struct thread *thread, const struct usage *usage)
{
	const struct fixup fixup = { thread->gap, usage->name, thread->gap_status };

	if (usage->last_begin >= thread->gap)
		return;
	while (innermost(thread) && innermost(thread)->ordinal >= thread->gap)
		abandon_innermost(fixups, thread, SPAN_UNENDED);
	g_array_append_val(fixups->found, fixup);
}

static void on_end(struct fixups *fixups, struct thread *thread, const struct marker *marker)
{
	const struct begin *begin = innermost(thread);
	const struct usage *usage =
		begin && name_is(begin->usage->name, marker->text, marker->text_len) ?
			begin->usage :
			usage_get(fixups, thread, marker);

	if (!usage->open) {
		on_lone_end(fixups, thread, usage);
		return;
	}
	while (innermost(thread)->usage != usage)
		abandon_innermost(fixups, thread, SPAN_UNENDED);
	/* Whatever began in the gap lay inside this one. */
	if (innermost(thread)->ordinal < thread->gap)
		thread->gap = 0;
	pop(thread);
}

static void on_marker(struct fixups *fixups, const struct record *record, uint64_t losses)
{
	struct thread *thread = thread_get(fixups, record->tid);
	const enum sequence_step step =
		sequence_take(&thread->sequence, record->marker.seq, losses);

	fixups->ordinal++;
	if (step == SEQUENCE_RESTART) {
		thread_forget(fixups, record->tid);
		thread = thread_get(fixups, record->tid);
		sequence_take(&thread->sequence, record->marker.seq, losses);
	} else if (step != SEQUENCE_NEXT) {
		thread->gap = fixups->ordinal;
		if (step == SEQUENCE_JOINED && thread->was_forked)
			thread->gap_status = SPAN_INHERITED;
		else
			thread->gap_status =
				step == SEQUENCE_GAP || losses ? SPAN_DAMAGED : SPAN_EARLY;
	}

	if (record->marker.kind == PERFMARK_KIND_BEGIN)
		on_begin(fixups, thread, &record->marker);
	else if (record->marker.kind == PERFMARK_KIND_END)
		on_end(fixups, thread, &record->marker);
}

void fixups_update(struct fixups *fixups, const struct record *record, uint64_t losses)
{
	if (record->kind == RECORD_MARKER)
		on_marker(fixups, record, losses);
	else if (record_ends_thread(record))
		thread_forget(fixups, record->tid);

	/* Those that a recorder makes up for running tasks have no time. */
	if (record->kind == RECORD_FORK && record->pid != record->parent.pid && record->time)
		thread_get(fixups, record->tid)->was_forked = true;
}

static int fixup_compare(const void *left, const void *right)
{
	const struct fixup *a = left, *b = right;

	return a->ordinal != b->ordinal ? COMPARE(b->ordinal, a->ordinal) :
					  COMPARE(!b->missing, !a->missing);
}

GArray *fixups_finish(struct fixups *fixups)
{
	GArray *found = fixups->found;

	g_hash_table_foreach_remove(fixups->threads, thread_finish, fixups);
	g_hash_table_unref(fixups->threads);
	g_free(fixups);

	/* The sort is stable, and the missing begins of one gap were found innermost first. */
	g_array_sort(found, fixup_compare);
	return found;
}
