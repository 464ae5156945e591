// SPDX-License-Identifier: GPL-2.0
/*
 * The Firefox Profiler's processed format, in which a table is an object of columns. The viewer
 * upgrades older versions, so this version need not follow its releases.
 */
#include "analysis/timeline.h"
#include "base/array.h"
#include "base/clock.h"
#include "output/export/export.h"
#include "output/export/spill.h"
#include "output/export/stack_text.h"
#include "output/json.h"
#include "output/report/show_text.h"
#include "output/units.h"

#define MILLISECONDS 6

/* In the order of "categories" in fixed_meta. */
enum category {
	CATEGORY_OTHER,
	CATEGORY_USER,
	CATEGORY_KERNEL,
	CATEGORY_SPAN,
	CATEGORY_MARK,
	CATEGORY_STATE,
	CATEGORY_WAKEUP,
};

static const char fixed_meta[] =
	"\"version\":32,\"preprocessedProfileVersion\":62,\"symbolicated\":true,\n"
	"\"product\":\"markrec\",\"processType\":0,\"stackwalk\":1,\"startTime\":0,\n"
	"\"usesOnlyOneStackType\":true,\"sourceCodeIsNotOnSearchfox\":true,\"categories\":[\n"
	"{\"name\":\"Other\",\"color\":\"grey\",\"subcategories\":[\"Other\"]},\n"
	"{\"name\":\"User\",\"color\":\"yellow\",\"subcategories\":[\"Other\"]},\n"
	"{\"name\":\"Kernel\",\"color\":\"orange\",\"subcategories\":[\"Other\"]},\n"
	"{\"name\":\"Span\",\"color\":\"blue\",\"subcategories\":[\"Other\"]},\n"
	"{\"name\":\"Mark\",\"color\":\"green\",\"subcategories\":[\"Other\"]},\n"
	"{\"name\":\"State\",\"color\":\"grey\",\"subcategories\":[\"Other\"]},\n"
	"{\"name\":\"Wake-up\",\"color\":\"purple\",\"subcategories\":[\"Other\"]}],\n"
	"\"markerSchema\":[{\"name\":\"perfmark\",\n"
	"\"display\":[\"marker-chart\",\"marker-table\",\"timeline-overview\"],\n"
	"\"chartLabel\":\"{marker.data.value} {marker.data.labels}\",\n"
	"\"tableLabel\":\"{marker.data.value} {marker.data.labels} {marker.data.status}\",\n"
	"\"fields\":[{\"key\":\"value\",\"label\":\"Value\",\"format\":\"string\"},\n"
	"{\"key\":\"labels\",\"label\":\"Labels\",\"format\":\"string\"},\n"
	"{\"key\":\"status\",\"label\":\"Status\",\"format\":\"string\"}]},\n"
	"{\"name\":\"state\",\"display\":[\"marker-chart\",\"marker-table\"],\"colorField\":\"color\",\n"
	"\"chartLabel\":\"{marker.data.state} {marker.data.where}\",\n"
	"\"tableLabel\":\"{marker.data.state} {marker.data.where}\",\n"
	"\"fields\":[{\"key\":\"state\",\"label\":\"State\",\"format\":\"string\"},\n"
	"{\"key\":\"where\",\"label\":\"Where\",\"format\":\"unique-string\"},\n"
	"{\"key\":\"cpu\",\"label\":\"CPU\",\"format\":\"integer\"},\n"
	"{\"key\":\"woken_by\",\"label\":\"Woken by\",\"format\":\"string\"},\n"
	"{\"key\":\"color\",\"format\":\"string\",\"hidden\":true}]},\n"
	"{\"name\":\"wakes\",\"display\":[\"marker-chart\",\"marker-table\"],\n"
	"\"tableLabel\":\"{marker.data.thread}\",\n"
	"\"fields\":[{\"key\":\"thread\",\"label\":\"Thread\",\"format\":\"string\"},\n"
	"{\"key\":\"flow\",\"label\":\"Flow\",\"format\":\"flow-id\"}]},\n"
	"{\"name\":\"woken\",\"display\":[\"marker-chart\",\"marker-table\"],\n"
	"\"tableLabel\":\"by {marker.data.thread}\",\n"
	"\"fields\":[{\"key\":\"thread\",\"label\":\"By\",\"format\":\"string\"},\n"
	"{\"key\":\"flow\",\"label\":\"Flow\",\"format\":\"terminating-flow-id\"}]}]\n";

