// SPDX-License-Identifier: GPL-2.0
/* The tracepoint perfmark:marker, for tools that decode tracepoints but not a PMU's raw data. */
#include <linux/module.h>

#include "listeners.h"
#include "pmu.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

/*
 * perf and BPF hold the module while they use a tracepoint, but ftrace does not. The last put is
 * safe here: ftrace calls it under event_mutex, which unloading a module also takes.
 */
int perfmark_trace_enable(void)
{
	if (!try_module_get(THIS_MODULE))
		return -ENODEV;

	perfmark_listeners_add();
	return 0;
}

void perfmark_trace_disable(void)
{
	perfmark_listeners_remove();
	module_put(THIS_MODULE);
}

static int trace_admit_perf_event(struct trace_event_call *call, struct perf_event *event)
{
	perfmark_event_force_period(event);
	return 0;
}

/* What TRACE_EVENT_PERF_PERM() does, without the initcall that a module cannot have. */
void __init perfmark_trace_init(void)
{
	WRITE_ONCE(event_marker.perf_perm, trace_admit_perf_event);
}
