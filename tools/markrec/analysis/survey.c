// SPDX-License-Identifier: GPL-2.0
#include <errno.h>

#include "analysis/repairs.h"
#include "analysis/survey.h"
#include "base/array.h"
#include "base/clock.h"
#include "base/diagnostic.h"

#define MAX_CPUS 8192

struct cpu {
	uint64_t last_record; /* a time, from the ring of samples */
	uint64_t running_since; /* its switch in, or its latest sample */
	uint32_t running_tid; /* 0 if that is not known */
};

struct surveyor {
	struct survey *survey;
	const struct header *header;
	const struct events *events;
	struct intern_table *names;
	GHashTable *keys; /* a set of struct name */
	const struct name *last_key;
	struct repairs *repairs;
	struct cpu cpus[MAX_CPUS];
	uint64_t marker_losses;
	uint64_t units;
	/* From the stretches in which one thread is known to have run throughout. */
	uint64_t timed_units;
	uint64_t timed_ns;
};

static int on_label(struct surveyor *surveyor, const struct marker *marker)
{
	void *key = (void *)intern_text(surveyor->names, marker->text, label_key_len(marker));

	if (key == surveyor->last_key)
		return 0;
	surveyor->last_key = key;
	if (!g_hash_table_add(surveyor->keys, key))
		return 0;
	g_ptr_array_add(surveyor->survey->label_keys, key);
	if (surveyor->survey->label_keys->len <= MAX_LABEL_KEYS)
		return 0;

	note("the recording's labels have more than %d different keys", MAX_LABEL_KEYS);
	suggest("a fixed key for each label, with what varies in its text");
	return -E2BIG;
}

static int on_marker(struct surveyor *surveyor, const struct marker *marker)
{
	struct survey *survey = surveyor->survey;

	survey->markers++;
	switch (marker->kind) {
	case PERFMARK_KIND_MARK:
		if (!survey->has_spans)
			patterns_learn(survey->patterns, marker);
		return 0;
	case PERFMARK_KIND_LABEL:
	case PERFMARK_KIND_LABEL_U64:
		return on_label(surveyor, marker);
	case PERFMARK_KIND_BEGIN:
	case PERFMARK_KIND_END:
	case PERFMARK_KIND_SPAN:
	case PERFMARK_KIND_ASYNC_BEGIN:
	case PERFMARK_KIND_ASYNC_END:
		survey->has_spans = true;
		return 0;
	default:
		return 0;
	}
}

/* A loss is reported once the ring has room again, and began after that ring's last record. */
static void on_loss(struct surveyor *surveyor, const struct record *record, struct cpu *cpu)
{
	const struct stretch blind = { cpu->last_record, record->time };
	struct survey *survey = surveyor->survey;

	if (record_loses_markers(record, surveyor->header)) {
		surveyor->marker_losses++;
		survey->last_marker_loss = record->time;
	}
	if (record->lost.markers) {
		survey->lost_markers += record->lost.count;
	} else {
		survey->lost_records += record->lost.count;
		g_array_append_val(survey->blind, blind);
		cpu->running_tid = 0;
	}
}

static void time_stretch(struct surveyor *surveyor, const struct record *record,
			 const struct cpu *cpu, uint64_t units)
{
	if (record->tid && record->tid == cpu->running_tid && record->time >= cpu->running_since) {
		surveyor->timed_ns += record->time - cpu->running_since;
		surveyor->timed_units += units;
	}
}

static void on_switch(struct surveyor *surveyor, const struct record *record, struct cpu *cpu)
{
	const bool is_out = record->misc & PERF_RECORD_MISC_SWITCH_OUT;

	if (is_out)
		time_stretch(surveyor, record, cpu, 0);
	cpu->running_tid = is_out ? 0 : record->tid;
	cpu->running_since = record->time;
}

static void on_sample(struct surveyor *surveyor, const struct record *record, struct cpu *cpu)
{
	surveyor->survey->samples++;
	surveyor->units += record->period;
	time_stretch(surveyor, record, cpu, record->period);
	cpu->running_tid = record->tid;
	cpu->running_since = record->time;
}

