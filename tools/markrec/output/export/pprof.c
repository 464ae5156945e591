// SPDX-License-Identifier: GPL-2.0
/* A profile of the time on and off the CPU. The spans, their labels and their speed are its labels. */
#include <math.h>

#include "analysis/labelled_profile.h"
#include "base/array.h"
#include "base/diagnostic.h"
#include "output/export/export.h"
#include "output/export/pprof_file.h"
#include "output/units.h"

/* pprof prints the comments above each report, so only this many thresholds are given. */
#define MAX_THRESHOLDS 8

#define NANOSECONDS "nanoseconds"
#define COUNT "count"

enum sample_type {
	TYPE_SAMPLES,
	TYPE_EVENTS, /* if the samples do not measure time */
	TYPE_CPU,
	TYPE_OFF_CPU,
	TYPE_WALL,
	TYPE_COUNT
};

struct exporter {
	const struct selection *selection;
	struct pprof_file *file;
	bool has_type[TYPE_COUNT];
	GArray *locations; /* uint64_t. These two are of the sample being written */
	GPtrArray *labels;
	bool has_samples;
};

static void choose_types(bool has_type[TYPE_COUNT], const struct trace *trace)
{
	/* pprof refuses a profile without any type. */
	has_type[TYPE_SAMPLES] = true;
	has_type[TYPE_CPU] = trace->prescan.ns_per_unit > 0;
	has_type[TYPE_EVENTS] = trace->prescan.samples && !has_type[TYPE_CPU];
	has_type[TYPE_OFF_CPU] = trace->events.has_switches;
	has_type[TYPE_WALL] = has_type[TYPE_CPU] && has_type[TYPE_OFF_CPU];
}

static Pprof__Label *add_label(struct exporter *exporter, int64_t key)
{
	Pprof__Label *label = g_new(Pprof__Label, 1);

	pprof__label__init(label);
	label->key = key;
	g_ptr_array_add(exporter->labels, label);
	return label;
}

/* pprof drops a label whose text is empty. */
static int64_t label_text_index(struct pprof_file *file, const char *text, size_t len)
{
	return len ? pprof_file_text(file, text, len) : pprof_file_string(file, "(no text)");
}

static void add_own_label(struct exporter *exporter, const char *key, const char *text, size_t len)
{
	Pprof__Label *label = add_label(exporter, pprof_file_string(exporter->file, key));

	label->text = label_text_index(exporter->file, text, len);
}

static int64_t program_key_index(struct pprof_file *file, const struct name *key)
{
	static const char *const own_keys[] = { "span",	 "span_path", "speed",
						"state", "thread",    NULL };
	g_autofree char *renamed = NULL;

	/* pprof marks the samples of -diff_base with such a key. */
	if (!g_strv_contains(own_keys, key->text) && !g_str_has_prefix(key->text, "pprof::"))
		return label_text_index(file, key->text, key->len);
	renamed = g_strconcat("label.", key->text, NULL);
	return pprof_file_string(file, renamed);
}

/* pprof takes a number in -tagfocus for a range, which only a numeric label matches. */
static void add_program_label(struct exporter *exporter, const struct label *label)
{
	Pprof__Label *added = add_label(exporter, program_key_index(exporter->file, label->key));
	const struct name *text = label->text;
	guint64 number;

	if (strlen(text->text) == text->len && (text->text[0] != '0' || text->len == 1) &&
	    g_ascii_string_to_unsigned(text->text, 10, 0, INT64_MAX, &number, NULL)) {
		added->number = (int64_t)number;
		/* Without a unit, pprof drops a 0, and takes the key "request" for bytes. */
		added->unit = pprof_file_string(exporter->file, "unit");
	} else {
		added->text = label_text_index(exporter->file, text->text, text->len);
	}
}

