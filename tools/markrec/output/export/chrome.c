// SPDX-License-Identifier: GPL-2.0
/*
 * The Trace Event format. Samples take the form of V8's profiles. A thread's states do not nest with
 * its spans, so they have a second track, which passes for a thread.
 */
#include <inttypes.h>

#include "analysis/timeline.h"
#include "base/array.h"
#include "base/clock.h"
#include "base/diagnostic.h"
#include "output/export/export.h"
#include "output/export/stack_text.h"
#include "output/json.h"
#include "output/report/show_text.h"

#define MICROSECONDS 3

/* A frame's node id is its own id plus FIRST_NODE. */
#define ROOT_NODE 1
#define FIRST_NODE 2

/* The kernel's PID_MAX_LIMIT. */
#define FIRST_UNUSED_PID (1 << 22)

/* Beyond the ids of the tasks that reuse one. */
#define FIRST_STATE_TID (1 << 30)

struct exporter {
	struct json_writer out;
	struct stacks *stacks;
	uint64_t last_id;
};

/* Viewers recognise their own events by name alone, so such a name gets a trailing space. */
static void put_name(struct json_writer *out, const char *text, size_t len)
{
	static const char *const reserved[] = { "Profile",	     "ProfileChunk",
						"CpuProfile",	     "Screenshot",
						"ScriptCatchup",     "thread_name",
						"process_name",	     "process_labels",
						"thread_sort_index", NULL };
	g_autofree char *name = g_strndup(text, MIN(len, 32));

	if (g_strv_contains(reserved, name)) {
		g_autofree char *renamed = g_strconcat(name, " ", NULL);

		json_string(out, "name", renamed);
	} else {
		json_text(out, "name", text, len);
	}
}

/* Viewers know a task by its number alone, so one that reuses an id gets a number that none can have. */
static uint64_t id_of(const struct track *track)
{
	return track->generation ? FIRST_UNUSED_PID + (uint64_t)track->index : track->tid;
}

static uint64_t state_id_of(const struct track *track)
{
	return FIRST_STATE_TID + (uint64_t)track->index;
}

static void open_event_on(struct json_writer *out, const char *phase, const struct track *track,
			  uint64_t tid, uint64_t time)
{
	json_break_line(out);
	json_open(out, NULL, '{');
	json_raw(out, "ph", phase);
	json_u64(out, "pid", id_of(track->main));
	json_u64(out, "tid", tid);
	json_scaled(out, "ts", time, MICROSECONDS);
}

static void open_event(struct json_writer *out, const char *phase, const struct track *track,
		       uint64_t time)
{
	open_event_on(out, phase, track, id_of(track), time);
}

static void put_arguments(struct json_writer *out, const struct timeline_entry *entry)
{
	const struct instance *instance = entry->instance;
	g_autofree char *labels = instance ? instance_describe_labels(instance) : NULL;
	g_autofree char *detail = g_strdup_printf("%" PRIu64 "%s%s", entry->value,
						  labels ? " " : "", labels ? labels : "");

	json_open(out, "args", '{');
	json_u64_string(out, "value", entry->value);
	/* The one argument that the Firefox Profiler shows. */
	json_string(out, "detail", detail);
	if (instance && instance->status)
		json_string(out, "status", span_status_name(instance->status));
	if (labels) {
		json_open(out, "labels", '{');
		array_for_each(const struct label, label, instance->labels) {
			json_key(out, label->key->text, label->key->len);
			json_text(out, NULL, label->text->text, label->text->len);
		}
		json_close(out, '}');
	}
	json_close(out, '}');
}

static void put_overlapping_edge(struct exporter *exporter, const struct timeline_entry *entry,
				 bool is_begin)
{
	struct json_writer *out = &exporter->out;

	open_event(out, is_begin ? "\"b\"" : "\"e\"", entry->track,
		   is_begin ? entry->start : entry->end);
	put_name(out, entry->text, entry->len);
	json_raw(out, "cat", "\"async\"");
	json_open(out, "id2", '{');
	json_u64_string(out, "local", exporter->last_id);
	json_close(out, '}');
	if (is_begin)
		put_arguments(out, entry);
	json_close(out, '}');
}

static void put_state(struct exporter *exporter, const struct timeline_entry *entry)
{
	const struct thread_interval *state = entry->state;
	const char *word = thread_interval_state_name(state->state);
	g_autofree char *where = stack_text_of_wait(exporter->stacks, state);
	g_autofree char *name = where ? g_strconcat(word, " in ", where, NULL) : NULL;
	struct json_writer *out = &exporter->out;

	open_event_on(out, "\"X\"", entry->track, state_id_of(entry->track), entry->start);
	json_string(out, "name", name ?: word);
	json_raw(out, "cat", "\"state\"");
	json_scaled(out, "dur", entry->end - entry->start, MICROSECONDS);
	json_open(out, "args", '{');
	json_string(out, "state", word);
	if (state->cpu != CPU_UNKNOWN)
		json_u64(out, "cpu", state->cpu);
	if (state->state == SLICE_BLOCKED && state->waker.kind)
		json_string(out, "woken_by", waker_name(state->waker.kind));
	json_close(out, '}');
	json_close(out, '}');
}

