// SPDX-License-Identifier: GPL-2.0
#include "base/array.h"
#include "base/hash.h"
#include "spans/matcher.h"

/* One name on one thread. It is kept only to find fix-ups, and for spans that have left. */
struct name_use {
	struct key key;
	uint64_t open;
	uint64_t last_begin; /* an ordinal */
	GQueue travellers; /* the spans that began here and have been suspended, latest first */
};

/* What a span has from its first suspension on. */
struct travel {
	struct fiber *fiber; /* while it is suspended */
	struct name_use *home; /* where it began; NULL once that thread has gone */
	GList at_home;
	uint32_t home_tid;
	uint64_t host; /* the ordinal of the span that it first left behind there, or 0 */
	uint64_t resumed_at; /* an ordinal, or 0 */
	bool has_been_back; /* on the thread where it began */
	bool is_doubled;
};

struct span_process {
	GHashTable *asyncs; /* id -> the innermost struct span */
	unsigned int threads;
	unsigned int fibers;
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

static void travel_free(struct travel *travel)
{
	if (travel->home)
		g_queue_unlink(&travel->home->travellers, &travel->at_home);
	g_free(travel);
}

static void family_begin(struct span_thread *thread, struct span *span)
{
	struct family *outer = family_open(thread->family);
	const struct family fresh = { span, outer, outer ? outer->depth + 1 : 0, .references = 1 };

	if (fresh.depth >= MAX_FAMILY_DEPTH)
		return;
	family_ref(outer);
	family_unref(thread->family);
	thread->family = g_memdup2(&fresh, sizeof(fresh));
	span->has_family = true;
}

static void family_end(struct span_thread *thread)
{
	struct family *family = thread->family;

	family->span = NULL;
	thread->family = family_ref(family->outer);
	family_unref(family);
}

static inline void span_close(struct matcher *matcher, struct span_thread *thread,
			      struct span *span)
{
	NOTIFY(matcher, close, thread, span);
	if (G_UNLIKELY(span->travel))
		travel_free(span->travel);
	if (G_UNLIKELY(span->has_family) && thread)
		family_end(thread);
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

static inline void link_on_top(struct span_thread *thread, struct span *span)
{
	span->thread = thread;
	span->outer = thread->top;
	span->missing = thread->sequence.missing;
	thread->top = span;
	thread->depth++;
}

/* The link is the one that points to the span. The span keeps its `outer` and its `thread`. */
static inline void unlink_from(struct span_thread *thread, struct span **link)
{
	struct span *span = *link;

	if (thread->sequence.missing > span->missing && span->ordinal)
		span->status = SPAN_DAMAGED;
	if (span->use)
		span->use->open--;
	*link = span->outer;
	thread->depth--;
}

static inline void push(struct matcher *matcher, struct span_thread *thread, struct span *span,
			enum span_status status)
{
	struct span *parent = parent_on(thread);

