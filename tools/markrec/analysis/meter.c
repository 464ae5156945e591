// SPDX-License-Identifier: GPL-2.0
#include "analysis/meter.h"
#include "base/clock.h"

/* Far above the error between a ring marker's clock and the kernel's. */
#define CLOCK_SLACK_NS (20 * NSEC_PER_USEC)

void meter_advance(struct meter *meter, uint64_t time)
{
	if (time > meter->time) {
		meter->parts[meter->state] += time - meter->time;
		meter->time = time;
	}
}

static enum time_part state_after(const struct record *record)
{
	if (!(record->misc & PERF_RECORD_MISC_SWITCH_OUT))
		return PART_ON_CPU;
	return record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? PART_PREEMPTED : PART_BLOCKED;
}

void meter_update(struct meter *meter, const struct record *record)
{
	/*
	 * A sample or a marker shows that the thread runs, even if its switch was lost. Not so a
	 * marker without a number, which a child may have made for it.
	 */
	const bool shows_running = record->kind == RECORD_SAMPLE ||
				   (record->kind == RECORD_MARKER && record->marker.seq &&
				    record->time > meter->time + CLOCK_SLACK_NS);

	meter_advance(meter, record->time);
	if (record->kind == RECORD_SWITCH)
		meter->state = state_after(record);
	else if (shows_running)
		meter->state = PART_ON_CPU;

	if (record->kind == RECORD_MARKER && record->marker.counters)
		memcpy(&meter->counters, record->marker.counters, sizeof(meter->counters));
	else if (record->kind == RECORD_MARKER)
		meter_forget_counters(meter);
}

void meter_charge_times(const struct meter *from, const struct meter *to, struct instance *instance)
{
	for (size_t part = 0; part < G_N_ELEMENTS(to->parts); part++)
		instance->parts[part] += to->parts[part] - from->parts[part];
}

void meter_charge_counts(const struct meter *from, const struct meter *to,
			 struct instance *instance)
{
	const struct perfmark_counters *before = &from->counters, *after = &to->counters;

	instance->has_counts &= after->count && before->count == after->count &&
				before->group == after->group &&
				before->missed_ns == after->missed_ns;
	for (unsigned int i = 0; instance->has_counts && i < PERFMARK_COUNTERS_MAX; i++)
		instance->counts[i] += after->values[i] - before->values[i];
}
