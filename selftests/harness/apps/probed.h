/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SELFTESTS_PROBED_H
#define SELFTESTS_PROBED_H

#include <perfmark.h>

/* The compiler must leave such a function whole, and its arguments as they are. */
#define PROBED __attribute__((noipa))

/* The asm keeps the call from being a tail call. */
#define mark(text)                      \
	do {                            \
		perf_marker(0, (text)); \
		__asm__ volatile("");   \
	} while (0)

#ifdef __cplusplus
extern "C" {
#endif

/* These are in libprobed.so. */
int library_entry(void);
void catch_thrown(bool throws);

#ifdef __cplusplus
}
#endif

/* In assembly, in probed.c. */
int count_down(long number);
void hop(void);

#endif
