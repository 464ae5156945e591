/* SPDX-License-Identifier: GPL-2.0 */
/* Names the phases: by a plain marker's text, or by its template if that has many texts. */
#ifndef MARKREC_ANALYSIS_TEMPLATES_H
#define MARKREC_ANALYSIS_TEMPLATES_H

#include "analysis/literals.h"

/* Up to this many texts with one template are phases of their own. */
#define TEMPLATE_MAX_TEXTS 32

struct templates;

struct templates *templates_new(struct intern_table *names);
void templates_free(struct templates *templates);

/* Takes each plain marker of the recording. */
void templates_learn(struct templates *templates, const struct marker *marker);

/* The name of the phase that a marker starts: its text, or its template if that has many texts. */
const struct name *templates_phase(const struct templates *templates, const struct marker *marker);
bool templates_join_texts(const struct templates *templates);

#endif
