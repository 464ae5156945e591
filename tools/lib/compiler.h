/* SPDX-License-Identifier: MIT */
#ifndef PERFMARK_LIB_COMPILER_H
#define PERFMARK_LIB_COMPILER_H

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))
#define HIDDEN __attribute__((visibility("hidden")))
#define VPRINTF(format_at) __attribute__((format(printf, format_at, 0)))

/* Any other TLS model may call malloc() at a thread's first use. */
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define signal_fence() __atomic_signal_fence(__ATOMIC_SEQ_CST)

/* A prefetch cannot fault. On x86 the builtin would only prefetch for reading. */
ALWAYS_INLINE void prefetch_for_writing(const char *at)
{
#ifdef __x86_64__
	__asm__("prefetchw %0" : : "m"(*at));
#else
	__builtin_prefetch(at, 1);
#endif
}

#endif
