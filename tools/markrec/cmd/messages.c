// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "cmd/cmd.h"
#include "diagnostic.h"
#include "output/escape.h"

/* Messages quote paths and names from users and from recordings. */
void messages_print(void)
{
	struct diagnostic *line;

	while ((line = diagnostic_take())) {
		g_autofree char *text = escape_string(line->text);

		fprintf(stderr, "%s: %s\n", line->kind == DIAGNOSTIC_REMEDY ? "try" : "markrec",
			text);
		g_free(line);
	}
}
