/* SPDX-License-Identifier: GPL-2.0 */
/* Colour and bold type, for emphasis only: the text must be clear without them. */
#ifndef MARKREC_OUTPUT_STYLE_H
#define MARKREC_OUTPUT_STYLE_H

#include "output/sink.h"

enum style {
	STYLE_PLAIN,
	STYLE_TITLE,
	STYLE_GOOD,
	STYLE_WARNING,
	STYLE_BAD,
};

/* Sets the style of what follows, on a terminal that is not dumb, and unless $NO_COLOR is set. */
void style_set(struct sink *sink, enum style style);

#endif
