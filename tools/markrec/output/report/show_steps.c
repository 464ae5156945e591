// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <math.h>

#include "base/array.h"
#include "output/report/columns.h"
#include "output/report/culprit_text.h"
#include "output/report/show_steps.h"
#include "output/report/show_text.h"
#include "output/units.h"

#define BAR_WIDTH 30
#define MAX_LEVELS 16
#define BLOCKERS_LISTED 5
#define MINOR_PART 100

struct steps_view {
	const struct waterfall *waterfall;
	struct table *table;
	bool has_threads; /* more than one */
	bool has_minor_rows;
	GString *what; /* the present row in words */
};

const char *step_kind_name(enum step_kind kind)
{
	static const char *const names[STEP_KIND_COUNT] = {
		[STEP_SPAN] = "span",
		[STEP_WAIT] = "wait",
		[STEP_RUN] = "run",
		[STEP_MARKER] = "marker",
	};

	return names[kind];
}

/* The place of a time on the axis, in columns. */
static double axis_place(const struct step *root, uint64_t time)
{
	const uint64_t offset = CLAMP(time, root->start, root->end) - root->start;

	return (double)offset * BAR_WIDTH / (double)MAX(root->end - root->start, 1);
}

/* An edge becomes an arrow where the step goes beyond the instance. */
static void put_bar(const struct steps_view *view, uint64_t from, uint64_t until, char fill)
{
	const struct step *root = view->waterfall->root;
	const int first = MIN((int)axis_place(root, from), BAR_WIDTH - 1);
	const int end = CLAMP((int)ceil(axis_place(root, until)), first + 1, BAR_WIDTH);
	char bar[BAR_WIDTH + 2];

	memset(bar, ' ', sizeof(bar));
	memset(bar + 1 + first, fill, (size_t)(end - first));
	bar[0] = from < root->start ? '<' : '|';
	bar[BAR_WIDTH + 1] = until > root->end ? '>' : '|';
	table_text(view->table, "bar", bar, sizeof(bar));
	table_s64(view->table, "end_offset_ns", CELL_TIME_DELTA, (int64_t)(until - root->start));
}

static void put_origin(const struct steps_view *view, uint64_t time, uint32_t tid)
{
	table_s64(view->table, "offset_ns", CELL_TIME_DELTA,
		  (int64_t)(time - view->waterfall->root->start));
	table_u64(view->table, "tid", tid ? CELL_ID : CELL_EMPTY, tid);
	table_u64(view->table, "shown_tid", tid && view->has_threads ? CELL_ID : CELL_EMPTY, tid);
}

static void start_row(const struct steps_view *view, unsigned int depth, const char *kind)
{
	table_add_row(view->table);
	table_u64(view->table, "depth", CELL_ID, depth);
	table_string(view->table, "step", kind);
	g_string_truncate(view->what, 0);
}

static void end_row(const struct steps_view *view, unsigned int depth)
{
	table_text(view->table, "summary", view->what->str, view->what->len);
	for (unsigned int level = 0; level < MIN(depth, MAX_LEVELS); level++)
		g_string_prepend(view->what, "  ");
	table_text(view->table, "what", view->what->str, view->what->len);
}

static void append_name(GString *text, const struct name *name)
{
	g_string_append_len(text, name->text, name->len);
}

static void put_span(const struct steps_view *view, const struct step *step)
{
	const struct instance *instance = step->instance;
	struct table *table = view->table;

	put_bar(view, step->start, step->end, instance->status ? '?' : '=');
	if (!instance->status)
		table_u64(table, "duration_ns", CELL_TIME, instance_duration(instance));
	table_string(table, "kind", span_kind_name(instance->kind));
	table_name(table, "name", instance->name);
	table_u64(table, "value", CELL_VALUE, instance->value);
	table_string(table, "status", span_status_name(instance->status));
	samples_put(table, instance);

	append_name(view->what, instance->name);
	g_string_append(view->what, instance->name->len ? "" : "(no text)");
	if (instance->value)
		g_string_append_printf(view->what, " %" PRIu64, instance->value);
	if (instance->status)
		g_string_append_printf(view->what, " (%s)", span_status_name(instance->status));
}

