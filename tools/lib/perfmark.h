/* SPDX-License-Identifier: MIT */
/*
 * libperfmark: put a program's own markers into a profile. Link with -lperfmark.
 *
 * Calls return 0, also when nobody listens, or a negative errno. The calls need no set-up, leave
 * errno alone, print nothing, start no thread and raise no signal. All but the printf pair are
 * async-signal-safe. Text beyond 3,840 bytes is cut between characters and flagged as truncated.
 *
 * While nobody listens a call is an inline check, though its arguments are still evaluated.
 * -DPERFMARK_DISABLE removes the check too, and the need to link.
 */
#ifndef PERFMARK_H
#define PERFMARK_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PERF_MARKER_FORMAT_(first) __attribute__((format(printf, 1, first)))
#if __has_attribute(noplt)
#define PERF_MARKER_DIRECT_ __attribute__((noplt))
#else
#define PERF_MARKER_DIRECT_
#endif

#pragma GCC visibility push(default)

/* Whether a marker could be recorded now. Use it to skip work that only a marker needs. */
bool perf_marker_enabled(void);

/* A point in time. The text may be NULL; perf_marker_write() takes any bytes. */
int perf_marker_printf(const char *fmt, ...) PERF_MARKER_FORMAT_(2) PERF_MARKER_DIRECT_;
int perf_marker_vprintf(const char *fmt, va_list args) PERF_MARKER_FORMAT_(0);
int perf_marker(uint64_t value, const char *text);
int perf_marker_write(uint64_t value, const char *text, size_t len);

/* A level that rises and falls, such as a queue's depth or the bytes in use. */
int perf_marker_gauge(const char *name, int64_t value);

/* Spans nest on a thread. */
int perf_marker_begin(const char *name, uint64_t value);
int perf_marker_end(const char *name);

/* Begins a span here and ends it with the enclosing block, which the name must outlive. */
#define PERF_MARKER_SCOPE(name, value)                                       \
	const char *const PERF_MARKER_JOIN_(perf_marker_scope_, __COUNTER__) \
		__attribute__((cleanup(perf_marker_scope_end_), unused)) =   \
			perf_marker_scope_begin_(name, value)

/* A label goes on the thread's innermost open span or, without one, on its context's async span. */
int perf_marker_label(const char *key, const char *text);
int perf_marker_label_u64(const char *key, uint64_t value);

/* A complete span, reported after the fact, such as a queue wait. Times are on CLOCK_MONOTONIC. */
int perf_marker_span(const char *name, uint64_t value, uint64_t start_ns, uint64_t end_ns);

/* A span that may end on another thread. Its id is not 0, and is unique in the process. */
int perf_marker_async_begin(const char *name, uint64_t id);
int perf_marker_async_end(const char *name, uint64_t id);

/* This thread now works for that async span (0: none). Returns the previous context's id. */
uint64_t perf_marker_context(uint64_t id);

/*
 * The rest is the inline check. Programs must not use a name that ends in an underscore, nor these
 * two variables.
 */
extern const uint32_t *perf_marker_listeners;
extern __thread uint64_t perf_marker_context_id __attribute__((tls_model("initial-exec")));
int perf_marker_short_(const char *text, size_t len, uint64_t value,
		       unsigned int kind) PERF_MARKER_DIRECT_;

#pragma GCC visibility pop

#ifdef PERFMARK_DISABLE
#define PERF_MARKER_WANTED_ 0
#else
#define PERF_MARKER_WORD_ __atomic_load_n(&perf_marker_listeners, __ATOMIC_RELAXED)
#define PERF_MARKER_WANTED_ \
	__builtin_expect(__atomic_load_n(PERF_MARKER_WORD_, __ATOMIC_RELAXED) != 0, 0)
#endif

#define PERF_MARKER_INLINE_ static inline __attribute__((always_inline, unused))
#define PERF_MARKER_IF_WANTED_(call) (PERF_MARKER_WANTED_ ? perf_marker_result_(call) : 0)
#define PERF_MARKER_PASTE_(a, b) a##b
#define PERF_MARKER_JOIN_(a, b) PERF_MARKER_PASTE_(a, b)

/* Prevents a tail call, so that the library's return address lies in the function that marks. */
PERF_MARKER_INLINE_ int perf_marker_result_(int result)
{
	__asm__ __volatile__("");
	return result;
}

/* Measuring a text is a quarter of a marker's work, and the compiler knows a literal's length. */
PERF_MARKER_INLINE_ bool perf_marker_is_short_(const char *text)
{
	const size_t len = text && __builtin_constant_p(*text) ? __builtin_strlen(text) : 33;

	return __builtin_constant_p(len) && len <= 32;
}

#define PERF_MARKER_TEXT_(kind, value, text, call)                                      \
	PERF_MARKER_IF_WANTED_(                                                         \
		perf_marker_is_short_(text) ?                                           \
			perf_marker_short_(text, __builtin_strlen(text), value, kind) : \
			(call))

/* The first kinds of <linux/perfmark.h>. */
enum {
	PERF_MARKER_MARK_,
	PERF_MARKER_BEGIN_,
	PERF_MARKER_END_,
	PERF_MARKER_GAUGE_
};

