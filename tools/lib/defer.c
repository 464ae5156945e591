// SPDX-License-Identifier: MIT
#include <errno.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/param.h>

#include "defer.h"
#include "proto/arena.h"

struct format_plan perfmark_plans[(1 << PLAN_BITS) + PLAN_PROBES];

struct planner {
	struct format_plan *plan;
	unsigned int others;
	unsigned int steps;
};

_Static_assert(sizeof(struct arguments) <= UINT8_MAX + 1, "a place is a byte");

static uint8_t add_argument(struct planner *planner, enum argument_type type)
{
	struct format_plan *plan = planner->plan;
	size_t place;

	if (type == ARGUMENT_DOUBLE && plan->double_registers < DOUBLE_REGISTERS)
		place = offsetof(struct arguments, doubles[plan->double_registers++]);
	else if (type != ARGUMENT_DOUBLE && plan->integer_registers < INTEGER_REGISTERS)
		place = offsetof(struct arguments, integers[plan->integer_registers++]);
	else
		place = offsetof(struct arguments, others[planner->others++]);
	plan->arguments[plan->argument_count++] =
		(struct argument){ (uint8_t)type, (uint8_t)place };
	return (uint8_t)place;
}

static uint8_t add_number(struct planner *planner, enum argument_type type)
{
	const uint8_t place = add_argument(planner, type);

	planner->plan->numbers[planner->plan->number_count++] = place;
	return place;
}

static void add_step(struct planner *planner, enum step_kind kind, uint8_t place, int operand)
{
	planner->plan->steps[planner->steps++] =
		(struct step){ (uint8_t)kind, place, (uint8_t)operand };
}

static void add_star(struct planner *planner, int number)
{
	if (number == PRINTF_STAR)
		add_step(planner, STEP_STAR, add_number(planner, ARGUMENT_INT), 0);
}

static void add_string(struct planner *planner, int precision)
{
	enum step_kind kind = precision == PRINTF_NONE ? STEP_STRING : STEP_CUT_STRING;

	if (precision == PRINTF_STAR) {
		kind = STEP_STAR_STRING;
		precision = add_number(planner, ARGUMENT_INT);
	}
	add_step(planner, kind, add_argument(planner, ARGUMENT_POINTER), precision);
}

static enum argument_type number_type(const struct printf_conversion *it)
{
	if (it->class == PRINTF_DOUBLE)
		return ARGUMENT_DOUBLE;
	if (it->class == PRINTF_POINTER)
		return ARGUMENT_POINTER;
	if (it->length == PRINTF_LONG)
		return it->class == PRINTF_SIGNED ? ARGUMENT_LONG : ARGUMENT_UNSIGNED_LONG;
	return it->length == PRINTF_LONG_LONG ? ARGUMENT_LONG_LONG : ARGUMENT_INT;
}

static bool add_conversion(struct planner *planner, const struct printf_conversion *it)
{
	const int taken = 1 + (it->width == PRINTF_STAR) + (it->precision == PRINTF_STAR);

	if (it->class == PRINTF_OTHER || it->class == PRINTF_PERCENT)
		return it->class == PRINTF_PERCENT;
	if (planner->plan->argument_count + taken > PLAN_MAX_ARGUMENTS)
		return false;

	add_star(planner, it->width);
	if (it->class == PRINTF_STRING) {
		add_string(planner, it->precision);
	} else {
		add_star(planner, it->precision);
		add_number(planner, number_type(it));
	}
	return true;
}

static void plan_parse(struct format_plan *plan)
{
	struct planner planner = { .plan = plan };

	for (const char *at = strchr(plan->text, '%'); at; at = strchr(at, '%')) {
		struct printf_conversion conversion;

		at++;
		conversion = printf_take_conversion(&at);
		if (!add_conversion(&planner, &conversion))
			return;
	}
	plan->is_deferrable = true;
	plan->fits_registers = !planner.others;
}

static void plan_lay_out(struct format_plan *plan, size_t length)
{
	plan->format_at = (uint16_t)(plan->number_count * sizeof(uint64_t));
	plan->strings_at = (uint16_t)(plan->format_at + length);
	plan->layout = printf_layout(plan->format_at, plan->strings_at);
	plan->least_size = (uint16_t)arena_entry_size(
		plan->strings_at + MAX(PLAN_FIRST_TEXT, sizeof(uint16_t) + SHORT_TEXT));
	plan->is_long = length > PLAN_FIRST_TEXT;
}

