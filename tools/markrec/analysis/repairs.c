// SPDX-License-Identifier: GPL-2.0
#include "analysis/repairs.h"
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
	enum flaw gap_flaw;
};

struct repairs {
	struct intern_table *names;
	GHashTable *threads; /* tid -> struct thread */
	struct thread *last;
	GArray *found;
	uint64_t ordinal;
};

struct repairs *repairs_new(struct intern_table *names)
{
	struct repairs *repairs = g_new0(struct repairs, 1);

	repairs->names = names;
	repairs->threads = g_hash_table_new(NULL, NULL);
	repairs->found = array_of(struct repair);
	return repairs;
}

static struct thread *thread_get(struct repairs *repairs, uint32_t tid)
{
	struct thread *thread = repairs->last;

	if (!thread || thread->tid != tid)
		thread = g_hash_table_lookup(repairs->threads, GUINT_TO_POINTER(tid));
	if (!thread) {
		thread = g_new0(struct thread, 1);
		thread->tid = tid;
		intern_set_init(&thread->usages, sizeof(struct usage), g_free);
		thread->open = array_of(struct begin);
		g_hash_table_insert(repairs->threads, GUINT_TO_POINTER(tid), thread);
	}
	repairs->last = thread;
	return thread;
}

static struct usage *usage_get(struct repairs *repairs, struct thread *thread,
			       const struct marker *marker)
{
	return intern_set_get(&thread->usages, KEY(marker_intern(repairs->names, marker)));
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

static void abandon_innermost(struct repairs *repairs, struct thread *thread, enum flaw flaw)
{
	const struct begin *begin = innermost(thread);
	const struct repair repair = {
		.ordinal = begin->ordinal,
		.flaw = begin->usage->last_begin > begin->ordinal ? FLAW_DOUBLED : flaw,
	};

	g_array_append_val(repairs->found, repair);
	pop(thread);
}

static gboolean thread_finish(void *tid G_GNUC_UNUSED, void *data, void *repairs)
{
	struct thread *thread = data;

	while (innermost(thread))
		abandon_innermost(repairs, thread, FLAW_OPEN);
	intern_set_release(&thread->usages);
	g_array_unref(thread->open);
	g_free(thread);
	return TRUE;
}

static void thread_forget(struct repairs *repairs, uint32_t tid)
{
	void *thread;

	repairs->last = NULL;
	if (g_hash_table_steal_extended(repairs->threads, GUINT_TO_POINTER(tid), NULL, &thread))
		thread_finish(NULL, thread, repairs);
}

static void on_begin(struct repairs *repairs, struct thread *thread, const struct marker *marker)
{
	const struct begin begin = { usage_get(repairs, thread, marker), repairs->ordinal };

	begin.usage->open++;
	begin.usage->last_begin = begin.ordinal;
	if (thread->depth == thread->open->len)
		g_array_set_size(thread->open, thread->depth + 1);
	*array_at(struct begin, thread->open, thread->depth++) = begin;
}

/* If the name has not been begun since the last gap, then that is where its begin went. */
static void on_lone_end(struct repairs *repairs, struct thread *thread, const struct usage *usage)
{
	const struct repair repair = { thread->gap, usage->name, thread->gap_flaw };

	if (usage->last_begin >= thread->gap)
		return;
	while (innermost(thread) && innermost(thread)->ordinal >= thread->gap)
		abandon_innermost(repairs, thread, FLAW_UNENDED);
	g_array_append_val(repairs->found, repair);
}

static void on_end(struct repairs *repairs, struct thread *thread, const struct marker *marker)
{
	const struct begin *begin = innermost(thread);
	const struct usage *usage =
		begin && name_is(begin->usage->name, marker->text, marker->text_len) ?
			begin->usage :
			usage_get(repairs, thread, marker);

	if (!usage->open) {
		on_lone_end(repairs, thread, usage);
		return;
	}
	while (innermost(thread)->usage != usage)
		abandon_innermost(repairs, thread, FLAW_UNENDED);
	/* Whatever began in the gap lay inside this one. */
	if (innermost(thread)->ordinal < thread->gap)
		thread->gap = 0;
	pop(thread);
}

static void on_marker(struct repairs *repairs, const struct record *record, uint64_t losses)
{
	struct thread *thread = thread_get(repairs, record->tid);
	const enum sequence_step step =
		sequence_take(&thread->sequence, record->marker.seq, losses);

	repairs->ordinal++;
	if (step == SEQUENCE_RESTART) {
		thread_forget(repairs, record->tid);
		thread = thread_get(repairs, record->tid);
		sequence_take(&thread->sequence, record->marker.seq, losses);
	} else if (step != SEQUENCE_NEXT) {
		thread->gap = repairs->ordinal;
		if (step == SEQUENCE_JOINED && thread->was_forked)
			thread->gap_flaw = FLAW_INHERITED;
		else
			thread->gap_flaw =
				step == SEQUENCE_GAP || losses ? FLAW_DAMAGED : FLAW_EARLY;
	}

	if (record->marker.kind == PERFMARK_KIND_BEGIN)
		on_begin(repairs, thread, &record->marker);
	else if (record->marker.kind == PERFMARK_KIND_END)
		on_end(repairs, thread, &record->marker);
}

void repairs_update(struct repairs *repairs, const struct record *record, uint64_t losses)
{
	if (record->kind == RECORD_MARKER)
		on_marker(repairs, record, losses);
	else if (record_ends_thread(record))
		thread_forget(repairs, record->tid);

	/* Those that a recorder makes up for running tasks have no time. */
	if (record->kind == RECORD_FORK && record->pid != record->parent.pid && record->time)
		thread_get(repairs, record->tid)->was_forked = true;
}

static int repair_compare(const void *left, const void *right)
{
	const struct repair *a = left, *b = right;

	return a->ordinal != b->ordinal ? COMPARE(b->ordinal, a->ordinal) :
					  COMPARE(!b->missing, !a->missing);
}

GArray *repairs_finish(struct repairs *repairs)
{
	GArray *found = repairs->found;

	g_hash_table_foreach_remove(repairs->threads, thread_finish, repairs);
	g_hash_table_unref(repairs->threads);
	g_free(repairs);

	/* The sort is stable, and the missing begins of one gap were found innermost first. */
	g_array_sort(found, repair_compare);
	return found;
}
