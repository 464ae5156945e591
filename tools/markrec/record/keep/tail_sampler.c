// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/diagnostic.h"
#include "record/keep/backlog.h"
#include "record/keep/batch.h"
#include "record/keep/tail_sampler.h"

/* A span that holds this many of its own name has lost its end, and would keep all that follows. */
#define MAX_REPEATS 1000

/* With more open than this, the async spans that no decision waits for have probably lost their ends. */
#define MAX_ASYNCS (1U << 18)

/* Names that hold a number or an id must not fill the memory. */
#define MAX_NAMES 4096

/*
 * Complete spans need a history of records, which costs time and delays the file. It is given up
 * once each rule has had this many instances without one, and taken up again at the first.
 */
#define TRIAL_INSTANCES 64
#define MIN_HISTORY_NS NSEC_PER_SEC
#define MAX_HISTORY_NS (10 * NSEC_PER_SEC)

struct frame {
	struct span span;
	struct seen_span *seen; /* NULL for an end without a begin */
	struct candidate *candidate; /* its own, or NULL */
	struct seen_span *repeat; /* see remember_repeat() */
};

struct thread {
	struct span_thread spans;
	struct file_thread *in_file;
	struct seen_span *left; /* for ROLE_LEFT of its next marker */
	uint32_t first_seq;
};

struct tail_sampler {
	struct matcher matcher;
	GArray *rules; /* in the order of their names' ids */
	struct baseline baseline;
	struct batch_scanner scanner;
	struct backlog backlog;
	uint64_t serial;
	struct backlog_entry *entry; /* of the marker that the matcher is applying, or NULL */
	const struct span_thread *thread; /* of that marker */
	uint64_t abandoned;
	uint64_t incomplete;
	uint64_t async_limit;
	bool has_complete_spans;
};

static struct seen_span *seen_of(const struct span *span)
{
	const struct frame *frame = (const struct frame *)span;

	return frame ? (frame->repeat ?: frame->seen) : NULL;
}

static void set_role(const struct tail_sampler *sampler, enum role role, struct seen_span *span)
{
	seen_span_unref(sampler->entry->spans[role]);
	sampler->entry->spans[role] = seen_span_ref(span);
}

static void end_trial_if_over(struct tail_sampler *sampler)
{
	if (!sampler->backlog.history_ns || sampler->has_complete_spans)
		return;
	array_for_each(const struct keep_rule, rule, sampler->rules)
		if (rule->slow + rule->normal < TRIAL_INSTANCES)
			return;
	sampler->backlog.history_ns = 0;
}

static void candidate_close(struct tail_sampler *sampler, struct candidate *candidate, uint64_t end,
			    bool is_complete)
{
	const bool is_slow = candidate_is_slow(candidate, end);
	struct keep_rule *rule = candidate->rule;

	if (candidate->closed_at != STILL_OPEN)
		return;
	candidate->closed_at = sampler->serial;
	sampler->backlog.next_look = 0;
	if (candidate->decision == DECISION_PENDING)
		candidate->decision = is_slow ? DECISION_KEEP : DECISION_DROP;
	sampler->incomplete += !is_complete && candidate->decision == DECISION_KEEP;
	if (is_complete) {
		rule->slow += is_slow;
		rule->normal += !is_slow;
		rule->normal_kept += !is_slow && candidate->decision == DECISION_KEEP;
		end_trial_if_over(sampler);
	}
}

static bool is_same_rule(const struct candidate *link, const struct candidate *fresh)
{
	return link->rule == fresh->rule && link->tid == fresh->tid &&
	       link->context_id == fresh->context_id && link->closed_at == STILL_OPEN;
}

/* Stops keeping records for the earlier instances around a new one, if their ends seem lost. */
static void give_up_around(struct tail_sampler *sampler, const struct candidate *fresh)
{
	struct candidate *outermost = NULL;

	for (struct candidate *link = fresh->next; link; link = link->next)
		outermost = is_same_rule(link, fresh) ? link : outermost;
	if (!outermost ||
	    (outermost->missing >= fresh->missing && ++outermost->repeats <= MAX_REPEATS))
		return;

	sampler->abandoned += outermost->repeats > MAX_REPEATS;
	for (struct candidate *link = fresh->next; link; link = link->next)
		if (is_same_rule(link, fresh))
			candidate_close(sampler, link, sampler->matcher.now, false);
}

