// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/diagnostic.h"
#include "cmd/cmd.h"
#include "cmd/progress_line.h"
#include "perfdata/format.h"

#define OUTPUT_BATCH (64 << 10)

/* To record, -o names the recording, so a user may give one here by mistake. */
static bool holds_recording(const char *path)
{
	const int fd =
		g_file_test(path, G_FILE_TEST_IS_REGULAR) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	uint64_t magic = 0;

	if (fd < 0)
		return false;
	if (read(fd, &magic, sizeof(magic)) < 0)
		magic = 0;
	close(fd);
	return magic == FILE_MAGIC;
}

int results_create(const char *path)
{
	int fd;

	if (!path)
		return STDOUT_FILENO;
	if (holds_recording(path))
		return fail(-EEXIST, "will not write over %s: it is a recording", path);

	fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
	return fd < 0 ? fail(-errno, "cannot write %s: %m", path) : fd;
}

int results_finish(int fd, const char *path, int err)
{
	if (path && fd >= 0 && close(fd) && !err)
		return fail(-errno, "cannot write %s: %m", path);
	return err;
}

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
