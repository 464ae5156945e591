/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SELFTESTS_SPIN_H
#define SELFTESTS_SPIN_H

#include <stdint.h>
#include <time.h>

static inline uint64_t thread_time_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * UINT64_C(1000000) + now.tv_nsec / 1000;
}

/* Defines a function that is busy for that long, so that it gets as many samples on any machine. */
#define DEFINE_SPIN(name)                                            \
	void name(unsigned int us);                                  \
	void __attribute__((noinline, no_icf)) name(unsigned int us) \
	{                                                            \
		const uint64_t end = thread_time_us() + us;          \
		while (thread_time_us() < end)                       \
			for (int i = 0; i < 50000; i++)              \
				__asm__ __volatile__("");            \
	}

#endif
