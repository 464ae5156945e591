/* SPDX-License-Identifier: GPL-2.0 */
/* Checks markers' timestamps. "$SELF brackets SECONDS" reads the clock before and after each. */
#ifndef SELFTESTS_BRACKETS_H
#define SELFTESTS_BRACKETS_H

#include <perfmark.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "harness/scenario.h"
#include "harness/stream.h"

#define TOLERANCE_NS 1000
#define PAIRS_A_SECOND 20

/* Each marker's value is the time just before it, and the next one's the time just after. */
SCENARIO(brackets)
{
	for (int i = 0; i < atoi(argument) * PAIRS_A_SECOND; i++) {
		const uint64_t before = monotonic_ns();

		perf_marker(before, "before");
		perf_marker(monotonic_ns(), "after");
		perf_marker_span("span", 0, before, before);
		cpu_hop(i);
		usleep(1000000 / PAIRS_A_SECOND);
	}
}

/* Counts the markers whose time is right. The program's clock is "ahead" ns ahead of perf's. */
static inline unsigned int count_bracketed(struct stream stream, uint64_t ahead)
{
	unsigned int count = 0;

	for (const struct entry *entry = stream.entries; entry < stream.entries + stream.count;
	     entry += 3) {
		const uint64_t before = entry[0].value - ahead, after = entry[1].value - ahead;
		char *start = g_strdup_printf("start=%lu.%09lu ", before / 1000000000,
					      before % 1000000000);

		if (entry->time + TOLERANCE_NS >= before && entry->time <= after + TOLERANCE_NS &&
		    strstr(entry[2].text, start))
			count++;
		else
			fprintf(stderr, "# %lu is not in %lu..%lu, or: %s\n", entry->time, before,
				after, entry[2].text);
	}
	return count;
}

#endif
