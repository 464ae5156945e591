// SPDX-License-Identifier: MIT
/* The public calls: each turns its arguments into a marker. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "defer.h"
#include "dispatch.h"
#include "format.h"
#include "proto/control.h"

#define CALLER ((uintptr_t)__builtin_return_address(0))

/* One byte more than fits, which shows that text is too long and whether the cut splits a character. */
#define TEXT_SCAN (PERFMARK_TEXT_MAX + 1)

THREAD_LOCAL uint64_t perf_marker_context_id;

/*
 * Finds the transports before the program can clear its environment, chroot or drop privileges. A
 * marker from an earlier constructor does the same. markrec links every file but this one.
 */
static __attribute__((constructor)) void set_up(void)
{
	perfmark_transports_set_up();
}

#define QUOTE_(x) #x
#define QUOTE(x) QUOTE_(x)

/* See proto/control.h. A note survives stripping and static linking. */
/* clang-format off */
__asm__(".pushsection .note.perfmark, \"a\", %note\n"
	".balign 4\n"
	".long 2f - 1f, 4, " QUOTE(CONTROL_NOTE_TYPE) "\n"
	"1: .asciz \"" CONTROL_NOTE_NAME "\"\n"
	"2: .balign 4\n"
	".hidden perfmark_control\n"
	".long perfmark_control - .\n"
	".popsection");
/* clang-format on */

static size_t text_length(const char *text)
{
	return text ? strnlen(text, TEXT_SCAN) : 0;
}

/* These two are for every kind but a span. */
static __attribute__((noinline)) int emit_any(uint8_t kind, uint64_t value, const char *text,
					      size_t len, uintptr_t caller)
{
	if (kind == PERFMARK_KIND_SPAN)
		__builtin_unreachable();
	return submit((struct perfmark_marker){ .kind = kind, .value = value, .caller = caller },
		      text, len);
}

/* The usual marker needs no call, and so no saved register. */
ALWAYS_INLINE int emit(uint8_t kind, uint64_t value, const char *text, size_t len, uintptr_t caller)
{
	struct perfmark_marker marker = { .kind = kind, .value = value, .caller = caller };
	struct ring *ring = NULL;
	const int32_t cpu = rseq_cpu();

	if (kind == PERFMARK_KIND_SPAN)
		__builtin_unreachable();
	if (!unlikely(kernel_listening() || len > SHORT_TEXT || cpu < 0 ||
		      perfmark_rings[0].clock != RING_CLOCK_COUNTER))
		ring = ring_enter(arena_entry_size(len), (uintptr_t)__builtin_frame_address(0));
	if (unlikely(!ring))
		return emit_any(kind, value, text, len, caller);

	marker.text_len = (uint32_t)len;
	marker.seq = next_seq();
	ring_append_as(ring, RING_CLOCK_COUNTER, (uint16_t)cpu, &marker, text);
	ring_leave(ring);
	return 0;
}

static int emit_string(enum perfmark_kind kind, uint64_t value, const char *text, uintptr_t caller)
{
	return listening() ? emit(kind, value, text, text_length(text), caller) : 0;
}

static int emit_async(enum perfmark_kind kind, uint64_t id, const char *name, uintptr_t caller)
{
	if (!listening())
		return 0;
	return id ? emit(kind, id, name, text_length(name), caller) : -EINVAL;
}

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
static VPRINTF(1) int emit_formatted(const char *fmt, va_list *args, va_list again,
				     uintptr_t caller)
{
	char text[TEXT_SCAN + 1];
	int len = perfmark_format_simple(text, sizeof(text), fmt, args);

	if (len < 0)
		len = format_fully(text, sizeof(text), fmt, again);
	return len < 0 ? len : emit_any(PERFMARK_KIND_MARK, 0, text, (size_t)len, caller);
}

/* For the marker that needs a new chunk or a ring. Returns 1 if it must be formatted at once. */
static int defer_slowly(const char *fmt, va_list *args, uintptr_t caller)
{
	struct format_plan own;
	const struct format_plan *plan = perfmark_plan_make(fmt, &own);
	char payload[PERFMARK_TEXT_MAX];
	struct arena arena;
	const char *end;

	if (!plan_is_usable(plan) || !perfmark_arena_get(&arena))
		return 1;
	end = plan_pack(plan, payload, payload + sizeof(payload), args);
	return end ? emit_any(ARENA_ENTRY_PRINTF, plan->length, payload, (size_t)(end - payload),
			      caller) :
		     1;
}

static VPRINTF(1) int emit_printf_slowly(const char *fmt, va_list args, uintptr_t caller)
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
		err = defer_slowly(fmt, &copy, caller);
		va_end(copy);
	}
	if (err > 0) {
		va_copy(copy, args);
		err = emit_formatted(fmt, &copy, args, caller);
		va_end(copy);
	}
	return err;
}

