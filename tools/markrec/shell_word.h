/* SPDX-License-Identifier: GPL-2.0 */
/* Texts as words of a command that is suggested. */
#ifndef MARKREC_SHELL_WORD_H
#define MARKREC_SHELL_WORD_H

/* For g_free(). */
char *shell_quote(const char *text);

/* The same, but without quotes where it needs none. */
char *shell_word(const char *text);

#endif
