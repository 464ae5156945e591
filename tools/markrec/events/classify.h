/* SPDX-License-Identifier: GPL-2.0 */
/* What kind of event an attr describes, and whether a name that the user typed means that event. */
#ifndef MARKREC_EVENTS_CLASSIFY_H
#define MARKREC_EVENTS_CLASSIFY_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

/* Each ignores case. */
enum name_match {
	NAME_DIFFERS,
	NAME_HAS_SUFFIX, /* "cycles" for cycles:pp */
	NAME_IS_SAME, /* also "cycles" for cycles:u, which is what an unprivileged user gets */
};

enum name_match event_name_match(const char *name, const char *wanted);

static inline bool attr_is_software(const struct perf_event_attr *attr, uint64_t config)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config == config;
}

/* Above the mask, a generic event's config names its PMU. */
static inline bool attr_is_hardware(const struct perf_event_attr *attr, uint64_t config)
{
	return attr->type == PERF_TYPE_HARDWARE && (attr->config & PERF_HW_EVENT_MASK) == config;
}

bool attr_is_clock(const struct perf_event_attr *attr);
bool attr_counts_faults(const struct perf_event_attr *attr);
bool attr_measures_time(const struct perf_event_attr *attr, const char *name);

/* Whether the event samples a thread's stack as the thread goes off-CPU. */
bool attr_samples_off_cpu(const struct perf_event_attr *attr, const char *name);

/* False for an event that occurs only in the kernel and excludes the kernel: it would read 0. */
bool attr_can_count(const struct perf_event_attr *attr);

#endif
