/* SPDX-License-Identifier: GPL-2.0 */
/* The perfmark kernel module. */
#ifndef MARKREC_HOST_MODULE_H
#define MARKREC_HOST_MODULE_H

#include <linux/perfmark.h>

#include "host/sysfs.h"

static inline bool module_is_loaded(void)
{
	uint32_t type;

	return sysfs_pmu_type(PERFMARK_PMU_NAME, &type);
}

#endif
