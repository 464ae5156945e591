// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/diagnostic.h"
#include "perfdata/block.h"
#include "perfdata/spool.h"

static int refuse_temporary(const char *name)
{
	note("cannot copy %s into %s: %m", name, g_get_tmp_dir());
	suggest("a TMPDIR with room for it");
	return -EIO;
}

static FILE *temporary_open(void)
{
	const int fd = open(g_get_tmp_dir(), O_RDWR | O_TMPFILE | O_CLOEXEC, 0600);

	return fd < 0 ? NULL : fdopen(fd, "w+");
}

/* Makes fd refer to the temporary file, and gives that file's size. */
static int temporary_finish(FILE *temporary, int fd, const char *name, uint64_t *size)
{
	const bool failed = fflush(temporary) || ferror(temporary) ||
			    dup3(fileno(temporary), fd, O_CLOEXEC) < 0;
	const int err = failed ? refuse_temporary(name) : 0;

	*size = (uint64_t)ftello(temporary);
	fclose(temporary);
	return err;
}

int spool_copy(int fd, const char *name, uint64_t *size)
{
	g_autofree char *buffer = g_malloc(RECORD_SIZE_LIMIT);
	FILE *copy = temporary_open();
	ssize_t count = 0;
	int err;

	if (!copy)
		return refuse_temporary(name);

	while (!ferror(copy) &&
	       (count = TEMP_FAILURE_RETRY(read(fd, buffer, RECORD_SIZE_LIMIT))) > 0) {
		/* Stop early unless the input starts as perf.data does: it might never end. */
		const bool is_perf_data = ftello(copy) || buffer[0] == 'P';

		fwrite(buffer, 1, (size_t)count, copy);
		if (!is_perf_data)
			break;
	}
	err = count < 0 ? fail(-errno, "cannot read %s: %m", name) : 0;
	return temporary_finish(copy, fd, name, size) ?: err;
}
