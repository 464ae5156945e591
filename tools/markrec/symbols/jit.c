// SPDX-License-Identifier: GPL-2.0
#include <glib.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "symbols/jit.h"

bool jit_may_own(const char *mapping)
{
	static const char *const prefixes[] = {
		"//anon",  "/dev/zero", "/anon_hugepage", "/SYSV",
		"/memfd:", "[heap]",	"[stack",	  "[anon:",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
		if (g_str_has_prefix(mapping, prefixes[i]))
			return true;
	return false;
}

/* A line is "START SIZE NAME", with the numbers in hexadecimal. */
void jit_load_symbols(int fd, struct symtab *symtab)
{
	FILE *file = fdopen(fd, "r");
	g_autofree char *line = NULL;
	size_t room = 0;

	if (!file) {
		close(fd);
		return;
	}
	while (getline(&line, &room, file) > 0) {
		struct symbol symbol = {};
		char *rest;

		symbol.start = strtoull(line, &rest, 16);
		symbol.size = strtoull(rest, &rest, 16);
		symbol.name = g_strstrip(rest);
		if (symbol.size && *symbol.name)
			symtab_add(symtab, symbol);
	}
	fclose(file);
}
