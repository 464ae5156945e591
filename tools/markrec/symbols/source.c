// SPDX-License-Identifier: GPL-2.0
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/intern_set.h"
#include "symbols/sites/instruction.h"
#include "symbols/source.h"
#include "symbols/store.h"
#include "symbols/units.h"

/* Code of this many bytes is not trivial, even without a loop. */
#define TRIVIAL_SIZE 256

struct source {
	Dwfl *dwfl;
	Elf *elf;
	uint64_t bias; /* what DWARF's addresses add to the ELF file's */
	struct units *units;
	struct x86_decoder *decoder;
	GStringChunk *names;
	struct intern_set functions; /* struct known_function */
	struct intern_set scopes;
	GHashTable *found; /* offset -> struct source_frame, or NULL */
};

struct known_function {
	struct key key; /* its name, its line, and how many other files have both */
	struct source_function function;
	Dwarf_Die die;
};

/* A function's code, or one inlined copy of a function inside that. */
struct scope {
	struct key key; /* its entry, and its caller's scope or else its symbol */
	struct source_frame frame;
	GArray *inlined; /* struct die_range, of the copies directly inside it */
};

static void scope_free(void *scope)
{
	g_array_unref(((struct scope *)scope)->inlined);
	g_free(scope);
}

struct source *source_open(int fd, const char *path)
{
	Dwfl *dwfl = dwfl_begin(&store_callbacks);
	Dwfl_Module *module = dwfl ? dwfl_report_elf(dwfl, path, path, fd, 0, true) : NULL;
	Dwarf_Addr elf_bias = 0, dwarf_bias = 0;
	struct source *source;
	Dwarf *dwarf = NULL;

	if (!module)
		close(fd);
	else if (!dwfl_report_end(dwfl, NULL, NULL))
		dwarf = dwfl_module_getdwarf(module, &dwarf_bias);
	if (!dwarf) {
		dwfl_end(dwfl);
		return NULL;
	}

	source = g_new0(struct source, 1);
	source->dwfl = dwfl;
	source->elf = dwfl_module_getelf(module, &elf_bias);
	source->bias = elf_bias - dwarf_bias;
	source->units = units_new(dwarf);
	source->decoder = x86_decoder_new();
	source->names = g_string_chunk_new(4 << 10);
	source->found = g_hash_table_new(NULL, NULL);
	intern_set_init(&source->functions, sizeof(struct known_function), g_free);
	intern_set_init(&source->scopes, sizeof(struct scope), scope_free);
	return source;
}

void source_free(struct source *source)
{
	if (!source)
		return;

	intern_set_release(&source->scopes);
	intern_set_release(&source->functions);
	g_hash_table_unref(source->found);
	g_string_chunk_free(source->names);
	x86_decoder_free(source->decoder);
	units_free(source->units);
	dwfl_end(source->dwfl);
	g_free(source);
}

static const char *string_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

/* dwarf_decl_file() takes index 0 for none, though in DWARF 5 that is the unit's own file. */
static const char *file_of(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Half version;
	Dwarf_Word index;
	Dwarf_Die unit;

	if (dwarf_formudata(dwarf_attr_integrate(die, DW_AT_decl_file, &attribute), &index) ||
	    !dwarf_cu_die(attribute.cu, &unit, &version, NULL, NULL, NULL, NULL, NULL) ||
	    (!index && version < 5) || dwarf_getsrcfiles(&unit, &files, NULL))
		return NULL;
	return dwarf_filesrc(files, index, NULL, NULL);
}

const char *source_function_file(struct source_function *function)
{
	if (function->die)
		function->file = file_of(g_steal_pointer(&function->die));
	return function->file;
}

/* Units reach one header by different paths. */
static const char *base_name(const char *path)
{
	const char *slash = path ? strrchr(path, '/') : NULL;

	return slash ? slash + 1 : path;
}

/* Only static functions of different units can differ in nothing but their files. */
static bool is_same_function(struct known_function *known, Dwarf_Die *die)
{
	return known->die.cu == die->cu || dwarf_hasattr_integrate(die, DW_AT_external) ||
	       !g_strcmp0(base_name(source_function_file(&known->function)),
			  base_name(file_of(die)));
}

static struct source_function *function_get(struct source *source, Dwarf_Die *die, const char *name)
{
	int line = 0;

	name = g_string_chunk_insert_const(source->names, name);
	dwarf_decl_line(die, &line);
	for (int others = 0;; others++) {
		struct known_function *known =
			intern_set_get(&source->functions,
				       KEY(name, GINT_TO_POINTER(line), GINT_TO_POINTER(others)));

		if (!known->function.name) {
			known->die = *die;
			known->function = (struct source_function){ name, (unsigned int)line,
								    .die = &known->die };
		}
		if (is_same_function(known, die))
			return &known->function;
	}
}

static char *inlined_name(Dwarf_Die *die)
{
	const char *symbol =
		string_of(die, DW_AT_linkage_name) ?: string_of(die, DW_AT_MIPS_linkage_name);

	return (symbol ? symbol_demangle(symbol) : NULL) ?:
		       g_strdup(string_of(die, DW_AT_name) ?: "[inlined]");
}