static struct candidate *candidate_open(struct tail_sampler *sampler, const struct span *span,
					const struct span_thread *thread, struct candidate *next)
{
	struct keep_rule *rule = array_at(struct keep_rule, sampler->rules, span->name->id);
	const bool is_drawn = baseline_draw(&sampler->baseline, span->name->id);
	struct candidate *candidate = g_new(struct candidate, 1);

	*candidate = (struct candidate){
		.next = next,
		.original = candidate,
		.references = 1,
		.reach = next ? next->reach + 1 : 0,
		.decision = is_drawn ? DECISION_KEEP : DECISION_PENDING,
		.rule = rule,
		.start = span->start,
		.closed_at = STILL_OPEN,
		.missing = thread->sequence.missing,
		.tid = span->kind == SPAN_SYNC ? thread->tid : 0,
		.context_id = span->context_id,
		.is_drawn = is_drawn,
	};
	if (candidate->tid)
		give_up_around(sampler, candidate);
	return candidate;
}

static void on_open(void *client, struct span_thread *thread, struct span *span,
		    struct span *parent G_GNUC_UNUSED)
{
	struct frame *frame = (struct frame *)span;
	struct tail_sampler *sampler = client;
	struct seen_span *seen;

	frame->seen = NULL;
	frame->candidate = NULL;
	frame->repeat = NULL;
	if (span->status) {
		sampler->entry->is_stray =
			span->kind == SPAN_SYNC && thread->gap && !sampler->entry->is_wanted;
		return;
	}

	seen = g_new(struct seen_span, 1);
	*seen = (struct seen_span){
		.outer = seen_span_ref(seen_of(span->outer)),
		.context = span->kind == SPAN_SYNC ? seen_span_ref(seen_of(thread->context)) : NULL,
		.name = span->name,
		.value = span->value,
		.context_id = span->context_id,
		.pair_serial = span->serial,
		.start = span->start,
		.closed_at = STILL_OPEN,
		.seq_offset = sampler->entry->seq_offset,
		.references = 1,
		.shares_fiber = span_shares_fiber(span, span->outer),
		.is_async = span->kind == SPAN_ASYNC,
	};
	seen_span_inherit(seen, seen->outer);
	if (seen->is_async)
		seen_span_inherit(seen, seen_of(thread->top));
	if (seen->is_async || !seen->outer || seen->outer->context != seen->context)
		seen_span_inherit(seen, seen_of(thread->context));
	if (G_UNLIKELY(span->has_family && thread->family->outer))
		seen_span_inherit(seen, seen_of(thread->family->outer->span));
	if (span->name->id < sampler->rules->len) {
		frame->candidate = candidate_open(sampler, span, thread, seen->candidates);
		seen->candidates = frame->candidate;
	}
	frame->seen = seen;
	set_role(sampler, ROLE_OPENED, seen);
}

/*
 * If the outer span of a name turns out never to end, a reader closes it where that name was begun
 * again. So the first such repeat stays among the spans that are written before a kept marker.
 */
static void remember_repeat(struct frame *outer, struct seen_span *repeat)
{
	for (const struct seen_span *known = outer->repeat; known && known != outer->seen;
	     known = known->outer)
		if (known->name == repeat->name)
			return;
	seen_span_unref(outer->repeat);
	outer->repeat = seen_span_ref(repeat);
}

static void follow_complete(struct tail_sampler *sampler, struct seen_span *span, uint64_t end)
{
	struct backlog *backlog = &sampler->backlog;
	const uint64_t now = sampler->matcher.now;
	const uint64_t age = MIN(now - MIN(span->start, now), MAX_HISTORY_NS / 2);

	sampler->has_complete_spans = true;
	backlog->history_ns = MAX(backlog->history_ns, MAX(2 * age, MIN_HISTORY_NS));
	if (seen_span_decision(span, sampler->serial, now) != DECISION_DROP)
		kept_waits_add_complete(&backlog->bystanders.waits, span, MIN(end, now));
}

static void note_close(const struct tail_sampler *sampler, const struct frame *frame)
{
	const struct span *span = &frame->span;

	set_role(sampler, ROLE_CLOSED, frame->seen);
	sampler->entry->ends_closed = span->has_end_marker;
	sampler->entry->ends_away = span->kind == SPAN_SYNC && span->thread != sampler->thread;
	sampler->entry->ends_last_left = span->context_id == sampler->thread->left_id;
}

