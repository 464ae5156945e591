/* SPDX-License-Identifier: GPL-2.0 */
/* Parses the notes that describe USDT probes, and their arguments. The bytes are untrusted. */
#ifndef MARKREC_SYMBOLS_SITES_STAPSDT_H
#define MARKREC_SYMBOLS_SITES_STAPSDT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define STAPSDT_NOTE_TYPE 3

/* One site. The addresses are those at link time, and the strings point into the note. */
struct stapsdt_note {
	uint64_t address, base, semaphore;
	const char *provider, *name, *arguments;
};

bool stapsdt_parse_note(const void *bytes, size_t size, struct stapsdt_note *note);

enum operand_kind {
	OPERAND_CONSTANT, /* the number */
	OPERAND_REGISTER, /* the name's value */
	OPERAND_MEMORY, /* in memory, at the named register's value plus the number */
	OPERAND_SYMBOL, /* in memory, at the named symbol's address plus the number */
};

struct operand {
	char text[256]; /* the argument as the note has it, perhaps cut short */
	uint8_t size;
	bool is_signed, is_float;
	const char *problem; /* why tracefs cannot fetch it; what follows is then not valid */
	enum operand_kind kind;
	char name[256]; /* a register's is the one that tracefs knows */
	int64_t number;
};

/* Parses the first of the arguments, and advances to the next. Fails if there is none. */
bool stapsdt_next_argument(uint16_t machine, const char **arguments, struct operand *operand);

#endif
