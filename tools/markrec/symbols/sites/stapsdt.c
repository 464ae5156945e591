// SPDX-License-Identifier: GPL-2.0
/* An argument is SIZE@OPERAND, in the assembler's syntax. A negative size means a signed value. */
#include <elf.h>
#include <errno.h>
#include <stdio.h>

#include "base/cursor.h"
#include "symbols/sites/stapsdt.h"

#define UNKNOWN_SYNTAX "its syntax is unknown"
#define INDEXED "it has an index register"

bool stapsdt_parse_note(const void *bytes, size_t size, struct stapsdt_note *note)
{
	struct cursor cursor = cursor_over(bytes, size);

	note->address = cursor_u64(&cursor);
	note->base = cursor_u64(&cursor);
	note->semaphore = cursor_u64(&cursor);
	note->provider = cursor_string(&cursor);
	note->name = cursor_string(&cursor);
	note->arguments = cursor_left(&cursor) ? cursor_string(&cursor) : "";
	return !cursor.overrun && *note->name;
}

static bool skip(const char **text, const char *prefix)
{
	if (!g_str_has_prefix(*text, prefix))
		return false;
	*text += strlen(prefix);
	return true;
}

/* Adds to *sum, which wraps as the assembler's does. */
static bool take_number(const char **text, int64_t *sum)
{
	const char *digits = *text + (**text == '-' || **text == '+');
	uint64_t value;
	char *end;

	if (!g_ascii_isdigit(*digits))
		return false;
	errno = 0;
	value = g_ascii_strtoull(digits, &end, 0);
	if (errno)
		return false;
	*sum = (int64_t)((uint64_t)*sum + (**text == '-' ? -value : value));
	*text = end;
	return true;
}

