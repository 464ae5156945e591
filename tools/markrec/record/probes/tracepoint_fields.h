/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's tracepoints as probes, and their fields as arguments. */
#ifndef MARKREC_RECORD_PROBES_TRACEPOINT_FIELDS_H
#define MARKREC_RECORD_PROBES_TRACEPOINT_FIELDS_H

#include "record/probes/probe.h"

/* Gives each SYSTEM:NAME that matches the glob, for g_strfreev(). There is one at least. */
int tracepoints_find(const struct probe_spec *spec, const char *glob, char ***names);

/* Finds those of the span's arguments that the action reads. */
int tracepoint_add_fields(const struct probe *probe, struct action *action);

/* Returns the offset of a field of SYSTEM:NAME, or an error. */
int tracepoint_field_offset(const char *tracepoint, const char *name);

#endif