static void on_close(void *client, struct span_thread *thread, struct span *span)
{
	const struct frame *frame = (struct frame *)span;
	struct tail_sampler *sampler = client;

	if (!frame->seen)
		return;
	/* No marker closes what a thread was in the middle of as it crashed. */
	if (frame->candidate && !sampler->entry && frame->candidate->closed_at == STILL_OPEN)
		frame->candidate->decision = DECISION_KEEP;
	if (frame->candidate)
		candidate_close(sampler, frame->candidate, span->end, !span->status);
	frame->seen->closed_at = sampler->serial;
	if (span->kind == SPAN_COMPLETE && frame->seen->candidates)
		follow_complete(sampler, frame->seen, span->end);
	/* A suspended span that closes without its end has been given up. */
	if (sampler->entry && span->kind != SPAN_COMPLETE &&
	    (thread || span->kind == SPAN_ASYNC || span->has_end_marker))
		note_close(sampler, frame);
	if (span->repeats_name && span->has_end_marker && span->outer)
		remember_repeat((struct frame *)span->outer, frame->seen);
	seen_span_unref(frame->repeat);
	seen_span_unref(frame->seen);
}

static void on_suspend(void *client, struct span_thread *thread G_GNUC_UNUSED, struct span *span)
{
	((struct tail_sampler *)client)->entry->suspends = true;
	seen_span_unref(g_steal_pointer(&((struct frame *)span)->repeat));
}

static void on_resume(void *client, struct span_thread *thread G_GNUC_UNUSED, struct span *span,
		      uint32_t from)
{
	struct frame *frame = (struct frame *)span;
	const struct tail_sampler *sampler = client;

	frame->seen = seen_span_resume(frame->seen, seen_of(span->outer));
	frame->seen->earlier->closed_at = sampler->serial;
	frame->seen->shares_fiber = span_shares_fiber(span, span->outer);
	frame->seen->seq_offset = sampler->entry->seq_offset;
	set_role(sampler, ROLE_RESUMED, frame->seen);
	sampler->entry->resumed_from = from;
}

static void on_context(void *client, struct span_thread *spans, struct span *left)
{
	const struct tail_sampler *sampler = client;
	struct thread *thread = (struct thread *)spans;

	if (left && left->end && !thread->left && spans->last_marker != sampler->matcher.now &&
	    sampler->backlog.excerpt.repeated.has_counters)
		thread->left = seen_span_ref(seen_of(left));
}

static void on_thread_exit(void *client G_GNUC_UNUSED, struct span_thread *spans)
{
	const struct thread *thread = (struct thread *)spans;

	seen_span_keep(seen_of(spans->context));
	seen_span_unref(thread->left);
	file_thread_unref(thread->in_file);
}

/* A reader needs the end of a span whose begin was in a gap, to place the spans inside it. */
static void on_fixup(void *client, const struct fixup *fixup)
{
	if (fixup->missing)
		((struct tail_sampler *)client)->entry->is_wanted = true;
}

struct tail_sampler *tail_sampler_new(struct header *header, double normal_share, record_fn pass,
				      void *context)
{
	static const struct matcher_ops ops = {
		.span_size = sizeof(struct frame),
		.thread_size = sizeof(struct thread),
		.max_names = MAX_NAMES,
		.open = on_open,
		.close = on_close,
		.context = on_context,
		.exit = on_thread_exit,
		.fixup = on_fixup,
		.suspend = on_suspend,
		.resume = on_resume,
	};
	struct tail_sampler *sampler = g_new(struct tail_sampler, 1);

	*sampler = (struct tail_sampler){
		.matcher = { &ops, sampler, header, .names = intern_table_new() },
		.rules = header->keep_rules,
		.async_limit = MAX_ASYNCS,
	};
	array_for_each(const struct keep_rule, rule, sampler->rules)
		intern_string(sampler->matcher.names, rule->span);
	matcher_start(&sampler->matcher);
	backlog_init(&sampler->backlog, header, pass, context);
	sampler->backlog.history_ns = MIN_HISTORY_NS;
	baseline_init(&sampler->baseline, sampler->rules, normal_share);
	batch_scanner_init(&sampler->scanner, &sampler->matcher, &sampler->baseline,
			   sampler->backlog.excerpt.repeated.has_stack);
	return sampler;
}

void tail_sampler_free(struct tail_sampler *sampler)
{
	if (!sampler)
		return;

	if (sampler->matcher.threads)
		matcher_finish(&sampler->matcher);
	backlog_destroy(&sampler->backlog);
	intern_table_free(sampler->matcher.names);
	baseline_release(&sampler->baseline);
	g_free(sampler);
}

