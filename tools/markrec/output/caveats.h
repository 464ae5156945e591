/* SPDX-License-Identifier: GPL-2.0 */
/* What several views say of the things that their figures leave out. */
#ifndef MARKREC_OUTPUT_CAVEATS_H
#define MARKREC_OUTPUT_CAVEATS_H

#include "analysis/figures.h"
#include "analysis/study.h"
#include "output/document.h"

void figures_note(struct document *document, const struct study *study,
		  const struct figures *figures);

/* A table of what --keep-slow kept, if it made the file. It comes before the others. */
void selection_put(struct document *document, const struct study *study);

/* What was lost or not recorded. It comes after the last reading. */
void study_note(struct document *document, const struct study *study);

#endif
