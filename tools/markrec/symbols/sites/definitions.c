// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "symbols/elf.h"
#include "symbols/sites/debug_file.h"
#include "symbols/sites/definitions.h"

#define VERSION_HIDDEN 0x8000

struct definitions {
	struct binary *binary;
	GArray *functions, *variables;
	GStringChunk *names;
	GHashTable *cold_parts; /* by symbol, a GPtrArray of those that have it */
	bool is_stripped;
};

static GArray *array_for(struct definitions *table, const GElf_Sym *sym)
{
	if (sym->st_shndx == SHN_UNDEF || sym->st_shndx == SHN_ABS)
		return NULL;

	switch (GELF_ST_TYPE(sym->st_info)) {
	case STT_FUNC:
	case STT_GNU_IFUNC:
		return binary_is_code(table->binary, sym->st_value) ? table->functions : NULL;
	case STT_OBJECT:
	case STT_TLS:
		return table->variables;
	default: /* a label without a type may be data, even among code */
		return NULL;
	}
}

/* .symtab has the version in the name: NAME@OLD or NAME@@DEFAULT. */
static void add_symbol(struct definitions *table, const GElf_Sym *sym, const char *name,
		       const char *source, bool is_old_version)
{
	const char *version = strchrnul(name, '@');
	GArray *array = array_for(table, sym);
	struct definition definition = {
		.binary = table->binary,
		.address = sym->st_value,
		.size = sym->st_size,
		.type = GELF_ST_TYPE(sym->st_info),
		.is_global = GELF_ST_BIND(sym->st_info) != STB_LOCAL,
		.is_old_version = is_old_version || (version[0] && version[1] != '@'),
	};
	size_t length;

	if (!array || version == name)
		return;
	definition.symbol = g_string_chunk_insert_len(table->names, name, version - name);
	definition.source = definition.is_global ? NULL : source;
	definition.clone = name_clone_kind(definition.symbol, &length);
	g_array_append_val(array, definition);
}

static bool add_section(struct definitions *table, Elf *elf, const char *section,
			Elf_Data *versions)
{
	GElf_Shdr header = {};
	Elf_Data *data = elf_getdata(elf_section_find(elf, section, &header), NULL);
	const char *source = NULL;
	GElf_Sym sym;

	if (!data || !data->d_buf)
		return false;
	for (int i = 0; gelf_getsym(data, i, &sym); i++) {
		const char *name = elf_strptr(elf, header.sh_link, sym.st_name) ?: "";
		GElf_Versym version = 0;

		/* The linker puts hidden symbols, which it has made local, under a nameless file. */
		if (GELF_ST_TYPE(sym.st_info) == STT_FILE)
			source = *name ? g_string_chunk_insert(table->names, name) : NULL;
		gelf_getversym(versions, i, &version);
		add_symbol(table, &sym, name, source, version & VERSION_HIDDEN);
	}
	return true;
}

static bool add_debug_file(struct definitions *table)
{
	const int fd = debug_file_open(table->binary);
	bool has_symbols;
	Elf *elf;

	if (fd < 0)
		return false;
	elf = elf_begin(fd, ELF_C_READ, NULL);
	has_symbols = add_section(table, elf, ".symtab", NULL);
	elf_end(elf);
	close(fd);
	return has_symbols;
}

/* Among aliases, the lowest is the best. */
static size_t rank_of(const struct definition *definition)
{
	const size_t faults = !definition->size << 5 | definition->clone << 2 |
			      !definition->is_global << 1 | definition->is_old_version;

	return faults << 8 | MIN(strspn(definition->symbol, "_"), UINT8_MAX);
}

static int definition_compare(const void *left, const void *right)
{
	const struct definition *a = left, *b = right;

	if (a->address != b->address)
		return COMPARE(a->address, b->address);
	return COMPARE(rank_of(a), rank_of(b)) ?: strcmp(a->symbol, b->symbol);
}

/* An exported symbol is in both tables. */
static void sort_uniquely(GArray *array)
{
	struct definition *all = (struct definition *)array->data;
	unsigned int kept = 0;

	g_array_sort(array, definition_compare);
	for (unsigned int i = 0; i < array->len; i++)
		if (!kept || definition_compare(&all[kept - 1], &all[i]))
			all[kept++] = all[i];
	g_array_set_size(array, kept);
}

