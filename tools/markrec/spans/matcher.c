// SPDX-License-Identifier: GPL-2.0
#include "base/array.h"
#include "base/hash.h"
#include "spans/matcher.h"

/* One name on one thread. It is kept only to find fix-ups. */
struct name_use {
	struct key key;
	uint64_t open;
	uint64_t last_begin; /* an ordinal */
};

struct span_process {
	GHashTable *asyncs; /* id -> the innermost struct span */
	unsigned int threads;
};

#define NOTIFY(matcher, callback, ...)                                                         \
	((matcher)->ops->callback ? (matcher)->ops->callback((matcher)->client, __VA_ARGS__) : \
				    (void)0)

/* Returns NULL for a new name once there are ops->max_names. */
static inline const struct name *name_of(const struct matcher *matcher, const struct marker *marker)
{
	if (matcher->ops->max_names &&
	    intern_table_all(matcher->names)->len >= matcher->ops->max_names)
		return intern_find(matcher->names, marker->text, marker->text_len);
	return marker_intern(matcher->names, marker);
}

static bool is_partial(const struct matcher *matcher, const struct marker *marker)
{
	return marker->flags & MARKER_FLAG_PARTIAL && matcher->header->keep_rules->len;
}

static inline uint64_t serial_of(const struct marker *marker)
{
	return marker->flags & MARKER_FLAG_PAIRED ? marker->end_ns : 0;
}

/* The marker is NULL if the begin is missing. */
static inline struct span *span_new(struct matcher *matcher, enum span_kind kind,
				    const struct name *name, const struct marker *marker)
{
	struct span *span = matcher->free_spans;

	if (span)
		matcher->free_spans = span->outer;
	else
		span = g_malloc(matcher->ops->span_size);
	*span = (struct span){ .kind = kind, .name = name, .start = matcher->now };
	if (marker) {
		span->value = marker->value;
		span->ordinal = matcher->ordinal;
		span->serial = serial_of(marker);
		span->is_partial = is_partial(matcher, marker);
		if (span->is_partial)
			span->start = MIN(marker->start_ns, matcher->now);
	}
	return span;
}

static void span_close(struct matcher *matcher, struct span_thread *thread, struct span *span)
{
	NOTIFY(matcher, close, thread, span);
	span->outer = matcher->free_spans;
	matcher->free_spans = span;
}

static void span_take_end(const struct matcher *matcher, struct span *span,
			  const struct marker *marker)
{
	span->has_end_marker = true;
	span->is_partial |= is_partial(matcher, marker);
	if (G_UNLIKELY(marker->flags & (MARKER_FLAG_DAMAGED | MARKER_FLAG_UNENDED)))
		span->status = marker->flags & MARKER_FLAG_DAMAGED ? SPAN_DAMAGED : SPAN_UNENDED;
}

/* The status of an end that has no begin. */
static enum span_status unmatched_status(const struct marker *marker, bool after_loss)
{
	if (after_loss || marker->flags & MARKER_FLAG_DAMAGED)
		return SPAN_DAMAGED;
	return marker->flags & MARKER_FLAG_EARLY ? SPAN_EARLY : SPAN_STRAY;
}

/* Spans on a thread */

/* A context that was set inside the innermost span, as by a worker's loop, is nearer than it. */
static struct span *parent_on(const struct span_thread *thread)
{
	struct span *context = thread->context, *top = thread->top;

	return context && (!top || top->context_ordinal != context->ordinal) ? context : top;
}

static inline void push(struct matcher *matcher, struct span_thread *thread, struct span *span,
			enum span_status status)
{
	struct span *parent = parent_on(thread);

	span->status = status;
	span->outer = thread->top;
	span->missing = thread->sequence.missing;
	span->context_ordinal = thread->context ? thread->context->ordinal : 0;
	thread->top = span;
	thread->depth++;
	NOTIFY(matcher, open, thread, span, parent);
}

static inline void pop(struct matcher *matcher, struct span_thread *thread)
{
	struct span *span = thread->top;

	span->end = matcher->now;
	if (thread->sequence.missing > span->missing && span->ordinal)
		span->status = SPAN_DAMAGED;
	if (span->use)
		span->use->open--;
	thread->top = span->outer;
	thread->depth--;
	span_close(matcher, thread, span);
}

/* Closes the innermost span, which got no end. */
static void abandon(struct matcher *matcher, struct span_thread *thread, enum span_status status)
{
	struct span *span = thread->top;

	if (span->use) {
		status = span->use->last_begin > span->ordinal ? SPAN_DOUBLED : status;
		matcher->ops->fixup(matcher->client,
				    &(struct fixup){ span->ordinal, NULL, status });
	}
	span->status = span->status ?: status;
	pop(matcher, thread);
}

