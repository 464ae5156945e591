// SPDX-License-Identifier: GPL-2.0
#include <tracy/Tracy.hpp>

#include "cost.h"

/* A message has no value, so Tracy gets only the text. */
DEFINE_CALL(marker, TracyMessage(TEXT, TEXT_LEN))

int main(int argc, char **argv)
{
	static const struct call calls[] = { { "marker", marker }, {} };

	return cost_main(argc, argv, calls);
}
