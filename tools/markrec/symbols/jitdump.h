/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The jit-PID.dump in which a just-in-time compiler logs its code, with the time of each piece. The
 * compiler maps the file, so the recording has its path. The format is in the kernel's source:
 * tools/perf/Documentation/jitdump-specification.txt.
 */
#ifndef MARKREC_SYMBOLS_JITDUMP_H
#define MARKREC_SYMBOLS_JITDUMP_H

#include "symbols/source.h"

struct jit_code {
	struct symbol symbol; /* starts at its address */
	struct source_frame frame; /* its function is the same for each time that it was compiled */
	const uint8_t *eh_frame; /* or NULL */
	uint32_t eh_frame_size;
};

/* What the recording says about the file. */
struct jitdump_mapping {
	uint64_t time; /* 0 if it was mapped before the recording */
	bool is_monotonic; /* the recording's clock is CLOCK_MONOTONIC */
};

struct jitdump;

bool jitdump_is_path(const char *path);

/* Takes the descriptor. On failure returns NULL, and says why. */
struct jitdump *jitdump_read(int fd, struct jitdump_mapping mapping, const char **problem);
void jitdump_free(struct jitdump *dump);

/* Returns the code that was at the address, or NULL. Only a rewind takes the time back. */
const struct jit_code *jitdump_find(struct jitdump *dump, uint64_t address, uint64_t time);
void jitdump_rewind(struct jitdump *dump);

#endif
