/* SPDX-License-Identifier: GPL-2.0 */
/* An index of DWARF's compilation units. A unit is read when an address first falls into it. */
#ifndef MARKREC_SYMBOLS_UNITS_H
#define MARKREC_SYMBOLS_UNITS_H

#include <elfutils/libdw.h>
#include <glib.h>
#include <stdbool.h>

/* How deep entries are followed. */
#define DIE_NESTING_MAX 256

struct die_range {
	uint64_t start;
	uint64_t end;
	Dwarf_Die die;
};

/* Appends a struct die_range for each piece of the entry's code. */
void die_add_ranges(Dwarf_Die *die, GArray *ranges);

struct units;

struct units *units_new(Dwarf *dwarf);
void units_free(struct units *units);

/* Gives the function, not an inlined one, whose code has the address. */
bool units_find_function(struct units *units, uint64_t address, Dwarf_Die *function);

/* Whether the function is declared in a namespace of C++'s or Rust's standard library. */
bool units_is_standard(struct units *units, Dwarf_Die *function);

#endif
