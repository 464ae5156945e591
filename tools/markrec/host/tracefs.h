/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's tracepoints. */
#ifndef MARKREC_HOST_TRACEFS_H
#define MARKREC_HOST_TRACEFS_H

#include <stdbool.h>
#include <stdint.h>

/* Returns whether this user can list them. If not, it can say why, as a failure to do that deed. */
bool tracefs_is_readable(void);
int tracefs_explain(const char *deed);

/* Returns each SYSTEM:NAME that matches both globs, sorted, for g_strfreev(). */
char **tracefs_match(const char *systems, const char *names);

/* Returns the format of SYSTEM:NAME for g_free() and gives its id, or returns NULL. */
char *tracefs_format(const char *tracepoint, uint64_t *id);

#endif
