// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/diagnostic.h"
#include "cmd/progress_line.h"

#define FIRST_DELAY_NS (500 * NSEC_PER_MSEC)
#define INTERVAL_NS (100 * NSEC_PER_MSEC)

static uint64_t due;
static unsigned int pass;
static int shown; /* columns */

void progress_line_clear(void)
{
	if (shown)
		fprintf(stderr, "\r%*s\r", shown, "");
	shown = 0;
}

static void show(uint64_t done, uint64_t size)
{
	const uint64_t now = clock_read(CLOCK_MONOTONIC);

	pass += !done;
	if (done == size) {
		progress_line_clear();
	} else if (now >= due) {
		due = now + INTERVAL_NS;
		shown = fprintf(stderr, "\rmarkrec: reading, pass %u: %2.0f%%", pass,
				99.0 * (double)done / (double)size);
	}
}

void progress_line_start(bool results_stream)
{
	/* Results in a pipe may reach the terminal too, through a pager. */
	const bool results_show = isatty(STDOUT_FILENO) || lseek(STDOUT_FILENO, 0, SEEK_CUR) < 0;

	due = clock_read(CLOCK_MONOTONIC) + FIRST_DELAY_NS;
	if (isatty(STDERR_FILENO) && !(results_stream && results_show))
		progress_set_callback(show);
}