static void put_marker(const struct steps_view *view, const struct step *step)
{
	const enum perfmark_kind kind = step->marker.kind;
	const bool is_label = kind == PERFMARK_KIND_LABEL || kind == PERFMARK_KIND_LABEL_U64;
	const char *kind_name = marker_kind_name(is_label ? PERFMARK_KIND_LABEL : kind);
	const uint64_t value = step->marker.value;
	g_autoptr(GString) text = g_string_new_len(step->marker.text->text, step->marker.text->len);

	if (kind == PERFMARK_KIND_LABEL_U64)
		g_string_append_printf(text, "=%" PRIu64, value);
	put_bar(view, step->start, step->end, '*');
	table_string(view->table, "kind", kind_name);
	table_text(view->table, "name", text->str, text->len);
	g_string_printf(view->what, "%s%s", kind_name, text->len ? " " : "");
	g_string_append_len(view->what, text->str, (gssize)text->len);

	if (kind == PERFMARK_KIND_GAUGE) {
		table_s64(view->table, "value", CELL_GAUGE, (int64_t)value);
		g_string_append_printf(view->what, " %" PRId64, (int64_t)value);
	} else if (!is_label) {
		table_u64(view->table, "value", CELL_VALUE, value);
		if (value || kind == PERFMARK_KIND_CONTEXT)
			g_string_append_printf(view->what, " %" PRIu64, value);
	}
}

/* A run has no duration: its bar only reaches from its first sample to its last. */
static void put_run(const struct steps_view *view, struct step *step)
{
	const struct hot_function *first;
	struct profile profile;

	profile_init(&profile, costs_compact(&step->run.costs));
	first = g_ptr_array_index(profile.functions.all, 0);
	put_bar(view, step->start, step->end, '#');
	table_u64(view->table, "samples", CELL_COUNT, step->run.samples);
	table_name(view->table, "function", first->function->label);
	g_string_assign(view->what, "ran ");
	describe_profile(view->what, &profile);
	g_string_append_printf(view->what, " (%s sample%s)", units_count(step->run.samples).text,
			       step->run.samples == 1 ? "" : "s");
	profile_release(&profile);
}

static void put_site(struct table *table, const struct call_path *path)
{
	g_autofree char *site = path ? site_text(path, NULL) : NULL;

	table_string(table, "where", site);
}

static void put_wait(const struct steps_view *view, const struct step *step)
{
	const struct wait *wait = &step->wait.interval;
	struct table *table = view->table;

	put_bar(view, step->start, step->end, '.');
	table_u64(table, "duration_ns", CELL_TIME, step->end - step->start);
	table_string(table, "kind", wait_kind_name(wait));
	put_site(table, step->wait.site);
	table_string(table, "waker", waker_name(wait->waker.kind));
	if (wait->waker.kind == WAKER_THREAD)
		table_u64(table, "waker_tid", CELL_ID, wait->waker.tid);
	describe_wait(view->what, step);
}

static void put_blocker_work(struct table *table, struct blocker *blocker)
{
	static const char *const keys[SPAN_ROLE_COUNT][2] = {
		[SPAN_DURING] = { "name", "labels" },
		[SPAN_PREVIOUS] = { "previous_span", "previous_labels" },
		[SPAN_WAKING] = { "waking_span", "waking_labels" },
	};
	const enum slice_state state = blocker_state(blocker);
	struct culprit_span spans[SPAN_ROLE_COUNT];
	struct profile profile;

	blocker_spans(blocker, spans);
	spans_put(table, spans, keys);
	table_string(table, "state", slice_state_name(state));
	table_u64(table, "pid", CELL_ID, blocker->pid);
	table_name(table, "comm", blocker->comm);
	put_site(table, blocker_site(blocker));
	table_string(table, "waker", waker_name(blocker_source(blocker)));

	profile_init(&profile, costs_compact(&blocker->costs));
	if (state == SLICE_RUNNING && profile.functions.all->len) {
		const struct hot_function *first = g_ptr_array_index(profile.functions.all, 0);

		table_name(table, "function", first->function->label);
	}
	profile_release(&profile);
}

static void put_blocker(const struct steps_view *view, struct blocker *blocker, unsigned int depth)
{
	start_row(view, depth, "blocker");
	put_origin(view, blocker->start, blocker->tid);
	put_bar(view, blocker->start, blocker->end, '~');
	table_u64(view->table, "duration_ns", CELL_TIME, blocker->ns);
	table_string(view->table, "kind", blocker_kind_name(blocker));
	if (blocker->comm)
		put_blocker_work(view->table, blocker);
	describe_blocker(view->what, blocker, view->waterfall->root->instance);
	end_row(view, depth);
}

