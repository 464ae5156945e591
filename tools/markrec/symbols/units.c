// SPDX-License-Identifier: GPL-2.0
#include <dwarf.h>

#include "base/array.h"
#include "symbols/units.h"

struct units {
	GArray *ranges; /* struct die_range of the units, sorted */
	GHashTable *functions; /* Dwarf_CU -> sorted GArray of struct die_range */
	GHashTable *namespaces; /* Dwarf_CU -> GArray of struct top_entry */
};

/* From here to the next such entry, a unit's declarations are the standard library's, or are not. */
struct top_entry {
	uint64_t offset;
	bool is_standard;
};

void die_add_ranges(Dwarf_Die *die, GArray *ranges)
{
	Dwarf_Addr base, start, end;

	/* The linker leaves the code that it discards at address 0 or 1. */
	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		if (start > 1 && start < end)
			g_array_append_vals(ranges, &(struct die_range){ start, end, *die }, 1);
}

static int range_compare(const void *left, const void *right)
{
	const struct die_range *a = left, *b = right;

	return COMPARE(a->start, b->start);
}

static bool range_find(const GArray *ranges, uint64_t address, Dwarf_Die *die)
{
	const unsigned int count = array_count_up_to(ranges, sizeof(struct die_range),
						     offsetof(struct die_range, start), address);
	const struct die_range *range =
		count ? array_at(struct die_range, ranges, count - 1) : NULL;

	if (!range || address >= range->end)
		return false;
	*die = range->die;
	return true;
}

static GHashTable *arrays_by_unit(void)
{
	return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
}

/* dwarf_addrdie() needs .debug_aranges, which clang and Go do not write. */
struct units *units_new(Dwarf *dwarf)
{
	struct units *units = g_new(struct units, 1);
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	*units = (struct units){ array_of(struct die_range), arrays_by_unit(), arrays_by_unit() };
	while (!dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL))
		if (die.addr)
			die_add_ranges(&die, units->ranges);
	g_array_sort(units->ranges, range_compare);
	return units;
}

void units_free(struct units *units)
{
	g_array_unref(units->ranges);
	g_hash_table_unref(units->functions);
	g_hash_table_unref(units->namespaces);
	g_free(units);
}

/* A lambda's code is described inside its class, which is inside the function around it. */
static bool may_hold_functions(Dwarf_Die *die)
{
	switch (dwarf_tag(die)) {
	case DW_TAG_namespace:
	case DW_TAG_module:
	case DW_TAG_class_type:
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
	case DW_TAG_enumeration_type:
	case DW_TAG_lexical_block:
		return true;
	case DW_TAG_subprogram:
		return !dwarf_hasattr(die, DW_AT_declaration);
	default:
		return false;
	}
}

/* NOLINTNEXTLINE(misc-no-recursion): DIE_NESTING_MAX bounds it. */
static void add_functions(Dwarf_Die *parent, GArray *ranges, unsigned int depth)
{
	Dwarf_Die die;

	if (depth > DIE_NESTING_MAX || dwarf_child(parent, &die))
		return;
	do {
		if (!may_hold_functions(&die))
			continue;
		if (dwarf_tag(&die) == DW_TAG_subprogram)
			die_add_ranges(&die, ranges);
		add_functions(&die, ranges, depth + 1);
	} while (!dwarf_siblingof(&die, &die));
}

static GArray *read_functions(Dwarf_Die unit)
{
	GArray *ranges = array_of(struct die_range);
	Dwarf_Die split = {};
	uint8_t type = 0;

	/* With -gsplit-dwarf, the entries are in a .dwo file. */
	dwarf_cu_info(unit.cu, NULL, &type, NULL, &split, NULL, NULL, NULL);
	add_functions(type == DW_UT_skeleton && split.addr ? &split : &unit, ranges, 0);
	g_array_sort(ranges, range_compare);
	return ranges;
}

bool units_find_function(struct units *units, uint64_t address, Dwarf_Die *function)
{
	GArray *functions;
	Dwarf_Die unit;

	if (!range_find(units->ranges, address, &unit))
		return false;
	functions = g_hash_table_lookup(units->functions, unit.cu);
	if (!functions) {
		functions = read_functions(unit);
		g_hash_table_insert(units->functions, unit.cu, functions);
	}
	return range_find(functions, address, function);
}

static bool is_standard_namespace(Dwarf_Die *die)
{
	static const char *const names[] = { "std", "__gnu_cxx", "core", "alloc", NULL };
	const char *name = dwarf_tag(die) == DW_TAG_namespace ? dwarf_diename(die) : NULL;
	Dwarf_Die unit;

	if (!name || !g_strv_contains(names, name))
		return false;
	/* A C++ program may have a namespace core or alloc of its own. */
	return g_str_equal(name, "std") || *name == '_' ||
	       dwarf_srclang(dwarf_diecu(die, &unit, NULL, NULL)) == DW_LANG_Rust;
}

static GArray *read_namespaces(Dwarf_Die *member)
{
	GArray *entries = array_of(struct top_entry);
	struct top_entry last = {};
	Dwarf_Die die;

	if (!dwarf_diecu(member, &die, NULL, NULL) || dwarf_child(&die, &die))
		return entries;
	do {
		if (is_standard_namespace(&die) == last.is_standard)
			continue;
		last = (struct top_entry){ dwarf_dieoffset(&die), !last.is_standard };
		g_array_append_val(entries, last);
	} while (!dwarf_siblingof(&die, &die));
	return entries;
}

static Dwarf_Die declaration_of(Dwarf_Die die)
{
	Dwarf_Attribute attribute;

	for (int i = 0; i < DIE_NESTING_MAX; i++)
		if (!dwarf_formref_die(dwarf_attr(&die, DW_AT_abstract_origin, &attribute) ?:
					       dwarf_attr(&die, DW_AT_specification, &attribute),
				       &die))
			break;
	return die;
}

/* The name does not tell: a template that is given a lambda has no linkage name. */
bool units_is_standard(struct units *units, Dwarf_Die *function)
{
	Dwarf_Die declaration = declaration_of(*function);
	GArray *entries = g_hash_table_lookup(units->namespaces, declaration.cu);
	unsigned int count;

	if (!entries) {
		entries = read_namespaces(&declaration);
		g_hash_table_insert(units->namespaces, declaration.cu, entries);
	}
	count = array_count_up_to(entries, sizeof(struct top_entry),
				  offsetof(struct top_entry, offset),
				  dwarf_dieoffset(&declaration));
	return count && array_at(struct top_entry, entries, count - 1)->is_standard;
}