	span->status = status;
	span->context_ordinal = thread->context ? thread->context->ordinal : 0;
	link_on_top(thread, span);
	NOTIFY(matcher, open, thread, span, parent);
}

static inline void pop(struct matcher *matcher, struct span_thread *thread)
{
	struct span *span = thread->top;

	span->end = matcher->now;
	unlink_from(thread, &thread->top);
	span_close(matcher, thread, span);
}

/* Whether its name was begun again while it was on the thread. It must have a `use`. */
static bool is_doubled(const struct span *span)
{
	const struct travel *travel = span->travel;

	return (travel && travel->is_doubled) ||
	       span->use->last_begin > MAX(span->ordinal, travel ? travel->resumed_at : 0);
}

/* Closes the innermost span, which got no end. */
static void abandon(struct matcher *matcher, struct span_thread *thread, enum span_status status)
{
	struct span *span = thread->top;

	if (span->use) {
		status = is_doubled(span) ? SPAN_DOUBLED : status;
		matcher->ops->fixup(matcher->client,
				    &(struct fixup){ span->ordinal, .status = status,
						     .was_suspended = span->travel });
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
	while (span && span->is_replaceable && span->name != name)
		span = span->outer;
	if (span && span->is_replaceable)
		pop_down_to(matcher, thread, span);

	span = span_new(matcher, SPAN_SYNC, name, marker);
	if (G_UNLIKELY(fixup)) {
		span->never_ends = !fixup->ends_at;
		span->is_replaceable = span->never_ends && !fixup->was_suspended;
		span->ends_at = fixup->ends_at;
		matcher->fixups_left--;
	}
	if (G_UNLIKELY(marker->flags & PERFMARK_FLAG_PARENT))
		family_begin(thread, span);
	else if (!span->ends_at && matcher->moves_spans)
		span->context_id = thread->context_id;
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
		matcher->ops->fixup(
			matcher->client,
			&(struct fixup){ thread->gap, name, .status = thread->gap_status });
	}
	push(matcher, thread, span, unmatched_status(marker, thread->sequence.missing));
	pop(matcher, thread);
}

/* Fibers */

static struct span *async_find(const struct span_process *process, uint64_t id)
{
	return g_hash_table_lookup(process->asyncs, &id);
}

static struct span_process *process_find(const struct matcher *matcher, uint32_t pid)
{
	return g_hash_table_lookup(matcher->processes, GUINT_TO_POINTER(pid));
}

static void fiber_remove(struct matcher *matcher, struct fiber *fiber)
{
	process_find(matcher, fiber->key.pid)->fibers--;
	fibers_remove(&matcher->fibers, fiber);
}

/* A whole stint of the fiber, with an end and the next begin, may be among the lost markers. */
static bool fiber_saw_loss(const struct matcher *matcher, const struct fiber *fiber,
			   const struct span_thread *thread)
{
	return fiber->losses != matcher->losses || (thread && thread->tid == fiber->key.tid &&
						    thread->sequence.missing > fiber->missing);
}

static struct span **link_to(struct span **link, const struct span *span)
{
	while (*link != span)
		link = &(*link)->outer;
	return link;
}

/* The thread is the one that ends the span, or NULL. */
static void close_suspended(struct matcher *matcher, const struct span_thread *thread,
			    struct span *span)
{
	struct fiber *fiber = span->travel->fiber;

	if (fiber_saw_loss(matcher, fiber, thread))
		span->status = SPAN_DAMAGED;
	span->end = matcher->now;
	*link_to(&fiber->top, span) = span->outer;
	matcher->suspended--;
	span_close(matcher, NULL, span);
	if (!fiber->top)
		fiber_remove(matcher, fiber);
}

static bool context_has_ended(const struct span_process *process, const struct span *span)
{
	const struct span *async = async_find(process, span->context_id);

	while (async && async->ordinal > span->context_ordinal)
		async = async->outer;
	return span->context_ordinal && !async;
}

/* Its spans have probably lost their ends, and its id may be another request's by now. */
static bool fiber_is_stale(const struct span_process *process, const struct fiber *fiber)
{
	return context_has_ended(process, fiber->top);
}

/* Closes the span, and those around it in its fiber. */
static void abandon_suspended(struct matcher *matcher, struct span *span)
{
	const struct span_process *process = process_find(matcher, span->travel->fiber->key.pid);

	for (struct span *outer; span; span = outer) {
		const enum span_status status = span->travel->is_doubled	 ? SPAN_DOUBLED :
						context_has_ended(process, span) ? SPAN_UNENDED :
										   SPAN_OPEN;

		NOTIFY(matcher, fixup,
		       &(struct fixup){ span->ordinal, .status = status, .was_suspended = true });
		span->status = span->status ?: status;
		outer = span->outer;
		close_suspended(matcher, NULL, span);
	}
}

static void fiber_abandon(struct matcher *matcher, const struct fiber *fiber)
{
	abandon_suspended(matcher, fiber->top);
}

static void fiber_bound_depth(struct matcher *matcher, const struct fiber *fiber)
{
	struct span *span = fiber->top;

	for (int depth = 0; span && depth < MAX_FIBER_DEPTH; depth++)
		span = span->outer;
	if (span)
		abandon_suspended(matcher, span);
}

static void fibers_abandon_process(struct matcher *matcher, uint32_t pid,
				   const struct span_process *process)
{
	for (GList *link = matcher->fibers.all.head, *next; process->fibers; link = next) {
		next = link->next;
		if (((struct fiber *)link->data)->key.pid == pid)
			fiber_abandon(matcher, link->data);
	}
}

static struct travel *travel_new(struct span_thread *thread, struct span *span,
				 const struct span *host)
{
	struct travel *travel = g_new(struct travel, 1);

	if (!thread->name_uses.all)
		intern_set_init(&thread->name_uses, sizeof(struct name_use), g_free);
	*travel = (struct travel){ .at_home.data = span,
				   .home_tid = thread->tid,
				   .host = host ? host->ordinal : 0 };
	if (!span->never_ends) {
		travel->home = intern_set_get(&thread->name_uses, KEY(span->name));
		g_queue_push_head_link(&travel->home->travellers, &travel->at_home);
	}
	return travel;
}

static struct span *reversed(struct span *span, struct span *stop)
{
	struct span *first = stop;