/* An arrow joins two slices. These have no length, so they fit into any span. */
static void put_arrow_end(struct exporter *exporter, const struct track *track, uint64_t time,
			  bool is_tail)
{
	struct json_writer *out = &exporter->out;

	open_event(out, "\"X\"", track, time);
	json_raw(out, "name", is_tail ? "\"wakes\"" : "\"woken\"");
	json_raw(out, "cat", "\"wakeup\"");
	json_raw(out, "dur", "0");
	json_u64(out, "bind_id", exporter->last_id);
	json_raw(out, is_tail ? "flow_out" : "flow_in", "true");
	json_close(out, '}');
}

static void put_marker(struct json_writer *out, const struct timeline_entry *entry)
{
	static const char *const phases[] = {
		[ENTRY_SPAN] = "\"X\"", [ENTRY_MARK] = "\"i\"", [ENTRY_GAUGE] = "\"C\""
	};

	open_event(out, phases[entry->kind], entry->track, entry->start);
	put_name(out, entry->text, entry->len);
	if (entry->kind == ENTRY_GAUGE) {
		json_open(out, "args", '{');
		json_s64(out, "value", (int64_t)entry->value);
		json_close(out, '}');
	} else {
		json_raw(out, "cat", entry->kind == ENTRY_SPAN ? "\"span\"" : "\"mark\"");
		if (entry->kind == ENTRY_SPAN)
			json_scaled(out, "dur", entry->end - entry->start, MICROSECONDS);
		else
			json_raw(out, "s", "\"t\"");
		put_arguments(out, entry);
	}
	json_close(out, '}');
}

static void put_entry(void *context, const struct timeline_entry *entry)
{
	struct exporter *exporter = context;

	switch (entry->kind) {
	case ENTRY_OVERLAPPING_SPAN:
		exporter->last_id++;
		put_overlapping_edge(exporter, entry, true);
		put_overlapping_edge(exporter, entry, false);
		break;
	case ENTRY_WAKEUP:
		exporter->last_id++;
		put_arrow_end(exporter, entry->waker, entry->start, true);
		put_arrow_end(exporter, entry->track, entry->end, false);
		break;
	case ENTRY_STATE:
		put_state(exporter, entry);
		break;
	default:
		put_marker(&exporter->out, entry);
	}
}

static void open_metadata(struct json_writer *out, const struct track *track, uint64_t tid,
			  const char *what)
{
	open_event_on(out, "\"M\"", track, tid, 0);
	json_string(out, "name", what);
	json_open(out, "args", '{');
}

static void put_track_name(struct json_writer *out, const struct track *track, uint64_t tid,
			   const char *what, const char *name)
{
	open_metadata(out, track, tid, what);
	json_string(out, "name", name);
	json_close(out, '}');
	json_close(out, '}');
}

/* This puts a thread's two tracks side by side, in viewers that heed it. */
static void put_track_order(struct json_writer *out, const struct track *track, bool is_states)
{
	open_metadata(out, track, is_states ? state_id_of(track) : id_of(track),
		      "thread_sort_index");
	json_u64(out, "sort_index", 2 * id_of(track) + is_states);
	json_close(out, '}');
	json_close(out, '}');
}

static void put_track_names(struct json_writer *out, const struct track *track)
{
	g_autofree char *name = track->generation ?
					g_strdup_printf("%s (%u)", track->comm, track->tid) :
					g_strdup(track->comm);
	g_autofree char *states = g_strdup_printf("%s (%u) state", track->comm, track->tid);

	if (track == track->main)
		put_track_name(out, track, id_of(track), "process_name", name);
	put_track_name(out, track, id_of(track), "thread_name", name);
	put_track_order(out, track, false);
	if (!track->has_states && !track->samples->len)
		return;
	put_track_name(out, track, state_id_of(track), "thread_name", states);
	put_track_order(out, track, true);
}

static void put_node(struct json_writer *out, const struct stack *stack)
{
	const char *name = stack ? stack->function->label->text : "(root)";

	json_open(out, NULL, '{');
	json_u64(out, "id", stack ? stack->id + FIRST_NODE : ROOT_NODE);
	if (stack)
		json_u64(out, "parent", stack->caller ? stack->caller->id + FIRST_NODE : ROOT_NODE);
	json_open(out, "callFrame", '{');
	json_string(out, "functionName", name);
	json_raw(out, "scriptId", "0");
	json_close(out, '}');
	json_close(out, '}');
}

