// SPDX-License-Identifier: GPL-2.0
#include "base/array.h"
#include "host/hybrid.h"
#include "host/sysfs.h"

struct core_pmu {
	uint32_t type;
	GArray *cpus; /* int */
};

static void core_pmu_clear(void *core_pmu)
{
	g_array_unref(((struct core_pmu *)core_pmu)->cpus);
}

GArray *hybrid_load_pmus(void)
{
	g_auto(GStrv) pmus = sysfs_names(PMUS);
	GArray *core_pmus = array_of(struct core_pmu);

	g_array_set_clear_func(core_pmus, core_pmu_clear);
	for (char **pmu = pmus; *pmu; pmu++) {
		g_autofree char *list = sysfs_read(PMUS "/%s/cpus", *pmu);
		struct core_pmu core_pmu = {};

		if (list && sysfs_pmu_type(*pmu, &core_pmu.type))
			core_pmu.cpus = number_list_parse(list, MAX_CPU);
		if (core_pmu.cpus)
			g_array_append_val(core_pmus, core_pmu);
	}
	return core_pmus;
}

bool hybrid_adapt_attr(const GArray *core_pmus, int cpu, struct perf_event_attr *attr)
{
	const struct core_pmu *here = NULL;
	bool is_core_event = false;

	if (!hybrid_is_present(core_pmus))
		return true;

	array_for_each(const struct core_pmu, core_pmu, core_pmus) {
		is_core_event |= core_pmu->type == attr->type;
		if (number_list_has(core_pmu->cpus, cpu))
			here = core_pmu;
	}
	if (here && (attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE))
		attr->config |= (__u64)here->type << PERF_PMU_TYPE_SHIFT;
	return !is_core_event || (here && here->type == attr->type);
}

void hybrid_adapt_raw(const GArray *core_pmus, int cpu, struct perf_event_attr *attr)
{
	array_for_each(const struct core_pmu, core_pmu, core_pmus)
		if (hybrid_is_present(core_pmus) && number_list_has(core_pmu->cpus, cpu))
			attr->type = core_pmu->type;
}