static inline void pop_down_to(struct matcher *matcher, struct span_thread *thread,
			       const struct span *span)
{
	while (thread->top != span)
		abandon(matcher, thread, SPAN_UNENDED);
	pop(matcher, thread);
}

static const struct fixup *fixup_due(const struct matcher *matcher)
{
	const struct fixup *next;

	if (!matcher->fixups_left)
		return NULL;
	next = array_at(struct fixup, matcher->hindsight->fixups, matcher->fixups_left - 1);
	return next->ordinal <= matcher->ordinal ? next : NULL;
}

static struct name_use *use_of(const struct matcher *matcher, struct span_thread *thread,
			       const struct name *name)
{
	return matcher->ops->fixup ? intern_set_get(&thread->name_uses, KEY(name)) : NULL;
}

static G_GNUC_NO_INLINE void begin_sync(struct matcher *matcher, struct span_thread *thread,
					const struct marker *marker)
{
	const struct name *name = name_of(matcher, marker);
	const struct fixup *fixup = fixup_due(matcher);
	struct span *span = thread->top;

	if (!name)
		return;

	/* The new span replaces one of its name that never ends, instead of nesting in it. */
	while (span && span->never_ends && span->name != name)
		span = span->outer;
	if (span && span->never_ends)
		pop_down_to(matcher, thread, span);

	span = span_new(matcher, SPAN_SYNC, name, marker);
	span->never_ends = fixup;
	matcher->fixups_left -= span->never_ends;
	span->use = use_of(matcher, thread, name);
	if (span->use) {
		span->repeats_name = span->use->open++;
		span->use->last_begin = span->ordinal;
	}
	push(matcher, thread, span, fixup ? fixup->status : SPAN_OK);
}

/* If the name has not been begun since the thread's last gap, then the begin was in that gap. */
static G_GNUC_NO_INLINE void end_unmatched(struct matcher *matcher, struct span_thread *thread,
					   const struct name *name, const struct marker *marker)
{
	const struct name_use *use = use_of(matcher, thread, name);
	struct span *span = span_new(matcher, SPAN_SYNC, name, NULL);

	span_take_end(matcher, span, marker);
	if (use && use->last_begin < thread->gap && !span->is_partial) {
		while (thread->top && thread->top->ordinal >= thread->gap)
			abandon(matcher, thread, SPAN_UNENDED);
		matcher->ops->fixup(matcher->client,
				    &(struct fixup){ thread->gap, name, thread->gap_status });
	}
	push(matcher, thread, span, unmatched_status(marker, thread->sequence.missing));
	pop(matcher, thread);
}

/* Whether an end with the span's name and this serial closes it. */
static inline bool may_end(const struct span *span, uint64_t serial)
{
	return !span->never_ends && (span->serial == serial || !span->ordinal);
}

static G_GNUC_NO_INLINE void end_sync(struct matcher *matcher, struct span_thread *thread,
				      const struct marker *marker)
{
	const uint64_t serial = serial_of(marker);
	struct span *span = thread->top;

	if (!span || !may_end(span, serial) ||
	    !name_is(span->name, marker->text, marker->text_len)) {
		const struct name *name = name_of(matcher, marker);
		const struct name_use *use = use_of(matcher, thread, name);

		if (use && !use->open)
			span = NULL;
		while (span && (!may_end(span, serial) || span->name != name))
			span = span->outer;
		/* An end of the program's own may have closed a span that a probe's thread had left. */
		if (!span && name && !(marker->flags & MARKER_FLAG_UNENDED))
			end_unmatched(matcher, thread, name, marker);
		if (!span)
			return;
	}

	/* Any span that began in the gap lay inside this one, and ends with it. */
	if (span->ordinal < thread->gap)
		thread->gap = 0;
	span_take_end(matcher, span, marker);
	pop_down_to(matcher, thread, span);
}

void matcher_next_phase(struct matcher *matcher, struct span_thread *thread,
			const struct name *name, const struct marker *marker)
{
	if (thread->top)
		pop(matcher, thread);
	push(matcher, thread, span_new(matcher, SPAN_PHASE, name, marker), SPAN_OK);
}

