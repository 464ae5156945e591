// SPDX-License-Identifier: GPL-2.0
#include <lttng/tracef.h>

#include "lttng-provider.h"
#include "cost.h"

DEFINE_CALL(marker, lttng_ust_tracepoint(bench, marker, i, TEXT))
DEFINE_CALL(formatted, lttng_ust_tracef("request %d from %s", (int)i, address))

int main(int argc, char **argv)
{
	static const struct call calls[] = { { "marker", marker }, { "printf", formatted }, {} };

	return cost_main(argc, argv, calls);
}
