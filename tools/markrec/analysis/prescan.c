// SPDX-License-Identifier: GPL-2.0
#include <errno.h>

#include "analysis/labels.h"
#include "analysis/prescan.h"
#include "base/array.h"
#include "base/clock.h"
#include "base/diagnostic.h"

#define MAX_CPUS 8192

/* In frequency mode, this many periods without a sample are a gap in the recording. */
#define MAX_SILENT_PERIODS 20

struct cpu {
	uint64_t last_record; /* a time, from the ring of samples */
	uint64_t running_since; /* its switch in, or its latest sample */
	uint32_t running_tid; /* 0 if that is not known */
};

struct prescanner {
	struct prescan *prescan;
	const struct header *header;
	const struct event_roles *events;
	struct intern_table *names;
	GHashTable *keys; /* a set of struct name */
	const struct name *last_key;
	struct matcher matcher;
	struct cpu cpus[MAX_CPUS];
	uint64_t units;
	uint64_t last_period;
	bool periods_vary;
	/* Over the intervals in which one thread is known to have run throughout. */
	uint64_t timed_units;
	uint64_t timed_ns;
};

static int on_label(struct prescanner *prescanner, const struct marker *marker)
{
	void *key = (void *)intern_text(prescanner->names, marker->text, label_key_len(marker));

	if (key == prescanner->last_key)
		return 0;
	prescanner->last_key = key;
	if (!g_hash_table_add(prescanner->keys, key))
		return 0;
	g_ptr_array_add(prescanner->prescan->label_keys, key);
	if (prescanner->prescan->label_keys->len <= MAX_LABEL_KEYS)
		return 0;

	note("the recording's labels have more than %d different keys", MAX_LABEL_KEYS);
	suggest("a fixed key for each label, with what varies in its text");
	return -E2BIG;
}

static int on_marker(struct prescanner *prescanner, const struct marker *marker)
{
	struct prescan *prescan = prescanner->prescan;

	prescan->markers++;
	switch (marker->kind) {
	case PERFMARK_KIND_MARK:
		if (!prescan->has_spans)
			templates_learn(prescan->templates, marker);
		return 0;
	case PERFMARK_KIND_LABEL:
	case PERFMARK_KIND_LABEL_U64:
		return on_label(prescanner, marker);
	case PERFMARK_KIND_BEGIN:
	case PERFMARK_KIND_END:
	case PERFMARK_KIND_SPAN:
	case PERFMARK_KIND_ASYNC_BEGIN:
	case PERFMARK_KIND_ASYNC_END:
		prescan->has_spans = true;
		return 0;
	default:
		return 0;
	}
}

/* A loss is reported once the ring has room again, and began after that ring's last record. */
static void on_loss(struct prescanner *prescanner, const struct record *record, struct cpu *cpu)
{
	const struct time_range lost_windows = { cpu->last_record, record->time };
	struct prescan *prescan = prescanner->prescan;

	if (record_loses_markers(record, prescanner->header))
		prescan->hindsight.last_marker_loss = record->time;
	if (record->lost.markers) {
		prescan->lost_markers += record->lost.count;
	} else {
		prescan->lost_records += record->lost.count;
		g_array_append_val(prescan->lost_windows, lost_windows);
		cpu->running_tid = 0;
	}
}

static void add_timed_range(struct prescanner *prescanner, const struct record *record,
			    const struct cpu *cpu, uint64_t units)
{
	const struct event *profile = prescanner->events->profile;
	const uint64_t ns = record->time - cpu->running_since;

	if (!record->tid || record->tid != cpu->running_tid || record->time < cpu->running_since)
		return;
	if (profile && profile->attr.freq &&
	    ns > MAX_SILENT_PERIODS * NSEC_PER_SEC / MAX(profile->attr.sample_freq, 1))
		return;
	prescanner->timed_ns += ns;
	prescanner->timed_units += units;
}

static void on_switch(struct prescanner *prescanner, const struct record *record, struct cpu *cpu)
{
	const bool is_out = record->misc & PERF_RECORD_MISC_SWITCH_OUT;

	if (is_out)
		add_timed_range(prescanner, record, cpu, 0);
	cpu->running_tid = is_out ? 0 : record->tid;
	cpu->running_since = record->time;
}

static void on_sample(struct prescanner *prescanner, const struct record *record, struct cpu *cpu)
{
	prescanner->periods_vary |=
		prescanner->prescan->samples && record->period != prescanner->last_period;
	prescanner->last_period = record->period;
	prescanner->prescan->samples++;
	prescanner->units += record->period;
	add_timed_range(prescanner, record, cpu, record->period);
	cpu->running_tid = record->tid;
	cpu->running_since = record->time;
}

