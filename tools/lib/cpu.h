/* SPDX-License-Identifier: MIT */
#ifndef PERFMARK_LIB_CPU_H
#define PERFMARK_LIB_CPU_H

#include <sched.h>
#include <stdint.h>
#if __has_include(<sys/rseq.h>)
#include <sys/rseq.h>
#endif

#include "compiler.h"

/* What sched_getcpu() does, without the call. */
ALWAYS_INLINE uint16_t current_cpu(void)
{
#ifdef RSEQ_SIG
	const struct rseq *area =
		(const void *)((char *)__builtin_thread_pointer() + __rseq_offset);
	const int32_t cpu = (int32_t)__atomic_load_n(&area->cpu_id, __ATOMIC_RELAXED);

	if (!unlikely(cpu < 0))
		return (uint16_t)cpu;
#endif
	return (uint16_t)sched_getcpu();
}

#endif
