// SPDX-License-Identifier: GPL-2.0
#include <errno.h>

#include "base/diagnostic.h"
#include "cmd/progress_line.h"
#include "cmd/results.h"

#define OUTPUT_BATCH (64 << 10)

void results_open(struct sink *sink, int fd)
{
	sink_init(sink, fd, OUTPUT_BATCH);
}

int results_close(struct sink *sink, int err)
{
	const int failure = sink_flush(sink);

	progress_line_clear();
	sink_release(sink);
	if (failure == -EPIPE)
		return err == failure ? 0 : err;
	return failure ? fail(failure, "cannot write the output: %s", g_strerror(-failure)) : err;
}
