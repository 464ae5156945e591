/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SELFTESTS_REQUIRE_H
#define SELFTESTS_REQUIRE_H

#include <stdio.h>
#include <stdlib.h>

/* An assertion for helpers, threads and child processes, where the harness loses a failed EXPECT. */
#define REQUIRE(condition)                                                                       \
	do {                                                                                     \
		if (!(condition)) {                                                              \
			fprintf(stderr, "# %s:%d: failed: %s (errno: %m)\n", __FILE__, __LINE__, \
				#condition);                                                     \
			abort();                                                                 \
		}                                                                                \
	} while (0)

#endif
