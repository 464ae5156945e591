// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "base/array.h"
#include "output/report/columns.h"
#include "output/report/culprit_text.h"
#include "output/report/label_text.h"

static const struct {
	const char *name;
	const char *text;
} sources[] = {
	[WAKER_TIMER] = { "timer", "a timer" },
	[WAKER_DISK] = { "disk", "a disk" },
	[WAKER_NETWORK] = { "network", "the network" },
	[WAKER_INTERRUPT] = { "interrupt", "an interrupt" },
};

const char *waker_kind_text(enum waker_kind kind)
{
	return sources[kind].text;
}

const char *slice_state_name(enum slice_state state)
{
	static const char *const names[SLICE_UNKNOWN + 1] = {
		[SLICE_RUNNING] = "running",
		[SLICE_BLOCKED] = "blocked",
		[SLICE_PREEMPTED] = "runnable",
		[SLICE_IDLE] = "idle",
	};

	return names[state];
}

static void append_labels(GString *text, const struct culprit_span *span, size_t width)
{
	for (unsigned int i = 0; i < span->label_count; i++) {
		g_string_append(text, text->len ? " " : "");
		append_label(text, span->labels[i], width);
	}
}

void append_spans(GString *text, const struct culprit_span spans[SPAN_ROLE_COUNT])
{
	static const char *const openings[SPAN_ROLE_COUNT] = {
		[SPAN_DURING] = "span",
		[SPAN_PREVIOUS] = "after span",
		[SPAN_WAKING] = "until span",
	};

	for (enum span_role role = 0; role < SPAN_ROLE_COUNT; role++) {
		/* Without labels, "until" would often only repeat a name. */
		if (!spans[role].name ||
		    (role == SPAN_WAKING && !spans[role].label_count &&
		     spans[role].name == (spans[SPAN_DURING].name ?: spans[SPAN_PREVIOUS].name)))
			continue;
		g_string_append_printf(text, " (%s %s", openings[role], spans[role].name->text);
		append_labels(text, &spans[role], LABEL_IN_SENTENCE);
		g_string_append_c(text, ')');
	}
}

void spans_put(struct table *table, const struct culprit_span spans[SPAN_ROLE_COUNT],
	       const char *const keys[SPAN_ROLE_COUNT][2])
{
	for (enum span_role role = 0; role < SPAN_ROLE_COUNT; role++) {
		g_autoptr(GString) labels = g_string_new(NULL);

		append_labels(labels, &spans[role], 0);
		table_name(table, keys[role][0], spans[role].name);
		table_string(table, keys[role][1], labels->len ? labels->str : NULL);
	}
}

bool culprit_only_woke(const struct culprit *culprit)
{
	return culprit->kind == BLAME_WAKER &&
	       (culprit->is_usual || culprit->state == SLICE_UNKNOWN);
}

const char *culprit_kind_name(const struct culprit *culprit)
{
	if (culprit->kind == BLAME_SOURCE)
		return sources[culprit->source].name;
	return culprit_only_woke(culprit) ? "woken_by" : blame_kind_name(culprit->kind);
}

/* Says as much as it takes to tell the culprit from the threads that waited for it. */
static void add_thread(GString *text, const struct cause *cause)
{
	const struct culprit *culprit = &cause->culprit;
	bool is_other_process = false, is_namesake = false;

	pointers_for_each(const struct slow_instance, slow, cause->members) {
		is_other_process |= slow->pid != culprit->pid;
		is_namesake |= slow->comm == culprit->comm;
	}
	g_string_append_printf(text, "thread %s", culprit->comm->text);
	if (!culprit->pid)
		g_string_append_printf(text, " of several processes, such as %u", culprit->top_pid);
	else if (is_other_process)
		g_string_append_printf(text, " of process %u", culprit->pid);
	else if (is_namesake && culprit->kind == BLAME_WAKER)
		g_string_append_printf(text, " (%stid %u)", culprit->tid ? "" : "several, such as ",
				       culprit->top_tid);
}

/* `verb` leads to a function, as in ", in" or " ran". */
static void add_work(GString *text, const struct culprit *culprit, const char *verb)
{
	g_autofree char *site = culprit->site ? site_text(culprit->site, NULL) : NULL;
	const char *which = *verb == ',' ? ", which" : "";

	if (culprit->function)
		g_string_append_printf(text, "%s %s", verb, culprit->function->label->text);
	else if (culprit->state == SLICE_BLOCKED)
		g_string_append_printf(text, "%s was blocked%s%s%s%s", which, site ? " in " : "",
				       site ?: "", culprit->source ? ", waiting for " : "",
				       culprit->source ? waker_kind_text(culprit->source) : "");
	else if (culprit->state == SLICE_IDLE)
		g_string_append_printf(text, "%s was idle outside any span%s%s", which,
				       site ? ", in " : "", site ?: "");
	else if (culprit->state == SLICE_PREEMPTED)
		g_string_append_printf(text, "%s was waiting for a CPU", which);
	else if (!*which)
		g_string_append(text, " was running");
	append_spans(text, culprit->spans);
}

static void add_named(GString *text, const struct cause *cause, const char *own)
{
	const struct culprit *culprit = &cause->culprit;
	/* A complete span may be a wait in a queue, or the thread's own work. */
	const bool is_reported = cause->state == STATE_COUNT;

	if (culprit_only_woke(culprit))
		g_string_printf(text, "%s; woken by ", own);
	else if (culprit->kind == BLAME_COINCIDENCE)
		g_string_assign(text, "blocked while ");
	else if (culprit->kind == BLAME_CPU)
		g_string_assign(text, cause->state == STATE_PREEMPTED ?
					      "preempted by " :
					      "waited for a CPU after a wake-up, behind ");
	else if (culprit->kind == BLAME_QUEUE)
		g_string_assign(text, is_reported ? "meanwhile " : "waited while ");
	else
		g_string_assign(text, "waited for ");

	add_thread(text, cause);
	if (culprit->kind == BLAME_QUEUE)
		g_string_append(text,
				is_reported ? ", which reported them," : ", which took them up,");
	if (!culprit_only_woke(culprit))
		add_work(text, culprit,
			 culprit->kind == BLAME_WAKER || culprit->kind == BLAME_CPU ? ", in" :
										      " ran");
}

