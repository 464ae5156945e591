/* SPDX-License-Identifier: GPL-2.0 */
/* Events written as PMU/TERMS/, which sysfs defines. */
#ifndef MARKREC_EVENTS_PMU_H
#define MARKREC_EVENTS_PMU_H

#include "events/parse.h"

/* Below sysfs. */
#define PMUS "bus/event_source/devices"

bool pmu_type(const char *pmu, uint32_t *type);
int pmu_event_parse(const char *pmu, const char *terms, struct event_spec *spec);

#endif
