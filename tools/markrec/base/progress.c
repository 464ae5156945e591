// SPDX-License-Identifier: GPL-2.0
#include "base/progress.h"

static progress_fn progress_callback;

void progress_set_callback(progress_fn callback)
{
	progress_callback = callback;
}

void progress_report(uint64_t done, uint64_t size)
{
	if (progress_callback)
		progress_callback(done, size);
}