/* A gauge is written as a counter of the viewer's, whose changes add up to the gauge's value. */
static const char fixed_display[] =
	"\"graphType\":\"line-accumulated\",\"unit\":\"\",\"color\":\"teal\",\n"
	"\"markerSchemaLocation\":null,\"sortWeight\":50\n";

/* The tables have a column for each field, so a thread's markers are saved until it has no more. */
struct saved_entry {
	uint64_t start;
	uint64_t end;
	uint32_t name;
	enum category category; /* which says what the rest is */
	union {
		struct {
			uint64_t value;
			const struct name *labels; /* or NULL */
			enum span_status status;
		} marker;
		struct {
			const struct stack
				*stack; /* this and the next are NULL unless it is blocked */
			const struct name *where;
			uint32_t cpu;
			uint8_t state;
			uint8_t waker_kind;
		} state;
		struct {
			uint64_t flow;
			const struct track *other;
			bool is_waker;
		} wakeup;
	};
};

struct gauge_point {
	uint64_t time;
	int64_t value;
};

struct gauge_track {
	union {
		struct key key;
		struct {
			const struct name *name;
			const struct track *main;
		};
	};
	struct spill_list *points;
};

struct exporter {
	struct json_writer out;
	struct intern_table *strings; /* the strings that the profile refers to by id */
	struct intern_table *labels;
	struct intern_set gauges;
	struct stacks *stacks;
	struct spill spill;
	GPtrArray *entries; /* by a track's index: a struct spill_list */
	uint64_t flows; /* their ids follow the other strings */
};

/* Writes a column, with an element from `put` for each item of a list. */
/* NOLINTBEGIN(bugprone-macro-parentheses): a statement cannot have them. */
#define COLUMN(out, key, for_each, put)   \
	do {                              \
		json_open(out, key, '['); \
		for_each                  \
		{                         \
			put;              \
		}                         \
		json_close(out, ']');     \
	} while (0)
/* NOLINTEND(bugprone-macro-parentheses) */

static void open_table(struct json_writer *out, const char *key, uint64_t length)
{
	json_break_line(out);
	json_open(out, key, '{');
	json_u64(out, "length", length);
}

static void add_point(struct exporter *exporter, const struct timeline_entry *entry)
{
	const struct gauge_point point = { entry->start, (int64_t)entry->value };
	struct gauge_track *gauge = intern_set_get(
		&exporter->gauges,
		KEY(intern_text(exporter->labels, entry->text, entry->len), entry->track->main));

	if (!gauge->points)
		gauge->points = spill_list_new(&exporter->spill, sizeof(point));
	spill_append(gauge->points, &point);
}

static struct spill_list *entries_of(struct exporter *exporter, const struct track *track)
{
	while (exporter->entries->len <= track->index)
		g_ptr_array_add(exporter->entries,
				spill_list_new(&exporter->spill, sizeof(struct saved_entry)));
	return g_ptr_array_index(exporter->entries, track->index);
}

static void add_marker(struct exporter *exporter, const struct timeline_entry *entry)
{
	g_autofree char *labels =
		entry->instance ? instance_describe_labels(entry->instance) : NULL;
	const struct saved_entry saved = {
		entry->start,
		entry->end,
		intern_text(exporter->strings, entry->text, entry->len)->id,
		entry->kind == ENTRY_MARK ? CATEGORY_MARK : CATEGORY_SPAN,
		.marker = { entry->value, labels ? intern_string(exporter->labels, labels) : NULL,
			    entry->instance ? entry->instance->status : SPAN_OK },
	};

	spill_append(entries_of(exporter, entry->track), &saved);
}

