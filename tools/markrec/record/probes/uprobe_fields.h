/* SPDX-License-Identifier: GPL-2.0 */
/* What a uprobe fetches, in tracefs's syntax. */
#ifndef MARKREC_RECORD_PROBES_UPROBE_FIELDS_H
#define MARKREC_RECORD_PROBES_UPROBE_FIELDS_H

#include "record/probes/probe.h"

/* Makes the probe fetch those of the span's arguments that the action reads. */
int uprobe_add_fields(struct probe *probe, struct action *action, const struct probe_target *target,
		      const struct site *site);

/* Returns all the arguments of the probe's definition, for g_free(). */
char *uprobe_arguments(const struct probe *probe, unsigned int index);

/* The name of the first. */
#define UPROBE_FIRST_FIELD "index"

/* Returns fetches with the same names and types as the probe's, which read only the stack. */
GString *uprobe_idle_fetches(const struct probe *probe);

#endif