static bool ranges_have(const GArray *ranges, uint64_t address)
{
	array_for_each(const struct die_range, range, ranges)
		if (address >= range->start && address < range->end)
			return true;
	return false;
}

static bool decode(const struct source *source, uint64_t address, uint64_t offset,
		   struct instruction *instruction)
{
	size_t size = 0;
	const uint8_t *image = (const uint8_t *)elf_rawfile(source->elf, &size);
	GElf_Ehdr header;

	if (!image || offset >= size || !gelf_getehdr(source->elf, &header))
		return false;
	if (header.e_machine == EM_AARCH64)
		return arm64_decode(image + offset, size - offset, address, instruction);
	return header.e_machine == EM_X86_64 &&
	       x86_decode(source->decoder, image + offset, size - offset, address, instruction);
}

/* A loop is a jump back that stays inside the code. `to_offset` turns an address into an offset. */
static bool has_loop(const struct source *source, const GArray *ranges, uint64_t to_offset)
{
	struct instruction instruction;

	array_for_each(const struct die_range, range, ranges)
		for (uint64_t at = range->start;
		     at < range->end && decode(source, at, at + to_offset, &instruction);
		     at += instruction.size)
			if ((instruction.flow == FLOW_BRANCH || instruction.flow == FLOW_JUMP) &&
			    instruction.target <= at && ranges_have(ranges, instruction.target))
				return true;
	return false;
}

static enum frame_kind kind_of_inlined(struct source *source, Dwarf_Die *die, uint64_t to_offset)
{
	g_autoptr(GArray) ranges = array_of(struct die_range);
	uint64_t size = 0;

	if (dwarf_hasattr_integrate(die, DW_AT_artificial) || units_is_standard(source->units, die))
		return FRAME_LIBRARY;

	die_add_ranges(die, ranges);
	array_for_each(const struct die_range, range, ranges)
		size += MIN(range->end - range->start, TRIVIAL_SIZE);
	return size >= TRIVIAL_SIZE || has_loop(source, ranges, to_offset) ? FRAME_INLINED :
									     FRAME_TRIVIAL;
}

/* NOLINTNEXTLINE(misc-no-recursion): DIE_NESTING_MAX bounds it. */
static void add_inlined(Dwarf_Die *parent, GArray *ranges, unsigned int depth)
{
	Dwarf_Die die;

	if (depth > DIE_NESTING_MAX || dwarf_child(parent, &die))
		return;
	do {
		if (dwarf_tag(&die) == DW_TAG_inlined_subroutine)
			die_add_ranges(&die, ranges);
		else if (dwarf_tag(&die) == DW_TAG_lexical_block)
			add_inlined(&die, ranges, depth + 1);
	} while (!dwarf_siblingof(&die, &die));
}

/* The frame of a new scope is still to be filled. */
static struct scope *scope_get(struct source *source, Dwarf_Die *die, const void *outer)
{
	struct scope *scope = intern_set_get(&source->scopes, KEY(die->addr, outer));

	if (!scope->inlined) {
		scope->inlined = array_of(struct die_range);
		add_inlined(die, scope->inlined, 0);
	}
	return scope;
}

/* Returns the inlined copy directly inside the scope that has the address, or NULL. */
static struct scope *scope_inside(struct source *source, const struct scope *outer,
				  uint64_t address, uint64_t offset)
{
	array_for_each(struct die_range, range, outer->inlined) {
		g_autofree char *name = NULL;
		struct scope *scope;

		if (address < range->start || address >= range->end)
			continue;
		scope = scope_get(source, &range->die, outer);
		if (scope->frame.function)
			return scope;
		name = inlined_name(&range->die);
		scope->frame = (struct source_frame){
			function_get(source, &range->die, name), &outer->frame,
			kind_of_inlined(source, &range->die, offset - address)
		};
		return scope;
	}
	return NULL;
}

static uint64_t address_of(const struct source *source, uint64_t offset)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(source->elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && offset - segment.p_offset < segment.p_filesz)
			return offset - segment.p_offset + segment.p_vaddr + source->bias;
	return 0;
}

static struct source_frame *find_frames(struct source *source, const struct symbol *symbol,
					uint64_t offset)
{
	const uint64_t address = address_of(source, offset);
	struct scope *scope, *inner;
	Dwarf_Die die;

	if (!units_find_function(source->units, address, &die))
		return NULL;

	scope = scope_get(source, &die, symbol);
	if (!scope->frame.function)
		scope->frame.function = function_get(source, &die, symbol->name);
	for (int depth = 0;
	     depth < DIE_NESTING_MAX && (inner = scope_inside(source, scope, address, offset));
	     depth++)
		scope = inner;
	return &scope->frame;
}

const struct source_frame *source_frames(struct source *source, const struct symbol *symbol,
					 uint64_t offset)
{
	void *key = GSIZE_TO_POINTER(offset), *frame;

	if (!g_hash_table_lookup_extended(source->found, key, NULL, &frame)) {
		frame = find_frames(source, symbol, offset);
		g_hash_table_insert(source->found, key, frame);
	}
	return frame;
}