static void add_complete(struct matcher *matcher, struct span_thread *thread,
			 const struct name *name, const struct record *record)
{
	const struct perf_event_attr *attr = &record->event->attr;
	const struct marker *marker = &record->marker;
	const uint64_t length = marker->end_ns - MIN(marker->start_ns, marker->end_ns);
	struct span *span = span_new(matcher, SPAN_COMPLETE, name, marker);

	/* By default, stock perf stamps records by another clock than the program's. */
	span->end = attr->use_clockid && attr->clockid == CLOCK_MONOTONIC ? marker->end_ns :
									    record->time;
	span->start = span->end - MIN(length, span->end);
	span->has_end_marker = true;
	NOTIFY(matcher, open, thread, span, parent_on(thread));
	span_close(matcher, thread, span);
}

/* Async spans */

static struct span *async_find(const struct span_process *process, uint64_t id)
{
	return g_hash_table_lookup(process->asyncs, &id);
}

struct span *matcher_labelled_async(const struct span_thread *thread, const struct marker *label)
{
	return async_find(thread->process, label->end_ns);
}

static void set_context(struct matcher *matcher, struct span_thread *thread, uint64_t id,
			struct span *span)
{
	struct span *left = thread->context;

	if (left) {
		struct span_thread **link = &left->workers;

		while (*link != thread)
			link = &(*link)->next_worker;
		*link = thread->next_worker;
	}
	thread->context_id = id;
	thread->context_missing = thread->sequence.missing;
	thread->context = id ? span : NULL;
	if (thread->context) {
		thread->next_worker = span->workers;
		span->workers = thread;
	}
	if (left || thread->context)
		NOTIFY(matcher, context, thread, left);
}

static void take_context(struct matcher *matcher, struct span_thread *thread,
			 const struct marker *marker)
{
	struct span *span = async_find(thread->process, marker->value);

	/* The tail sampler repeats a context late, when further spans may have begun under the id. */
	while (span && is_partial(matcher, marker) && span->start > marker->start_ns)
		span = span->outer;
	set_context(matcher, thread, marker->value, span);
}

/* The span is the innermost with its id. Its workers go on with the one around it. */
static void async_close(struct matcher *matcher, struct span_process *process, struct span *span,
			enum span_status status)
{
	if (span->outer)
		g_hash_table_replace(process->asyncs, &span->outer->value, span->outer);
	else
		g_hash_table_remove(process->asyncs, &span->value);
	matcher->open_asyncs--;

	span->end = matcher->now;
	span->saw_loss = span->missing != matcher->losses;
	if (status && !span->status)
		span->status = span->saw_loss ? SPAN_DAMAGED : status;
	while (span->workers)
		set_context(matcher, span->workers, span->value, span->outer);
	span_close(matcher, NULL, span);
}

/* Closes the spans inside the one with that id and name, and returns it; or returns NULL. */
static struct span *async_unwind(struct matcher *matcher, struct span_process *process, uint64_t id,
				 const struct name *name)
{
	struct span *inner = async_find(process, id), *named = inner;

	while (named && named->name != name)
		named = named->outer;
	for (; named && inner != named; inner = async_find(process, id))
		async_close(matcher, process, inner, SPAN_UNENDED);
	return named;
}

static void begin_async(struct matcher *matcher, struct span_thread *thread,
			const struct name *name, const struct marker *marker)
{
	struct span *span = async_unwind(matcher, thread->process, marker->value, name);

	if (span)
		async_close(matcher, thread->process, span, SPAN_DOUBLED);

	span = span_new(matcher, SPAN_ASYNC, name, marker);
	span->outer = async_find(thread->process, span->value);
	span->missing = matcher->losses;
	g_hash_table_replace(thread->process->asyncs, &span->value, span);
	matcher->open_asyncs++;
	NOTIFY(matcher, open, thread, span, span->outer);
	if (thread->context_id == span->value && !span->is_partial)
		set_context(matcher, thread, span->value, span);
}

static void end_async(struct matcher *matcher, struct span_thread *thread, const struct name *name,
		      const struct marker *marker)
{
	struct span *span = async_unwind(matcher, thread->process, marker->value, name);

	if (span) {
		span_take_end(matcher, span, marker);
		async_close(matcher, thread->process, span, SPAN_OK);
		return;
	}
	span = span_new(matcher, SPAN_ASYNC, name, marker);
	span->status = unmatched_status(marker, matcher->losses);
	span->end = span->start;
	NOTIFY(matcher, open, thread, span, NULL);
	span_close(matcher, NULL, span);
}

static int span_compare(const void *left, const void *right)
{
	return COMPARE(((const struct span *)left)->ordinal, ((const struct span *)right)->ordinal);
}

