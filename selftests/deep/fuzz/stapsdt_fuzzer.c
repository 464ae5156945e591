// SPDX-License-Identifier: GPL-2.0
/* The input is the content of a USDT probe's note. Its arguments are parsed for each machine. */
#include <elf.h>
#include <string.h>

#include "symbols/sites/stapsdt.h"
#include "deep/fuzz/fuzzer.h"

/* A register's name goes into a line of uprobe_events, so it must be nothing but that. */
static void check_operand(const struct operand *operand)
{
	const size_t length = strlen(operand->name);

	REQUIRE(*operand->text && strlen(operand->text) < sizeof(operand->text));
	if (operand->problem)
		return;
	REQUIRE(operand->size <= 8 && __builtin_popcount(operand->size) == 1);
	if (operand->kind == OPERAND_REGISTER || operand->kind == OPERAND_MEMORY)
		REQUIRE(length >= 2 && length <= 3 &&
			strspn(operand->name, G_CSET_a_2_z G_CSET_DIGITS) == length);
}

static void parse_arguments(uint16_t machine, const char *arguments)
{
	struct operand operand;

	for (const char *last = arguments; stapsdt_next_argument(machine, &arguments, &operand);
	     last = arguments) {
		REQUIRE(arguments > last);
		check_operand(&operand);
	}
	REQUIRE(!*arguments);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct stapsdt_note note;

	if (!stapsdt_parse_note(data, size, &note))
		return 0;
	REQUIRE(strlen(note.provider) + strlen(note.name) + strlen(note.arguments) < size);
	parse_arguments(EM_X86_64, note.arguments);
	parse_arguments(EM_AARCH64, note.arguments);
	return 0;
}
