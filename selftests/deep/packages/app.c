// SPDX-License-Identifier: GPL-2.0
/* A user's first program. */
#include <perfmark.h>

int main(void)
{
	for (int id = 0; id < 42; id++) {
		perf_marker_begin("request", id);
		perf_marker_end("request");
	}
	return 0;
}
