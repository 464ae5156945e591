/* SPDX-License-Identifier: GPL-2.0 */
/* Quotes the arguments of a command that markrec suggests to the user. */
#ifndef MARKREC_BASE_SHELL_QUOTE_H
#define MARKREC_BASE_SHELL_QUOTE_H

/* Returns a string for g_free(). */
char *shell_quote(const char *text);

/* The same, but a text that is safe in a shell stays unquoted. */
char *shell_quote_if_needed(const char *text);

#endif
