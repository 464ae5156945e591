// SPDX-License-Identifier: MIT
/* The public calls: each turns its arguments into a marker. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "dispatch.h"
#include "format.h"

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
	perfmark_transports_update();
}

static size_t text_length(const char *text)
{
	return text ? strnlen(text, TEXT_SCAN) : 0;
}

/* For every kind but a span. */
ALWAYS_INLINE int emit_inline(uint8_t kind, uint64_t value, const char *text, size_t len,
			      uintptr_t caller)
{
	if (kind == PERFMARK_KIND_SPAN)
		__builtin_unreachable();
	return submit((struct perfmark_marker){ .kind = kind, .value = value, .caller = caller },
		      text, len);
}

static int emit(uint8_t kind, uint64_t value, const char *text, size_t len, uintptr_t caller)
{
	return emit_inline(kind, value, text, len, caller);
}

static int emit_string(enum perfmark_kind kind, uint64_t value, const char *text, uintptr_t caller)
{
	return listening() ? emit_inline(kind, value, text, text_length(text), caller) : 0;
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

/* The arguments come twice, since the attempt at simple formatting consumes a va_list. */
static VPRINTF(1) int emit_formatted(const char *fmt, va_list *args, va_list again,
				     uintptr_t caller)
{
	char text[TEXT_SCAN + 1];
	int len;

	if (!listening())
		return 0;
	if (!fmt)
		return -EINVAL;

	len = perfmark_format_simple(text, sizeof(text), fmt, args);
	if (len < 0)
		len = format_fully(text, sizeof(text), fmt, again);
	return len < 0 ? len : emit(PERFMARK_KIND_MARK, 0, text, (size_t)len, caller);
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
	va_list args, again;
	int err;

	/* A va_copy() here would load what va_start() has only just stored in pieces, and stall. */
	va_start(args, fmt);
	va_start(again, fmt);
	err = emit_formatted(fmt, &args, again, CALLER);
	va_end(again);
	va_end(args);
	return err;
}

int perf_marker_vprintf(const char *fmt, va_list args)
{
	va_list copy;
	int err;

	va_copy(copy, args);
	err = emit_formatted(fmt, &copy, args, CALLER);
	va_end(copy);
	return err;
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
