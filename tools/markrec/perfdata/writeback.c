// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>

#include "perfdata/writeback.h"

#define STEP (8 << 20)

/* The start stays cached, so that a recording of ordinary size is read back at once. */
#define FIRST_STEP 4

/* Errors do not matter here: the pages then simply stay. Waiting would take the error from close(). */
static void write_step(void *number, void *context)
{
	const struct writeback *writeback = context;
	const off_t offset = (off_t)GPOINTER_TO_SIZE(number) * STEP;

	sync_file_range(writeback->fd, offset, STEP, SYNC_FILE_RANGE_WRITE);
	if (GPOINTER_TO_SIZE(number) > FIRST_STEP)
		posix_fadvise(writeback->fd, (off_t)FIRST_STEP * STEP,
			      offset - (off_t)FIRST_STEP * STEP, POSIX_FADV_DONTNEED);
}

void writeback_advance(struct writeback *writeback, uint64_t offset)
{
	for (; writeback->queued_until + STEP <= offset; writeback->queued_until += STEP) {
		const size_t number = writeback->queued_until / STEP;

		if (number == FIRST_STEP)
			writeback->pool = g_thread_pool_new(write_step, writeback, 1, TRUE, NULL);
		if (writeback->pool)
			g_thread_pool_push(writeback->pool, GSIZE_TO_POINTER(number), NULL);
	}
}

void writeback_stop(struct writeback *writeback)
{
	if (writeback->pool)
		g_thread_pool_free(g_steal_pointer(&writeback->pool), TRUE, TRUE);
}
