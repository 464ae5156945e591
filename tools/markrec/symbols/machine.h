/* SPDX-License-Identifier: GPL-2.0 */
/* The recorded threads' names and mappings, as they stood at the last record given. */
#ifndef MARKREC_SYMBOLS_MACHINE_H
#define MARKREC_SYMBOLS_MACHINE_H

#include "symbols/maps.h"

struct machine;

struct machine *machine_new(const struct header *header);
void machine_free(struct machine *machine);

/* Takes every record, in time order. */
void machine_update(struct machine *machine, const struct record *record);

const char *machine_comm(struct machine *machine, const struct record *record);

/* Where a sample was taken. */
struct location machine_locate(struct machine *machine, const struct record *sample);

/* Walks a sample's stack from the innermost frame. Start with a zeroed struct, one walk at a time. */
struct frames {
	uint64_t index;
	bool in_kernel;
};

bool machine_next_frame(struct machine *machine, const struct record *sample, struct frames *frames,
			struct location *location);

#endif
