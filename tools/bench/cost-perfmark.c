// SPDX-License-Identifier: GPL-2.0
#include <perfmark.h>

#include "cost.h"

DEFINE_CALL(marker, perf_marker(i, TEXT))
DEFINE_CALL(formatted, perf_marker_printf("request %d from %s", (int)i, "10.0.0.1"))

int main(int argc, char **argv)
{
	static const struct call calls[] = { { "marker", marker }, { "printf", formatted }, {} };

	return cost_main(argc, argv, calls);
}
