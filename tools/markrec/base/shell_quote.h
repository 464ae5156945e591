/* SPDX-License-Identifier: GPL-2.0 */
/* Texts as words of a command that is suggested. */
#ifndef MARKREC_BASE_SHELL_QUOTE_H
#define MARKREC_BASE_SHELL_QUOTE_H

/* For g_free(). */
char *shell_quote(const char *text);

/* The same, but without quotes where it needs none. */
char *shell_quote_if_needed(const char *text);

#endif