static int id_compare(const void *left, const void *right)
{
	return COMPARE((*(struct stack *const *)left)->id, (*(struct stack *const *)right)->id);
}

/* Writes the frames of this thread's stacks only, each after its caller. */
static void put_nodes(struct json_writer *out, const struct track *track,
		      const struct stacks *stacks)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) used = g_ptr_array_new();

	array_for_each(const struct track_sample, sample, track->samples)
		for (const struct stack *stack =
			     g_ptr_array_index(stacks->frames.all, sample->stack);
		     stack && g_hash_table_add(seen, (void *)stack); stack = stack->caller)
			g_ptr_array_add(used, (void *)stack);
	g_ptr_array_sort(used, id_compare);

	json_open(out, "nodes", '[');
	put_node(out, NULL);
	pointers_for_each(const struct stack, stack, used)
		put_node(out, stack);
	json_close(out, ']');
}

static void open_profile_event(struct json_writer *out, const struct track *track, const char *name,
			       uint64_t time)
{
	g_autofree char *id = g_strdup_printf("0x%x", track->index + 1);

	open_event(out, "\"P\"", track, time);
	json_string(out, "name", name);
	json_raw(out, "cat", "\"disabled-by-default-v8.cpu_profiler\"");
	json_string(out, "id", id);
	json_open(out, "args", '{');
	json_open(out, "data", '{');
}

static void close_profile_event(struct json_writer *out)
{
	for (int level = 0; level < 3; level++)
		json_close(out, '}');
}

static void put_samples(struct json_writer *out, const struct track *track,
			const struct stacks *stacks)
{
	uint64_t last_us = array_at(struct track_sample, track->samples, 0)->time / NSEC_PER_USEC;

	open_profile_event(out, track, "Profile", last_us * NSEC_PER_USEC);
	json_u64(out, "startTime", last_us);
	close_profile_event(out);

	open_profile_event(out, track, "ProfileChunk", last_us * NSEC_PER_USEC);
	json_open(out, "cpuProfile", '{');
	put_nodes(out, track, stacks);
	json_open(out, "samples", '[');
	array_for_each(const struct track_sample, sample, track->samples)
		json_u64(out, NULL, sample->stack + FIRST_NODE);
	json_close(out, ']');
	json_close(out, '}');

	json_open(out, "timeDeltas", '[');
	array_for_each(const struct track_sample, sample, track->samples) {
		json_s64(out, NULL, (int64_t)(sample->time / NSEC_PER_USEC - last_us));
		last_us = sample->time / NSEC_PER_USEC;
	}
	json_close(out, ']');
	close_profile_event(out);
}

/* Older versions of Perfetto pass over V8's profiles, and read no other form of a sample. */
static void put_sample_instants(struct exporter *exporter, const struct track *track)
{
	struct json_writer *out = &exporter->out;

	array_for_each(const struct track_sample, sample, track->samples) {
		const struct stack *stack =
			g_ptr_array_index(exporter->stacks->frames.all, sample->stack);
		g_autofree char *callers = stack_text(exporter->stacks, stack);

		open_event_on(out, "\"i\"", track, state_id_of(track), sample->time);
		put_name(out, stack->function->label->text, stack->function->label->len);
		json_raw(out, "cat", "\"sample\"");
		json_raw(out, "s", "\"t\"");
		json_open(out, "args", '{');
		json_string(out, "detail", callers);
		json_close(out, '}');
		json_close(out, '}');
	}
}

/* Samples of time are about equally far apart, whatever their periods. */
static void note_weights(const struct trace *trace)
{
	if (trace->prescan.mean_period > 0 && !(trace->prescan.ns_per_sample > 0)) {
		note("the samples of %s have different periods, which this format cannot weigh",
		     trace->events.profile_name);
		suggest("--format firefox, folded or pprof, or markrec record -c N for equal periods");
	}
}

int export_chrome(struct sink *sink, const struct selection *selection)
{
	struct trace *trace = selection->trace;
	struct exporter exporter = { .out.sink = sink, .stacks = &trace->stacks };
	struct timeline timeline = { selection, .take = put_entry, .context = &exporter };
	struct json_writer *out = &exporter.out;
	int err;

	json_open(out, NULL, '{');
	json_raw(out, "displayTimeUnit", "\"ns\"");
	json_open(out, "traceEvents", '[');
	err = timeline_read(&timeline);
	pointers_for_each(const struct track, track, timeline.tracks.all) {
		put_track_names(out, track);
		put_sample_instants(&exporter, track);
		if (track->samples->len)
			put_samples(out, track, &trace->stacks);
	}
	json_close(out, ']');
	json_close(out, '}');
	sink_end_line(sink);
	note_weights(trace);
	timeline_release(&timeline);
	return err;
}
