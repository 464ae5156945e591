// SPDX-License-Identifier: GPL-2.0
#include <errno.h>

#include "base/diagnostic.h"
#include "host/sysfs.h"
#include "record/module_source.h"
#include "record/perf/evlist.h"

struct module_source {
	struct marker_source source;
	const GArray *counters;
	const struct evlist *evlist;
	struct evsel *evsel; /* the evlist owns it */
};

static int module_open(struct marker_source *source, struct evlist *evlist)
{
	struct module_source *module = (struct module_source *)source;
	struct perf_event_attr attr = marker_writer_attr(&source->out);

	if (!sysfs_pmu_type(PERFMARK_PMU_NAME, &attr.type))
		return fail(-ENODEV, "the perfmark module has just been unloaded");
	if (module->counters && counter_group_choose(&evlist->counters, module->counters, &attr))
		return -EINVAL;

	module->evlist = evlist;
	module->evsel = evlist_add_markers(evlist, PERFMARK_PMU_NAME "/marker/", attr, source);
	return 0;
}

static void module_take_sample(struct marker_source *source, const struct sample_head *sample)
{
	const struct drain *drain = &((struct module_source *)source)->evlist->drain;

	if (drain->see_record)
		drain->see_record(drain->record_context, &sample->header);
	marker_writer_copy(&source->out, sample);
}

static void module_pause(struct marker_source *source, bool paused)
{
	evsel_switch(((struct module_source *)source)->evsel, !paused);
}

/* The kernel counts the emitted markers itself, so the summary would show an uncounted loss. */
static void module_finish(struct marker_source *source, struct record_totals *totals)
{
	const struct module_source *module = (struct module_source *)source;

	source->out.lost = module->evsel->lost;
	totals->markers_emitted += module->evsel->count - module->evsel->discarded;
	if (source->out.lost)
		totals->marker_ring_size = module->evlist->mmaps.sizes[MMAP_MARKERS];
}

static void module_free(struct marker_source *source)
{
	g_free(source);
}

struct marker_source *module_source_new(const GArray *counters)
{
	static const struct marker_source_ops ops = {
		.open = module_open,
		.take_sample = module_take_sample,
		.pause = module_pause,
		.finish = module_finish,
		.free = module_free,
	};
	struct module_source *module = g_new0(struct module_source, 1);

	module->source.ops = &ops;
	module->counters = counters;
	return &module->source;
}
