// SPDX-License-Identifier: GPL-2.0
#include "base/array.h"
#include "events/pmu.h"
#include "host/hybrid.h"
#include "host/sysfs.h"

struct core {
	uint32_t type;
	GArray *cpus; /* int */
};

static void core_clear(void *core)
{
	g_array_unref(((struct core *)core)->cpus);
}

GArray *cores_load(void)
{
	g_auto(GStrv) pmus = sysfs_names(PMUS);
	GArray *cores = array_of(struct core);

	g_array_set_clear_func(cores, core_clear);
	for (char **pmu = pmus; *pmu; pmu++) {
		g_autofree char *list = sysfs_read(PMUS "/%s/cpus", *pmu);
		struct core core = {};

		if (list && pmu_type(*pmu, &core.type))
			core.cpus = number_list_parse(list, MAX_CPU);
		if (core.cpus)
			g_array_append_val(cores, core);
	}
	return cores;
}

bool cores_adapt(const GArray *cores, int cpu, struct perf_event_attr *attr)
{
	const struct core *here = NULL;
	bool is_a_cores = false;

	if (!cores_are_hybrid(cores))
		return true;

	array_for_each(const struct core, core, cores) {
		is_a_cores |= core->type == attr->type;
		if (number_list_has(core->cpus, cpu))
			here = core;
	}
	if (here && (attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE))
		attr->config |= (__u64)here->type << PERF_PMU_TYPE_SHIFT;
	return !is_a_cores || (here && here->type == attr->type);
}
