/* SPDX-License-Identifier: GPL-2.0 */
/* Makes any bytes safe to show on one line of a terminal, in a way that can be undone. */
#ifndef MARKREC_BASE_ESCAPE_H
#define MARKREC_BASE_ESCAPE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The most bytes that one byte becomes. */
#define ESCAPE_GROWTH 4

/* Returns the end of what it wrote, which has no NUL. */
char *escape_text(char *to, const char *text, size_t len);

/* The same for a format that has quotes: a backslash, a newline and a tab stay as they are. */
char *escape_field(char *to, const char *text, size_t len);

/* The same for one that has escapes of its own: only bytes that are not UTF-8 change. */
char *escape_invalid(char *to, const char *text, size_t len);

/* Beyond ASCII: C1 controls, line and paragraph separators, and those that reverse direction. */
bool escape_steers_display(uint32_t c);

/* Returns a string for g_free(). */
char *escape_string(const char *text);

#endif