/* Copies the format and the arguments straight into the ring. Returns false if it cannot. */
ALWAYS_INLINE bool defer_quickly(const char *fmt, va_list *args, uintptr_t caller)
{
	struct perfmark_marker marker = { .kind = ARENA_ENTRY_PRINTF, .caller = caller };
	const struct format_plan *plan;
	struct ring *ring;
	char *start, *end;

	if (unlikely(kernel_listening()))
		return false;
	plan = plan_find(fmt);
	if (unlikely(!plan || !plan_is_usable(plan)))
		return false;
	ring = ring_enter(arena_entry_size(plan->least_room),
			  (uintptr_t)__builtin_frame_address(0));
	if (unlikely(!ring))
		return false;

	start = ring->at + RING_TEXT_OFFSET;
	end = ring->limit - start < PERFMARK_TEXT_MAX ? ring->limit : start + PERFMARK_TEXT_MAX;
	end = plan_pack(plan, start, end, args);
	if (!unlikely(!end)) {
		marker.value = plan->length;
		marker.seq = next_seq();
		ring_begin_entry(ring, ring->at, ring->clock, current_cpu(), &marker,
				 (size_t)(end - start));
		ring_end_entry(ring, ring->at + arena_entry_size((size_t)(end - start)));
	}
	ring_leave(ring);
	return end;
}

static int emit_label(const char *key, size_t key_len, const char *text, uintptr_t caller)
{
	const size_t text_len = text ? strnlen(text, TEXT_SCAN - key_len - 1) : 0;
	/* No larger than needed: this may run on a small signal stack. */
	char joined[key_len + 1 + text_len];

	memcpy(joined, key, key_len);
	joined[key_len] = '=';
	if (text_len)
		memcpy(joined + key_len + 1, text, text_len);
	return emit(PERFMARK_KIND_LABEL, key_len, joined, sizeof(joined), caller);
}

bool perf_marker_enabled(void)
{
	return listening();
}

int perf_marker_printf(const char *fmt, ...)
{
	va_list args;
	bool is_done;
	int err;

	va_start(args, fmt);
	is_done = defer_quickly(fmt, &args, CALLER);
	va_end(args);
	if (!unlikely(!is_done))
		return 0;

	va_start(args, fmt);
	err = emit_printf_slowly(fmt, args, CALLER);
	va_end(args);
	return err;
}

int perf_marker_vprintf(const char *fmt, va_list args)
{
	va_list copy;
	bool is_done;

	va_copy(copy, args);
	is_done = defer_quickly(fmt, &copy, CALLER);
	va_end(copy);
	return is_done ? 0 : emit_printf_slowly(fmt, args, CALLER);
}

int perf_marker(uint64_t value, const char *text)
{
	return emit_string(PERFMARK_KIND_MARK, value, text, CALLER);
}

int perf_marker_write(uint64_t value, const char *text, size_t len)
{
	if (!listening())
		return 0;
	return text || !len ? emit(PERFMARK_KIND_MARK, value, text, len, CALLER) : -EINVAL;
}

int perf_marker_gauge(const char *name, int64_t value)
{
	return emit_string(PERFMARK_KIND_GAUGE, (uint64_t)value, name, CALLER);
}

int perf_marker_begin(const char *name, uint64_t value)
{
	return emit_string(PERFMARK_KIND_BEGIN, value, name, CALLER);
}

int perf_marker_end(const char *name)
{
	return emit_string(PERFMARK_KIND_END, 0, name, CALLER);
}

int perf_marker_label(const char *key, const char *text)
{
	size_t key_len;

	if (!listening())
		return 0;
	if (!key)
		return -EINVAL;

	/* The key and its '=' must be clear of the 3 bytes that a cut can take back. */
	key_len = text_length(key);
	return key_len > PERFMARK_TEXT_MAX - 4 ? -E2BIG : emit_label(key, key_len, text, CALLER);
}

int perf_marker_label_u64(const char *key, uint64_t value)
{
	if (!listening())
		return 0;
	return key ? emit(PERFMARK_KIND_LABEL_U64, value, key, text_length(key), CALLER) : -EINVAL;
}

int perf_marker_span(const char *name, uint64_t value, uint64_t start_ns, uint64_t end_ns)
{
	struct perfmark_marker marker = {
		.kind = PERFMARK_KIND_SPAN,
		.value = value,
		.caller = CALLER,
		.start_ns = start_ns,
		.end_ns = end_ns,
	};

	if (!listening())
		return 0;
	return start_ns <= end_ns ? submit(marker, name, text_length(name)) : -EINVAL;
}

int perf_marker_async_begin(const char *name, uint64_t id)
{
	return emit_async(PERFMARK_KIND_ASYNC_BEGIN, id, name, CALLER);
}

int perf_marker_async_end(const char *name, uint64_t id)
{
	return emit_async(PERFMARK_KIND_ASYNC_END, id, name, CALLER);
}

uint64_t perf_marker_context(uint64_t id)
{
	const uint64_t last = perf_marker_context_id;

	perf_marker_context_id = id;
	emit_string(PERFMARK_KIND_CONTEXT, id, NULL, CALLER);
	return last;
}
