// SPDX-License-Identifier: GPL-2.0
#include <perfmark.h>

#include "cost.h"

DEFINE_CALL(marker, perf_marker(i, TEXT))
DEFINE_CALL(formatted, perf_marker_printf("request %d from %s", (int)i, address))
DEFINE_CALL(took, perf_marker_printf("took %.2f ms, %5d rows", (double)i * 0.01, (int)i))

int main(int argc, char **argv)
{
	static const struct call calls[] = {
		{ "marker", marker }, { "printf", formatted }, { "took", took }, {}
	};

	return cost_main(argc, argv, calls);
}
