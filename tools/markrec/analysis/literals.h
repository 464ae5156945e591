/* SPDX-License-Identifier: GPL-2.0 */
/* A text's template is the text without its literals, so that texts of one kind are equal. */
#ifndef MARKREC_ANALYSIS_LITERALS_H
#define MARKREC_ANALYSIS_LITERALS_H

#include "base/intern.h"
#include "perfdata/marker.h"

/* A plain marker's has # for each number, even inside a word: "request # done on worker#". */
const struct name *template_of(struct intern_table *names, const struct marker *marker);

/*
 * A label's follows SQL. It has ? for each number and 'string', and for a bracketed list of them.
 * Repeated rows are one, and white space is one space. Identifiers keep their digits.
 *
 * For a text that was cut, it is a prefix of the template that the whole text would have.
 */
const struct name *template_of_label(struct intern_table *names, const struct name *text,
				     bool is_cut);

#endif
