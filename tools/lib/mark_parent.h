/* SPDX-License-Identifier: MIT */
/* A marker on behalf of the parent process. Only "markrec mark" uses this unexported call. */
#ifndef PERFMARK_LIB_MARK_PARENT_H
#define PERFMARK_LIB_MARK_PARENT_H

#include <linux/perfmark.h>
#include <stdint.h>

/* Returns 0, also when nobody listens, or a negative errno. */
int perfmark_emit_for_parent(enum perfmark_kind kind, uint64_t value, const char *text);

#endif