static void add_state(struct exporter *exporter, const struct timeline_entry *entry)
{
	const struct thread_interval *state = entry->state;
	g_autofree char *where = stack_text_of_wait(exporter->stacks, state);
	const struct saved_entry saved = {
		entry->start,
		entry->end,
		intern_string(exporter->strings, "thread state")->id,
		CATEGORY_STATE,
		.state = { where ? stack_skip_scheduler(state->stack) : NULL,
			   where ? intern_string(exporter->strings, where) : NULL, state->cpu,
			   state->state, state->state == SLICE_BLOCKED ? state->waker.kind : 0 },
	};

	spill_append(entries_of(exporter, entry->track), &saved);
}

static void add_flow_end(struct exporter *exporter, const struct timeline_entry *entry,
			 bool is_waker)
{
	const uint64_t time = is_waker ? entry->start : entry->end;
	const struct saved_entry saved = {
		time,
		time,
		intern_string(exporter->strings, is_waker ? "wakes" : "woken")->id,
		CATEGORY_WAKEUP,
		.wakeup = { exporter->flows, is_waker ? entry->track : entry->waker, is_waker },
	};

	spill_append(entries_of(exporter, is_waker ? entry->waker : entry->track), &saved);
}

static void add_entry(void *context, const struct timeline_entry *entry)
{
	struct exporter *exporter = context;

	switch (entry->kind) {
	case ENTRY_GAUGE:
		add_point(exporter, entry);
		break;
	case ENTRY_STATE:
		add_state(exporter, entry);
		break;
	case ENTRY_WAKEUP:
		add_flow_end(exporter, entry, true);
		add_flow_end(exporter, entry, false);
		exporter->flows++;
		break;
	default:
		add_marker(exporter, entry);
	}
}

static void put_marker_fields(struct json_writer *out, const struct saved_entry *entry)
{
	const struct name *labels = entry->marker.labels;

	json_raw(out, "type", "\"perfmark\"");
	json_u64_string(out, "value", entry->marker.value);
	if (labels)
		json_text(out, "labels", labels->text, labels->len);
	if (entry->marker.status)
		json_string(out, "status", span_status_name(entry->marker.status));
}

static void put_state_fields(struct json_writer *out, const struct saved_entry *entry)
{
	static const char *const colors[] = {
		[SLICE_RUNNING] = "green",
		[SLICE_BLOCKED] = "grey",
		[SLICE_WOKEN] = "yellow",
		[SLICE_PREEMPTED] = "orange",
	};

	json_raw(out, "type", "\"state\"");
	json_string(out, "state", thread_interval_state_name(entry->state.state));
	json_string(out, "color", colors[entry->state.state]);
	if (entry->state.cpu != CPU_UNKNOWN)
		json_u64(out, "cpu", entry->state.cpu);
	if (entry->state.waker_kind)
		json_string(out, "woken_by", waker_name(entry->state.waker_kind));
	if (!entry->state.stack)
		return;
	json_u64(out, "where", entry->state.where->id);
	json_open(out, "cause", '{');
	json_u64(out, "stack", entry->state.stack->id);
	json_close(out, '}');
}

static void put_wakeup_fields(struct exporter *exporter, const struct saved_entry *entry)
{
	const struct track *other = entry->wakeup.other;
	g_autofree char *thread = g_strdup_printf("%s (%u)", other->comm, other->tid);
	struct json_writer *out = &exporter->out;

	json_string(out, "type", entry->wakeup.is_waker ? "wakes" : "woken");
	json_string(out, "thread", thread);
	json_u64(out, "flow", intern_table_all(exporter->strings)->len + entry->wakeup.flow);
}

