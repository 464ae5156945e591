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
#define PLAN_MAX_STEPS 15
#define PLAN_TEXT_SIZE 208

/* The format is copied in whole blocks. */
#define PLAN_BLOCK 32

enum step_kind {
	STEP_END,
	STEP_INT,
	STEP_STRING,
	STEP_DOUBLE,
	STEP_LONG,
	STEP_UNSIGNED_LONG,
	STEP_LONG_LONG,
	STEP_NUMBER, /* a '*', which must be small */
	STEP_CUT_STRING, /* after a precision */
	STEP_STAR_STRING, /* a '*' precision and a string */
};

struct step {
	uint8_t kind;
	uint8_t precision;
};

/* What a format takes. Plans in the table are never changed once they have their address. */
struct format_plan {
	const char *address;
	uint16_t length;
	uint16_t least_room; /* for everything but the bytes of strings */
	bool is_deferrable;
	bool has_double;
	bool is_claimed;
	struct step steps[PLAN_MAX_STEPS + 1];
	char text[PLAN_TEXT_SIZE];
} __attribute__((aligned(64)));

extern struct format_plan perfmark_plans[(1 << PLAN_BITS) + PLAN_PROBES] HIDDEN;

/* Returns the table's plan if there is room for one, and otherwise fills in and returns own. */
const struct format_plan *perfmark_plan_make(const char *fmt, struct format_plan *own);

ALWAYS_INLINE struct format_plan *plan_home(const char *fmt)
{
	return &perfmark_plans[(uint32_t)(uintptr_t)fmt * 0x9e3779b1U >> (32 - PLAN_BITS)];
}

/* The address only finds the plan. The text is compared too, since that memory may be reused. */
ALWAYS_INLINE const struct format_plan *plan_find(const char *fmt)
{
	const struct format_plan *plan = plan_home(fmt);

	for (int probe = 0; fmt && probe < PLAN_PROBES; probe++, plan++)
		if (!unlikely(__atomic_load_n(&plan->address, __ATOMIC_ACQUIRE) != fmt))
			return strcmp(plan->text, fmt) ? NULL : plan;
	return NULL;
}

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
ALWAYS_INLINE bool plan_is_usable(const struct format_plan *plan)
{
	const char *point;

	if (!plan->has_double)
		return plan->is_deferrable;
	point = nl_langinfo(RADIXCHAR);
	return plan->is_deferrable && point[0] == '.' && !point[1] && rounds_to_nearest();
}

ALWAYS_INLINE char *pack_number(char *to, uint64_t number)
{
	memcpy(to, &number, sizeof(number));
	return to + sizeof(number);
}

/* Reads no further than the precision, as printf does. Takes the string's bytes from *spare. */
ALWAYS_INLINE char *pack_string(char *to, size_t *spare, const char *text, size_t precision)
{
	size_t len;

	if (unlikely(!text))
		return NULL;
	len = strnlen(text, precision <= *spare ? precision : *spare + 1);
	if (unlikely(len > *spare))
		return NULL;

	*spare -= len;
	memcpy(to, &(uint16_t){ (uint16_t)len }, sizeof(uint16_t));
	copy_text(to + sizeof(uint16_t), text, len);
	return to + sizeof(uint16_t) + len;
}

/* NOLINTBEGIN(clang-analyzer-valist.Uninitialized): it cannot follow a pointer to a va_list. */

ALWAYS_INLINE char *pack_rarer(char *to, size_t *spare, struct step step, va_list *args)
{
	int number;

	if (step.kind == STEP_LONG)
		return pack_number(to, (uint64_t)va_arg(*args, long));
	if (step.kind == STEP_UNSIGNED_LONG)
		return pack_number(to, va_arg(*args, unsigned long));
	if (step.kind == STEP_LONG_LONG)
		return pack_number(to, va_arg(*args, unsigned long long));
	if (step.kind == STEP_CUT_STRING)
		return pack_string(to, spare, va_arg(*args, const char *), step.precision);

	number = va_arg(*args, int);
	to = pack_number(to, (uint64_t)number);
	if (step.kind == STEP_NUMBER)
		return number < -PRINTF_MAX_NUMBER || number > PRINTF_MAX_NUMBER ? NULL : to;
	return pack_string(to, spare, va_arg(*args, const char *),
			   number < 0 ? INT_MAX : (size_t)number);
}

/*
 * There must be plan->least_room before the limit. Returns the end, or NULL if the marker does not
 * fit or cannot be deferred after all. Either way it consumes arguments.
 */
ALWAYS_INLINE char *plan_pack(const struct format_plan *plan, char *to, const char *limit,
			      va_list *args)
{
	size_t spare = (size_t)(limit - to) - plan->least_room;

	memcpy(to, plan->text, PLAN_BLOCK);
	for (size_t at = PLAN_BLOCK; unlikely(at < plan->length); at += PLAN_BLOCK / 2)
		memcpy(to + at, plan->text + at, PLAN_BLOCK / 2);
	to += plan->length;

	for (const struct step *step = plan->steps; step->kind != STEP_END && to; step++) {
		if (step->kind == STEP_INT)
			to = pack_number(to, (uint64_t)va_arg(*args, int));
		else if (step->kind == STEP_STRING)
			to = pack_string(to, &spare, va_arg(*args, const char *), INT_MAX);
		else if (step->kind == STEP_DOUBLE)
			to = mempcpy(to, &(double){ va_arg(*args, double) }, sizeof(double));
		else
			to = pack_rarer(to, &spare, *step, args);
	}
	return to;
}

/* NOLINTEND(clang-analyzer-valist.Uninitialized) */

#endif
