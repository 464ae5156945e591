/* SPDX-License-Identifier: GPL-2.0 */
/* Opens files as another process sees them. Each function returns a descriptor or an error. */
#ifndef MARKREC_SYMBOLS_SITES_ROOT_H
#define MARKREC_SYMBOLS_SITES_ROOT_H

#include <stdint.h>
#include <sys/types.h>

/* Where a process has mapped a file, as /proc/PID/maps says. */
struct mapping {
	pid_t pid;
	uint64_t start, end;
	dev_t device;
	ino_t inode;
};

/* A regular file under the process's root, which no symbolic link can leave. Pid 0 is markrec. */
int root_open(pid_t pid, const char *path);

/* The very file that is mapped, whatever is at its path by now. */
int root_open_mapped(const struct mapping *mapping, const char *path);

#endif
