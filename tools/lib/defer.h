/* SPDX-License-Identifier: MIT */
/* Copies a printf marker's format and arguments, for the recorder to format. See proto/printf.h. */
#ifndef PERFMARK_LIB_DEFER_H
#define PERFMARK_LIB_DEFER_H

#include <langinfo.h>
#include <limits.h>
#include <stdarg.h>

#include "entry.h"
#include "proto/printf.h"

#define PLAN_BITS 9
#define PLAN_PROBES 4
#define PLAN_MAX_ARGUMENTS 15
#define PLAN_TEXT_SIZE 208

#define INTEGER_REGISTERS 5
#define DOUBLE_REGISTERS 8

/* A small call has at most so many doubles and other arguments, of which one may be a plain %s. */
#define SMALL_DOUBLES 1
#define SMALL_INTEGERS 2

/* So much of the format, and so many numbers, are copied without asking how many there are. */
#define PLAN_FIRST_TEXT 32
#define PLAN_FIRST_NUMBERS 2

/*
 * A call's arguments, each in the 8 bytes at its place. This starts as the area in which a variadic
 * function on x86-64 saves its registers, so that there they usually need no gathering.
 */
struct arguments {
	const char *format;
	uint64_t integers[INTEGER_REGISTERS];
	double doubles[DOUBLE_REGISTERS][2];
	uint64_t others[PLAN_MAX_ARGUMENTS - INTEGER_REGISTERS];
};

enum argument_type {
	ARGUMENT_INT,
	ARGUMENT_LONG,
	ARGUMENT_UNSIGNED_LONG,
	ARGUMENT_LONG_LONG,
	ARGUMENT_POINTER,
	ARGUMENT_DOUBLE,
};

struct argument {
	uint8_t type;
	uint8_t place; /* an offset in struct arguments */
};

/* What is left to do once the numbers are copied. */
enum step_kind {
	STEP_END,
	STEP_STRING,
	STEP_CUT_STRING, /* the operand is its precision */
	STEP_STAR_STRING, /* the operand is its precision's place */
	STEP_STAR, /* it must be small */
};

struct step {
	uint8_t kind;
	uint8_t place;
	uint8_t operand;
};

/* Where a small call's registers go in the payload. One that has no number goes under the format. */
struct small_call {
	uint8_t integers_at[SMALL_INTEGERS];
	uint8_t double_at;
	uint8_t string; /* which of the integers it is, counted from 1; or 0 */
};

/* What a format takes. Plans in the table are never changed once they have their address. */
struct format_plan {
	const char *small_literal; /* the address, if is_literal, and the call is small */
	const char *address;
	uint32_t layout;
	uint16_t format_at;
	uint16_t strings_at;
	uint16_t least_size; /* of an entry: all that is written for it, with one short string */
	struct small_call small;
	uint8_t argument_count;
	uint8_t number_count;
	uint8_t integer_registers; /* how many it uses */
	uint8_t double_registers;
	bool is_claimed;
	bool is_literal; /* the text at the address can never change */
	bool is_deferrable;
	bool fits_registers; /* and is deferrable */
	bool is_long; /* it has more than the first text */
	uint8_t numbers[PLAN_MAX_ARGUMENTS]; /* places */
	struct step steps[PLAN_MAX_ARGUMENTS + 1];
	char text[PLAN_TEXT_SIZE] __attribute__((aligned(PLAN_FIRST_TEXT)));
	struct argument arguments[PLAN_MAX_ARGUMENTS];
} __attribute__((aligned(64)));

extern struct format_plan perfmark_plans[(1 << PLAN_BITS) + PLAN_PROBES] HIDDEN;

/* Returns the table's plan if there is room for one, and otherwise fills in and returns own. */
const struct format_plan *perfmark_plan_make(const char *fmt, struct format_plan *own);

ALWAYS_INLINE struct format_plan *plan_home(const char *fmt)
{
	struct format_plan *home =
		&perfmark_plans[(uint32_t)(uintptr_t)fmt * 0x9e3779b1U >> (32 - PLAN_BITS)];

	/* Or gcc would keep the index, and work out the address again for each field. */
	__asm__("" : "+r"(home));
	if (!home)
		__builtin_unreachable();
	return home;
}

/* Unless it is a literal's, the address only finds the plan, since that memory may be reused. */
ALWAYS_INLINE const struct format_plan *plan_find(const char *fmt)
{
	const struct format_plan *plan = plan_home(fmt);

	for (int probe = 0; fmt && probe < PLAN_PROBES; probe++, plan++)
		if (likely(__atomic_load_n(&plan->address, __ATOMIC_ACQUIRE) == fmt))
			return plan->is_literal || !strcmp(plan->text, fmt) ? plan : NULL;
	return NULL;
}

/* A short cut, which may also miss a plan that plan_find() has. */
ALWAYS_INLINE const struct format_plan *plan_of_small_literal(const char *fmt)
{
	const struct format_plan *plan = plan_home(fmt);

	if (unlikely(!fmt) ||
	    unlikely(__atomic_load_n(&plan->small_literal, __ATOMIC_ACQUIRE) != fmt))
		return NULL;
	return plan;
}

/* NOLINTBEGIN(clang-analyzer-valist.*,bugprone-branch-clone): they misread va_arg(). */

