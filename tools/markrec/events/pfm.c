// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <glib.h>
#include <perfmon/pfmlib_perf_event.h>

#include "events/pfm.h"

int pfm_vendor_lookup(const char *name, struct vendor_event *event, const char **reason)
{
	struct perf_event_attr attr = { .size = sizeof(attr) };
	pfm_perf_encode_arg_t encoding = { .attr = &attr, .size = sizeof(encoding) };
	int status;

	if (pfm_initialize() != PFM_SUCCESS)
		return -ENOENT;

	status = pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &encoding);
	*reason = pfm_strerror(status);
	if (status != PFM_SUCCESS)
		return status == PFM_ERR_NOTFOUND || status == PFM_ERR_INVAL ? -ENOENT : -EINVAL;
	/* libpfm4 knows tracepoints too, but not their formats. */
	if (attr.type == PERF_TYPE_TRACEPOINT)
		return -ENOENT;

	*event = (struct vendor_event){ attr.type,    attr.config,	 attr.config1,
					attr.config2, attr.exclude_user, attr.exclude_kernel };
	return 0;
}

/* An event with unit masks is listed once for each. */
static void list_event(const char *pmu, int index, vendor_event_fn take, void *context)
{
	pfm_event_info_t event = { .size = sizeof(event) };
	g_autofree char *name = NULL;
	bool has_masks = false;

	if (pfm_get_event_info(index, PFM_OS_NONE, &event) != PFM_SUCCESS)
		return;

	name = g_strconcat(pmu, "::", event.name, NULL);
	for (int i = 0; i < event.nattrs; i++) {
		pfm_event_attr_info_t mask = { .size = sizeof(mask) };
		g_autofree char *whole = NULL;

		if (pfm_get_event_attr_info(index, i, PFM_OS_NONE, &mask) != PFM_SUCCESS ||
		    mask.type != PFM_ATTR_UMASK)
			continue;
		whole = g_strconcat(name, ":", mask.name, NULL);
		take(context, whole, mask.desc);
		has_masks = true;
	}
	if (!has_masks)
		take(context, name, event.desc);
}

void pfm_vendor_list(vendor_event_fn take, void *context)
{
	if (pfm_initialize() != PFM_SUCCESS)
		return;

	for (pfm_pmu_t pmu = PFM_PMU_NONE; pmu < PFM_PMU_MAX; pmu++) {
		pfm_pmu_info_t info = { .size = sizeof(info) };

		if (pfm_get_pmu_info(pmu, &info) != PFM_SUCCESS || !info.is_present ||
		    info.type != PFM_PMU_TYPE_CORE)
			continue;
		for (int index = info.first_event; index >= 0; index = pfm_get_event_next(index))
			list_event(info.name, index, take, context);
	}
}
