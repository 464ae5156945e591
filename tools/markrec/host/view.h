/* SPDX-License-Identifier: GPL-2.0 */
/* Opens files as another process sees them. Each function returns a descriptor or an error. */
#ifndef MARKREC_HOST_VIEW_H
#define MARKREC_HOST_VIEW_H

#include <sys/types.h>

/* In markrec's own view, for reading. Anything but a regular file is -ENOEXEC. */
int regular_file_open(const char *path);

/* Opens a path under the task's root, which no symbolic link can leave. */
int view_open(pid_t tid, const char *path, int flags);

/* Likewise a regular file, for reading. Task 0 is markrec. */
int view_open_regular(pid_t tid, const char *path);

#endif
