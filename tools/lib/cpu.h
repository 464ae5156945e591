/* SPDX-License-Identifier: MIT */
#ifndef PERFMARK_LIB_CPU_H
#define PERFMARK_LIB_CPU_H

#include <sched.h>
#include <stdint.h>
#if __has_include(<sys/rseq.h>)
#include <sys/rseq.h>
#endif

#include "compiler.h"

/* What sched_getcpu() gives, without the call. It is negative if libc has no rseq area. */
ALWAYS_INLINE int32_t rseq_cpu(void)
{
#ifdef RSEQ_SIG
	const struct rseq *area =
		(const void *)((char *)__builtin_thread_pointer() + __rseq_offset);

	return (int32_t)__atomic_load_n(&area->cpu_id, __ATOMIC_RELAXED);
#else
	return -1;
#endif
}

ALWAYS_INLINE uint16_t current_cpu(void)
{
	const int32_t cpu = rseq_cpu();

	return (uint16_t)(unlikely(cpu < 0) ? sched_getcpu() : cpu);
}

#endif
