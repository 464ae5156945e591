/* SPDX-License-Identifier: GPL-2.0 */
/* A queue of bytes, in reference-counted chunks that a snapshot can share. */
#ifndef MARKREC_RECORD_KEEP_CHUNK_QUEUE_H
#define MARKREC_RECORD_KEEP_CHUNK_QUEUE_H

#include <glib.h>
#include <stdint.h>

/* Above the largest record, whose size is 16 bits. */
#define CHUNK_SIZE (128 << 10)

/* A GRcBox. Bytes never change once they are appended. */
struct chunk {
	size_t used;
	uint8_t bytes[CHUNK_SIZE];
};

struct chunk_queue {
	GQueue chunks; /* oldest first */
};

/* Returns contiguous room. The size is a multiple of 8. */
static inline void *chunk_queue_append(struct chunk_queue *chunk_queue, size_t size)
{
	struct chunk *chunk = chunk_queue->chunks.tail ? chunk_queue->chunks.tail->data : NULL;

	if (!chunk || chunk->used + size > CHUNK_SIZE) {
		chunk = g_rc_box_new(struct chunk);
		chunk->used = 0;
		g_queue_push_tail(&chunk_queue->chunks, chunk);
	}
	chunk->used += size;
	return chunk->bytes + chunk->used - size;
}

static inline const struct chunk *chunk_queue_oldest(const struct chunk_queue *chunk_queue)
{
	return chunk_queue->chunks.head ? chunk_queue->chunks.head->data : NULL;
}

static inline void chunk_queue_drop_oldest(struct chunk_queue *chunk_queue)
{
	g_rc_box_release(g_queue_pop_head(&chunk_queue->chunks));
}

static inline size_t chunk_queue_size(const struct chunk_queue *chunk_queue)
{
	return (size_t)chunk_queue->chunks.length * CHUNK_SIZE;
}

static inline void chunk_queue_release(struct chunk_queue *chunk_queue)
{
	g_queue_clear_full(&chunk_queue->chunks, g_rc_box_release);
}

#endif
