/* SPDX-License-Identifier: GPL-2.0 */
/* A queue of bytes, in chunks that others may hold on to. */
#ifndef MARKREC_RETENTION_SPOOL_H
#define MARKREC_RETENTION_SPOOL_H

#include <glib.h>
#include <stdint.h>

/* Above the largest record, whose size is 16 bits. */
#define CHUNK_SIZE (128 << 10)

/* A GRcBox. What is in it never changes. */
struct chunk {
	size_t used;
	uint8_t bytes[CHUNK_SIZE];
};

struct spool {
	GQueue chunks; /* oldest first */
};

/* Returns room in one piece. The size is a multiple of 8. */
static inline void *spool_append(struct spool *spool, size_t size)
{
	struct chunk *chunk = spool->chunks.tail ? spool->chunks.tail->data : NULL;

	if (!chunk || chunk->used + size > CHUNK_SIZE) {
		chunk = g_rc_box_new(struct chunk);
		chunk->used = 0;
		g_queue_push_tail(&spool->chunks, chunk);
	}
	chunk->used += size;
	return chunk->bytes + chunk->used - size;
}

static inline const struct chunk *spool_oldest(const struct spool *spool)
{
	return spool->chunks.head ? spool->chunks.head->data : NULL;
}

static inline void spool_drop_oldest(struct spool *spool)
{
	g_rc_box_release(g_queue_pop_head(&spool->chunks));
}

static inline size_t spool_size(const struct spool *spool)
{
	return (size_t)spool->chunks.length * CHUNK_SIZE;
}

static inline void spool_release(struct spool *spool)
{
	g_queue_clear_full(&spool->chunks, g_rc_box_release);
}

#endif
