// SPDX-License-Identifier: GPL-2.0
#include "base/clock.h"
#include "record/keep/kept_waits.h"

/*
 * What follows a wait shows whether another thread's work stopped with it. A short wait, or one of
 * an instance that is kept only for comparison, must not keep much more than its own length.
 */
#define MAX_AFTERMATH_NS (20 * NSEC_PER_MSEC)
#define SLOW_AFTERMATH_FACTOR 20

/* A span that has lost its end may wait for ever, and would keep all that follows. */
#define MAX_WAIT_NS (10 * NSEC_PER_SEC)

struct kept_wait {
	GList link;
	struct kept_wait **handle;
	uint64_t start;
	struct seen_span *job; /* for an async span's wait, or NULL */
};

struct complete_span {
	struct seen_span *span;
	uint64_t start;
	uint64_t end;
};

static void complete_span_free(void *complete)
{
	seen_span_unref(((struct complete_span *)complete)->span);
	g_free(complete);
}

void kept_waits_init(struct kept_waits *waits)
{
	*waits = (struct kept_waits){ .complete = g_sequence_new(complete_span_free),
				      .next_complete = UINT64_MAX };
}

static void wait_remove(struct kept_waits *waits, struct kept_wait *wait)
{
	g_queue_unlink(&waits->open, &wait->link);
	*wait->handle = NULL;
	seen_span_unref(wait->job);
	g_free(wait);
}

void kept_waits_release(struct kept_waits *waits)
{
	while (waits->open.head)
		wait_remove(waits, waits->open.head->data);
	g_sequence_free(waits->complete);
}

static void note_start(struct kept_waits *waits, uint64_t start)
{
	if (!waits->open.head && start > waits->until)
		waits->since = start;
}

void kept_waits_begin(struct kept_waits *waits, struct kept_wait **handle, uint64_t time)
{
	if (*handle)
		return;

	note_start(waits, time);
	*handle = g_new(struct kept_wait, 1);
	**handle = (struct kept_wait){ { .data = *handle }, handle, .start = time };
	g_queue_push_tail_link(&waits->open, &(*handle)->link);
}

static void cover_aftermath(struct kept_waits *waits, uint64_t start, uint64_t end, bool is_slow)
{
	const uint64_t length = MIN(end - start, MAX_AFTERMATH_NS);
	const uint64_t after = is_slow ? length * SLOW_AFTERMATH_FACTOR : length;

	waits->until = MAX(waits->until, end + MIN(after, MAX_AFTERMATH_NS));
}

void kept_waits_end(struct kept_waits *waits, struct kept_wait **handle,
		    const struct backlog_entry *entry)
{
	bool is_slow = false;

	if (!*handle)
		return;

	for (int role = 0; role < ROLE_COUNT; role++)
		is_slow |= seen_span_is_slow(entry->spans[role], entry->time);
	cover_aftermath(waits, (*handle)->start, entry->time, is_slow);
	wait_remove(waits, *handle);
}

static void job_begin_wait(struct kept_waits *waits, struct seen_span *job,
			   const struct backlog_entry *entry)
{
	if (job->workers || job->wait || job->closed_at <= entry->serial)
		return;
	kept_waits_begin(waits, &job->wait, entry->time);
	job->wait->job = seen_span_ref(job);
}

static struct seen_span *job_after(const struct backlog_entry *entry)
{
	const struct seen_span *opened = entry->spans[ROLE_OPENED];
	const bool sets_context = entry->kind == PERFMARK_KIND_CONTEXT ||
				  (entry->kind == PERFMARK_KIND_ASYNC_BEGIN && opened &&
				   opened->value && opened->value == entry->context_id);
	const struct seen_span *context = sets_context ? opened : entry->spans[ROLE_CONTEXT];

	return context ? context->job : NULL;
}

