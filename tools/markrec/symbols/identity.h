/* SPDX-License-Identifier: GPL-2.0 */
/* Whether a file is the one that was mapped. Its path does not show that. */
#ifndef MARKREC_SYMBOLS_IDENTITY_H
#define MARKREC_SYMBOLS_IDENTITY_H

#include <sys/types.h>

#include "perfdata/header.h"

/* A build id decides alone. Without one, each of the other fields counts unless it is 0. */
struct file_identity {
	struct build_id build_id;
	dev_t device;
	uint64_t inode;
	uint64_t mapped_at; /* on CLOCK_REALTIME: the file was mapped by then */
	uint64_t written_since; /* on CLOCK_REALTIME: a JIT's map was written after that */
	bool is_remote; /* it was mapped on a machine of another name */
};

/* Where a process has mapped a file, as /proc/PID/maps or perf says. */
struct file_mapping {
	pid_t pid;
	uint64_t start, end;
	struct file_identity identity;
};

/* Returns NULL if fd is that file, or else why it cannot be taken for that file. */
const char *file_mismatch(int fd, const struct file_identity *identity);

/* Opens the very file that is mapped, whatever is at its path by now, or returns an error. */
int file_open_mapped(const struct file_mapping *mapping, const char *path);

/* Returns the path within a line of /proc/PID/maps, or NULL unless the line maps a file. */
char *file_mapping_parse(char *line, struct file_mapping *mapping, char access[5],
			 uint64_t *offset);

#endif
