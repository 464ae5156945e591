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
	struct cursor payload;
	bool has_more; /* zstd may still hold output back, when the payload is used up */
	uint64_t total_in;
	uint64_t total_out;
	size_t used; /* by the start of the next record */
	uint8_t buffer[2 * RECORD_SIZE_LIMIT];
};

struct decompressor *decompressor_new(const char *name)
{
	struct decompressor *stream = g_new0(struct decompressor, 1);

	stream->name = name;
	stream->zstd = ZSTD_createDStream();
	return stream;
}

void decompressor_free(struct decompressor *stream)
{
	ZSTD_freeDStream(stream->zstd);
	g_free(stream);
}

void decompressor_feed(struct decompressor *stream, struct cursor payload)
{
	stream->payload = payload;
	stream->has_more = cursor_left(&payload);
}

size_t decompressor_partial_size(const struct decompressor *stream)
{
	return stream->used;
}

static int fill_buffer(struct decompressor *stream)
{
	ZSTD_outBuffer out = { stream->buffer, sizeof(stream->buffer), stream->used };

	do {
		ZSTD_inBuffer in = { stream->payload.at, cursor_left(&stream->payload), 0 };
		const size_t result = ZSTD_decompressStream(stream->zstd, &out, &in);

		if (ZSTD_isError(result))
			return fail(-EINVAL, "cannot read %s: its compressed data is damaged (%s)",
				    stream->name, ZSTD_getErrorName(result));
		cursor_take(&stream->payload, in.pos);
		stream->total_in += in.pos;
	} while (cursor_left(&stream->payload) && out.pos < out.size);

	stream->used = out.pos;
	stream->has_more = out.pos == out.size;
	return 0;
}

int decompressor_next(struct decompressor *stream, GBytes **records)
{
	size_t size;

	if (!stream->has_more)
		return 0;
	if (fill_buffer(stream))
		return -EINVAL;

	size = block_measure(stream->buffer, stream->used).size;
	stream->total_out += size;
	/* A remainder that no record could fill means that a record's size is impossible. */
	if (stream->used - size >= RECORD_SIZE_LIMIT)
		return fail(-EINVAL, "cannot read %s: its compressed data is damaged",
			    stream->name);
	if (stream->total_out > GROWTH_ALLOWANCE + stream->total_in * MAX_GROWTH)
		return fail(
			-E2BIG,
			"cannot read %s: its compressed data grows more than %d times, which no real recording does",
			stream->name, MAX_GROWTH);
	if (!size)
		return 0;

	*records = g_bytes_new(stream->buffer, size);
	stream->used -= size;
	memmove(stream->buffer, stream->buffer + size, stream->used);
	return 1;
}
