// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/diagnostic.h"
#include "cmd/record_pipe.h"

/* Sharing a character device, such as /dev/null, does no harm. */
static bool is_standard_output(int fd)
{
	struct stat ours, other;

	return !fstat(STDOUT_FILENO, &ours) && !fstat(fd, &other) && !S_ISCHR(ours.st_mode) &&
	       ours.st_dev == other.st_dev && ours.st_ino == other.st_ino;
}

static bool acknowledges_there(const char *control)
{
	const char *comma =
		control && g_str_has_prefix(control, "fd:") ? strchr(control, ',') : NULL;

	return comma && comma[1] && is_standard_output((int)strtol(comma + 1, NULL, 10));
}

static int refuse(const char *why, const char *remedy)
{
	note("cannot record to standard output: %s", why);
	suggest("%s", remedy);
	return -EINVAL;
}

int record_pipe_check(const struct record_options *options)
{
	if (options->live)
		return refuse("--live prints there too", "-o FILE");
	if (options->keep.flight.size)
		return refuse("--flight writes a file for each snapshot", "-o FILE");
	if (isatty(STDOUT_FILENO))
		return refuse("it is a terminal",
			      "markrec -o - -- COMMAND | markrec report -i -, or -o FILE");
	if (is_standard_output(STDERR_FILENO))
		return refuse("standard error goes there too, and messages would damage it",
			      "the same without 2>&1");
	if (acknowledges_there(options->control))
		return refuse("--control sends its acknowledgements there too",
			      "another descriptor for them");
	return 0;
}
