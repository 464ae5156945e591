// SPDX-License-Identifier: MIT
/* The printf calls. They leave the formatting to the recorder if they can. */
#include <errno.h>
#include <stdio.h>

#include "api.h"
#include "defer.h"
#include "format.h"

static VPRINTF(3) int format_fully(char *text, size_t size, const char *fmt, va_list args)
{
	const int saved_errno = errno;
	int len = vsnprintf(text, size, fmt, args);

	if (len < 0)
		len = -errno;
	errno = saved_errno;
	return len;
}

/* The arguments come twice, since a first attempt consumes a va_list. */
static NOINLINE VPRINTF(1) int emit_formatted(const char *fmt, va_list *args, va_list again,
					      uintptr_t caller)
{
	char text[TEXT_SCAN + 1];
	int len = perfmark_format_simple(text, sizeof(text), fmt, args);

	if (len < 0)
		len = format_fully(text, sizeof(text), fmt, again);
	return len < 0 ? len : perfmark_emit(text, (size_t)len, 0, PERFMARK_KIND_MARK, caller);
}

/* For the marker that needs a new chunk or a ring. Returns 1 if it must be formatted at once. */
static NOINLINE int defer_slowly(const char *fmt, va_list list, uintptr_t caller)
{
	struct format_plan own;
	const struct format_plan *plan = perfmark_plan_make(fmt, &own);
	char payload[PERFMARK_TEXT_MAX];
	struct arguments arguments;
	struct arena arena;
	const char *end;

	if (!plan->is_deferrable || !plan_suits_thread(plan) || !perfmark_arena_get(&arena))
		return 1;
	plan_gather(plan, &arguments, list);
	end = plan_pack(plan, payload, payload + sizeof(payload), &arguments);
	return end ? perfmark_emit(payload, (size_t)(end - payload), plan->layout,
				   ARENA_ENTRY_PRINTF, caller) :
		     1;
}

static NOINLINE VPRINTF(1) int emit_slowly(const char *fmt, va_list args, uintptr_t caller)
{
	va_list copy;
	int err = 1;

	if (!listening())
		return 0;
	if (!fmt)
		return -EINVAL;

	/* The module and the gates need the text itself. */
	if (!kernel_listening()) {
		va_copy(copy, args);
		err = defer_slowly(fmt, copy, caller);
		va_end(copy);
	}
	if (err > 0) {
		va_copy(copy, args);
		err = emit_formatted(fmt, &copy, args, caller);
		va_end(copy);
	}
	return err;
}

/* Writes the head of an entry whose payload is in place, and has that size. */
ALWAYS_INLINE void finish_entry(struct ring *ring, char *at, const struct format_plan *plan,
				size_t size, int32_t cpu, uintptr_t caller)
{
	const struct perfmark_marker marker = {
		.kind = ARENA_ENTRY_PRINTF,
		.text_len = (uint32_t)size,
		.value = plan->layout,
		.seq = next_seq(),
		.caller = caller,
	};

	ring_end_entry(ring, ring_begin_entry(ring, at, RING_CLOCK_COUNTER, (uint16_t)cpu, &marker),
		       at + arena_entry_size(size));
}

/* Copies the format and the arguments straight into the ring. Returns false if it cannot. */
ALWAYS_INLINE bool defer_quickly(const struct format_plan *plan, const struct arguments *arguments,
				 uintptr_t caller)
{
	struct ring *ring;
	const char *end;
	bool is_done;
	int32_t cpu;

	if (unlikely(kernel_listening()) || !plan_suits_thread(plan))
		return false;
	ring = ring_enter(plan->least_size, (uintptr_t)__builtin_frame_address(0));
	if (unlikely(!ring))
		return false;

	end = plan_pack(plan, ring->at + RING_TEXT_OFFSET, ring->limit, arguments);
	cpu = ring_quick_cpu(ring);
	is_done = likely(end) && likely(cpu >= 0);
	if (is_done)
		finish_entry(ring, ring->at, plan, (size_t)(end - ring->at) - RING_TEXT_OFFSET, cpu,
			     caller);
	ring_leave(ring);
	return is_done;
}

/* The same for arguments in a list, which it consumes. */
ALWAYS_INLINE bool defer_list_quickly(const char *fmt, va_list list)
{
	const struct format_plan *plan = plan_find(fmt);
	struct arguments arguments;

	if (unlikely(!plan) || unlikely(!plan->is_deferrable))
		return false;
	plan_gather(plan, &arguments, list);
	return defer_quickly(plan, &arguments, CALLER);
}

MARKER_CALL int perf_marker_vprintf(const char *fmt, va_list args)
{
	va_list copy;
	bool is_done;

	va_copy(copy, args);
	is_done = defer_list_quickly(fmt, copy);
	va_end(copy);
	return is_done ? 0 : emit_slowly(fmt, args, CALLER);
}

#if defined(__x86_64__) && defined(__LP64__)

