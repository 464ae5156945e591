/* SPDX-License-Identifier: GPL-2.0 */
/* Makes any bytes safe to show on one line of a terminal, in a way that can be undone. */
#ifndef MARKREC_OUTPUT_ESCAPE_H
#define MARKREC_OUTPUT_ESCAPE_H

#include <stddef.h>

/* The most bytes that one byte becomes. */
#define ESCAPE_GROWTH 4

/* Returns the end of what it wrote, which has no NUL. */
char *escape_text(char *to, const char *text, size_t len);

/* Returns a string for g_free(). */
char *escape_string(const char *text);

#endif
