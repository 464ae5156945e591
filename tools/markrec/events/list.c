// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include <unistd.h>

#include "events/generic.h"
#include "events/list.h"
#include "events/pfm.h"
#include "events/pmu.h"
#include "host/perf_open.h"
#include "host/sysfs.h"
#include "host/tracefs.h"
#include "record/perf/evsel.h"

/* Only opening it tells. */
static bool is_supported(const char *name)
{
	struct perf_event_attr attr = source_dummy_attr();
	int fd;

	event_name_lookup(name, &attr);
	attr.sample_period = 0;
	attr.disabled = 1;
	fd = source_open_attr(attr, SCOPE_SELF, -1, -1);
	if (fd >= 0)
		close(fd);
	return fd >= 0;
}

static void list_named(enum perf_type_id type, catalogue_fn take, void *context)
{
	g_auto(GStrv) events = event_names_list(type);

	if (type != PERF_TYPE_SOFTWARE && !source_is_possible())
		return;

	for (char **event = events; *event; event++) {
		g_auto(GStrv) spellings = g_strsplit(*event, " ", 2);
		g_autofree char *remark =
			spellings[1] ? g_strconcat("or ", spellings[1], NULL) : g_strdup("");

		/* Where perf events are forbidden, the kernel still has all of its own. */
		if (type == PERF_TYPE_SOFTWARE || is_supported(spellings[0]))
			take(context, spellings[0], remark);
	}
}

static void list_pmu(const char *pmu, catalogue_fn take, void *context)
{
	g_auto(GStrv) events = sysfs_names(PMUS "/%s/events", pmu);

	for (char **event = events; *event; event++) {
		g_autofree char *terms = sysfs_read(PMUS "/%s/events/%s", pmu, *event);
		g_autofree char *name = g_strdup_printf("%s/%s/", pmu, *event);

		/* Files such as NAME.unit and NAME.scale describe an event. */
		if (terms && !strchr(*event, '.'))
			take(context, name, terms);
	}
}

static void list_pmus(catalogue_fn take, void *context)
{
	g_auto(GStrv) pmus = sysfs_names(PMUS);

	for (char **pmu = pmus; *pmu; pmu++)
		list_pmu(*pmu, take, context);
}

static void list_tracepoints(catalogue_fn take, void *context)
{
	g_auto(GStrv) tracepoints = tracefs_match("*", "*");

	if (!tracefs_is_readable())
		tracefs_explain("the list is incomplete");
	for (char **tracepoint = tracepoints; *tracepoint; tracepoint++)
		take(context, *tracepoint, "");
}

/* libpfm4 goes by the CPU's model, which a virtual machine has even without its PMU. */
static void list_vendors(catalogue_fn take, void *context)
{
	if (is_supported("cycles") || g_getenv("LIBPFM_FORCE_PMU"))
		vendor_events_list(take, context);
}

void catalogue_list(enum event_class class, catalogue_fn take, void *context)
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