static bool take_word(const char **text, struct operand *operand)
{
	const size_t length = strspn(*text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.$");

	if (!length || length >= sizeof(operand->name))
		return false;
	g_strlcpy(operand->name, *text, length + 1);
	*text += length;
	return true;
}

/* [NUMBER+]SYMBOL[+NUMBER], NUMBER or nothing. Returns whether there is a symbol. */
static bool take_displacement(const char **text, struct operand *operand)
{
	if (take_number(text, &operand->number) && !skip(text, "+"))
		return false;
	if (!take_word(text, operand))
		return false;
	take_number(text, &operand->number);
	return true;
}

/* Replaces the name by tracefs's for the whole register. Returns the part's size, or 0. */
static unsigned int x86_register(struct operand *operand)
{
	static const char *const legacy[][4] = {
		{ "al", "ax", "eax", "rax" },  { "bl", "bx", "ebx", "rbx" },
		{ "cl", "cx", "ecx", "rcx" },  { "dl", "dx", "edx", "rdx" },
		{ "sil", "si", "esi", "rsi" }, { "dil", "di", "edi", "rdi" },
		{ "bpl", "bp", "ebp", "rbp" }, { "spl", "sp", "esp", "rsp" },
	};
	static const char *const suffixes[] = { "b", "w", "d", "" };
	char numbered[8];

	for (unsigned int i = 0; i < G_N_ELEMENTS(legacy); i++) {
		for (unsigned int width = 0; width < G_N_ELEMENTS(suffixes); width++) {
			snprintf(numbered, sizeof(numbered), "r%u%s", 8 + i, suffixes[width]);
			if (!strcmp(operand->name, legacy[i][width]))
				g_strlcpy(operand->name, legacy[i][1], sizeof(operand->name));
			else if (!strcmp(operand->name, numbered))
				snprintf(operand->name, sizeof(operand->name), "r%u", 8 + i);
			else
				continue;
			return 1U << width;
		}
	}
	return 0;
}

static unsigned int arm64_register(struct operand *operand)
{
	const char width = operand->name[0];
	guint64 number;

	if (!strcmp(operand->name, "sp"))
		return sizeof(uint64_t);
	if ((width != 'x' && width != 'w') ||
	    !g_ascii_string_to_unsigned(operand->name + 1, 10, 0, 30, &number, NULL))
		return 0;
	snprintf(operand->name, sizeof(operand->name), "x%u", (unsigned int)number);
	return width == 'x' ? sizeof(uint64_t) : sizeof(uint32_t);
}

static const char *use_register(struct operand *operand, unsigned int size)
{
	if (!size)
		return "tracefs cannot read that register";
	operand->kind = OPERAND_REGISTER;
	operand->size = (uint8_t)MIN(operand->size, size);
	return NULL;
}

static const char *x86_parse_memory(const char **text, struct operand *operand)
{
	const bool has_symbol = take_displacement(text, operand);

	if (strchr(*text, ','))
		return INDEXED;
	if (has_symbol) {
		operand->kind = OPERAND_SYMBOL;
		return skip(text, "(%rip)") || **text != '(' ? NULL : INDEXED;
	}
	operand->kind = OPERAND_MEMORY;
	if (!skip(text, "(%") || !take_word(text, operand) || !skip(text, ")"))
		return UNKNOWN_SYNTAX;
	return x86_register(operand) == sizeof(uint64_t) ? NULL :
							   "tracefs cannot read that register";
}

static const char *x86_parse(const char **text, struct operand *operand)
{
	if (strchr(*text, ':'))
		return "it is a thread-local variable";
	if (skip(text, "$"))
		return take_number(text, &operand->number) ? NULL : "it is the address of a symbol";
	if (skip(text, "%"))
		return take_word(text, operand) ? use_register(operand, x86_register(operand)) :
						  UNKNOWN_SYNTAX;
	return x86_parse_memory(text, operand);
}

/* What follows the "[" of [BASE], [BASE, OFFSET] or [PAGE, :lo12:SYMBOL]. */
static const char *arm64_parse_memory(const char **text, struct operand *operand)
{
	operand->kind = OPERAND_MEMORY;
	if (!take_word(text, operand) || arm64_register(operand) != sizeof(uint64_t))
		return UNKNOWN_SYNTAX;
	if (skip(text, ",")) {
		skip(text, " ");
		skip(text, "#");
		if (skip(text, ":lo12:") && take_displacement(text, operand))
			operand->kind = OPERAND_SYMBOL;
		else if (!take_number(text, &operand->number))
			return INDEXED;
	}
	return skip(text, "]") ? NULL : UNKNOWN_SYNTAX;
}

static const char *arm64_parse(const char **text, struct operand *operand)
{
	if (skip(text, "["))
		return arm64_parse_memory(text, operand);
	skip(text, "#");
	if (take_number(text, &operand->number) || skip(text, "xzr") || skip(text, "wzr"))
		return NULL;
	return take_word(text, operand) ? use_register(operand, arm64_register(operand)) :
					  UNKNOWN_SYNTAX;
}

/* The oldest notes give no size. */
static const char *parse_size(const char **text, struct operand *operand)
{
	const char *at = *text;

	operand->size = sizeof(uint64_t);
	at += *at == '-';
	at += strspn(at, G_CSET_DIGITS);
	operand->is_float = skip(&at, "f@");
	if (!operand->is_float && !skip(&at, "@"))
		return NULL;

	operand->is_signed = skip(text, "-");
	if (!strchr("1248", **text) || g_ascii_isdigit((*text)[1]))
		return "its size is not 1, 2, 4 or 8 bytes";
	operand->size = (uint8_t)(**text - '0');
	*text = at;
	return operand->is_float ? "it is a floating-point number" : NULL;
}

static const char *parse_argument(uint16_t machine, struct operand *operand)
{
	const char *text = operand->text;
	const char *problem = parse_size(&text, operand);

	if (!problem)
		problem = machine == EM_X86_64 ? x86_parse(&text, operand) :
						 arm64_parse(&text, operand);
	return problem ?: *text ? UNKNOWN_SYNTAX : NULL;
}

bool stapsdt_next_argument(uint16_t machine, const char **arguments, struct operand *operand)
{
	const char *start = *arguments + strspn(*arguments, " "), *end = start;
	size_t length;

	/* "[sp, 16]" has a space inside. */
	for (bool is_inside = false; *end && (*end != ' ' || is_inside); end++)
		is_inside = *end == '[' || (is_inside && *end != ']');
	length = (size_t)(end - start);
	*arguments = end;
	if (!length)
		return false;

	*operand = (struct operand){};
	memcpy(operand->text, start, MIN(length, sizeof(operand->text) - 1));
	operand->problem = parse_argument(machine, operand);
	if (length >= sizeof(operand->text))
		operand->problem = "it is too long";
	return true;
}