static bool is_read_only(const ElfW(Phdr) * segments, size_t count, uintptr_t address)
{
	uintptr_t bias = 0;

	for (const ElfW(Phdr) *it = segments; it < segments + count; it++) {
		if (it->p_type == PT_PHDR)
			bias = (uintptr_t)segments - it->p_vaddr;
		if (it->p_type == PT_LOAD && address - bias - it->p_vaddr < it->p_memsz)
			return !(it->p_flags & PF_W);
	}
	return false;
}

/* Only the executable's constants count. dlclose() can give a library's address to another. */
static bool is_literal(const char *fmt)
{
	const int saved_errno = errno;
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): libc gives a number. */
	const ElfW(Phdr) *segments = (const void *)getauxval(AT_PHDR);
	const size_t count = getauxval(AT_PHNUM);

	errno = saved_errno;
	/* A static PIE may lack PT_PHDR. The bias is then wrong, and the headers are not found. */
	return is_read_only(segments, count, (uintptr_t)segments) &&
	       is_read_only(segments, count, (uintptr_t)fmt);
}

static bool is_small(const struct format_plan *plan)
{
	return plan->fits_registers && plan->integer_registers <= SMALL_INTEGERS &&
	       plan->double_registers <= SMALL_DOUBLES &&
	       plan->steps[plan->steps[0].kind == STEP_STRING].kind == STEP_END;
}

/* Where the number from that place goes, or else where the format does. */
static uint8_t number_at(const struct format_plan *plan, size_t place)
{
	const uint8_t *found = memchr(plan->numbers, (int)place, plan->number_count);

	return (uint8_t)(found ? (size_t)(found - plan->numbers) * sizeof(uint64_t) :
				 plan->format_at);
}

static struct small_call small_call_of(const struct format_plan *plan)
{
	return (struct small_call){
		.integers_at = { number_at(plan, offsetof(struct arguments, integers[0])),
				 number_at(plan, offsetof(struct arguments, integers[1])) },
		.double_at = number_at(plan, offsetof(struct arguments, doubles[0])),
		.string = plan->steps[0].place / sizeof(uint64_t),
	};
}

/* The plan is all zeros. */
static void plan_fill(struct format_plan *plan, const char *fmt, size_t length)
{
	memcpy(plan->text, fmt, length);
	plan_parse(plan);
	plan_lay_out(plan, length);
}

static void plan_publish(struct format_plan *plan, const char *fmt)
{
	plan->is_literal = is_literal(fmt);
	if (plan->is_literal && is_small(plan)) {
		plan->small = small_call_of(plan);
		__atomic_store_n(&plan->small_literal, fmt, __ATOMIC_RELEASE);
	}
	__atomic_store_n(&plan->address, fmt, __ATOMIC_RELEASE);
}

/* A buffer that holds one format after another gets one plan, so that it cannot fill the table. */
static struct format_plan *plan_claim(const char *fmt)
{
	for (struct format_plan *plan = plan_home(fmt); plan < plan_home(fmt) + PLAN_PROBES;
	     plan++) {
		if (__atomic_load_n(&plan->address, __ATOMIC_RELAXED) == fmt)
			break;
		if (!__atomic_load_n(&plan->is_claimed, __ATOMIC_RELAXED) &&
		    !__atomic_exchange_n(&plan->is_claimed, true, __ATOMIC_RELAXED))
			return plan;
	}
	return NULL;
}

const struct format_plan *perfmark_plan_make(const char *fmt, struct format_plan *own)
{
	static const struct format_plan too_long;
	const struct format_plan *known = plan_find(fmt);
	struct format_plan *plan;
	size_t length;

	if (known)
		return known;
	length = strnlen(fmt, PLAN_TEXT_SIZE);
	if (length == PLAN_TEXT_SIZE)
		return &too_long;

	plan = plan_claim(fmt) ?: memset(own, 0, sizeof(*own));
	plan_fill(plan, fmt, length);
	if (plan != own)
		plan_publish(plan, fmt);
	return plan;
}