/* Consumes the list. */
ALWAYS_INLINE void plan_gather(const struct format_plan *plan, struct arguments *to, va_list list)
{
	/* It stands in for a number that the format lacks. */
	to->format = NULL;
	for (const struct argument *it = plan->arguments;
	     it < plan->arguments + plan->argument_count; it++) {
		uint64_t bits;

		if (it->type == ARGUMENT_INT)
			bits = (uint64_t)va_arg(list, int);
		else if (it->type == ARGUMENT_POINTER)
			bits = (uintptr_t)va_arg(list, const void *);
		else if (it->type == ARGUMENT_DOUBLE)
			memcpy(&bits, &(double){ va_arg(list, double) }, sizeof(bits));
		else if (it->type == ARGUMENT_LONG)
			bits = (uint64_t)va_arg(list, long);
		else if (it->type == ARGUMENT_UNSIGNED_LONG)
			bits = va_arg(list, unsigned long);
		else
			bits = va_arg(list, unsigned long long);
		memcpy((char *)to + it->place, &bits, sizeof(bits));
	}
}

/* NOLINTEND(clang-analyzer-valist.*,bugprone-branch-clone) */

/* libc's printf goes by this mode. fegetround() would need libm. */
ALWAYS_INLINE bool rounds_to_nearest(void)
{
#if defined(__x86_64__) || defined(__i386__)
	uint16_t control;

	__asm__ __volatile__("fnstcw %0" : "=m"(control));
	return !(control & 0xc00);
#elif defined(__aarch64__)
	uint64_t control;

	__asm__ __volatile__("mrs %0, fpcr" : "=r"(control));
	return !(control & 0xc00000);
#else
	return false;
#endif
}

/* Whether the recorder would give the same text as this thread's printf does now. */
ALWAYS_INLINE bool plan_suits_thread(const struct format_plan *plan)
{
	return !plan->double_registers ||
	       (likely(!memcmp(nl_langinfo(RADIXCHAR), ".", 2)) && likely(rounds_to_nearest()));
}

ALWAYS_INLINE uint64_t argument_at(const struct arguments *arguments, uint8_t place)
{
	uint64_t bits;

	memcpy(&bits, (const char *)arguments + place, sizeof(bits));
	return bits;
}

ALWAYS_INLINE void pack_number(const struct format_plan *plan, char *to,
			       const struct arguments *arguments, size_t index)
{
	memcpy(to + index * sizeof(uint64_t), (const char *)arguments + plan->numbers[index],
	       sizeof(uint64_t));
}

/* This covers the numbers that were copied in vain, so it comes after them. */
ALWAYS_INLINE void pack_format(const struct format_plan *plan, char *to)
{
	memcpy(to + plan->format_at, plan->text, PLAN_FIRST_TEXT);
	if (likely(!plan->is_long))
		return;
	for (size_t at = PLAN_FIRST_TEXT; plan->format_at + at < plan->strings_at; at += 16)
		memcpy(to + plan->format_at + at, plan->text + at, 16);
}

ALWAYS_INLINE char *pack_string(char *to, const char *text, size_t len)
{
	to = mempcpy(to, &(uint16_t){ (uint16_t)len }, sizeof(uint16_t));
	copy_text(to, text, len);
	return to + len;
}

/* Copies the numbers and the format. There must be room for an entry of plan->least_size. */
ALWAYS_INLINE void plan_pack_fixed(const struct format_plan *plan, char *to,
				   const struct arguments *arguments)
{
	for (size_t i = 0; i < PLAN_FIRST_NUMBERS; i++)
		pack_number(plan, to, arguments, i);
	for (size_t i = PLAN_FIRST_NUMBERS; i < plan->number_count; i++)
		pack_number(plan, to, arguments, i);
	pack_format(plan, to);
}

/* Reads no further than the precision, as printf does. */
ALWAYS_INLINE size_t step_measure(const struct step *step, const char *text,
				  const struct arguments *arguments)
{
	int precision = step->operand;

	if (likely(step->kind == STEP_STRING))
		return strlen(text);
	if (step->kind == STEP_STAR_STRING)
		precision = (int)argument_at(arguments, step->operand);
	return precision < 0 ? strlen(text) : strnlen(text, (size_t)precision);
}

/*
 * Copies the strings. Returns their end, or NULL if they would pass the limit or the marker cannot
 * be deferred after all.
 */
ALWAYS_INLINE char *plan_pack_strings(const struct format_plan *plan, char *to, const char *limit,
				      const struct arguments *arguments)
{
	for (const struct step *step = plan->steps; step->kind != STEP_END; step++) {
		const uint64_t bits = argument_at(arguments, step->place);
		/* NOLINTNEXTLINE(performance-no-int-to-ptr): it came as a pointer. */
		const char *text = (const char *)(uintptr_t)bits;
		size_t len;

		if (unlikely(step->kind == STEP_STAR)) {
			if ((int)bits < -PRINTF_MAX_NUMBER || (int)bits > PRINTF_MAX_NUMBER)
				return NULL;
			continue;
		}
		if (unlikely(!text))
			return NULL;
		len = step_measure(step, text, arguments);
		if (unlikely(sizeof(uint16_t) + len > (size_t)(limit - to)))
			return NULL;
		to = pack_string(to, text, len);
	}
	return to;
}

ALWAYS_INLINE char *plan_pack(const struct format_plan *plan, char *to, const char *limit,
			      const struct arguments *arguments)
{
	plan_pack_fixed(plan, to, arguments);
	return plan_pack_strings(plan, to + plan->strings_at, limit, arguments);
}

#endif
