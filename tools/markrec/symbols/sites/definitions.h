/* SPDX-License-Identifier: GPL-2.0 */
/* The functions and variables that a binary defines, with every alias, from all its tables. */
#ifndef MARKREC_SYMBOLS_SITES_DEFINITIONS_H
#define MARKREC_SYMBOLS_SITES_DEFINITIONS_H

#include "symbols/sites/binary.h"
#include "symbols/sites/names.h"

struct definition {
	struct binary *binary;
	uint64_t address, size;
	const char *symbol; /* as in the file, but without a version */
	const char *source; /* a static's source file, one pointer for each unit; or NULL */
	const char *name; /* private: see definition_name() */
	enum clone_kind clone;
	uint8_t type; /* STT_FUNC, STT_GNU_IFUNC, STT_OBJECT or STT_TLS */
	bool is_global;
	bool is_old_version; /* only programs that were linked long ago use it */
};

void definitions_read(struct binary *binary);

/* Arrays of struct definition by address, with the best of several aliases first. */
const GArray *definitions_of_functions(struct binary *binary);
const GArray *definitions_of_variables(struct binary *binary);

/* Whether there are only the dynamic symbols, even with a debug file. */
bool definitions_are_stripped(struct binary *binary);

/* The function that starts at the address or contains it, or NULL. */
struct definition *definition_at(struct binary *binary, uint64_t address);

/* The next name of the same address, or NULL. */
struct definition *definition_next_alias(struct definition *function);

/* Demangled, without parameters. */
const char *definition_name(struct definition *definition);

/* Tells it from its namesakes, as in "parse in config.c". Returns a string for g_free(). */
char *definition_describe(struct definition *function);

/* The function's NAME.cold, or NULL if there is none or it is unclear which. */
const struct definition *definition_cold_part(struct definition *function);

/* Whether it is the entry of a function in the source, rather than a piece of one. */
static inline bool definition_is_whole(const struct definition *function)
{
	return function->clone < CLONE_PART;
}

#endif