/* With is_stale NULL, it closes them all. */
static void close_asyncs(struct matcher *matcher, struct span_process *process,
			 bool (*is_stale)(void *client, struct span *span))
{
	for (uint64_t before = 0; before != matcher->open_asyncs;) {
		g_autoptr(GList) open =
			g_list_sort(g_hash_table_get_values(process->asyncs), span_compare);

		before = matcher->open_asyncs;
		for (const GList *link = open; link; link = link->next)
			if (!is_stale || is_stale(matcher->client, link->data))
				async_close(matcher, process, link->data, SPAN_OPEN);
	}
}

void matcher_abandon_asyncs(struct matcher *matcher,
			    bool (*is_stale)(void *client, struct span *span))
{
	g_autoptr(GList) processes = g_list_reverse(g_hash_table_get_values(matcher->processes));

	for (const GList *link = processes; link; link = link->next)
		close_asyncs(matcher, link->data, is_stale);
}

/* Threads and processes */

static void process_free(void *process)
{
	g_hash_table_unref(((struct span_process *)process)->asyncs);
	g_free(process);
}

static struct span_process *process_find(const struct matcher *matcher, uint32_t pid)
{
	return g_hash_table_lookup(matcher->processes, GUINT_TO_POINTER(pid));
}

struct span_thread *matcher_add_thread(struct matcher *matcher, uint32_t pid, uint32_t tid)
{
	struct span_thread *thread = g_malloc0(matcher->ops->thread_size);

	thread->pid = pid;
	thread->tid = tid;
	thread->process = process_find(matcher, pid);
	if (!thread->process) {
		thread->process = g_new0(struct span_process, 1);
		thread->process->asyncs = g_hash_table_new(hash_u64, g_int64_equal);
		g_hash_table_insert(matcher->processes, GUINT_TO_POINTER(pid), thread->process);
	}
	thread->process->threads++;
	if (matcher->ops->fixup)
		intern_set_init(&thread->name_uses, sizeof(struct name_use), g_free);
	g_hash_table_insert(matcher->threads, GUINT_TO_POINTER(tid), thread);
	return thread;
}

void matcher_abandon_thread(struct matcher *matcher, struct span_thread *thread)
{
	const uint64_t last_loss = matcher->hindsight ? matcher->hindsight->last_marker_loss : 0;

	while (thread->top) {
		struct span *span = thread->top;

		/* The marker that would have ended the span may be among the last that were lost. */
		if (last_loss && last_loss >= thread->last_marker &&
		    (!span->status || span->status == SPAN_OPEN))
			span->status = SPAN_DAMAGED;
		abandon(matcher, thread, span->kind == SPAN_PHASE ? SPAN_OK : SPAN_OPEN);
	}
}

static void thread_finish(void *tid G_GNUC_UNUSED, void *data, void *context)
{
	struct matcher *matcher = context;
	struct span_thread *thread = data;

	thread->has_exited = true;
	matcher_abandon_thread(matcher, thread);
	NOTIFY(matcher, exit, thread);
	set_context(matcher, thread, 0, NULL);
	if (!--thread->process->threads && !g_hash_table_size(thread->process->asyncs))
		g_hash_table_remove(matcher->processes, GUINT_TO_POINTER(thread->pid));
	intern_set_release(&thread->name_uses);
	matcher->last_thread = NULL;
	g_free(thread);
}

static void thread_forget(struct matcher *matcher, uint32_t tid)
{
	void *thread;

	if (g_hash_table_steal_extended(matcher->threads, GUINT_TO_POINTER(tid), NULL, &thread))
		thread_finish(NULL, thread, matcher);
}

void matcher_take_sideband(struct matcher *matcher, const struct record *record)
{
	struct span_process *process;

	matcher->losses += record_loses_markers(record, matcher->header);
	if (!record_ends_thread(record))
		return;

	thread_forget(matcher, record->tid);
	process = process_find(matcher, record->pid);
	if (process && record->kind != RECORD_EXIT && record->pid == record->tid)
		close_asyncs(matcher, process, NULL);

	/* A fork that a recorder synthesized for a running task has no time. */
	if (record->kind == RECORD_FORK && record->pid != record->parent.pid && record->time &&
	    matcher->ops->fixup)
		matcher_thread(matcher, record->pid, record->tid)->was_forked = true;
}

struct span_thread *matcher_take_step(struct matcher *matcher, struct span_thread *thread,
				      const struct record *record, enum sequence_step step)
{
	if (step == SEQUENCE_RESTART) {
		thread_forget(matcher, record->tid);
		thread = matcher_add_thread(matcher, record->pid, record->tid);
		sequence_take(&thread->sequence, record->marker.seq, matcher->losses);
		return thread;
	}
	thread->gap = matcher->ordinal;
	if (step == SEQUENCE_JOINED && thread->was_forked)
		thread->gap_status = SPAN_INHERITED;
	else
		thread->gap_status =
			step == SEQUENCE_GAP || matcher->losses ? SPAN_DAMAGED : SPAN_EARLY;
	return thread;
}

