// SPDX-License-Identifier: GPL-2.0
#include "base/progress.h"

static progress_fn current_watcher;

void progress_set_callback(progress_fn watcher)
{
	current_watcher = watcher;
}

void progress_report(uint64_t done, uint64_t size)
{
	if (current_watcher)
		current_watcher(done, size);
}
