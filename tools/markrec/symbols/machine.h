/* SPDX-License-Identifier: GPL-2.0 */
/* The recorded threads' names and mappings, as they stood at the last record given. */
#ifndef MARKREC_SYMBOLS_MACHINE_H
#define MARKREC_SYMBOLS_MACHINE_H

#include "symbols/maps.h"

struct machine;

struct machine *machine_new(const struct header *header);
void machine_free(struct machine *machine);

/* Forgets all threads and mappings, for another pass. DSOs and their symbols stay valid. */
void machine_reset(struct machine *machine);

/* Takes every record, in time order. */
void machine_update(struct machine *machine, const struct record *record);

/* The thread's name, valid until the next call on the machine. */
const char *machine_comm(struct machine *machine, uint32_t pid, uint32_t tid);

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
