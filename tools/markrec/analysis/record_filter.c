// SPDX-License-Identifier: GPL-2.0
#include "analysis/record_filter.h"
#include "analysis/replay.h"
#include "base/hash.h"

/* An async span with the wanted name. Any thread may emit its markers, even without its context. */
struct open_async {
	uint64_t id;
	uint64_t ordinal;
	uint32_t pid;
};

struct record_filter {
	const struct filter *filter;
	const struct name *span;
	struct observer observer;
	struct replay replay;
	GHashTable *asyncs; /* a set of struct open_async */
	bool is_inside; /* the present record, as far as the observer can tell */
};

static gboolean open_async_equal(const void *left, const void *right)
{
	const struct open_async *a = left, *b = right;

	return a->id == b->id && a->pid == b->pid;
}

static int on_instance(void *context, struct instance *instance)
{
	const struct open_async key = { .id = instance->value, .pid = instance->pid };
	struct record_filter *filter = context;
	const struct open_async *open;

	if (instance->kind != SPAN_ASYNC) {
		filter->is_inside |= instance->name == filter->span;
		return 0;
	}
	open = g_hash_table_lookup(filter->asyncs, &key);
	if (open && open->ordinal == instance->ordinal)
		g_hash_table_remove(filter->asyncs, &key);
	return 0;
}

/* A sample may belong to another thread's phase. */
static void on_sample(void *context, const struct record *sample G_GNUC_UNUSED,
		      const struct stack *stack G_GNUC_UNUSED, struct span_context where)
{
	struct record_filter *filter = context;

	filter->is_inside |= span_context_within(where, filter->span) != NULL;
}

static bool thread_is_inside(struct record_filter *filter, uint32_t tid)
{
	return span_context_within(replay_context(&filter->replay, tid), filter->span);
}

static bool take_async_marker(struct record_filter *filter, const struct record *record)
{
	const struct marker *marker = &record->marker;
	const struct open_async key = { marker->value, filter->replay.matcher.ordinal + 1,
					record->pid };
	const bool is_named = name_is(filter->span, marker->text, marker->text_len);
	const bool was_open = g_hash_table_contains(filter->asyncs, &key);

	if (is_named && marker->kind == PERFMARK_KIND_ASYNC_BEGIN)
		g_hash_table_add(filter->asyncs, g_memdup2(&key, sizeof(key)));
	else if (is_named)
		g_hash_table_remove(filter->asyncs, &key);
	return is_named || was_open;
}

/* A span's own begin and end count as inside it. */
static bool lies_in_span(struct record_filter *filter, const struct record *record)
{
	const bool is_marker = record->kind == RECORD_MARKER;
	bool is_inside = thread_is_inside(filter, record->tid);

	if (is_marker && (record->marker.kind == PERFMARK_KIND_ASYNC_BEGIN ||
			  record->marker.kind == PERFMARK_KIND_ASYNC_END))
		is_inside |= take_async_marker(filter, record);

	filter->is_inside = false;
	replay_update(&filter->replay, record);
	/* The marker that ends a phase belongs to the next. */
	if (is_marker && !filter->replay.has_spans)
		return thread_is_inside(filter, record->tid);
	return is_inside || filter->is_inside || thread_is_inside(filter, record->tid);
}

bool record_filter_admits(struct record_filter *filter, const struct record *record)
{
	const bool is_inside = !filter->span || lies_in_span(filter, record);

	return record->kind == RECORD_LOST ||
	       (is_inside && filter_admits(filter->filter, record->pid, record->tid, record->time));
}

struct record_filter *record_filter_new(struct trace *trace, const struct name *span)
{
	struct record_filter *filter = g_new0(struct record_filter, 1);

	filter->filter = &trace->filter;
	filter->span = span;
	if (!span)
		return filter;

	filter->asyncs = g_hash_table_new_full(hash_u64, open_async_equal, g_free, NULL);
	filter->observer =
		(struct observer){ filter, NEED_UNFILTERED, on_instance, .sample = on_sample };
	trace_start_replay(trace, &filter->replay,
			   (struct pass){ &filter->observer, &filter->observer + 1,
					  .needs = filter->observer.needs });
	return filter;
}

int record_filter_free(struct record_filter *filter)
{
	const int err = filter->span ? replay_finish(&filter->replay) : 0;

	g_clear_pointer(&filter->asyncs, g_hash_table_unref);
	g_free(filter);
	return err;
}
