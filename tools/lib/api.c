// SPDX-License-Identifier: MIT
/* The public calls: each turns its arguments into a marker. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#define PERFMARK_BUILDING_LIBRARY
#include "perfmark.h"

#include "device.h"

#define CALLER ((uintptr_t)__builtin_return_address(0))

/* One byte more than fits, which shows that text is too long and whether the cut splits a character. */
#define TEXT_SCAN (PERFMARK_TEXT_MAX + 1)

/* Sends the first call past the inline check, to set things up. */
static const uint32_t not_set_up = 1;

const uint32_t *perf_marker_listeners = &not_set_up;
__thread uint64_t perf_marker_context_id;

static __thread uint32_t last_seq __attribute__((tls_model("initial-exec")));

static bool listening(void)
{
	const uint32_t *word = __atomic_load_n(&perf_marker_listeners, __ATOMIC_ACQUIRE);

	if (word == &not_set_up) {
		word = perfmark_device_listeners();
		__atomic_store_n(&perf_marker_listeners, word, __ATOMIC_RELEASE);
	}
	return __atomic_load_n(word, __ATOMIC_RELAXED);
}

static size_t text_length(const char *text)
{
	return text ? strnlen(text, TEXT_SCAN) : 0;
}

/* Returns where to cut text that is too long. Bytes that are not UTF-8 are cut at the limit. */
static size_t text_cut(const char *text)
{
	for (size_t len = PERFMARK_TEXT_MAX; len > PERFMARK_TEXT_MAX - 4; len--)
		if ((text[len] & 0xc0) != 0x80)
			return len;
	return PERFMARK_TEXT_MAX;
}

static int submit(struct perfmark_marker *marker, const char *text, size_t len)
{
	if (len > PERFMARK_TEXT_MAX) {
		len = text_cut(text);
		marker->flags |= PERFMARK_FLAG_TRUNCATED;
	}
	marker->size = sizeof(*marker);
	marker->text = (uintptr_t)text;
	marker->text_len = (uint32_t)len;
	marker->seq = __atomic_add_fetch(&last_seq, 1, __ATOMIC_RELAXED);
	return perfmark_device_emit(marker);
}

static int emit(enum perfmark_kind kind, uint64_t value, const char *text, size_t len,
		uintptr_t caller)
{
	struct perfmark_marker marker = { .kind = kind, .value = value, .caller = caller };

	return submit(&marker, text, len);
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

static PERF_MARKER_FORMAT_(0) int emit_formatted(const char *fmt, va_list args, uintptr_t caller)
{
	char text[TEXT_SCAN + 1];
	int saved_errno, len;

	if (!listening())
		return 0;
	if (!fmt)
		return -EINVAL;

	saved_errno = errno;
	len = vsnprintf(text, sizeof(text), fmt, args);
	if (len < 0)
		len = -errno;
	errno = saved_errno;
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
	va_list args;
	int err;

	va_start(args, fmt);
	err = emit_formatted(fmt, args, CALLER);
	va_end(args);
	return err;
}

int perf_marker_vprintf(const char *fmt, va_list args)
{
	return emit_formatted(fmt, args, CALLER);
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
	return start_ns <= end_ns ? submit(&marker, name, text_length(name)) : -EINVAL;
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