/* Whether no decision waits for the async span. If so, it is given up. */
static bool is_stale(void *client, struct span *span)
{
	const struct frame *frame = (struct frame *)span;
	struct tail_sampler *sampler = client;

	for (const struct candidate *link = frame->seen->candidates; link; link = link->next)
		if (link->original->closed_at == STILL_OPEN &&
		    !candidate_is_slow(link->original, sampler->matcher.now))
			return false;
	sampler->abandoned += frame->candidate != NULL;
	return true;
}

static void bound_open_spans(struct tail_sampler *sampler, struct span_thread *thread)
{
	struct matcher *matcher = &sampler->matcher;

	if (thread->depth > MAX_DEPTH)
		matcher_abandon_thread(matcher, thread);
	if (matcher->open_asyncs > sampler->async_limit) {
		matcher_abandon_asyncs(matcher, is_stale);
		sampler->async_limit = MAX(MAX_ASYNCS, 2 * matcher->open_asyncs);
	}
}

static void note_position(struct backlog_entry *entry, const struct span_thread *thread)
{
	entry->spans[ROLE_TOP] = seen_span_ref(seen_of(thread->top));
	entry->spans[ROLE_CONTEXT] = seen_span_ref(seen_of(thread->context));
}

static void note_thread(struct backlog_entry *entry, const struct thread *thread)
{
	entry->thread = thread->in_file;
	entry->thread->references++;
	entry->context_id = thread->spans.context_id;
	entry->seq_offset = thread->first_seq - 1 + (uint32_t)thread->spans.sequence.missing;
}

static void follow_marker(struct tail_sampler *sampler, struct backlog_entry *entry,
			  const struct record *record)
{
	struct span_thread *spans = matcher_count_marker(&sampler->matcher, record);
	struct thread *thread = (struct thread *)spans;
	const struct marker *marker = &record->marker;

	if (!thread->in_file) {
		const struct file_thread fresh = { 1, record->pid, .tid = record->tid };

		thread->in_file = g_memdup2(&fresh, sizeof(fresh));
	}
	thread->first_seq = thread->first_seq ?: marker->seq;
	bound_open_spans(sampler, spans);
	note_position(entry, spans);
	entry->spans[ROLE_LEFT] = g_steal_pointer(&thread->left);
	note_thread(entry, thread);
	if (span_thread_lost_context(spans)) {
		entry->spans[ROLE_LEFT] =
			entry->spans[ROLE_LEFT] ?: seen_span_ref(seen_of(spans->context));
		g_clear_pointer(&entry->spans[ROLE_CONTEXT], seen_span_unref);
		entry->context_id = 0;
	}
	entry->kind = (uint8_t)marker->kind;
	entry->is_numbered = marker->seq;

	sampler->entry = entry;
	sampler->thread = spans;
	matcher_apply_marker(&sampler->matcher, spans, record);
	if (marker->kind == PERFMARK_KIND_CONTEXT) {
		set_role(sampler, ROLE_OPENED, seen_of(spans->context));
		entry->context_id = spans->context_id;
	} else if (marker_labels_async(marker)) {
		set_role(sampler, ROLE_OPENED, seen_of(matcher_labelled_async(spans, marker)));
	}
	sampler->entry = NULL;
}

static void follow_thread(struct tail_sampler *sampler, struct backlog_entry *entry,
			  const struct record *record)
{
	struct span_thread *spans = matcher_find_thread(&sampler->matcher, record->tid);
	const struct thread *thread = (struct thread *)spans;
	struct wakeup wakeup;

	if (record->kind == RECORD_SWITCH) {
		entry->content = CONTENT_SWITCH;
	} else if (record_wakeup(record, &wakeup)) {
		entry->content = CONTENT_WAKEUP;
		entry->tid = wakeup.tid;
	} else if (attr_samples_off_cpu(&record->event->attr, record->event->name)) {
		entry->content = CONTENT_WAIT_STACK;
	}
	if (!thread)
		return;

	note_position(entry, spans);
	if (family_open(spans->family))
		entry->spans[ROLE_FAMILY] =
			seen_span_ref(seen_of(family_open(spans->family)->span));
	/* No marker may be repeated before the one whose counters the context that it left needs. */
	if (thread->in_file && !thread->left) {
		note_thread(entry, thread);
		entry->is_numbered = thread->first_seq;
	}
}

