// SPDX-License-Identifier: GPL-2.0
#include "record/keep/seen_span.h"

/*
 * Only begins that never end, or requests that each begin inside the one before, reach further.
 * Following those would take time at each begin, and hold all earlier candidates in memory.
 */
#define MAX_REACH 32

/* NOLINTNEXTLINE(misc-no-recursion): MAX_REACH bounds it. */
static void candidates_unref(struct candidate *link)
{
	while (link && !--link->references) {
		struct candidate *next = link->next;

		if (link->original != link)
			candidates_unref(link->original);
		g_free(link);
		link = next;
	}
}

/* NOLINTNEXTLINE(misc-no-recursion): a context has no context. */
void seen_span_free(struct seen_span *span)
{
	do {
		struct seen_span *outer = span->outer;

		if (span->context && !--span->context->references)
			seen_span_free(span->context);
		candidates_unref(span->candidates);
		g_clear_pointer(&span->labels, g_byte_array_unref);
		g_free(span);
		span = outer;
	} while (span && !--span->references);
}

static bool has_candidate(const struct seen_span *span, const struct candidate *candidate)
{
	for (const struct candidate *link = span->candidates; link; link = link->next)
		if (link->original == candidate)
			return true;
	return false;
}

static void add_if_open(struct seen_span *span, struct candidate *original, uint32_t reach)
{
	const struct candidate copy = {
		span->candidates, original, 1,
		.reach = MAX(span->candidates ? span->candidates->reach : 0, reach) + 1
	};

	if (original->closed_at == STILL_OPEN && !has_candidate(span, original)) {
		original->references++;
		span->candidates = g_memdup2(&copy, sizeof(copy));
	}
}

void seen_span_inherit(struct seen_span *span, const struct seen_span *other)
{
	struct candidate *link = other ? other->candidates : NULL;

	while (link && link->original->closed_at != STILL_OPEN)
		link = link->next;
	if (!link || (other != span->outer && link->reach > MAX_REACH))
		return;
	if (!span->candidates) {
		span->candidates = link;
		link->references++;
		return;
	}
	for (; link; link = link->next)
		add_if_open(span, link->original, link->reach);
}

struct seen_span *seen_span_resume(struct seen_span *earlier, struct seen_span *outer)
{
	struct seen_span *span = g_memdup2(earlier, sizeof(*earlier));

	span->outer = seen_span_ref(outer);
	span->candidates = NULL;
	span->earlier = earlier;
	span->references = 1;
	span->is_written = false;
	span->wait = NULL;
	span->labels = NULL;
	seen_span_ref(span->context);
	seen_span_inherit(span, outer);

	/* Copied, not shared: the list must not reach further with each stint. */
	for (const struct candidate *link = earlier->candidates; link; link = link->next)
		add_if_open(span, link->original, link->original->reach);
	return span;
}

void seen_span_keep(const struct seen_span *span)
{
	for (struct candidate *link = span ? span->candidates : NULL; link; link = link->next)
		if (link->original->decision == DECISION_PENDING)
			link->original->decision = DECISION_KEEP;
}

bool seen_span_is_slow(const struct seen_span *span, uint64_t time)
{
	for (struct candidate *link = span ? span->candidates : NULL; link; link = link->next) {
		const struct candidate *candidate = link->original;

		if (candidate->decision == DECISION_KEEP &&
		    (!candidate->is_drawn ||
		     candidate_is_slow(candidate, MAX(time, candidate->start))))
			return true;
	}
	return false;
}
