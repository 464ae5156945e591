// SPDX-License-Identifier: MIT
/* The public calls, but for printf.c's: each turns its arguments into a marker. */
#include <errno.h>
#include <string.h>

#include "api.h"
#include "proto/control.h"

THREAD_LOCAL uint64_t perf_marker_context_id;

/*
 * Finds the transports before the program can clear its environment, chroot or drop privileges. A
 * marker from an earlier constructor does the same. markrec does not link this file.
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

#define SAME_KIND(name) _Static_assert(PERF_MARKER_##name##_ - PERFMARK_KIND_##name == 0, #name)
SAME_KIND(MARK);
SAME_KIND(BEGIN);
SAME_KIND(END);
SAME_KIND(GAUGE);

static size_t text_length(const char *text)
{
	return text ? strnlen(text, TEXT_SCAN) : 0;
}

NOINLINE int perfmark_emit(const char *text, size_t len, uint64_t value, uint8_t kind,
			   uintptr_t caller)
{
	if (kind == PERFMARK_KIND_SPAN)
		__builtin_unreachable();
	return submit((struct perfmark_marker){ .kind = kind, .value = value, .caller = caller },
		      text, len);
}

static NOINLINE int emit_if_listening(const char *text, size_t len, uint64_t value, uint8_t kind,
				      uintptr_t caller)
{
	return listening() ? perfmark_emit(text, len, value, kind, caller) : 0;
}

/* The usual marker needs no call, and so no saved register. Returns false for any other. */
ALWAYS_INLINE bool emit_quickly(const char *text, size_t len, uint64_t value, unsigned int kind)
{
	struct perfmark_marker marker = { .kind = (uint16_t)kind, .value = value };
	struct ring *ring;
	int32_t cpu;
	char *at;

	if (kind == PERFMARK_KIND_SPAN || kind > UINT8_MAX || len > SHORT_TEXT)
		__builtin_unreachable();
	if (unlikely(kernel_listening()))
		return false;
	ring = ring_enter(arena_entry_size(SHORT_TEXT), (uintptr_t)__builtin_frame_address(0));
	if (unlikely(!ring))
		return false;

	at = ring->at;
	cpu = ring_quick_cpu(ring);
	if (likely(cpu >= 0)) {
		marker.text_len = (uint32_t)len;
		marker.seq = next_seq();
		marker.caller = CALLER;
		ring_append_at(ring, at, RING_CLOCK_COUNTER, (uint16_t)cpu, &marker, text);
	}
	ring_leave(ring);
	return cpu >= 0;
}

ALWAYS_INLINE int emit(uint8_t kind, uint64_t value, const char *text, size_t len)
{
	if (likely(len <= SHORT_TEXT) && emit_quickly(text, len, value, kind))
		return 0;
	return perfmark_emit(text, len, value, kind, CALLER);
}

ALWAYS_INLINE int emit_string(enum perfmark_kind kind, uint64_t value, const char *text)
{
	return listening() ? emit(kind, value, text, text_length(text)) : 0;
}

ALWAYS_INLINE int emit_async(enum perfmark_kind kind, uint64_t id, const char *name)
{
	if (!listening())
		return 0;
	return id ? emit(kind, id, name, text_length(name)) : -EINVAL;
}

ALWAYS_INLINE int emit_label(const char *key, size_t key_len, const char *text)
{
	const size_t text_len = text ? strnlen(text, TEXT_SCAN - key_len - 1) : 0;
	/* No larger than needed: this may run on a small signal stack. */
	char joined[key_len + 1 + text_len];

	memcpy(joined, key, key_len);
	joined[key_len] = '=';
	if (text_len)
		memcpy(joined + key_len + 1, text, text_len);
	return emit(PERFMARK_KIND_LABEL, key_len, joined, sizeof(joined));
}

bool perf_marker_enabled(void)
{
	return listening();
}

MARKER_CALL int perf_marker(uint64_t value, const char *text)
{
	return emit_string(PERFMARK_KIND_MARK, value, text);
}

/* A ring that is current has a listener, so only the slow path has to ask. */
MARKER_CALL int perf_marker_short_(const char *text, size_t len, uint64_t value, unsigned int kind)
{
	if (likely(emit_quickly(text, len, value, kind)))
		return 0;
	return emit_if_listening(text, len, value, (uint8_t)kind, CALLER);
}

MARKER_CALL int perf_marker_write(uint64_t value, const char *text, size_t len)
{
	if (!listening())
		return 0;
	return text || !len ? emit(PERFMARK_KIND_MARK, value, text, len) : -EINVAL;
}

MARKER_CALL int perf_marker_gauge(const char *name, int64_t value)
{
	return emit_string(PERFMARK_KIND_GAUGE, (uint64_t)value, name);
}

MARKER_CALL int perf_marker_begin(const char *name, uint64_t value)
{
	return emit_string(PERFMARK_KIND_BEGIN, value, name);
}

MARKER_CALL int perf_marker_end(const char *name)
{
	return emit_string(PERFMARK_KIND_END, 0, name);
}

MARKER_CALL int perf_marker_label(const char *key, const char *text)
{
	size_t key_len;

	if (!listening())
		return 0;
	if (!key)
		return -EINVAL;

	/* The key and its '=' must be clear of the 3 bytes that a cut can take back. */
	key_len = text_length(key);
	return key_len > PERFMARK_TEXT_MAX - 4 ? -E2BIG : emit_label(key, key_len, text);
}

MARKER_CALL int perf_marker_label_u64(const char *key, uint64_t value)
{
	if (!listening())
		return 0;
	return key ? emit(PERFMARK_KIND_LABEL_U64, value, key, text_length(key)) : -EINVAL;
}

MARKER_CALL int perf_marker_span(const char *name, uint64_t value, uint64_t start_ns,
				 uint64_t end_ns)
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

MARKER_CALL int perf_marker_async_begin(const char *name, uint64_t id)
{
	return emit_async(PERFMARK_KIND_ASYNC_BEGIN, id, name);
}

MARKER_CALL int perf_marker_async_end(const char *name, uint64_t id)
{
	return emit_async(PERFMARK_KIND_ASYNC_END, id, name);
}

MARKER_CALL uint64_t perf_marker_context(uint64_t id)
{
	const uint64_t last = perf_marker_context_id;

	perf_marker_context_id = id;
	emit_string(PERFMARK_KIND_CONTEXT, id, NULL);
	return last;
}
