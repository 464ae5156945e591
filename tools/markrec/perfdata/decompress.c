// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <zstd.h>

#include "base/diagnostic.h"
#include "perfdata/block.h"
#include "perfdata/decompress.h"

/* An idle program's copies of its stack grow 5,000 times. A run of one byte grows 32,768 times. */
#define MAX_GROWTH 16384
#define GROWTH_ALLOWANCE (16 << 20)

struct decompressor {
	const char *name;
	ZSTD_DStream *zstd;
	uint64_t total_in;
	uint64_t total_out;
	/* The buffer holds the records that were returned last, and then the start of the next. */
	size_t returned;
	size_t used;
	uint8_t buffer[2 * RECORD_SIZE_LIMIT];
};

struct decompressor *decompressor_new(const char *name)
{
	struct decompressor *stream = g_new0(struct decompressor, 1);

	stream->name = name;
	stream->zstd = ZSTD_createDStream();
	return stream;
}

size_t decompressor_free(struct decompressor *stream)
{
	const size_t partial = stream->used - stream->returned;

	ZSTD_freeDStream(stream->zstd);
	g_free(stream);
	return partial;
}

ssize_t decompressor_next(struct decompressor *stream, struct cursor *input, const void **records)
{
	ZSTD_outBuffer out = { stream->buffer, sizeof(stream->buffer),
			       stream->used - stream->returned };

	*records = memmove(stream->buffer, stream->buffer + stream->returned, out.pos);
	do {
		ZSTD_inBuffer in = { input->at, cursor_left(input), 0 };
		const size_t result = ZSTD_decompressStream(stream->zstd, &out, &in);

		if (ZSTD_isError(result))
			return fail(-EINVAL, "cannot read %s: its compressed data is damaged (%s)",
				    stream->name, ZSTD_getErrorName(result));
		cursor_take(input, in.pos);
		stream->total_in += in.pos;
	} while (cursor_left(input) && out.pos < out.size);

	stream->used = out.pos;
	stream->returned = block_measure(stream->buffer, out.pos).size;
	stream->total_out += stream->returned;
	/* A remainder that no record could fill means that a record's size is impossible. */
	if (stream->used - stream->returned >= RECORD_SIZE_LIMIT)
		return fail(-EINVAL, "cannot read %s: its compressed data is damaged",
			    stream->name);
	if (stream->total_out > GROWTH_ALLOWANCE + stream->total_in * MAX_GROWTH)
		return fail(
			-E2BIG,
			"cannot read %s: its compressed data grows more than %d times, which no real recording does",
			stream->name, MAX_GROWTH);
	return (ssize_t)stream->returned;
}