static void put_payload(struct exporter *exporter, const struct saved_entry *entry)
{
	json_open(&exporter->out, NULL, '{');
	if (entry->category == CATEGORY_STATE)
		put_state_fields(&exporter->out, entry);
	else if (entry->category == CATEGORY_WAKEUP)
		put_wakeup_fields(exporter, entry);
	else
		put_marker_fields(&exporter->out, entry);
	json_close(&exporter->out, '}');
}

static bool has_length(const struct saved_entry *entry)
{
	return entry->category == CATEGORY_SPAN || entry->category == CATEGORY_STATE;
}

static void put_markers(struct exporter *exporter, const struct track *track)
{
	const struct spill_list *all = entries_of(exporter, track);
	struct json_writer *out = &exporter->out;

#define ENTRIES spill_for_each(const struct saved_entry, entry, all)
	open_table(out, "markers", all->len);
	COLUMN(out, "name", ENTRIES, json_u64(out, NULL, entry->name));
	COLUMN(out, "startTime", ENTRIES, json_scaled(out, NULL, entry->start, MILLISECONDS));
	COLUMN(out, "endTime", ENTRIES, json_scaled(out, NULL, entry->end, MILLISECONDS));
	COLUMN(out, "phase", ENTRIES, json_u64(out, NULL, has_length(entry)));
	COLUMN(out, "category", ENTRIES, json_u64(out, NULL, entry->category));
	COLUMN(out, "data", ENTRIES, put_payload(exporter, entry));
	json_close(out, '}');
}

/* The viewer takes any text for an id, so a task that reuses one is 123.1, 123.2 and so on. */
static void put_id(struct json_writer *out, const char *key, const struct track *track)
{
	g_autofree char *id = track->generation ?
				      g_strdup_printf("%u.%u", track->tid, track->generation) :
				      g_strdup_printf("%u", track->tid);

	json_string(out, key, id);
}

static uint64_t cpu_us(const struct track_sample *sample, const struct prescan *prescan)
{
	return (uint64_t)MIN(sample->period * prescan->ns_per_unit / NSEC_PER_USEC, UINT32_MAX);
}

static void put_thread(struct exporter *exporter, const struct track *track,
		       const struct trace *trace)
{
	struct json_writer *out = &exporter->out;

	json_break_line(out);
	json_open(out, NULL, '{');
	json_string(out, "name", track->comm);
	json_string(out, "processName", track->main->comm);
	put_id(out, "pid", track->main);
	if (track->generation)
		put_id(out, "tid", track);
	else
		json_u64(out, "tid", track->tid);
	json_raw(out, "isMainThread", track == track->main ? "true" : "false");
	json_raw(out, "processType", "\"default\"");
	json_scaled(out, "processStartupTime", trace->prescan.times.start, MILLISECONDS);
	json_scaled(out, "registerTime", trace->prescan.times.start, MILLISECONDS);
	json_raw(out, "processShutdownTime", "null");
	json_raw(out, "unregisterTime", "null");
	json_raw(out, "pausedRanges", "[]");

#define SAMPLES array_for_each(const struct track_sample, sample, track->samples)
	open_table(out, "samples", track->samples->len);
	json_raw(out, "weightType", "\"samples\"");
	/* The mean weight is 1, so the viewer's totals still read as samples. */
	if (trace->prescan.mean_period > 0)
		COLUMN(out, "weight", SAMPLES,
		       json_real(out, NULL, sample->period / trace->prescan.mean_period));
	else
		json_raw(out, "weight", "null");
	COLUMN(out, "stack", SAMPLES, json_u64(out, NULL, sample->stack));
	COLUMN(out, "time", SAMPLES, json_scaled(out, NULL, sample->time, MILLISECONDS));
	/* Without this column, the viewer draws a thread as busy from each sample to the next. */
	if (trace->prescan.ns_per_sample > 0)
		COLUMN(out, "threadCPUDelta", SAMPLES,
		       json_u64(out, NULL, cpu_us(sample, &trace->prescan)));
	json_close(out, '}');

	put_markers(exporter, track);
	json_close(out, '}');
}

