// SPDX-License-Identifier: GPL-2.0
#include <sys/sdt.h>

#include "cost.h"

DEFINE_CALL(marker, STAP_PROBE2(bench, marker, i, (const char *)TEXT))

int main(int argc, char **argv)
{
	static const struct call calls[] = { { "marker", marker }, {} };

	return cost_main(argc, argv, calls);
}
