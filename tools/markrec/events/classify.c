// SPDX-License-Identifier: GPL-2.0
#include <glib.h>
#include <string.h>

#include "events/classify.h"

enum name_match event_name_match(const char *name, const char *wanted)
{
	const size_t len = strlen(wanted);

	if (g_ascii_strncasecmp(name, wanted, len) != 0)
		return NAME_DIFFERS;
	if (!name[len] || !strcmp(name + len, ":u") ||
	    (g_str_has_suffix(wanted, "/") && !strcmp(name + len, "u")))
		return NAME_IS_SAME;
	return name[len] == ':' ? NAME_HAS_SUFFIX : NAME_DIFFERS;
}

bool attr_is_clock(const struct perf_event_attr *attr)
{
	return attr_is_software(attr, PERF_COUNT_SW_CPU_CLOCK) ||
	       attr_is_software(attr, PERF_COUNT_SW_TASK_CLOCK);
}

bool attr_counts_faults(const struct perf_event_attr *attr)
{
	return attr_is_software(attr, PERF_COUNT_SW_PAGE_FAULTS) ||
	       attr_is_software(attr, PERF_COUNT_SW_PAGE_FAULTS_MIN) ||
	       attr_is_software(attr, PERF_COUNT_SW_PAGE_FAULTS_MAJ);
}

bool attr_measures_time(const struct perf_event_attr *attr, const char *name)
{
	return attr_is_clock(attr) || attr_is_hardware(attr, PERF_COUNT_HW_CPU_CYCLES) ||
	       attr_is_hardware(attr, PERF_COUNT_HW_REF_CPU_CYCLES) ||
	       (attr->type >= PERF_TYPE_RAW &&
		g_regex_match_simple("/(cpu[-_])?cycles[,/]", name, 0, 0));
}

bool attr_samples_off_cpu(const struct perf_event_attr *attr, const char *name)
{
	return attr->sample_type & PERF_SAMPLE_CALLCHAIN &&
	       (attr_is_software(attr, PERF_COUNT_SW_CONTEXT_SWITCHES) ||
		(attr->type == PERF_TYPE_TRACEPOINT && !strcmp(name, "sched:sched_switch")));
}

bool attr_can_count(const struct perf_event_attr *attr)
{
	return !attr->exclude_kernel || !(attr_is_software(attr, PERF_COUNT_SW_CONTEXT_SWITCHES) ||
					  attr_is_software(attr, PERF_COUNT_SW_CPU_MIGRATIONS) ||
					  attr_is_software(attr, PERF_COUNT_SW_CGROUP_SWITCHES));
}
