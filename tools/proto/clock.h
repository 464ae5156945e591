/* SPDX-License-Identifier: MIT */
#ifndef PERFMARK_PROTO_CLOCK_H
#define PERFMARK_PROTO_CLOCK_H

#include <stdint.h>
#include <time.h>

/* In nanoseconds. */
static inline uint64_t clock_read(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

#endif
