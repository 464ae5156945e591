/* SPDX-License-Identifier: MIT */
#ifndef PERFMARK_LIB_CPU_H
#define PERFMARK_LIB_CPU_H

#include <sched.h>
#include <stdint.h>
#if __has_include(<sys/rseq.h>)
#include <sys/rseq.h>
#endif

#include "compiler.h"

static const int32_t unknown_cpu = -1;

/* Where this thread finds what sched_getcpu() gives. That is negative if libc has no rseq area. */
ALWAYS_INLINE const int32_t *rseq_cpu(void)
{
#ifdef RSEQ_SIG
	const struct rseq *area =
		(const void *)((char *)__builtin_thread_pointer() + __rseq_offset);

	return (const int32_t *)&area->cpu_id;
#else
	return &unknown_cpu;
#endif
}

ALWAYS_INLINE uint16_t current_cpu(void)
{
	const int32_t cpu = __atomic_load_n(rseq_cpu(), __ATOMIC_RELAXED);

	return (uint16_t)(unlikely(cpu < 0) ? sched_getcpu() : cpu);
}

#endif
