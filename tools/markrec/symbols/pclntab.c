// SPDX-License-Identifier: GPL-2.0
/* The format is that of pcHeader, functab, _func and moduledata in Go's runtime/symtab.go. */
#include "base/cursor.h"
#include "symbols/pclntab.h"

#define MAGIC_1_2 0xfffffffb
#define MAGIC_1_16 0xfffffffa
#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

#define HEADER_SIZE 8 /* before its words */
#define MODULE_TEXT_WORD 22

struct section {
	struct cursor bytes;
	uint64_t address;
};

struct table {
	struct section section; /* from the table's header on */
	unsigned int word_size;
	unsigned int entry_size; /* of each of the two fields of a function's entry */
	uint64_t count;
	uint64_t text; /* what the functions' addresses count from */
	uint64_t names, entries, functions; /* offsets from the header */
};

static struct section section_find(Elf *elf, const char *name)
{
	Elf_Scn *section = NULL;
	size_t names = 0;
	GElf_Shdr header;

	elf_getshdrstrndx(elf, &names);
	while ((section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header)) {
		const Elf_Data *data = g_strcmp0(elf_strptr(elf, names, header.sh_name), name) ?
					       NULL :
					       elf_rawdata(section, NULL);

		if (data && data->d_buf)
			return (struct section){ cursor_over(data->d_buf, data->d_size),
						 header.sh_addr };
	}
	return (struct section){ cursor_over(NULL, 0), 0 };
}

static bool has_section(Elf *elf, const char *name)
{
	const struct section section = section_find(elf, name);

	return cursor_left(&section.bytes);
}

/* Gives 0 outside the section. */
static uint64_t number_at(const struct section *section, uint64_t offset, unsigned int size)
{
	struct cursor in = section->bytes;

	cursor_take(&in, offset);
	return size == sizeof(uint64_t) ? cursor_u64(&in) : cursor_u32(&in);
}

/* Some linkers leave a position-independent program's pointers to its relocations. */
static uint64_t pointer_at(Elf *elf, const struct section *section, uint64_t offset,
			   unsigned int size)
{
	const uint64_t stored = number_at(section, offset, size);
	struct cursor in = section_find(elf, ".rela.dyn").bytes;
	Elf64_Rela relocation;

	while (!stored && size == sizeof(uint64_t) && cursor_left(&in)) {
		cursor_copy(&in, &relocation, sizeof(relocation));
		if (relocation.r_offset == section->address + offset)
			return (uint64_t)relocation.r_addend;
	}
	return stored;
}

static uint64_t header_word(const struct table *table, unsigned int index)
{
	return number_at(&table->section, HEADER_SIZE + index * table->word_size, table->word_size);
}

/* Since Go 1.26 only the module's data has it. With cgo, it is not the start of .text. */
static uint64_t text_start(Elf *elf, const struct table *table)
{
	const struct section module = section_find(elf, ".go.module");
	const uint64_t size = table->word_size;

	if (!cursor_left(&module.bytes))
		return pointer_at(elf, &table->section, HEADER_SIZE + 2 * size, table->word_size);
	if (pointer_at(elf, &module, 0, table->word_size) != table->section.address)
		return 0;
	return pointer_at(elf, &module, MODULE_TEXT_WORD * size, table->word_size);
}

static bool read_header(Elf *elf, struct section section, struct table *table)
{
	const uint64_t magic = number_at(&section, 0, sizeof(uint32_t));
	/* Two bytes of zeros, the size of the smallest instruction, and that of a pointer. */
	const uint64_t sizes = number_at(&section, sizeof(uint32_t), sizeof(uint32_t));
	const unsigned int word_size = (unsigned int)(sizes >> 24);

	if (sizes & UINT16_MAX || (word_size != sizeof(uint32_t) && word_size != sizeof(uint64_t)))
		return false;

	*table = (struct table){ section, word_size, .entry_size = word_size };
	table->count = header_word(table, 0);
	switch (magic) {
	case MAGIC_1_2:
		table->entries = HEADER_SIZE + word_size;
		return true;
	case MAGIC_1_16:
		table->names = header_word(table, 2);
		table->functions = header_word(table, 6);
		table->entries = table->functions;
		return true;
	case MAGIC_1_18:
	case MAGIC_1_20:
		table->entry_size = sizeof(uint32_t);
		table->text = text_start(elf, table);
		table->names = header_word(table, 3);
		table->functions = header_word(table, 7);
		table->entries = table->functions;
		return table->text;
	default:
		return false;
	}
}

static uint64_t entry_field(const struct table *table, uint64_t index)
{
	return number_at(&table->section, table->entries + index * table->entry_size,
			 table->entry_size);
}

/* The entries are in order, and the first has the same address as its function's description. */
static bool is_sound(const struct table *table)
{
	if (!table->count ||
	    table->count >= cursor_left(&table->section.bytes) / (2 * (size_t)table->entry_size))
		return false;
	for (uint64_t i = 0; i < table->count; i++)
		if (entry_field(table, 2 * i) > entry_field(table, 2 * i + 2))
			return false;
	return entry_field(table, 0) == number_at(&table->section,
						  table->functions + entry_field(table, 1),
						  table->entry_size);
}

/* Before Go 1.26, an external linker merges a position-independent program's table into its data. */
static bool table_find(Elf *elf, struct table *table)
{
	static const char *const names[] = { ".gopclntab", ".data.rel.ro.gopclntab" };
	struct section section;

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		if (read_header(elf, section_find(elf, names[i]), table))
			return is_sound(table);
	if (!has_section(elf, ".go.buildinfo"))
		return false;

	for (section = section_find(elf, ".data.rel.ro"); cursor_left(&section.bytes);
	     section.address += sizeof(uint32_t)) {
		if (read_header(elf, section, table))
			return is_sound(table);
		cursor_u32(&section.bytes);
	}
	return false;
}

static bool find_code(Elf *elf, uint64_t address, GElf_Phdr *segment)
{
	for (int i = 0; gelf_getphdr(elf, i, segment); i++)
		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
		    address - segment->p_vaddr < segment->p_filesz)
			return true;
	return false;
}

/* A name is at most this long, so that a damaged table cannot ask for memory by its square. */
#define NAME_SIZE_MAX 4096

static char *function_name(const struct table *table, uint64_t index)
{
	const uint64_t function = table->functions + entry_field(table, 2 * index + 1);
	struct cursor in = table->section.bytes;

	cursor_take(&in, table->names + number_at(&table->section, function + table->entry_size,
						  sizeof(uint32_t)));
	return g_strndup((const char *)in.at,
			 strnlen((const char *)in.at, MIN(cursor_left(&in), NAME_SIZE_MAX)));
}

void pclntab_add_symbols(Elf *elf, struct symtab *symtab)
{
	struct table table;
	GElf_Phdr code;

	if (has_section(elf, ".symtab") || !table_find(elf, &table))
		return;

	for (uint64_t i = 0; i < table.count; i++) {
		const uint64_t start = table.text + entry_field(&table, 2 * i);
		const uint64_t end = table.text + entry_field(&table, 2 * i + 2);
		g_autofree char *name = function_name(&table, i);

		if (*name && start < end && find_code(elf, start, &code))
			symtab_add(symtab,
				   (struct symbol){ .start = start - code.p_vaddr + code.p_offset,
						    .size = end - start,
						    .name = name,
						    .binding = SYMBOL_GLOBAL });
	}
}
