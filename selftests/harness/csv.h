/* SPDX-License-Identifier: GPL-2.0 */
/* The rows of "markrec report --instances", for tests in guests that have no Python. */
#ifndef SELFTESTS_CSV_H
#define SELFTESTS_CSV_H

#include "harness/shell.h"

/* Returns a GHashTable for each instance of a span, from column to text. No text may need quotes. */
GPtrArray *instances_of(const char *file, const char *span);

const char *instance_text(GHashTable *instance, const char *column);

/* Requires a number. */
unsigned long long instance_number(GHashTable *instance, const char *column);

/* Requires an RFC 3339 time. Returns microseconds since 1970. */
int64_t instance_wall_us(GHashTable *instance);

#endif
