// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "base/diagnostic.h"
#include "base/escape.h"
#include "cmd/cmd.h"
#include "cmd/progress_line.h"

/* Messages are escaped, since they quote paths and names from users and from recordings. */
void messages_print(void)
{
	g_autoptr(GHashTable) printed =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct diagnostic *line;

	progress_line_clear();
	while ((line = diagnostic_take())) {
		char *text = escape_string(line->text);

		/* Each pass over a file reports the same damage, so skip repeats. */
		if (g_hash_table_add(printed, text))
			fprintf(stderr, "%s: %s\n",
				line->kind == DIAGNOSTIC_REMEDY ? "try" : "markrec", text);
		g_free(line);
	}
}