/*
 * A variadic function starts by saving 13 registers, and those stores would take as long as all the
 * rest of a marker. The psABI passes named arguments in the same registers. So perf_marker_printf()
 * is defined with a name for each, and saves them only if the call is not small.
 */
#define REGISTERS                                                                              \
	uint64_t i1, uint64_t i2, uint64_t i3, uint64_t i4, uint64_t i5, double d0, double d1, \
		double d2, double d3, double d4, double d5, double d6, double d7

/* The list has only the arguments that are on the stack. */
static NOINLINE int emit_registers(const char *fmt, REGISTERS, va_list list, uintptr_t caller)
{
	const struct format_plan *plan;
	struct arguments saved;
	va_list all;
	int err;

	saved.format = fmt;
	saved.integers[0] = i1;
	saved.integers[1] = i2;
	saved.integers[2] = i3;
	saved.integers[3] = i4;
	saved.integers[4] = i5;
	saved.doubles[0][0] = d0;
	saved.doubles[1][0] = d1;
	saved.doubles[2][0] = d2;
	saved.doubles[3][0] = d3;
	saved.doubles[4][0] = d4;
	saved.doubles[5][0] = d5;
	saved.doubles[6][0] = d6;
	saved.doubles[7][0] = d7;
	plan = plan_find(fmt);
	if (likely(plan) && likely(plan->fits_registers) &&
	    likely(defer_quickly(plan, &saved, caller)))
		return 0;

	va_copy(all, list);
	all->gp_offset = offsetof(struct arguments, integers);
	all->fp_offset = offsetof(struct arguments, doubles);
	all->reg_save_area = &saved;
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
	err = emit_slowly(saved.format, all, caller);
#pragma GCC diagnostic pop
	va_end(all);
	return err;
}

/* Each argument goes from its register to the ring. Returns false if that cannot be. */
ALWAYS_INLINE bool defer_small(const struct format_plan *plan, uint64_t i1, uint64_t i2, double d0,
			       const char *text, size_t len)
{
	struct ring *ring;
	char *at, *to;
	int32_t cpu;

	if (unlikely(kernel_listening()))
		return false;
	ring = ring_enter(plan->least_size, (uintptr_t)__builtin_frame_address(0));
	if (unlikely(!ring))
		return false;

	at = ring->at;
	to = at + RING_TEXT_OFFSET;
	cpu = ring_quick_cpu(ring);
	if (likely(cpu >= 0)) {
		size_t size = plan->strings_at;

		memcpy(to + plan->small.integers_at[0], &i1, sizeof(i1));
		memcpy(to + plan->small.integers_at[1], &i2, sizeof(i2));
		memcpy(to + plan->small.double_at, &d0, sizeof(d0));
		pack_format(plan, to);
		if (text)
			size = (size_t)(pack_string(to + size, text, len) - to);
		finish_entry(ring, at, plan, size, cpu, CALLER);
	}
	ring_leave(ring);
	return cpu >= 0;
}

/* The calls of libc come first, so that little has to outlive them. */
ALWAYS_INLINE bool try_small(const struct format_plan *plan, uint64_t i1, uint64_t i2, double d0)
{
	const char *text;
	size_t len;

	if (!plan_suits_thread(plan))
		return false;
	if (!plan->small.string)
		return defer_small(plan, i1, i2, d0, NULL, 0);

	/* NOLINTNEXTLINE(performance-no-int-to-ptr): it came as a pointer. */
	text = (const char *)(plan->small.string == 1 ? i1 : i2);
	return likely(text) && likely((len = strlen(text)) <= SHORT_TEXT) &&
	       defer_small(plan, i1, i2, d0, text, len);
}

__attribute__((visibility("default"))) int perfmark_printf(const char *fmt, REGISTERS,
							   ...) __asm__("perf_marker_printf");

MARKER_CALL int perfmark_printf(const char *fmt, REGISTERS, ...)
{
	const struct format_plan *plan = plan_of_small_literal(fmt);
	va_list args;
	int err;

	if (likely(plan)) {
		do {
			if (likely(try_small(plan, i1, i2, d0)))
				return 0;
		} while (perfmark_ring_extend(plan->least_size,
					      (uintptr_t)__builtin_frame_address(0)));
		/* The format has no use for these, and this way they need not be kept until here. */
		fmt = plan->small_literal;
		i3 = i4 = i5 = 0;
		d1 = d2 = d3 = d4 = d5 = d6 = d7 = 0;
	}
	va_start(args, d7);
	err = emit_registers(fmt, i1, i2, i3, i4, i5, d0, d1, d2, d3, d4, d5, d6, d7, args, CALLER);
	va_end(args);
	return err;
}

#else

MARKER_CALL int perf_marker_printf(const char *fmt, ...)
{
	va_list args;
	bool is_done;
	int err;

	va_start(args, fmt);
	is_done = defer_list_quickly(fmt, args);
	va_end(args);
	if (likely(is_done))
		return 0;

	va_start(args, fmt);
	err = emit_slowly(fmt, args, CALLER);
	va_end(args);
	return err;
}

#endif
