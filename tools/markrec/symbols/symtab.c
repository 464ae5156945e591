// SPDX-License-Identifier: GPL-2.0
#include <libiberty/demangle.h>
#include <string.h>

#include "base/array.h"
#include "symbols/symtab.h"

/* How far the last symbol reaches when it has no size. */
#define LAST_SYMBOL_SIZE 4096

struct symtab {
	GArray *symbols;
	GStringChunk *names;
};

struct symtab *symtab_new(void)
{
	struct symtab *symtab = g_new(struct symtab, 1);

	symtab->symbols = array_of(struct symbol);
	symtab->names = g_string_chunk_new(16 << 10);
	return symtab;
}

void symtab_free(struct symtab *symtab)
{
	if (!symtab)
		return;

	g_array_unref(symtab->symbols);
	g_string_chunk_free(symtab->names);
	g_free(symtab);
}

void symtab_add(struct symtab *symtab, struct symbol symbol)
{
	symbol.name = g_string_chunk_insert(symtab->names, symbol.name);
	g_array_append_val(symtab->symbols, symbol);
}

void symtab_add_end(struct symtab *symtab, uint64_t address)
{
	symtab_add(symtab, (struct symbol){ .start = address, .name = "" });
}

/* By address, then the best name first. */
static int symbol_compare(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;
	int order = COMPARE(a->start, b->start);

	if (!order)
		order = COMPARE(!a->size, !b->size);
	if (!order)
		order = COMPARE(b->binding, a->binding);
	if (!order)
		order = COMPARE(strspn(a->name, "_"), strspn(b->name, "_"));
	if (!order)
		order = COMPARE(strlen(b->name), strlen(a->name));
	return order;
}

void symtab_sort(struct symtab *symtab)
{
	struct symbol *last = NULL;
	unsigned int kept = 0;

	g_array_sort(symtab->symbols, symbol_compare);
	array_for_each(const struct symbol, symbol, symtab->symbols) {
		if (last && last->start == symbol->start)
			continue;
		if (last && !last->size)
			last->size = symbol->start - last->start;
		if (!*symbol->name)
			continue;
		last = array_at(struct symbol, symtab->symbols, kept++);
		*last = *symbol;
	}
	if (last && !last->size)
		last->size = LAST_SYMBOL_SIZE;
	g_array_set_size(symtab->symbols, kept);
}

char *symbol_demangle(const char *name)
{
	return cplus_demangle(name, DMGL_AUTO);
}

/* On first use, since few of a large program's symbols are ever hit. */
static void demangle(struct symtab *symtab, struct symbol *symbol)
{
	const char *suffix = symbol->name + strcspn(symbol->name, "@");
	g_autofree char *mangled = g_strndup(symbol->name, (size_t)(suffix - symbol->name));
	g_autofree char *plain = symbol_demangle(mangled);
	g_autofree char *whole = plain ? g_strconcat(plain, suffix, NULL) : NULL;

	if (whole)
		symbol->name = g_string_chunk_insert(symtab->names, whole);
	symbol->is_demangled = true;
}

const struct symbol *symtab_find(struct symtab *symtab, uint64_t address)
{
	const unsigned int count = array_count_up_to(symtab->symbols, sizeof(struct symbol),
						     offsetof(struct symbol, start), address);
	struct symbol *symbol = count ? array_at(struct symbol, symtab->symbols, count - 1) : NULL;

	if (!symbol || address - symbol->start >= symbol->size)
		return NULL;
	if (!symbol->is_demangled)
		demangle(symtab, symbol);
	return symbol;
}
