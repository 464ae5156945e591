// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "events/generic.h"
#include "events/list.h"
#include "events/pfm.h"
#include "host/perf_open.h"
#include "host/sysfs.h"
#include "host/tracefs.h"

/* The only way to find out is to open the event. */
static bool is_supported(const char *name)
{
	struct perf_event_attr attr = perf_dummy_attr();

	generic_event_lookup(name, &attr);
	attr.sample_period = 0;
	return !perf_open_try(attr, SCOPE_SELF, -1);
}

static void list_named(enum perf_type_id type, event_list_fn take, void *context)
{
	g_auto(GStrv) events = generic_events_list(type);

	if (type != PERF_TYPE_SOFTWARE && !perf_open_is_allowed())
		return;

	for (char **event = events; *event; event++) {
		g_auto(GStrv) spellings = g_strsplit(*event, " ", 2);
		g_autofree char *description =
			spellings[1] ? g_strconcat("or ", spellings[1], NULL) : g_strdup("");

		/* Software events exist even where this user may not open them. */
		if (type == PERF_TYPE_SOFTWARE || is_supported(spellings[0]))
			take(context, spellings[0], description);
	}
}

static void list_pmus(event_list_fn take, void *context)
{
	g_auto(GStrv) pmus = sysfs_names(PMUS);

	for (char **pmu = pmus; *pmu; pmu++) {
		g_auto(GStrv) events = sysfs_names(PMUS "/%s/events", *pmu);

		for (char **event = events; *event; event++) {
			g_autofree char *terms = sysfs_read(PMUS "/%s/events/%s", *pmu, *event);
			g_autofree char *name = g_strdup_printf("%s/%s/", *pmu, *event);

			/* Files such as NAME.unit and NAME.scale describe an event. */
			if (terms && !strchr(*event, '.'))
				take(context, name, terms);
		}
	}
}

static void list_tracepoints(event_list_fn take, void *context)
{
	g_auto(GStrv) tracepoints = tracefs_match("*", "*");

	if (!tracefs_is_readable())
		tracefs_explain("the list is incomplete");
	for (char **tracepoint = tracepoints; *tracepoint; tracepoint++)
		take(context, *tracepoint, "");
}

/* libpfm4 goes by the CPU's model, which a virtual machine has even without its PMU. */
static void list_vendors(event_list_fn take, void *context)
{
	if (is_supported("cycles") || g_getenv("LIBPFM_FORCE_PMU"))
		pfm_vendor_list(take, context);
}

void event_list(enum event_class class, event_list_fn take, void *context)
{
	switch (class) {
	case EVENTS_HARDWARE:
		list_named(PERF_TYPE_HARDWARE, take, context);
		break;
	case EVENTS_CACHE:
		list_named(PERF_TYPE_HW_CACHE, take, context);
		break;
	case EVENTS_SOFTWARE:
		list_named(PERF_TYPE_SOFTWARE, take, context);
		break;
	case EVENTS_PMU:
		list_pmus(take, context);
		break;
	case EVENTS_VENDOR:
		list_vendors(take, context);
		break;
	default:
		list_tracepoints(take, context);
		break;
	}
}
