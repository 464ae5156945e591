/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MARKREC_BASE_CLOCK_H
#define MARKREC_BASE_CLOCK_H

#include "proto/clock.h"

#define NSEC_PER_USEC UINT64_C(1000)
#define NSEC_PER_MSEC UINT64_C(1000000)
#define NSEC_PER_SEC UINT64_C(1000000000)

/* The time that the kernel would put on a record now: CLOCK_MONOTONIC outside time namespaces. */
uint64_t clock_perf_now(void);

/* What CLOCK_REALTIME is ahead of that, modulo 2^64. Only setting the clock or a suspend changes it. */
uint64_t clock_wall_offset(void);

#endif
