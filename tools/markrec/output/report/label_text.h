/* SPDX-License-Identifier: GPL-2.0 */
/* A label's text inside a sentence, where a page of SQL has no room. */
#ifndef MARKREC_OUTPUT_REPORT_LABEL_TEXT_H
#define MARKREC_OUTPUT_REPORT_LABEL_TEXT_H

#include "analysis/instance.h"

/* In characters: for a text in a sentence, and for one that has a row to itself. */
#define LABEL_IN_SENTENCE 72
#define LABEL_IN_ROW 160

/* Appends the text with each run of white space as one space, and "..." for a long text's middle. */
void append_abridged(GString *out, const struct name *text, size_t width);

/* Appends "key=text". With a width of 0, the text is whole and unchanged. */
void append_label(GString *out, struct label label, size_t width);

#endif