/* Does what the markers that are missing before this one must have done. */
static G_GNUC_NO_INLINE void bridge_gap(struct matcher *matcher, struct span_thread *thread)
{
	if (span_thread_lost_context(thread)) {
		thread->context->status = SPAN_DAMAGED;
		set_context(matcher, thread, 0, NULL);
	}

	/* The ends of these spans were in the gap, so what follows is not inside them. */
	while (thread->gap == matcher->ordinal && thread->top && thread->top->never_ends &&
	       thread->top->status != SPAN_OPEN)
		pop(matcher, thread);

	for (const struct fixup *fixup; (fixup = fixup_due(matcher)) && fixup->missing;
	     matcher->fixups_left--)
		push(matcher, thread, span_new(matcher, SPAN_SYNC, fixup->missing, NULL),
		     fixup->status);
}

static G_GNUC_NO_INLINE void apply_other(struct matcher *matcher, struct span_thread *thread,
					 const struct record *record)
{
	const struct marker *marker = &record->marker;
	const struct name *name;

	if (marker->kind == PERFMARK_KIND_CONTEXT) {
		take_context(matcher, thread, marker);
		return;
	}
	name = name_of(matcher, marker);
	if (name && marker->kind == PERFMARK_KIND_SPAN)
		add_complete(matcher, thread, name, record);
	else if (name && marker->kind == PERFMARK_KIND_ASYNC_BEGIN)
		begin_async(matcher, thread, name, marker);
	else if (name)
		end_async(matcher, thread, name, marker);
}

/* Every marker comes here. The cases are out of line, so that none pays for another's registers. */
void matcher_apply_marker(struct matcher *matcher, struct span_thread *thread,
			  const struct record *record)
{
	const enum perfmark_kind kind = record->marker.kind;

	if (G_UNLIKELY(thread->gap == matcher->ordinal || matcher->fixups_left ||
		       span_thread_lost_context(thread)))
		bridge_gap(matcher, thread);

	if (kind == PERFMARK_KIND_BEGIN)
		begin_sync(matcher, thread, &record->marker);
	else if (kind == PERFMARK_KIND_END)
		end_sync(matcher, thread, &record->marker);
	else if (matcher->ops->context && kind >= PERFMARK_KIND_SPAN &&
		 kind <= PERFMARK_KIND_CONTEXT)
		apply_other(matcher, thread, record);
}

void matcher_start(struct matcher *matcher)
{
	matcher->threads = g_hash_table_new(NULL, NULL);
	matcher->processes = g_hash_table_new_full(NULL, NULL, NULL, process_free);
	matcher->fixups_left = matcher->hindsight ? matcher->hindsight->fixups->len : 0;
}

void matcher_finish(struct matcher *matcher)
{
	g_hash_table_foreach(matcher->threads, thread_finish, matcher);
	matcher_abandon_asyncs(matcher, NULL);
	g_clear_pointer(&matcher->threads, g_hash_table_unref);
	g_hash_table_unref(matcher->processes);
	for (struct span *span; (span = matcher->free_spans); g_free(span))
		matcher->free_spans = span->outer;
}

static int fixup_compare(const void *left, const void *right)
{
	const struct fixup *a = left, *b = right;

	return a->ordinal != b->ordinal ? COMPARE(b->ordinal, a->ordinal) :
					  COMPARE(!b->missing, !a->missing);
}

/* The first to apply goes last. The sort is stable, and a gap's begins were found inside out. */
void fixups_sort(GArray *fixups)
{
	g_array_sort(fixups, fixup_compare);
}

const char *span_kind_name(enum span_kind kind)
{
	static const char *const names[] = {
		[SPAN_SYNC] = "span",
		[SPAN_PHASE] = "phase",
		[SPAN_ASYNC] = "async",
		[SPAN_COMPLETE] = "told",
	};

	return names[kind];
}

const char *span_status_name(enum span_status status)
{
	static const char *const names[SPAN_STATUS_COUNT] = {
		[SPAN_OK] = "ok",	[SPAN_DOUBLED] = "doubled",	[SPAN_UNENDED] = "unended",
		[SPAN_OPEN] = "open",	[SPAN_STRAY] = "stray",		[SPAN_DAMAGED] = "damaged",
		[SPAN_EARLY] = "early", [SPAN_INHERITED] = "inherited",
	};

	return names[status];
}