	for (struct span *outer; span != stop; span = outer) {
		outer = span->outer;
		span->outer = first;
		first = span;
	}
	return first;
}

/* Puts the spans above the host first at their homes, the innermost foremost. */
static void set_out(struct span_thread *thread, struct span *host)
{
	struct span *outermost = reversed(thread->top, host);

	for (struct span *span = outermost; span != host; span = span->outer) {
		struct travel *travel = span->travel;

		if (!travel) {
			span->travel = travel_new(thread, span, host);
		} else if (travel->home) {
			g_queue_unlink(&travel->home->travellers, &travel->at_home);
			g_queue_push_head_link(&travel->home->travellers, &travel->at_home);
		}
	}
	reversed(outermost, host);
}

static void suspend_top(struct matcher *matcher, struct span_thread *thread, struct fiber *fiber)
{
	struct span *span = thread->top;

	span->travel->is_doubled = span->use && is_doubled(span);
	span->travel->fiber = fiber;
	unlink_from(thread, &thread->top);
	span->thread = NULL;
	span->use = NULL;
	span->repeats_name = false;
	matcher->suspended++;
	NOTIFY(matcher, suspend, thread, span);
}

/* Suspends the innermost spans, as far as they belong to one context. */
static G_GNUC_NO_INLINE void suspend(struct matcher *matcher, struct span_thread *thread)
{
	const struct fiber_key key = { thread->top->context_id, thread->pid, thread->tid };
	struct fiber *fiber = fibers_find(&matcher->fibers, key);
	struct span *bottom = thread->top, *below;
	unsigned int depth = 1;

	for (; span_shares_fiber(bottom, bottom->outer); depth++)
		bottom = bottom->outer;

	if (fiber && fiber_is_stale(thread->process, fiber))
		fiber_abandon(matcher, g_steal_pointer(&fiber));
	/* Otherwise there is one already only if a span that stayed on the thread has split it. */
	below = fiber ? fiber->top : NULL;
	if (!fiber) {
		fiber = fibers_add(&matcher->fibers, key);
		fiber->losses = matcher->losses;
		fiber->missing = thread->sequence.missing;
		thread->process->fibers++;
	}
	fiber->top = thread->top;
	thread->left_id = key.context_id;
	set_out(thread, bottom->outer);
	while (depth--)
		suspend_top(matcher, thread, fiber);
	bottom->outer = below;

	fiber_bound_depth(matcher, fiber);
	while (matcher->suspended > MAX_SUSPENDED) {
		matcher->gave_up_fibers = true;
		fiber_abandon(matcher, matcher->fibers.all.head->data);
	}
}

static inline void suspend_foreign(struct matcher *matcher, struct span_thread *thread)
{
	while (G_UNLIKELY(thread->top && thread->top->context_id &&
			  thread->top->context_id != thread->context_id))
		suspend(matcher, thread);
}

static void resume(struct matcher *matcher, struct span_thread *thread, struct fiber *fiber)
{
	const bool saw_loss = fiber_saw_loss(matcher, fiber, thread);

	for (struct span *span = reversed(fiber->top, NULL), *inner; span; span = inner) {
		inner = span->outer;
		if (saw_loss)
			span->status = SPAN_DAMAGED;
		span->travel->fiber = NULL;
		span->travel->resumed_at = matcher->ordinal;
		span->travel->has_been_back |= span->travel->home_tid == thread->tid;
		span->use = use_of(matcher, thread, span->name);
		if (span->use)
			span->use->open++;
		matcher->suspended--;
		link_on_top(thread, span);
		NOTIFY(matcher, resume, thread, span, fiber->key.tid);
	}
	fiber_remove(matcher, fiber);
}

/* A tail-sampled file lacks most fibers, so its context markers name the one that they resume. */
static struct fiber *fiber_to_resume(const struct matcher *matcher,
				     const struct span_thread *thread, const struct marker *marker)
{
	const uint32_t tid = matcher->is_excerpt ? (uint32_t)marker->end_ns : thread->tid;
	struct fiber *fiber = fibers_find(&matcher->fibers,
					  (struct fiber_key){ marker->value, thread->pid, tid });

	if (matcher->is_excerpt || (fiber && !fiber_is_stale(thread->process, fiber)))
		return fiber;
	fiber = fibers_oldest_in(&matcher->fibers, thread->pid, marker->value);
	while (fiber && fiber_is_stale(thread->process, fiber))
		fiber = fiber_next_in_context(fiber);
	return fiber;
}

/* Ends */

struct end {
	const struct name *name;
	uint64_t serial;
	uint64_t ordinal;
};

static inline bool may_end(const struct span *span, const struct end *end)
{
	return !span->never_ends && (span->serial == end->serial || !span->ordinal) &&
	       (!span->ends_at || span->ends_at == end->ordinal);
}

/* With a context's id, it looks no further than that context's spans. */
static struct span *match_among(struct span *span, const struct end *end, uint64_t context_id)
{
	for (; span && (!context_id || span->context_id == context_id); span = span->outer)
		if (span->name == end->name && may_end(span, end))
			return span;
	return NULL;
}

static struct span *match_suspended(const struct matcher *matcher, const struct span_thread *thread,
				    const struct end *end)
{
	const struct fiber *fiber =
		fibers_oldest_in(&matcher->fibers, thread->pid, thread->context_id);
	struct span *span = NULL;

	for (; fiber && !span; fiber = fiber_next_in_context(fiber))
		span = match_among(fiber->top, end, 0);
	return span;
}

static struct span *match_traveller(const struct span_thread *thread, const struct end *end)
{
	const struct name_use *use =
		thread->name_uses.all ? intern_set_find(&thread->name_uses, KEY(end->name)) : NULL;

