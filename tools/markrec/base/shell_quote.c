// SPDX-License-Identifier: GPL-2.0
#include <glib.h>
#include <string.h>

#include "base/shell_quote.h"

#define SHELL_SAFE G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "+,-./:=@_"

/* Not g_shell_quote(): its output has backslashes, which messages would double. */
char *shell_quote(const char *text)
{
	GString *word = g_string_new(text);

	g_string_replace(word, "'", "'\"'\"'", 0);
	g_string_append_c(g_string_prepend_c(word, '\''), '\'');
	return g_string_free(word, FALSE);
}

char *shell_quote_if_needed(const char *text)
{
	return *text && !text[strspn(text, SHELL_SAFE)] ? g_strdup(text) : shell_quote(text);
}
