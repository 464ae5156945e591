/* SPDX-License-Identifier: MIT */
/* What the files with the public calls share. */
#ifndef PERFMARK_LIB_API_H
#define PERFMARK_LIB_API_H

#include "dispatch.h"

/* CALLER is for such a function and what is inlined into it. The compiler must not split it. */
#define MARKER_CALL NOINLINE
#define CALLER ((uintptr_t)__builtin_return_address(0))

/* One byte more than fits, which shows that text is too long and whether the cut splits a character. */
#define TEXT_SCAN (PERFMARK_TEXT_MAX + 1)

/* For every kind but a span. */
int perfmark_emit(const char *text, size_t len, uint64_t value, uint8_t kind, uintptr_t caller);

#endif
