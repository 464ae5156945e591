/* SPDX-License-Identifier: GPL-2.0 */
/* Times a uprobe on this machine, by passing one in markrec itself. */
#ifndef MARKREC_RECORD_PROBES_TRAP_COST_H
#define MARKREC_RECORD_PROBES_TRAP_COST_H

#include <stdint.h>

/* Returns where markrec's own file has the instruction to probe, or 0. */
uint64_t trap_cost_offset(void);

/* Returns the median time in ns to pass that instruction. */
uint64_t trap_cost_measure(void);

#endif