static void add_span_labels(struct exporter *exporter, const struct profile_scope *scope)
{
	static const char *const speeds[] = {
		[SPEED_NORMAL] = "normal", [SPEED_SLOW] = "slow", [SPEED_UNKNOWN] = "unknown"
	};
	const struct name *span = g_ptr_array_index(scope->spans, scope->spans->len - 1);
	g_autoptr(GString) path = g_string_new(NULL);

	for (unsigned int i = scope->spans->len; i-- > 0;) {
		const struct name *each = g_ptr_array_index(scope->spans, i);

		g_string_append_len(path, each->text, each->len);
		g_string_append(path, i ? "/" : "");
	}
	add_own_label(exporter, "span", span->text, span->len);
	add_own_label(exporter, "span_path", path->str, path->len);
	add_own_label(exporter, "speed", speeds[scope->speed], strlen(speeds[scope->speed]));
	array_for_each(const struct label, label, scope->labels)
		add_program_label(exporter, label);
}

static int64_t to_value(double number)
{
	return number < (double)INT64_MAX ? llround(number) : INT64_MAX;
}

/* Returns how many values there are. */
static size_t fill_values(const struct exporter *exporter, const struct cost *cost,
			  int64_t values[TYPE_COUNT])
{
	const double ns_per_unit = exporter->selection->trace->prescan.ns_per_unit;
	const int64_t amount = (int64_t)MIN(cost->amount, INT64_MAX);
	int64_t all[TYPE_COUNT] = {};
	size_t count = 0;

	if (cost->kind == COST_SAMPLE) {
		all[TYPE_SAMPLES] = (int64_t)cost->count;
		all[TYPE_EVENTS] = amount;
		all[TYPE_CPU] = to_value((double)amount * ns_per_unit);
	} else {
		all[TYPE_OFF_CPU] = amount;
	}
	all[TYPE_WALL] = all[TYPE_CPU] + all[TYPE_OFF_CPU];
	for (int type = 0; type < TYPE_COUNT; type++)
		if (exporter->has_type[type])
			values[count++] = all[type];
	return count;
}

static void locate_site(struct exporter *exporter, const struct profile_site *site)
{
	g_autofree char *name = site->stack ? NULL : g_strdup_printf("[%s]", site->state);

	g_array_set_size(exporter->locations, 0);
	if (name)
		pprof_file_locate_name(exporter->file, name, exporter->locations);
	else
		pprof_file_locate(exporter->file, site->stack, exporter->locations);
}

static void put_sample(struct exporter *exporter, const struct cost *cost)
{
	const struct profile_site *site = cost->what;
	Pprof__Profile part = PPROF__PROFILE__INIT;
	Pprof__Sample sample = PPROF__SAMPLE__INIT;
	int64_t values[TYPE_COUNT];

	locate_site(exporter, site);
	add_own_label(exporter, "state", site->state, strlen(site->state));
	if (site->comm)
		add_own_label(exporter, "thread", site->comm->text, site->comm->len);

	sample.n_location_ids = exporter->locations->len;
	sample.location_ids = (uint64_t *)exporter->locations->data;
	sample.n_values = fill_values(exporter, cost, values);
	sample.values = values;
	sample.n_labels = exporter->labels->len;
	sample.labels = (Pprof__Label **)exporter->labels->pdata;
	part.n_samples = 1;
	part.samples = (Pprof__Sample *[]){ &sample };
	pprof_file_put(exporter->file, &part);
	exporter->has_samples = true;
}

static void put_scope(void *context, const struct profile_scope *scope)
{
	struct exporter *exporter = context;
	int shared;

	g_ptr_array_set_size(exporter->labels, 0);
	if (scope->speed)
		add_span_labels(exporter, scope);
	shared = (int)exporter->labels->len;
	array_for_each(const struct cost, cost, scope->costs) {
		g_ptr_array_set_size(exporter->labels, shared);
		put_sample(exporter, cost);
	}
}

