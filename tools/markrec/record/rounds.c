// SPDX-License-Identifier: GPL-2.0
#include "base/clock.h"
#include "record/rounds.h"

/*
 * Readers hold two rounds in memory, and put a record in order if it is less than one round late.
 * In the kernel's rings, only a CPU that stalls between stamping a record and publishing it makes
 * a record late at all.
 */
#define ROUND_NS (200 * NSEC_PER_MSEC)
#define ROUND_BYTES (8 << 20)

int rounds_update(struct rounds *rounds, struct writer *writer, uint64_t watermark)
{
	int err = writer_flush(writer);
	const uint64_t size = writer_data(writer).size - rounds->offset, now = clock_perf_now();

	if (err || (now - rounds->started < ROUND_NS && size < ROUND_BYTES) ||
	    watermark < rounds->started)
		return err;

	/* One empty round releases the last records to a live reader. More would only fill the file. */
	rounds->started = now;
	rounds->empty = size ? 0 : rounds->empty + 1;
	if (rounds->empty > 1)
		return 0;

	writer_end_round(writer);
	err = writer_flush(writer);
	rounds->offset = writer_data(writer).size;
	return err;
}