/* A person would skip the blockers that hold next to nothing of the instance. */
static void put_blockers(const struct steps_view *view, const struct step *step, unsigned int depth)
{
	const uint64_t least =
		view->has_minor_rows ?
			0 :
			instance_duration(view->waterfall->root->instance) / MINOR_PART;
	uint64_t listed = 0, others = 0, others_ns = 0;

	pointers_for_each(struct blocker, blocker, step->wait.blockers) {
		if (blocker->ns >= least && listed++ < BLOCKERS_LISTED) {
			put_blocker(view, blocker, depth);
		} else {
			others++;
			others_ns += blocker->ns;
		}
	}
	if (!others || others_ns < least)
		return;
	start_row(view, depth, "blocker");
	table_u64(view->table, "duration_ns", CELL_TIME, others_ns);
	table_string(view->table, "kind", "more");
	table_u64(view->table, "value", CELL_VALUE, others);
	g_string_printf(view->what, "and %s more", units_count(others).text);
	end_row(view, depth);
}

static void put_step(const struct steps_view *view, struct step *step)
{
	/* Nothing shows that a complete span was a wait, so its blockers go directly under it. */
	if (step->kind == STEP_WAIT && view->waterfall->root->instance->kind == SPAN_COMPLETE) {
		put_blockers(view, step, step->depth);
		return;
	}

	start_row(view, step->depth, step_kind_name(step->kind));
	put_origin(view, step->start, step->tid);
	if (step->kind == STEP_SPAN)
		put_span(view, step);
	else if (step->kind == STEP_MARKER)
		put_marker(view, step);
	else if (step->kind == STEP_RUN)
		put_run(view, step);
	else
		put_wait(view, step);
	end_row(view, step->depth);
	if (step->kind == STEP_WAIT)
		put_blockers(view, step, step->depth + 1);
}

static bool involves_other_thread(const struct step *step, uint32_t tid)
{
	if (step->kind == STEP_WAIT)
		pointers_for_each(const struct blocker, blocker, step->wait.blockers)
			if (blocker->tid && blocker->tid != tid)
				return true;
	return step->tid && step->tid != tid;
}

static const char *axis_title(const struct step *root)
{
	const struct number_text end = units_time((double)(root->end - root->start));
	g_autofree char *title = g_strdup_printf(
		"0%*s%s", BAR_WIDTH + 1 - (int)g_utf8_strlen(end.text, -1), "", end.text);

	return g_intern_string(title);
}

void show_steps_put(struct document *document, const struct waterfall *waterfall)
{
	const struct column columns[] = {
		{ .key = "depth" },
		{ .key = "step" },
		{ .key = "offset_ns", .title = "AT" },
		{ .key = "duration_ns", .title = "DURATION" },
		{ .key = "bar",
		  .title = axis_title(waterfall->root),
		  .is_display_only = true,
		  .is_drawing = true },
		{ .key = "tid" },
		{ .key = "shown_tid", .title = "TID", .is_display_only = true },
		{ .key = "kind" },
		{ .key = "name" },
		{ .key = "value" },
		{ .key = "status" },
		{ .key = "samples" },
		{ .key = "function" },
		{ .key = "where" },
		{ .key = "waker" },
		{ .key = "waker_tid" },
		{ .key = "pid" },
		{ .key = "comm" },
		{ .key = "summary" },
		{ .key = "state" },
		{ .key = "labels" },
		{ .key = "previous_span" },
		{ .key = "previous_labels" },
		{ .key = "waking_span" },
		{ .key = "waking_labels" },
		{ .key = "end_offset_ns" },
		{ .key = "what", .title = "WHAT", .is_display_only = true },
		{},
	};
	g_autoptr(GString) what = g_string_new(NULL);
	struct steps_view view = { waterfall, document_table(document, "steps", columns),
				   .has_minor_rows =
					   document_includes(document, CONTENT_MINOR_ROWS),
				   .what = what };

	pointers_for_each(const struct step, step, waterfall->in_order)
		view.has_threads |= involves_other_thread(step, waterfall->root->tid);
	pointers_for_each(struct step, step, waterfall->in_order)
		put_step(&view, step);
}