static void put_type(const struct exporter *exporter, enum sample_type type)
{
	const char *const words[TYPE_COUNT][2] = {
		[TYPE_SAMPLES] = { "samples", COUNT },
		[TYPE_EVENTS] = { exporter->selection->trace->events.profile_name, COUNT },
		[TYPE_CPU] = { "cpu", NANOSECONDS },
		[TYPE_OFF_CPU] = { "off_cpu", NANOSECONDS },
		[TYPE_WALL] = { "wall", NANOSECONDS },
	};
	const struct prescan *prescan = &exporter->selection->trace->prescan;
	Pprof__ValueType value_type = PPROF__VALUE_TYPE__INIT;
	Pprof__Profile part = PPROF__PROFILE__INIT;

	value_type.name = pprof_file_string(exporter->file, words[type][0]);
	value_type.unit = pprof_file_string(exporter->file, words[type][1]);
	part.n_sample_types = 1;
	part.sample_types = (Pprof__ValueType *[]){ &value_type };
	if (type == TYPE_EVENTS || type == TYPE_CPU)
		part.default_sample_type = value_type.name;
	/* pprof compares two profiles only if both have a type of period. */
	if (type == TYPE_SAMPLES || type == TYPE_CPU)
		part.period_type = &value_type;
	if (type == TYPE_CPU)
		part.period = to_value(prescan->ns_per_sample);
	pprof_file_put(exporter->file, &part);
}

static void G_GNUC_PRINTF(2, 3) put_comment(struct pprof_file *file, const char *fmt, ...)
{
	Pprof__Profile part = PPROF__PROFILE__INIT;
	g_autofree char *text = NULL;
	va_list arguments;
	int64_t index;

	va_start(arguments, fmt);
	text = g_strdup_vprintf(fmt, arguments);
	va_end(arguments);
	index = pprof_file_string(file, text);
	part.n_comments = 1;
	part.comments = &index;
	pprof_file_put(file, &part);
}

static void put_comments(struct pprof_file *file, const struct selection *selection)
{
	const struct trace *trace = selection->trace;
	unsigned int listed = 0;

	pointers_for_each(const struct span_speed, span, selection->speeds.spans.all)
		if (span->is_judged && span->has_threshold && listed++ < MAX_THRESHOLDS)
			put_comment(file, "Slow: %s above %s", span->name->text,
				    units_time((double)span->threshold).text);
	if (trace->prescan.lost_markers || trace->prescan.lost_records)
		put_comment(file, "Lost: %s markers and %s other records",
			    units_count(trace->prescan.lost_markers).text,
			    units_count(trace->prescan.lost_records).text);
	if (trace_is_tail_sampled(trace))
		put_comment(file, "Tail-sampled: this is not the whole run");
}

static void put_times(struct pprof_file *file, const struct trace *trace)
{
	const uint64_t wall_offset = trace->file.header->origin.wall_offset;
	const struct time_range times = trace_times(trace);
	Pprof__Profile part = PPROF__PROFILE__INIT;

	if (times.end < times.start)
		return;
	part.start_ns = wall_offset ? (int64_t)(times.start + wall_offset) : 0;
	part.duration_ns = (int64_t)(times.end - times.start);
	pprof_file_put(file, &part);
}

int export_pprof(struct sink *sink, const struct selection *selection)
{
	g_autoptr(GPtrArray) labels = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GArray) locations = array_of(uint64_t);
	struct exporter exporter = { selection, pprof_file_new(sink), .locations = locations,
				     .labels = labels };
	int err;

	choose_types(exporter.has_type, selection->trace);
	for (enum sample_type type = 0; type < TYPE_COUNT; type++)
		if (exporter.has_type[type])
			put_type(&exporter, type);
	put_times(exporter.file, selection->trace);
	put_comments(exporter.file, selection);
	err = labelled_profile_read(selection, put_scope, &exporter);
	pprof_file_finish(exporter.file);
	if (!err && !exporter.has_samples)
		note("the profile is empty: that part of the recording has no samples and no waits");
	return err;
}
