/* SPDX-License-Identifier: GPL-2.0 */
/* A plain marker's pattern is its text with # for each number, as in "request # done". */
#ifndef MARKREC_ANALYSIS_PATTERNS_H
#define MARKREC_ANALYSIS_PATTERNS_H

#include "base/intern.h"
#include "perfdata/marker.h"

/* Up to this many texts with one pattern are phases of their own. */
#define PATTERN_MAX_TEXTS 32

struct patterns;

struct patterns *patterns_new(struct intern_table *names);
void patterns_free(struct patterns *patterns);

const struct name *pattern_of(struct intern_table *names, const struct marker *marker);

/* Takes each plain marker of the recording. */
void patterns_learn(struct patterns *patterns, const struct marker *marker);

/* The name of the phase that a marker starts: its text, or its pattern if that has many texts. */
const struct name *patterns_phase(const struct patterns *patterns, const struct marker *marker);
bool patterns_join_texts(const struct patterns *patterns);

#endif