static inline __attribute__((unused)) int perf_marker_discard_(const char *fmt, ...)
{
	(void)fmt;
	return 0;
}

PERF_MARKER_INLINE_ bool perf_marker_enabled_(void)
{
	return PERF_MARKER_WANTED_ && perf_marker_enabled();
}

PERF_MARKER_INLINE_ PERF_MARKER_FORMAT_(0) int perf_marker_vprintf_(const char *fmt, va_list args)
{
	return PERF_MARKER_IF_WANTED_(perf_marker_vprintf(fmt, args));
}

PERF_MARKER_INLINE_ int perf_marker_(uint64_t value, const char *text)
{
	return PERF_MARKER_TEXT_(PERF_MARKER_MARK_, value, text, perf_marker(value, text));
}

PERF_MARKER_INLINE_ int perf_marker_write_(uint64_t value, const char *text, size_t len)
{
	return PERF_MARKER_IF_WANTED_(perf_marker_write(value, text, len));
}

PERF_MARKER_INLINE_ int perf_marker_gauge_(const char *name, int64_t value)
{
	return PERF_MARKER_TEXT_(PERF_MARKER_GAUGE_, (uint64_t)value, name,
				 perf_marker_gauge(name, value));
}

PERF_MARKER_INLINE_ int perf_marker_begin_(const char *name, uint64_t value)
{
	return PERF_MARKER_TEXT_(PERF_MARKER_BEGIN_, value, name, perf_marker_begin(name, value));
}

PERF_MARKER_INLINE_ int perf_marker_end_(const char *name)
{
	return PERF_MARKER_TEXT_(PERF_MARKER_END_, 0, name, perf_marker_end(name));
}

PERF_MARKER_INLINE_ const char *perf_marker_scope_begin_(const char *name, uint64_t value)
{
	perf_marker_begin_(name, value);
	return name;
}

PERF_MARKER_INLINE_ void perf_marker_scope_end_(const char *const *name)
{
	perf_marker_end_(*name);
}

PERF_MARKER_INLINE_ int perf_marker_label_(const char *key, const char *text)
{
	return PERF_MARKER_IF_WANTED_(perf_marker_label(key, text));
}

PERF_MARKER_INLINE_ int perf_marker_label_u64_(const char *key, uint64_t value)
{
	return PERF_MARKER_IF_WANTED_(perf_marker_label_u64(key, value));
}

PERF_MARKER_INLINE_ int perf_marker_span_(const char *name, uint64_t value, uint64_t start_ns,
					  uint64_t end_ns)
{
	return PERF_MARKER_IF_WANTED_(perf_marker_span(name, value, start_ns, end_ns));
}

PERF_MARKER_INLINE_ int perf_marker_async_begin_(const char *name, uint64_t id)
{
	return PERF_MARKER_IF_WANTED_(perf_marker_async_begin(name, id));
}

PERF_MARKER_INLINE_ int perf_marker_async_end_(const char *name, uint64_t id)
{
	return PERF_MARKER_IF_WANTED_(perf_marker_async_end(name, id));
}

/* The id is kept while nobody listens too, since a recording may start at any time. */
PERF_MARKER_INLINE_ uint64_t perf_marker_context_(uint64_t id)
{
#ifdef PERFMARK_DISABLE
	(void)id;
	return 0;
#else
	const uint64_t last = perf_marker_context_id;

	if (PERF_MARKER_WANTED_) {
		perf_marker_context(id);
		perf_marker_result_(0);
	} else {
		perf_marker_context_id = id;
	}
	return last;
#endif
}

/* Without parentheses after it, each name is still the library's function. */
#ifndef PERFMARK_BUILDING_LIBRARY
#define perf_marker_enabled() perf_marker_enabled_()
#define perf_marker_printf(...)                                                     \
	perf_marker_result_(PERF_MARKER_WANTED_ ? perf_marker_printf(__VA_ARGS__) : \
						  perf_marker_discard_(__VA_ARGS__))
#define perf_marker_vprintf(...) perf_marker_vprintf_(__VA_ARGS__)
#define perf_marker(...) perf_marker_(__VA_ARGS__)
#define perf_marker_write(...) perf_marker_write_(__VA_ARGS__)
#define perf_marker_gauge(...) perf_marker_gauge_(__VA_ARGS__)
#define perf_marker_begin(...) perf_marker_begin_(__VA_ARGS__)
#define perf_marker_end(...) perf_marker_end_(__VA_ARGS__)
#define perf_marker_label(...) perf_marker_label_(__VA_ARGS__)
#define perf_marker_label_u64(...) perf_marker_label_u64_(__VA_ARGS__)
#define perf_marker_span(...) perf_marker_span_(__VA_ARGS__)
#define perf_marker_async_begin(...) perf_marker_async_begin_(__VA_ARGS__)
#define perf_marker_async_end(...) perf_marker_async_end_(__VA_ARGS__)
#define perf_marker_context(...) perf_marker_context_(__VA_ARGS__)
#endif

#ifdef __cplusplus
}
#endif

#endif