char *culprit_summary(const struct cause *cause, const char *own)
{
	const struct culprit *culprit = &cause->culprit;
	GString *text = g_string_new(own);

	if (culprit->comm)
		add_named(text, cause, own);
	else if (culprit->kind == BLAME_QUOTA)
		g_string_assign(text, "throttled by their cgroup's CPU quota");
	else if (culprit->kind == BLAME_STEAL)
		g_string_assign(text, "the hypervisor took their CPU (steal time)");
	else if (culprit->kind == BLAME_SOURCE)
		g_string_append_printf(text, "; woken by %s", waker_kind_text(culprit->source));
	else if (culprit->kind == BLAME_CPU && cause->state != STATE_PREEMPTED)
		g_string_assign(text, "waited for a CPU after a wake-up");
	return g_string_free(text, FALSE);
}

void culprit_add_columns(struct table *table)
{
	static const struct column columns[] = {
		{ .key = "extra_runqueue_ns" },
		{ .key = "culprit_kind" },
		{ .key = "culprit_ns" },
		{ .key = "culprit_thread" },
		{ .key = "culprit_pid" },
		{ .key = "culprit_tid" },
		{ .key = "culprit_span" },
		{ .key = "culprit_function" },
		{ .key = "culprit_wait" },
		{ .key = "culprit_state" },
		{ .key = "culprit_top_pid" },
		{ .key = "culprit_top_tid" },
		{ .key = "culprit_labels" },
		{ .key = "culprit_previous_span" },
		{ .key = "culprit_previous_labels" },
		{ .key = "culprit_waking_span" },
		{ .key = "culprit_waking_labels" },
		{},
	};

	table_add_columns(table, columns);
}

void culprit_put(struct table *table, const struct cause *cause, const struct split *split,
		 const struct trace *trace)
{
	static const char *const keys[SPAN_ROLE_COUNT][2] = {
		[SPAN_DURING] = { "culprit_span", "culprit_labels" },
		[SPAN_PREVIOUS] = { "culprit_previous_span", "culprit_previous_labels" },
		[SPAN_WAKING] = { "culprit_waking_span", "culprit_waking_labels" },
	};
	const struct culprit *culprit = &cause->culprit;
	g_autofree char *site = culprit->site ? site_text(culprit->site, NULL) : NULL;

	if (trace->events.has_wakeups && cause->totals.timed && split->normal.timed)
		table_s64(table, "extra_runqueue_ns", CELL_TIME_DELTA,
			  llround(mean_runqueue_ns(&cause->totals) -
				  mean_runqueue_ns(&split->normal)));
	if (culprit->ns <= 0)
		return;
	table_string(table, "culprit_kind", culprit_kind_name(culprit));
	table_u64(table, "culprit_ns", CELL_TIME, (uint64_t)llround(culprit->ns));
	table_name(table, "culprit_thread", culprit->comm);
	table_u64(table, "culprit_pid", culprit->pid ? CELL_ID : CELL_EMPTY, culprit->pid);
	table_u64(table, "culprit_tid", culprit->tid ? CELL_ID : CELL_EMPTY, culprit->tid);
	spans_put(table, culprit->spans, keys);
	table_name(table, "culprit_function", culprit->function ? culprit->function->label : NULL);
	table_string(table, "culprit_wait", site);
	if (!culprit->comm)
		return;
	table_string(table, "culprit_state", slice_state_name(culprit->state));
	table_u64(table, "culprit_top_pid", CELL_ID, culprit->top_pid);
	table_u64(table, "culprit_top_tid", CELL_ID, culprit->top_tid);
}

void culprit_note(struct document *document, const struct cause *cause, const struct trace *trace)
{
	const bool is_traced = cause->culprit.ns > 0;

	if (trace->history->lacks_others && !state_is_work(cause->state))
		document_note(
			document,
			"Who they waited for is not known: the --keep-slow of release 0.1 dropped the other threads' records.");
	else if (is_traced && cause->culprit.kind == BLAME_COINCIDENCE)
		document_note(
			document,
			"\"While\" is a coincidence in time: that work ran through the waits, stopped as they ended, and is rare otherwise. To see who woke them, record with --wakeups=own, which takes root and tracefs.");
	else if (is_traced && cause->culprit.state == SLICE_IDLE)
		document_note(
			document,
			"An idle process held them up if it kept something between its spans, such as a transaction's locks. Look at what its client did meanwhile.");
	else if (is_traced && cause->culprit.kind == BLAME_QUEUE && cause->state != STATE_COUNT)
		document_note(
			document,
			"What the thread did before it took them up was in their way only if they were queued for it, and not waiting for I/O.");
	else if (!is_traced && cause->state == STATE_BLOCKED && !trace->events.has_wakeups)
		document_note(
			document,
			"To see who ended their waits, record with --wakeups=own, which takes root and tracefs.");
	else if (!is_traced && cause->state == STATE_BLOCKED &&
		 !trace->file.header->sees_all_wakeups)
		document_note(
			document,
			"The recorded threads do not explain some waits. To see whether a timer, a disk, the network or another program ended them, record with --wakeups=all.");
	if (trace->history->was_cut && !state_is_work(cause->state))
		document_note(
			document,
			"So much happened during some waits that only their last part was traced.");
}
