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

/* A thread's clock runs on while its virtual CPU does not, and nothing is sampled in such a leap. */
static inline uint64_t spin_time_since(uint64_t *last)
{
	const uint64_t longest_us = 10000, before = *last;

	*last = thread_time_us();
	return *last - before < longest_us ? *last - before : longest_us;
}

/* Is busy for that long, so that it gets as many samples on any machine. */
#define SPIN(us, turns)                                                                 \
	do {                                                                            \
		uint64_t last = thread_time_us();                                       \
		for (uint64_t spent = 0; spent < (us); spent += spin_time_since(&last)) \
			for (int i = 0; i < (turns); i++)                               \
				__asm__ __volatile__("");                               \
	} while (0)

#define DEFINE_SPIN(name)                                            \
	void name(unsigned int us);                                  \
	void __attribute__((noinline, no_icf)) name(unsigned int us) \
	{                                                            \
		SPIN(us, 50000);                                     \
	}

#endif