static void change_job(struct kept_waits *waits, const struct backlog_entry *entry)
{
	struct seen_span *left = entry->thread->job, *job = job_after(entry);

	if (job == left)
		return;

	entry->thread->job = seen_span_ref(job);
	if (job) {
		job->workers++;
		kept_waits_end(waits, &job->wait, entry);
	}
	if (left) {
		left->workers--;
		job_begin_wait(waits, left, entry);
		seen_span_unref(left);
	}
}

/* A suspended span waits like an async span without workers. */
static void follow_fibers(struct kept_waits *waits, const struct backlog_entry *entry)
{
	struct seen_span *span = entry->suspends ? entry->spans[ROLE_TOP] : NULL;

	for (; span; span = seen_span_next_in_fiber(span))
		if (seen_span_decision(span, entry->serial, entry->time) == DECISION_KEEP)
			job_begin_wait(waits, span, entry);
	for (span = entry->spans[ROLE_RESUMED]; span; span = seen_span_next_in_fiber(span))
		kept_waits_end(waits, &span->earlier->wait, entry);
}

void kept_waits_see_marker(struct kept_waits *waits, const struct backlog_entry *entry)
{
	struct seen_span *opened = entry->spans[ROLE_OPENED], *closed = entry->spans[ROLE_CLOSED];
	const bool begins_async = entry->kind == PERFMARK_KIND_ASYNC_BEGIN && opened;

	if (begins_async)
		opened->job = opened->outer && opened->outer->job ? opened->outer->job : opened;
	change_job(waits, entry);
	follow_fibers(waits, entry);
	if (begins_async)
		job_begin_wait(waits, opened->job, entry);
	if (closed)
		kept_waits_end(waits, &closed->wait, entry);
}

static int by_start(const void *left, const void *right, void *unused G_GNUC_UNUSED)
{
	const struct complete_span *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

void kept_waits_add_complete(struct kept_waits *waits, struct seen_span *span, uint64_t end)
{
	const struct complete_span complete = { seen_span_ref(span), MIN(span->start, end), end };

	g_sequence_insert_sorted(waits->complete, g_memdup2(&complete, sizeof(complete)), by_start,
				 NULL);
	waits->next_complete = MIN(waits->next_complete, complete.start);
}

struct seen_span *kept_waits_advance(struct kept_waits *waits, uint64_t time, uint64_t now)
{
	while (waits->next_complete <= time) {
		GSequenceIter *first = g_sequence_get_begin_iter(waits->complete);
		GSequenceIter *next = g_sequence_iter_next(first);
		const struct complete_span *complete = g_sequence_get(first);
		struct seen_span *span = complete->span;
		const enum decision decision = seen_span_decision(span, span->closed_at, now);

		if (decision == DECISION_PENDING)
			return span;
		if (decision == DECISION_KEEP) {
			waits->cut_short += complete->start < waits->last_dropped;
			note_start(waits, complete->start);
			cover_aftermath(waits, complete->start, complete->end,
					seen_span_is_slow(span, complete->end));
		}
		g_sequence_remove(first);
		complete = g_sequence_iter_is_end(next) ? NULL : g_sequence_get(next);
		waits->next_complete = complete ? complete->start : UINT64_MAX;
	}
	return NULL;
}

/* An async span can close without a marker, or outlive the instance that it was kept for. */
static bool is_over(const struct kept_wait *wait, const struct backlog_entry *entry)
{
	return wait->job &&
	       (wait->job->closed_at < entry->serial ||
		seen_span_decision(wait->job, entry->serial, entry->time) != DECISION_KEEP);
}

bool kept_waits_has_open(struct kept_waits *waits, const struct backlog_entry *entry)
{
	struct kept_wait *wait;

	while ((wait = g_queue_peek_head(&waits->open)) && entry->time - wait->start > MAX_WAIT_NS)
		wait_remove(waits, wait);
	while ((wait = g_queue_peek_tail(&waits->open)) && is_over(wait, entry))
		wait_remove(waits, wait);
	return wait;
}
