// SPDX-License-Identifier: MIT
#include "defer.h"

struct format_plan perfmark_plans[(1 << PLAN_BITS) + PLAN_PROBES];

struct planner {
	struct format_plan *plan;
	unsigned int count;
};

static bool add_step(struct planner *planner, enum step_kind kind, int precision, size_t room)
{
	if (planner->count == PLAN_MAX_STEPS)
		return false;
	planner->plan->steps[planner->count++] = (struct step){ (uint8_t)kind, (uint8_t)precision };
	planner->plan->least_room += (uint16_t)room;
	return true;
}

static bool add_string(struct planner *planner, int precision)
{
	if (precision == PRINTF_STAR)
		return add_step(planner, STEP_STAR_STRING, 0, sizeof(uint64_t) + sizeof(uint16_t));
	return add_step(planner, precision == PRINTF_NONE ? STEP_STRING : STEP_CUT_STRING,
			precision, sizeof(uint16_t));
}

static enum step_kind number_step(const struct printf_conversion *it)
{
	if (it->class == PRINTF_DOUBLE)
		return STEP_DOUBLE;
	if (it->class == PRINTF_POINTER)
		return STEP_UNSIGNED_LONG;
	if (it->length == PRINTF_LONG)
		return it->class == PRINTF_SIGNED ? STEP_LONG : STEP_UNSIGNED_LONG;
	return it->length == PRINTF_LONG_LONG ? STEP_LONG_LONG : STEP_INT;
}

static bool add_conversion(struct planner *planner, const struct printf_conversion *it)
{
	if (it->class == PRINTF_OTHER || it->class == PRINTF_PERCENT)
		return it->class == PRINTF_PERCENT;
	if (it->width == PRINTF_STAR && !add_step(planner, STEP_NUMBER, 0, sizeof(uint64_t)))
		return false;
	if (it->class == PRINTF_STRING)
		return add_string(planner, it->precision);
	if (it->precision == PRINTF_STAR && !add_step(planner, STEP_NUMBER, 0, sizeof(uint64_t)))
		return false;

	planner->plan->has_double |= it->class == PRINTF_DOUBLE;
	return add_step(planner, number_step(it), 0, sizeof(uint64_t));
}

static bool add_steps(struct format_plan *plan)
{
	struct planner planner = { plan, 0 };

	for (const char *at = strchr(plan->text, '%'); at; at = strchr(at, '%')) {
		struct printf_conversion conversion;

		at++;
		conversion = printf_take_conversion(&at);
		if (!add_conversion(&planner, &conversion))
			return false;
	}
	plan->steps[planner.count].kind = STEP_END;
	return true;
}

static void plan_fill(struct format_plan *plan, const char *fmt, size_t length)
{
	/* What is copied beyond the format must not be another call's leftovers on the stack. */
	memset(plan->text, 0, sizeof(plan->text));
	memcpy(plan->text, fmt, length);
	plan->length = (uint16_t)length;
	plan->least_room = (uint16_t)(length + PLAN_BLOCK);
	plan->has_double = false;
	plan->is_deferrable = add_steps(plan);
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

	plan = plan_claim(fmt) ?: own;
	plan_fill(plan, fmt, length);
	__atomic_store_n(&plan->address, fmt, __ATOMIC_RELEASE);
	return plan;
}
