/* SPDX-License-Identifier: GPL-2.0 */
/* The set of binaries, and the choice among them by a user's @FILE. */
#ifndef MARKREC_SYMBOLS_SITES_BINARIES_H
#define MARKREC_SYMBOLS_SITES_BINARIES_H

#include "symbols/sites/binary.h"

#define BINARIES_KEPT_OPEN 32

struct binaries {
	GPtrArray *all; /* struct binary: first those of the command or the processes */
	unsigned int searched; /* how many those are; the rest were named by a path */
	GArray *pids; /* one process for each root directory */
	GPtrArray *targets; /* struct probe_target */
};

struct binaries *binaries_new(void);

/* Takes over the descriptor. Returns the binary that is this file, which may be a known one. */
struct binary *binaries_add(struct binaries *binaries, const char *path, pid_t pid, int fd);

/* Ends the set that is searched when no file is named. */
void binaries_seal(struct binaries *binaries);

/*
 * Returns the binaries that the file stands for: at least one, or NULL and a diagnostic. It calls
 * read_tables() on each. A machine may have more than can be open at once, so only the first
 * BINARIES_KEPT_OPEN stay loaded.
 */
GPtrArray *binaries_select(struct binaries *binaries, const char *file,
			   void (*read_tables)(struct binary *binary));

/* For a name that was not found: says where it was looked for, and what could not be read. */
char *binaries_describe(const GPtrArray *selected);
void binaries_note_unread(const struct binaries *binaries);

/* The target takes over the sites, and lives as long as the set. */
struct probe_target *binaries_add_target(struct binaries *binaries, struct binary *binary,
					 const char *name, GArray *sites);

#endif