static void put_change(struct json_writer *out, int64_t value, int64_t *last)
{
	json_real(out, NULL, (double)value - (double)*last);
	*last = value;
}

static void put_gauge(struct json_writer *out, const struct gauge_track *gauge)
{
	int64_t last = 0;

	json_break_line(out);
	json_open(out, NULL, '{');
	json_text(out, "name", gauge->name->text, gauge->name->len);
	json_text(out, "description", gauge->name->text, gauge->name->len);
	json_raw(out, "category", "\"Gauge\"");
	put_id(out, "pid", gauge->main);
	json_u64(out, "mainThreadIndex", gauge->main->index);
	json_raw(out, "relative", "true");
	json_open(out, "display", '{');
	json_raw(out, NULL, fixed_display);
	json_text(out, "label", gauge->name->text, gauge->name->len);
	json_close(out, '}');

#define POINTS spill_for_each(const struct gauge_point, point, gauge->points)
	open_table(out, "samples", gauge->points->len);
	COLUMN(out, "time", POINTS, json_scaled(out, NULL, point->time, MILLISECONDS));
	COLUMN(out, "count", POINTS, put_change(out, point->value, &last));
	json_close(out, '}');
	json_close(out, '}');
}

static uint32_t function_string(const struct exporter *exporter, const struct function *function)
{
	return intern_string(exporter->strings, function->label->text)->id;
}

/* Each function is one frame, and the two tables match row for row. */
static void put_functions(struct exporter *exporter, const GPtrArray *all)
{
	static const char *const unused_frame[][2] = {
		{ "address", "-1" },	    { "inlineDepth", "0" }, { "subcategory", "0" },
		{ "nativeSymbol", "null" }, { "innerWindowID", "0" }, { "line", "null" },
		{ "column", "null" },
	}, *const unused_func[][2] = {
		{ "isJS", "false" },  { "relevantForJS", "false" }, { "resource", "-1" },
		{ "source", "null" }, { "lineNumber", "null" },	    { "columnNumber", "null" },
	};
	struct json_writer *out = &exporter->out;

#define FUNCTIONS pointers_for_each(const struct function, function, all)
	open_table(out, "frameTable", all->len);
	COLUMN(out, "func", FUNCTIONS, json_u64(out, NULL, function->id));
	COLUMN(out, "category", FUNCTIONS,
	       json_u64(out, NULL, function->in_kernel ? CATEGORY_KERNEL : CATEGORY_USER));
	for (size_t i = 0; i < G_N_ELEMENTS(unused_frame); i++)
		COLUMN(out, unused_frame[i][0], FUNCTIONS, json_raw(out, NULL, unused_frame[i][1]));
	json_close(out, '}');

	open_table(out, "funcTable", all->len);
	COLUMN(out, "name", FUNCTIONS, json_u64(out, NULL, function_string(exporter, function)));
	for (size_t i = 0; i < G_N_ELEMENTS(unused_func); i++)
		COLUMN(out, unused_func[i][0], FUNCTIONS, json_raw(out, NULL, unused_func[i][1]));
	json_close(out, '}');
}

static void put_caller(struct json_writer *out, const struct stack *stack)
{
	if (stack->caller)
		json_u64(out, NULL, stack->caller->id);
	else
		json_raw(out, NULL, "null");
}

static void put_strings(struct exporter *exporter)
{
	const GPtrArray *strings = intern_table_all(exporter->strings);
	struct json_writer *out = &exporter->out;

	json_break_line(out);
	json_open(out, "stringArray", '[');
	pointers_for_each(const struct name, string, strings)
		json_text(out, NULL, string->text, string->len);
	for (uint64_t flow = 0; flow < exporter->flows; flow++)
		json_string(out, NULL, units_printf("%016" G_GINT64_MODIFIER "x", flow + 1).text);
	json_close(out, ']');
}