static int on_record(struct surveyor *surveyor, const struct record *record)
{
	struct cpu *cpu = &surveyor->cpus[record->cpu % MAX_CPUS];
	struct survey *survey = surveyor->survey;

	if (record->kind == RECORD_LOST) {
		on_loss(surveyor, record, cpu);
		return 0;
	}
	if (record->kind == RECORD_SWITCH) {
		on_switch(surveyor, record, cpu);
	} else if (record->kind == RECORD_SAMPLE &&
		   events_in_profile(surveyor->events, record->event)) {
		on_sample(surveyor, record, cpu);
	} else if (record->kind != RECORD_MARKER && record->kind != RECORD_EXIT) {
		return 0;
	}

	survey->times.start = survey->times.start ? survey->times.start : record->time;
	survey->times.end = MAX(survey->times.end, record->time);
	if (record->kind != RECORD_MARKER || !surveyor->header->by_markrec)
		cpu->last_record = record->time;
	return record->kind == RECORD_MARKER ? on_marker(surveyor, &record->marker) : 0;
}

static void weigh_samples(const struct surveyor *surveyor)
{
	const struct event *profile = surveyor->events->profile;
	struct survey *survey = surveyor->survey;
	const double units = (double)surveyor->units;
	double ns = 0;

	if (!surveyor->units || !event_measures_time(profile))
		return;

	if (event_is_clock(profile))
		ns = units;
	else if (profile->attr.freq)
		ns = (double)survey->samples * NSEC_PER_SEC / (double)profile->attr.sample_freq;
	/* Without switches, the time between two samples may hold a wait. */
	else if (surveyor->events->has_switches && surveyor->timed_units)
		ns = units * (double)surveyor->timed_ns / (double)surveyor->timed_units;
	survey->ns_per_unit = ns / units;
	survey->ns_per_sample = ns / (double)survey->samples;
}

static int stretch_compare(const void *left, const void *right)
{
	return COMPARE(((const struct stretch *)left)->start,
		       ((const struct stretch *)right)->start);
}

struct surveyor *surveyor_new(struct survey *survey, const struct header *header,
			      const struct events *events, struct intern_table *names)
{
	struct surveyor *surveyor = g_new0(struct surveyor, 1);

	*survey = (struct survey){
		.patterns = patterns_new(names),
		.label_keys = g_ptr_array_new(),
		.repairs = array_of(struct repair),
		.blind = array_of(struct stretch),
	};
	surveyor->survey = survey;
	surveyor->header = header;
	surveyor->events = events;
	surveyor->names = names;
	surveyor->keys = g_hash_table_new(NULL, NULL);
	surveyor->repairs = repairs_new(names);
	return surveyor;
}

int surveyor_update(struct surveyor *surveyor, const struct record *record)
{
	const int err = on_record(surveyor, record);

	repairs_update(surveyor->repairs, record, surveyor->marker_losses);
	return err;
}

void surveyor_finish(struct surveyor *surveyor)
{
	struct survey *survey = surveyor->survey;

	g_array_unref(survey->repairs);
	survey->repairs = repairs_finish(surveyor->repairs);
	g_array_sort(survey->blind, stretch_compare);
	weigh_samples(surveyor);
	g_hash_table_unref(surveyor->keys);
	g_free(surveyor);
}

/* A span that is only open at the end is no surprise: the reading finds that out by itself. */
bool survey_is_plain(const struct survey *survey)
{
	array_for_each(const struct repair, repair, survey->repairs)
		if (repair->missing || repair->flaw != FLAW_OPEN)
			return false;
	return !survey_surprises(survey, 0);
}

void survey_release(struct survey *survey)
{
	patterns_free(survey->patterns);
	g_clear_pointer(&survey->label_keys, g_ptr_array_unref);
	g_clear_pointer(&survey->repairs, g_array_unref);
	g_clear_pointer(&survey->blind, g_array_unref);
}
