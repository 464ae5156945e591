// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>

#include "cost.h"

static int fd;

static void write_marker(void)
{
	if (write(fd, TEXT, TEXT_LEN) != TEXT_LEN)
		abort();
}

/* trace_marker has no value, so it gets only the text. */
DEFINE_CALL(marker, write_marker())

int main(int argc, char **argv)
{
	static const struct call calls[] = { { "marker", marker }, {} };

	fd = open("/sys/kernel/tracing/trace_marker", O_WRONLY);
	return cost_main(argc, argv, calls);
}
