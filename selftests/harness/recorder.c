// SPDX-License-Identifier: GPL-2.0
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "proto/ring.h"
#include "harness/recorder.h"
#include "harness/require.h"
#include "harness/shell.h"

static char *process_file(pid_t pid, const char *name)
{
	char *text;

	REQUIRE(g_file_get_contents(g_strdup_printf("/proc/%d/%s", pid, name), &text, NULL, NULL));
	return text;
}

void recorder_stop(void)
{
	REQUIRE(!kill(getppid(), SIGSTOP));
	while (!strstr(process_file(getppid(), "stat"), ") T "))
		usleep(1000);
}

void recorder_continue(void)
{
	REQUIRE(!kill(getppid(), SIGCONT));
}

unsigned int rings_mapped(pid_t pid)
{
	return count_of(process_file(pid, "maps"), RING_MEMFD_NAME);
}

void *own_ring(size_t *size)
{
	char *start = NULL, *end = NULL;

	lines_for_each(line, process_file(getpid(), "maps"))
		if (!start && strstr(*line, RING_MEMFD_NAME))
			REQUIRE(sscanf(*line, "%p-%p", &start, &end) == 2);
	REQUIRE(start);
	*size = end - start;
	return start;
}