static void put_shared(struct exporter *exporter, const struct stacks *stacks)
{
	struct json_writer *out = &exporter->out;

	json_open(out, "shared", '{');
#define STACKS pointers_for_each(const struct stack, stack, stacks->frames.all)
	open_table(out, "stackTable", stacks->frames.all->len);
	COLUMN(out, "frame", STACKS, json_u64(out, NULL, stack->function->id));
	COLUMN(out, "prefix", STACKS, put_caller(out, stack));
	json_close(out, '}');
	put_functions(exporter, stacks->functions.all);

	json_raw(out, "resourceTable",
		 "{\"length\":0,\"lib\":[],\"name\":[],\"host\":[],\"type\":[]}");
	json_raw(out, "nativeSymbols",
		 "{\"length\":0,\"libIndex\":[],\"address\":[],\"name\":[],\"functionSize\":[]}");
	json_raw(
		out, "sources",
		"{\"length\":0,\"id\":[],\"filename\":[],\"startLine\":[],\"startColumn\":[],\"sourceMapURL\":[]}");

	put_strings(exporter);
	json_close(out, '}');
}

static void put_meta(struct json_writer *out, const struct prescan *prescan)
{
	json_open(out, "meta", '{');
	json_raw(out, NULL, fixed_meta);
	json_real(out, "interval",
		  prescan->ns_per_sample > 0 ? prescan->ns_per_sample / NSEC_PER_MSEC : 1);
	json_scaled(out, "profilingStartTime", prescan->times.start, MILLISECONDS);
	json_scaled(out, "profilingEndTime", prescan->times.end + 1, MILLISECONDS);
	if (prescan->ns_per_sample > 0)
		json_raw(out, "sampleUnits",
			 "{\"time\":\"ms\",\"eventDelay\":\"ms\",\"threadCPUDelta\":\"\\u00b5s\"}");
	json_close(out, '}');
}

static void put_profile(struct exporter *exporter, const GPtrArray *tracks,
			const struct trace *trace)
{
	struct json_writer *out = &exporter->out;

	/* The markers refer to the flows' ids, so the other strings must all be there first. */
	pointers_for_each(const struct function, function, trace->stacks.functions.all)
		function_string(exporter, function);

	json_open(out, NULL, '{');
	put_meta(out, &trace->prescan);
	json_raw(out, "libs", "[]");
	COLUMN(out, "threads", pointers_for_each(const struct track, track, tracks),
	       put_thread(exporter, track, trace));
	COLUMN(out, "counters",
	       pointers_for_each(const struct gauge_track, gauge, exporter->gauges.all),
	       put_gauge(out, gauge));
	put_shared(exporter, &trace->stacks);
	json_close(out, '}');
	sink_end_line(out->sink);
}

int export_firefox(struct sink *sink, const struct selection *selection)
{
	g_autoptr(GPtrArray) entries = g_ptr_array_new();
	struct exporter exporter = { .out.sink = sink,
				     .strings = intern_table_new(),
				     .labels = intern_table_new(),
				     .stacks = &selection->trace->stacks,
				     .entries = entries };
	struct timeline timeline = { selection, .take = add_entry, .context = &exporter };
	int err;

	intern_set_init(&exporter.gauges, sizeof(struct gauge_track), g_free);
	spill_init(&exporter.spill);
	err = timeline_read(&timeline);
	if (!exporter.spill.error)
		put_profile(&exporter, timeline.tracks.all, selection->trace);
	err = err ?: exporter.spill.error;

	spill_release(&exporter.spill);
	intern_set_release(&exporter.gauges);
	intern_table_free(exporter.strings);
	intern_table_free(exporter.labels);
	timeline_release(&timeline);
	return err;
}
