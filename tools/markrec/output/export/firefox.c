// SPDX-License-Identifier: GPL-2.0
/*
 * The Firefox Profiler's processed format, in which a table is an object of columns. The viewer
 * upgrades older versions, so this version need not follow its releases.
 */
#include "analysis/timeline.h"
#include "base/array.h"
#include "base/clock.h"
#include "output/export/export.h"
#include "output/json.h"

#define MILLISECONDS 6

/* In the order of "categories" in fixed_meta. */
enum category {
	CATEGORY_OTHER,
	CATEGORY_USER,
	CATEGORY_KERNEL,
	CATEGORY_SPAN,
	CATEGORY_MARK,
};

static const char fixed_meta[] =
	"\"version\":32,\"preprocessedProfileVersion\":62,\"symbolicated\":true,\n"
	"\"product\":\"markrec\",\"processType\":0,\"stackwalk\":1,\"startTime\":0,\n"
	"\"usesOnlyOneStackType\":true,\"sourceCodeIsNotOnSearchfox\":true,\"categories\":[\n"
	"{\"name\":\"Other\",\"color\":\"grey\",\"subcategories\":[\"Other\"]},\n"
	"{\"name\":\"User\",\"color\":\"yellow\",\"subcategories\":[\"Other\"]},\n"
	"{\"name\":\"Kernel\",\"color\":\"orange\",\"subcategories\":[\"Other\"]},\n"
	"{\"name\":\"Span\",\"color\":\"blue\",\"subcategories\":[\"Other\"]},\n"
	"{\"name\":\"Mark\",\"color\":\"green\",\"subcategories\":[\"Other\"]}],\n"
	"\"markerSchema\":[{\"name\":\"perfmark\",\n"
	"\"display\":[\"marker-chart\",\"marker-table\",\"timeline-overview\"],\n"
	"\"chartLabel\":\"{marker.data.value} {marker.data.labels}\",\n"
	"\"tableLabel\":\"{marker.data.value} {marker.data.labels} {marker.data.status}\",\n"
	"\"fields\":[{\"key\":\"value\",\"label\":\"Value\",\"format\":\"string\"},\n"
	"{\"key\":\"labels\",\"label\":\"Labels\",\"format\":\"string\"},\n"
	"{\"key\":\"status\",\"label\":\"Status\",\"format\":\"string\"}]}]\n";

/* A gauge is written as a counter of the viewer's, whose changes add up to the gauge's value. */
static const char fixed_display[] =
	"\"graphType\":\"line-accumulated\",\"unit\":\"\",\"color\":\"teal\",\n"
	"\"markerSchemaLocation\":null,\"sortWeight\":50\n";

struct saved_entry {
	uint64_t start;
	uint64_t end;
	uint64_t value;
	const struct name *labels; /* or NULL */
	uint32_t name;
	uint8_t is_mark;
	uint8_t status;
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
	GArray *points;
};

struct exporter {
	struct json_writer out;
	struct intern_table *strings; /* the strings that the profile refers to by id */
	struct intern_table *labels;
	struct intern_set gauges;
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

static void open_table(struct json_writer *out, const char *key, unsigned int length)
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
		gauge->points = array_of(struct gauge_point);
	g_array_append_val(gauge->points, point);
}

static void add_entry(void *context, const struct timeline_entry *entry)
{
	g_autofree char *labels =
		entry->instance ? instance_describe_labels(entry->instance) : NULL;
	struct exporter *exporter = context;
	struct saved_entry saved = { entry->start, entry->end, entry->value,
				     .is_mark = entry->kind == ENTRY_MARK };

	if (entry->kind == ENTRY_GAUGE) {
		add_point(exporter, entry);
		return;
	}
	saved.labels = labels ? intern_string(exporter->labels, labels) : NULL;
	saved.name = intern_text(exporter->strings, entry->text, entry->len)->id;
	saved.status = entry->instance ? entry->instance->status : SPAN_OK;
	if (!entry->track->entries)
		entry->track->entries = array_of(struct saved_entry);
	g_array_append_val(entry->track->entries, saved);
}

static void put_payload(struct json_writer *out, const struct saved_entry *entry)
{
	json_open(out, NULL, '{');
	json_raw(out, "type", "\"perfmark\"");
	json_u64_string(out, "value", entry->value);
	if (entry->labels)
		json_text(out, "labels", entry->labels->text, entry->labels->len);
	if (entry->status)
		json_string(out, "status", span_status_name(entry->status));
	json_close(out, '}');
}

static void put_markers(struct json_writer *out, struct track *track)
{
	const GArray *all =
		track->entries ? track->entries : (track->entries = array_of(struct saved_entry));

#define ENTRIES array_for_each(const struct saved_entry, entry, all)
	open_table(out, "markers", all->len);
	COLUMN(out, "name", ENTRIES, json_u64(out, NULL, entry->name));
	COLUMN(out, "startTime", ENTRIES, json_scaled(out, NULL, entry->start, MILLISECONDS));
	COLUMN(out, "endTime", ENTRIES, json_scaled(out, NULL, entry->end, MILLISECONDS));
	COLUMN(out, "phase", ENTRIES, json_u64(out, NULL, !entry->is_mark));
	COLUMN(out, "category", ENTRIES,
	       json_u64(out, NULL, entry->is_mark ? CATEGORY_MARK : CATEGORY_SPAN));
	COLUMN(out, "data", ENTRIES, put_payload(out, entry));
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

static void put_thread(struct json_writer *out, struct track *track, const struct trace *trace)
{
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

	put_markers(out, track);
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

#define POINTS array_for_each(const struct gauge_point, point, gauge->points)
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

static void put_shared(struct exporter *exporter, const struct stacks *stacks)
{
	struct json_writer *out = &exporter->out;
	const GPtrArray *strings = intern_table_all(exporter->strings);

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

	json_break_line(out);
	COLUMN(out, "stringArray", pointers_for_each(const struct name, string, strings),
	       json_text(out, NULL, string->text, string->len));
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

static void gauge_free(void *gauge)
{
	g_array_unref(((struct gauge_track *)gauge)->points);
	g_free(gauge);
}

int export_firefox(struct sink *sink, struct trace *trace, const struct name *span)
{
	struct exporter exporter = { .out.sink = sink,
				     .strings = intern_table_new(),
				     .labels = intern_table_new() };
	struct timeline timeline = { trace, span, .take = add_entry, .context = &exporter };
	struct json_writer *out = &exporter.out;
	int err;

	intern_set_init(&exporter.gauges, sizeof(struct gauge_track), gauge_free);
	err = timeline_read(&timeline);

	json_open(out, NULL, '{');
	put_meta(out, &trace->prescan);
	json_raw(out, "libs", "[]");
	COLUMN(out, "threads", pointers_for_each(struct track, track, timeline.tracks.all),
	       put_thread(out, track, trace));
	COLUMN(out, "counters",
	       pointers_for_each(const struct gauge_track, gauge, exporter.gauges.all),
	       put_gauge(out, gauge));
	put_shared(&exporter, &trace->stacks);
	json_close(out, '}');
	sink_end_line(sink);

	intern_set_release(&exporter.gauges);
	intern_table_free(exporter.strings);
	intern_table_free(exporter.labels);
	timeline_release(&timeline);
	return err;
}
