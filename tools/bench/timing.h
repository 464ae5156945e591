/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BENCH_TIMING_H
#define BENCH_TIMING_H

#include <stdint.h>
#include <time.h>

/* With a u64, this is the marker that every tracer is given. */
#define TEXT "request begin"
#define TEXT_LEN (sizeof(TEXT) - 1)

static inline uint64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

#endif