static int on_record(struct prescanner *prescanner, const struct record *record)
{
	struct cpu *cpu = &prescanner->cpus[record->cpu % MAX_CPUS];
	struct prescan *prescan = prescanner->prescan;

	if (record->kind == RECORD_LOST) {
		on_loss(prescanner, record, cpu);
		return 0;
	}
	if (record->kind == RECORD_SWITCH) {
		on_switch(prescanner, record, cpu);
	} else if (record->kind == RECORD_SAMPLE &&
		   event_roles_in_profile(prescanner->events, record->event)) {
		on_sample(prescanner, record, cpu);
	} else if (record->kind != RECORD_MARKER && record->kind != RECORD_EXIT) {
		return 0;
	}

	prescan->times.start = prescan->times.start ? prescan->times.start : record->time;
	prescan->times.end = MAX(prescan->times.end, record->time);
	if (record->kind != RECORD_MARKER || !prescanner->header->by_markrec)
		cpu->last_record = record->time;
	return record->kind == RECORD_MARKER ? on_marker(prescanner, &record->marker) : 0;
}

/*
 * Without switches, the time between two samples may hold a wait. A frequency is only a fallback:
 * the kernel misjudges the period of a thread that often sleeps, and samples it several times as
 * often as was asked.
 */
static bool is_timed_by_switches(const struct prescanner *prescanner)
{
	return prescanner->events->has_switches && prescanner->timed_units &&
	       (!prescanner->events->profile->attr.freq ||
		prescanner->timed_units >= prescanner->units / 2);
}

static void weigh_samples(const struct prescanner *prescanner)
{
	const struct event *profile = prescanner->events->profile;
	struct prescan *prescan = prescanner->prescan;
	const double units = (double)prescanner->units;
	double ns = 0;

	if (prescanner->periods_vary)
		prescan->mean_period = units / (double)prescan->samples;
	if (!prescanner->units || !attr_measures_time(&profile->attr, profile->name))
		return;

	if (attr_is_clock(&profile->attr))
		ns = units;
	else if (is_timed_by_switches(prescanner))
		ns = units * (double)prescanner->timed_ns / (double)prescanner->timed_units;
	else if (profile->attr.freq)
		ns = (double)prescan->samples * NSEC_PER_SEC / (double)profile->attr.sample_freq;
	prescan->ns_per_unit = ns / units;
	prescan->ns_per_sample = ns / (double)prescan->samples;
}

int time_range_compare(const void *left, const void *right)
{
	return COMPARE(((const struct time_range *)left)->start,
		       ((const struct time_range *)right)->start);
}

static void on_fixup(void *fixups, const struct fixup *fixup)
{
	g_array_append_vals(fixups, fixup, 1);
}

struct prescanner *prescanner_new(struct prescan *prescan, const struct header *header,
				  const struct event_roles *events, struct intern_table *names)
{
	static const struct matcher_ops ops = { sizeof(struct span), sizeof(struct span_thread),
						.fixup = on_fixup };
	struct prescanner *prescanner = g_new0(struct prescanner, 1);

	*prescan = (struct prescan){
		.templates = templates_new(names),
		.label_keys = g_ptr_array_new(),
		.hindsight.fixups = array_of(struct fixup),
		.lost_windows = array_of(struct time_range),
	};
	prescanner->prescan = prescan;
	prescanner->header = header;
	prescanner->events = events;
	prescanner->names = names;
	prescanner->keys = g_hash_table_new(NULL, NULL);
	prescanner->matcher =
		(struct matcher){ &ops, prescan->hindsight.fixups, header, .names = names };
	prescanner->matcher.is_excerpt = header->keep_rules->len;
	matcher_start(&prescanner->matcher);
	return prescanner;
}

int prescanner_update(struct prescanner *prescanner, const struct record *record)
{
	const int err = on_record(prescanner, record);
	struct matcher *matcher = &prescanner->matcher;

	if (record->kind == RECORD_MARKER)
		matcher_apply_marker(matcher, matcher_count_marker(matcher, record), record);
	else
		matcher_take_sideband(matcher, record);
	return err;
}

void prescanner_finish(struct prescanner *prescanner)
{
	struct prescan *prescan = prescanner->prescan;

	matcher_finish(&prescanner->matcher);
	fixups_sort(prescan->hindsight.fixups);
	g_array_sort(prescan->lost_windows, time_range_compare);
	weigh_samples(prescanner);
	prescan->is_complete = true;
	g_hash_table_unref(prescanner->keys);
	g_free(prescanner);
}

/* A span that is merely open at the end needs no hindsight: a pass finds that out by itself. */
bool prescan_is_plain(const struct prescan *prescan)
{
	array_for_each(const struct fixup, fixup, prescan->hindsight.fixups)
		if (fixup->missing || fixup->status != SPAN_OPEN)
			return false;
	return !prescan_needs_hindsight(prescan, 0);
}

void prescan_release(struct prescan *prescan)
{
	templates_free(prescan->templates);
	g_clear_pointer(&prescan->label_keys, g_ptr_array_unref);
	g_clear_pointer(&prescan->hindsight.fixups, g_array_unref);
	g_clear_pointer(&prescan->lost_windows, g_array_unref);
}