void tail_sampler_take(struct tail_sampler *sampler, const struct record *record,
		       const struct perf_event_header *bytes, bool is_wanted)
{
	struct matcher *matcher = &sampler->matcher;
	struct backlog_entry entry;

	matcher_advance(matcher, record);
	entry = (struct backlog_entry){ .serial = ++sampler->serial,
					.time = matcher->now,
					.tid = record->tid,
					.cpu = record->cpu,
					.size = bytes->size,
					.is_wanted = is_wanted };
	if (record_is_system_gauge(record)) {
		entry.is_wanted = true;
	} else if (record->kind == RECORD_MARKER) {
		entry.content = CONTENT_MARKER;
		entry.raw_at = (uint16_t)(record->raw - (const uint8_t *)bytes);
		follow_marker(sampler, &entry, record);
	} else if (record->kind == RECORD_SAMPLE || record->kind == RECORD_SWITCH) {
		follow_thread(sampler, &entry, record);
	} else {
		entry.content = record->kind == RECORD_EXIT ? CONTENT_EXIT : CONTENT_OTHER;
		entry.is_wanted = true;
		matcher_take_sideband(matcher, record);
	}
	backlog_add(&sampler->backlog, &entry, bytes);
	backlog_release(&sampler->backlog, matcher->now);
}

/* Another thread may end a context at any moment, and with it the reason to keep the markers. */
static bool may_batch(const struct thread *thread)
{
	const struct seen_span *context = seen_of(thread->spans.context);

	return thread->first_seq && !thread->left && !(context && context->candidates);
}

/*
 * A span that has lost its end stays open. Once it has been given up and has its first repeat, no
 * further one matters. Otherwise a single loss would end the batches for good.
 */
static bool has_seen_enough_repeats(const struct tail_sampler *sampler,
				    const struct span_thread *thread)
{
	const struct frame *top = (const struct frame *)thread->top;

	return top && top->repeat &&
	       seen_span_decision(top->repeat, sampler->serial + 1, sampler->matcher.now) ==
		       DECISION_DROP;
}

size_t tail_sampler_take_batch(struct tail_sampler *sampler, const uint8_t *records, size_t size)
{
	const struct sample_head *first = (const void *)records;
	struct matcher *matcher = &sampler->matcher;
	struct backlog_entry entry;
	struct span_thread *spans;

	spans = record_is_own_marker(first) ? matcher_find_thread(matcher, first->tid) : NULL;
	if (!spans || !may_batch((struct thread *)spans))
		return 0;
	sampler->scanner.may_repeat = has_seen_enough_repeats(sampler, spans);
	size = batch_scan(&sampler->scanner, spans, records, size);
	if (!size)
		return 0;

	matcher->now = MAX(matcher->now, first->time);
	entry = (struct backlog_entry){ .serial = ++sampler->serial,
					.time = matcher->now,
					.tid = first->tid,
					.cpu = record_is_brief_marker(first) ?
						       ((const struct brief_marker *)first)->cpu :
						       first->cpu,
					.size = (uint32_t)size,
					.content = CONTENT_BATCH,
					.is_numbered = true };
	note_position(&entry, spans);
	note_thread(&entry, (struct thread *)spans);
	backlog_add(&sampler->backlog, &entry, &first->header);
	backlog_release(&sampler->backlog, matcher->now);
	return size;
}

const uint8_t *tail_sampler_expand(const struct tail_sampler *sampler, const uint8_t *record,
				   union expanded_marker *room)
{
	return (const uint8_t *)marker_writer_expand(&sampler->backlog.excerpt.repeated,
						     (const void *)record, room);
}

void tail_sampler_idle(struct tail_sampler *sampler, uint64_t until)
{
	backlog_release_idle(&sampler->backlog, sampler->matcher.now, until);
}

void tail_sampler_flush(struct tail_sampler *sampler)
{
	backlog_flush(&sampler->backlog, sampler->matcher.now);
}

void tail_sampler_restart_baseline(struct tail_sampler *sampler)
{
	baseline_restart(&sampler->baseline);
}

void tail_sampler_finish(struct tail_sampler *sampler)
{
	tail_sampler_flush(sampler);
	matcher_finish(&sampler->matcher);

	if (sampler->incomplete)
		note("--keep-slow also kept %" PRIu64
		     " instances that never ended, or lost markers",
		     sampler->incomplete);
	if (sampler->abandoned)
		note("--keep-slow gave up on %" PRIu64 " instances, whose ends seemed lost",
		     sampler->abandoned);
	if (sampler->backlog.bystanders.waits.cut_short)
		note("--keep-slow lacks what the other threads did early in %" PRIu64
		     " spans from perf_marker_span(), which began before the records that it held",
		     sampler->backlog.bystanders.waits.cut_short);
	if (sampler->backlog.forced)
		note("--keep-slow kept %" PRIu64
		     " instances before their time, when %d MiB of records waited",
		     sampler->backlog.forced, BACKLOG_MAX >> 20);
}