static GHashTable *index_cold_parts(const GArray *functions)
{
	GHashTable *index = g_hash_table_new_full(g_str_hash, g_str_equal, NULL,
						  (GDestroyNotify)g_ptr_array_unref);

	array_for_each(struct definition, part, functions) {
		if (part->clone != CLONE_COLD || !part->size)
			continue;
		if (!g_hash_table_contains(index, part->symbol))
			g_hash_table_insert(index, (char *)part->symbol, g_ptr_array_new());
		g_ptr_array_add(g_hash_table_lookup(index, part->symbol), part);
	}
	return index;
}

static void *definitions_load(struct binary *binary)
{
	struct definitions *table = g_new0(struct definitions, 1);
	GElf_Shdr header;

	table->binary = binary;
	table->functions = array_of(struct definition);
	table->variables = array_of(struct definition);
	table->names = g_string_chunk_new(64 << 10);

	add_section(table, binary->elf, ".dynsym",
		    elf_getdata(elf_section_find(binary->elf, ".gnu.version", &header), NULL));
	table->is_stripped =
		!add_section(table, binary->elf, ".symtab", NULL) && !add_debug_file(table);
	sort_uniquely(table->functions);
	sort_uniquely(table->variables);
	table->cold_parts = index_cold_parts(table->functions);
	return table;
}

static void definitions_free(void *data)
{
	struct definitions *table = data;

	g_array_unref(table->functions);
	g_array_unref(table->variables);
	g_hash_table_unref(table->cold_parts);
	g_string_chunk_free(table->names);
	g_free(table);
}

static struct definitions *table_of(struct binary *binary)
{
	return binary_table(binary, TABLE_SYMBOLS, definitions_load, definitions_free);
}

void definitions_read(struct binary *binary)
{
	table_of(binary);
}

const GArray *definitions_of_functions(struct binary *binary)
{
	return table_of(binary)->functions;
}

const GArray *definitions_of_variables(struct binary *binary)
{
	return table_of(binary)->variables;
}

bool definitions_are_stripped(struct binary *binary)
{
	return table_of(binary)->is_stripped;
}

struct definition *definition_at(struct binary *binary, uint64_t address)
{
	const GArray *functions = definitions_of_functions(binary);
	unsigned int index = array_count_up_to(functions, sizeof(struct definition),
					       offsetof(struct definition, address), address);
	struct definition *found;

	if (!index)
		return NULL;
	found = array_at(struct definition, functions, --index);
	for (; index && found[-1].address == found->address; index--)
		found--;
	return address - found->address < MAX(found->size, 1) ? found : NULL;
}

struct definition *definition_next_alias(struct definition *function)
{
	const GArray *functions = definitions_of_functions(function->binary);

	if (function == array_at(struct definition, functions, functions->len - 1))
		return NULL;
	return function[1].address == function->address ? function + 1 : NULL;
}

const char *definition_name(struct definition *definition)
{
	g_autofree char *name = NULL;

	if (definition->name)
		return definition->name;
	name = name_demangle(definition->symbol, false);
	if (strcmp(name, definition->symbol) != 0)
		definition->name = g_string_chunk_insert(table_of(definition->binary)->names, name);
	else
		definition->name = definition->symbol;
	return definition->name;
}

char *definition_describe(struct definition *function)
{
	const char *name = definition_name(function);

	if (function->is_old_version)
		return g_strconcat("an older version of ", name, NULL);
	return g_strconcat(function->clone ? "a clone of " : "", name,
			   function->source ? " in " : NULL, function->source, NULL);
}

/* Statics may share a name, but not a source. */
static const struct definition *choose_cold_part(const GPtrArray *parts, const char *source)
{
	if (!source)
		return parts->len == 1 ? parts->pdata[0] : NULL;
	pointers_for_each(const struct definition, part, parts)
		if (part->source == source)
			return part;
	return NULL;
}

const struct definition *definition_cold_part(struct definition *function)
{
	for (; function; function = definition_next_alias(function)) {
		g_autofree char *name = g_strconcat(function->symbol, ".cold", NULL);
		const GPtrArray *parts =
			g_hash_table_lookup(table_of(function->binary)->cold_parts, name);

		if (parts)
			return choose_cold_part(parts, function->source);
	}
	return NULL;
}