	for (const GList *link = use ? use->travellers.head : NULL; link; link = link->next)
		if (may_end(link->data, end))
			return link->data;
	return NULL;
}

/* A thread may have handed a fiber over without leaving its context. */
static struct span *match_in_workers(const struct span_thread *thread, const struct end *end)
{
	const struct span_thread *worker = thread->context ? thread->context->workers : NULL;
	struct span *span = NULL;

	for (; worker && !span; worker = worker->next_worker)
		span = match_among(worker->top, end, thread->context_id);
	return span;
}

/* For an end that matches nothing that is on its thread, or suspended in its context. */
static struct span *match_elsewhere(const struct matcher *matcher, const struct span_thread *thread,
				    const struct end *end)
{
	struct span *own = match_traveller(thread, end);
	const struct fiber *left;

	if (own && own->context_id == thread->context_id)
		return own;
	/*
	 * If this fiber's begin was missed, its end must not take another fiber's span. That one's end
	 * would take a third's, and so on for ever.
	 */
	if (thread->context_id &&
	    (thread->has_had_gap || matcher->losses || matcher->gave_up_fibers))
		return NULL;

	left = fibers_find(&matcher->fibers,
			   (struct fiber_key){ thread->left_id, thread->pid, thread->tid });
	return match_in_workers(thread, end) ?: match_among(left ? left->top : NULL, end, 0) ?: own;
}

static struct span *match(const struct matcher *matcher, struct span_thread *thread,
			  const struct end *end)
{
	const struct name_use *use = use_of(matcher, thread, end->name);
	struct span *span = use && !use->open ? NULL : match_among(thread->top, end, 0);

	if (span && span->context_id == thread->context_id)
		return span;
	return match_suspended(matcher, thread, end) ?:
		       span			     ?:
						       match_elsewhere(matcher, thread, end);
}

/* Whether the thread that ends the span has only left its context, and has done no more to it. */
static bool has_stayed(const struct span_thread *thread, const struct span *span)
{
	const struct travel *travel = span->travel;

	return travel && travel->home_tid == thread->tid && !travel->has_been_back &&
	       thread->left_id == span->context_id && !span->is_partial &&
	       travel->host == (thread->top ? thread->top->ordinal : 0);
}

/* The span is suspended, or on another thread. The spans inside it stay open. */
static void end_away(struct matcher *matcher, const struct span_thread *thread, struct span *span)
{
	if (has_stayed(thread, span))
		NOTIFY(matcher, fixup,
		       &(struct fixup){ span->ordinal, .ends_at = matcher->ordinal });
	if (!span->thread) {
		close_suspended(matcher, thread, span);
		return;
	}
	span->end = matcher->now;
	span->repeats_name = false;
	unlink_from(span->thread, link_to(&span->thread->top, span));
	span_close(matcher, span->thread, span);
}

/* A scheduler may end its own span before it leaves the context. The fiber's spans are not its. */
static void end_beneath_fiber(struct matcher *matcher, struct span_thread *thread,
			      const struct span *span)
{
	const struct fiber_key key = { thread->top->context_id, thread->pid, thread->tid };
	struct fiber *fiber;

	suspend(matcher, thread);
	pop_down_to(matcher, thread, span);
	fiber = fibers_find(&matcher->fibers, key);
	if (fiber)
		resume(matcher, thread, fiber);
}

static G_GNUC_NO_INLINE void end_sync(struct matcher *matcher, struct span_thread *thread,
				      const struct marker *marker)
{
	struct end end = { .serial = serial_of(marker), .ordinal = matcher->ordinal };
	struct span *span = thread->top;

	if (!span || !may_end(span, &end) || span->context_id != thread->context_id ||
	    !name_is(span->name, marker->text, marker->text_len)) {
		end.name = name_of(matcher, marker);
		span = end.name ? match(matcher, thread, &end) : NULL;
		/* An end of the program's own may have closed a span that a probe's thread had left. */
		if (!span && end.name && !(marker->flags & MARKER_FLAG_UNENDED))
			end_unmatched(matcher, thread, end.name, marker);
		if (!span)
			return;
	}

	span_take_end(matcher, span, marker);
	if (G_UNLIKELY(span->thread != thread)) {
		end_away(matcher, thread, span);
		return;
	}
	/* Any span that began in the gap lay inside this one, and ends with it. */
	if (span->ordinal < thread->gap && !span->travel)
		thread->gap = 0;
	if (G_UNLIKELY(thread->top->context_id && !span->context_id))
		end_beneath_fiber(matcher, thread, span);
	else
		pop_down_to(matcher, thread, span);
	suspend_foreign(matcher, thread);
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
	const bool enters = marker->value && marker->value != thread->context_id;
	struct fiber *fiber;

	/* The tail sampler repeats a context late, when further spans may have begun under the id. */
	while (span && is_partial(matcher, marker) && span->start > marker->start_ns)
		span = span->outer;
	set_context(matcher, thread, marker->value, span);
	suspend_foreign(matcher, thread);
	fiber = enters || matcher->is_excerpt ? fiber_to_resume(matcher, thread, marker) : NULL;
	if (fiber)
		resume(matcher, thread, fiber);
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

static void release_name_uses(struct span_thread *thread)
{
	if (!thread->name_uses.all)
		return;
	pointers_for_each(const struct name_use, use, thread->name_uses.all)
		for (const GList *link = use->travellers.head; link; link = link->next)
			((struct span *)link->data)->travel->home = NULL;
	intern_set_release(&thread->name_uses);
}

static void thread_finish(void *tid G_GNUC_UNUSED, void *data, void *context)
{
	struct matcher *matcher = context;
	struct span_thread *thread = data;

	thread->has_exited = true;
	matcher_abandon_thread(matcher, thread);
	NOTIFY(matcher, exit, thread);
	set_context(matcher, thread, 0, NULL);
	if (!--thread->process->threads && !thread->process->fibers &&
	    !g_hash_table_size(thread->process->asyncs))
		g_hash_table_remove(matcher->processes, GUINT_TO_POINTER(thread->pid));
	release_name_uses(thread);
	family_unref(thread->family);
	matcher->last_thread = NULL;
	g_free(thread);
}

static void thread_forget(struct matcher *matcher, uint32_t tid)
{
	void *thread;

	if (g_hash_table_steal_extended(matcher->threads, GUINT_TO_POINTER(tid), NULL, &thread))
		thread_finish(NULL, thread, matcher);
}

/* Returns a reference to the family that the record's thread has after a fork or an exec. */
static struct family *family_after(struct matcher *matcher, const struct record *record)
{
	const uint32_t tid = record->kind == RECORD_FORK ? record->parent.tid : record->tid;
	const struct span_thread *thread =
		record->kind != RECORD_EXIT ? matcher_find_thread(matcher, tid) : NULL;

	return thread ? family_ref(thread->family) : NULL;
}

static void join_family(struct matcher *matcher, const struct record *record, struct family *family)
{
	if (family_open(family)) {
		struct span_thread *thread = matcher_thread(matcher, record->pid, record->tid);

		thread->family = family_ref(family_open(family));
		NOTIFY(matcher, join, thread, record->kind == RECORD_FORK);
	}
	family_unref(family);
}

/* A shell runs its last command by exec, and that may be the one that ends the span. */
static bool is_exec_in_shell_span(struct matcher *matcher, const struct record *record)
{
	const struct span_thread *thread =
		record->kind == RECORD_COMM ? matcher_find_thread(matcher, record->tid) : NULL;

	return thread && thread->top && thread->top->has_family;
}

void matcher_take_sideband(struct matcher *matcher, const struct record *record)
{
	struct span_process *process;
	struct family *family;

	matcher->losses += record_loses_markers(record, matcher->header);
	if (!record_ends_thread(record) || is_exec_in_shell_span(matcher, record))
		return;

	family = family_after(matcher, record);
	thread_forget(matcher, record->tid);
	process = process_find(matcher, record->pid);
	if (process && record->kind != RECORD_EXIT && record->pid == record->tid) {
		fibers_abandon_process(matcher, record->pid, process);
		close_asyncs(matcher, process, NULL);
	}
	join_family(matcher, record, family);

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
	thread->has_had_gap = true;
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
		if (thread->context)
			thread->context->status = SPAN_DAMAGED;
		set_context(matcher, thread, 0, NULL);
		/* Nor is it known whether its spans were suspended, so they stay with the thread. */
		for (struct span *span = thread->top; span && span->context_id; span = span->outer)
			span->context_id = 0;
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
	if (marker->kind == PERFMARK_KIND_SPAN && !matcher->ops->open)
		return;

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
	else if (kind >= PERFMARK_KIND_SPAN && kind <= PERFMARK_KIND_CONTEXT)
		apply_other(matcher, thread, record);
}

bool matcher_skip_name(struct matcher *matcher, struct span_thread *thread, const struct name *name)
{
	struct name_use *use = use_of(matcher, thread, name);

	if (!use)
		return true;
	use->last_begin = matcher->ordinal + 1;
	return use->open;
}

void matcher_skip(struct matcher *matcher, struct span_thread *thread, uint32_t markers)
{
	matcher->ordinal += markers;
	thread->sequence.highest += markers;
}

void matcher_start(struct matcher *matcher)
{
	matcher->threads = g_hash_table_new(NULL, NULL);
	matcher->processes = g_hash_table_new_full(NULL, NULL, NULL, process_free);
	matcher->fixups_left = matcher->hindsight ? matcher->hindsight->fixups->len : 0;
	/* The tail sampler of release 0.1 repeated contexts freely, between a span's begin and end. */
	matcher->moves_spans = !matcher->is_excerpt || matcher->header->keeps_waits;
	fibers_init(&matcher->fibers);
}

void matcher_finish(struct matcher *matcher)
{
	g_hash_table_foreach(matcher->threads, thread_finish, matcher);
	while (matcher->fibers.all.head)
		fiber_abandon(matcher, matcher->fibers.all.head->data);
	fibers_release(&matcher->fibers);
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
