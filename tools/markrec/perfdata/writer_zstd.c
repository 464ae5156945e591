// SPDX-License-Identifier: GPL-2.0
/*
 * The writer's back end that compresses as "perf record -z" does: one zstd stream, cut into
 * PERF_RECORD_COMPRESSED records, with the ends of rounds left plain between them.
 */
#include <errno.h>
#include <zstd.h>

#include "base/diagnostic.h"
#include "perfdata/block.h"
#include "perfdata/writer.h"

/*
 * perf takes a record that yields no bytes for damage. So each record holds a slice of the input that
 * is flushed, and the slice is small enough to fit even if it does not compress at all.
 */
#define SLICE_SIZE (63 << 10)
#define PAYLOAD_SIZE ZSTD_COMPRESSBOUND(SLICE_SIZE)

/* Records resemble those just before them, and a window of this size stays in the CPU's cache. */
#define FAST_WINDOW_LOG 17

/* An empty raw block, which is valid between any two blocks of a frame (RFC 8878, 3.1.1.2). */
#define EMPTY_BLOCK_SIZE 3

G_STATIC_ASSERT(sizeof(struct perf_event_header) + PAYLOAD_SIZE + 7 * EMPTY_BLOCK_SIZE <
		RECORD_SIZE_LIMIT);
G_STATIC_ASSERT(SLICE_SIZE < COMPRESSION_MMAP_LEN);

struct zstd_backend {
	struct writer *below;
	struct compression *compression;
	ZSTD_CCtx *zstd;
	uint64_t total; /* of the input */
	size_t sliced; /* the input that zstd has taken since the last record */
	ZSTD_outBuffer out;
	uint8_t payload[PAYLOAD_SIZE];
};

static int feed(struct zstd_backend *backend, const uint8_t *bytes, size_t size,
		ZSTD_EndDirective directive)
{
	ZSTD_inBuffer in = { bytes, size, 0 };
	const size_t result = ZSTD_compressStream2(backend->zstd, &backend->out, &in, directive);

	backend->sliced += size;
	backend->total += size;
	if (ZSTD_isError(result))
		return fail(-EIO, "cannot compress the recording: %s", ZSTD_getErrorName(result));
	if (in.pos < size || (directive == ZSTD_e_flush && result))
		return fail(-EIO, "cannot compress the recording: zstd's output exceeds its bound");
	return 0;
}

/*
 * Old versions of perf do not know the padded type of record, and a record of the old type has no
 * size of its own for the payload. So zstd's empty blocks keep the records aligned.
 */
static int end_slice(struct zstd_backend *backend)
{
	struct perf_event_header *record;
	size_t size;

	if (!backend->sliced)
		return 0;
	if (feed(backend, NULL, 0, ZSTD_e_flush))
		return -EIO;

	for (size = backend->out.pos; size % sizeof(uint64_t);)
		size += EMPTY_BLOCK_SIZE;
	record = writer_append(backend->below, (uint16_t)(sizeof(*record) + size));
	*record = (struct perf_event_header){ RECORD_COMPRESSED, 0,
					      (uint16_t)(sizeof(*record) + size) };
	memset(mempcpy(record + 1, backend->payload, backend->out.pos), 0, size - backend->out.pos);
	backend->out.pos = 0;
	backend->sliced = 0;
	return 0;
}

/* The size of the first records that fit into the slice, up to the end of a round. */
static size_t fitting_size(const struct zstd_backend *backend, const uint8_t *records, size_t size)
{
	struct perf_event_header head;
	size_t fitting = 0;

	size = MIN(size, SLICE_SIZE - backend->sliced);
	while (block_peek(records + fitting, size - fitting, &head) &&
	       head.type != RECORD_FINISHED_ROUND)
		fitting += head.size;
	return fitting;
}

/* Takes a record that cannot join the slice. Only one that is larger than a slice is split. */
static int start_slice(struct zstd_backend *backend, const uint8_t *record,
		       const struct perf_event_header *head)
{
	const size_t first = MIN(head->size, SLICE_SIZE);
	int err = end_slice(backend);

	if (err)
		return err;
	if (head->type == RECORD_FINISHED_ROUND) {
		writer_end_round(backend->below);
		return 0;
	}
	err = feed(backend, record, first, ZSTD_e_continue);
	if (err || first == head->size)
		return err;
	return end_slice(backend) ?:
		       feed(backend, record + first, head->size - first, ZSTD_e_continue);
}

/* A slice waits until it is full or its round ends, since small ones compress badly. */
static int zstd_write(void *context, const void *records, size_t size)
{
	struct zstd_backend *backend = context;
	const uint8_t *at = records, *end = at + size;
	struct perf_event_header head;
	int err = 0;

	while (!err && block_peek(at, (size_t)(end - at), &head)) {
		const size_t fitting = fitting_size(backend, at, (size_t)(end - at));

		err = fitting ? feed(backend, at, fitting, ZSTD_e_continue) :
				start_slice(backend, at, &head);
		at += fitting ?: head.size;
	}
	return err ?: writer_flush(backend->below);
}

static int zstd_finish(void *context, int err, uint64_t *size)
{
	struct zstd_backend *backend = context;
	uint64_t stored;

	err = err ?: end_slice(backend) ?: writer_flush(backend->below);
	stored = writer_stored(backend->below).size;
	backend->compression->ratio =
		stored ? (uint32_t)((backend->total + stored / 2) / stored) : 0;
	/* The writer below has any error of the file's own. Without one, the file must not pass for whole. */
	if (err && !writer_flush(backend->below))
		return err;
	return writer_finish(backend->below, size);
}

static void zstd_free(void *context)
{
	struct zstd_backend *backend = context;

	ZSTD_freeCCtx(backend->zstd);
	g_free(backend);
}

struct writer *writer_compress(struct writer *below, struct compression *compression)
{
	static const struct writer_ops ops = { .write = zstd_write,
					       .finish = zstd_finish,
					       .free = zstd_free };
	struct zstd_backend *backend;

	if (!compression->level)
		return below;

	backend = g_new0(struct zstd_backend, 1);
	backend->below = below;
	backend->compression = compression;
	backend->zstd = ZSTD_createCCtx();
	backend->out = (ZSTD_outBuffer){ backend->payload, sizeof(backend->payload), 0 };
	ZSTD_CCtx_setParameter(backend->zstd, ZSTD_c_compressionLevel, compression->level);
	if (compression->level < 0)
		ZSTD_CCtx_setParameter(backend->zstd, ZSTD_c_windowLog, FAST_WINDOW_LOG);
	return writer_new_above(&ops, backend, below);
}
