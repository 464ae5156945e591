/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's tracepoints. */
#ifndef MARKREC_HOST_TRACEFS_H
#define MARKREC_HOST_TRACEFS_H

#include <stdbool.h>
#include <stdint.h>

/* Whether this user can list tracepoints. If not, tracefs_explain() queues "FAILURE: why". */
bool tracefs_is_readable(void);
int tracefs_explain(const char *failure);

/* Returns each SYSTEM:NAME that matches both globs, sorted, for g_strfreev(). */
char **tracefs_match(const char *systems, const char *names);

/* Returns the path of a file at the top of tracefs, for g_free(). */
char *tracefs_path(const char *name);

/* Returns the format of SYSTEM:NAME for g_free() and gives its id, or returns NULL. */
char *tracefs_format(const char *tracepoint, uint64_t *id);

#endif
