/* SPDX-License-Identifier: GPL-2.0 */
/* Makes any bytes safe to show on one line of a terminal, in a way that can be undone. */
#ifndef MARKREC_BASE_ESCAPE_H
#define MARKREC_BASE_ESCAPE_H

#include <stddef.h>

/* The most bytes that one byte becomes. */
#define ESCAPE_GROWTH 4
#define ESCAPE_JSON_GROWTH 6

/* Returns the end of the output, which is not NUL-terminated. */
char *escape_text(char *to, const char *text, size_t len);

/* The same for a format that has quotes: a backslash, a newline and a tab stay as they are. */
char *escape_field(char *to, const char *text, size_t len);

/* The inside of a JSON string. A byte that is not UTF-8 reads back as the characters \xNN. */
char *escape_json(char *to, const char *text, size_t len);

/* Returns a string for g_free(). */
char *escape_string(const char *text);

#endif
