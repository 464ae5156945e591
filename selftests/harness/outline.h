/* SPDX-License-Identifier: GPL-2.0 */
/* A recording's markers on one line, for tests of their order. */
#ifndef SELFTESTS_OUTLINE_H
#define SELFTESTS_OUTLINE_H

#include "harness/stream.h"

/* Records markers alone, of the program in harness/apps/probed.c. */
#define RECORD_PROBES "markrec -e none --no-switch-events "
#define PROBED_APP " -- $APPS/probed "

/*
 * Reads perf.data. A begin is "name(", an end is ")" with any flag after it, and a label is
 * "key=text". An async span has its id and square brackets.
 */
char *outline_read(void);

/* Returns a column of a span's instances, in the report's order and joined by spaces. */
char *column_of(const char *span, const char *column);

#endif
