// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "base/hash.h"
#include "spans/fibers.h"

struct context {
	struct fiber_key key; /* without a tid */
	GQueue fibers; /* oldest first */
};

static guint key_hash(const void *data)
{
	const struct fiber_key *key = data;

	return hash_number(key->context_id) ^ hash_number((uint64_t)key->pid << 32 | key->tid);
}

static gboolean key_equal(const void *left, const void *right)
{
	return !memcmp(left, right, sizeof(struct fiber_key));
}

void fibers_init(struct fibers *fibers)
{
	*fibers = (struct fibers){ g_hash_table_new_full(key_hash, key_equal, g_free, NULL),
				   g_hash_table_new_full(key_hash, key_equal, g_free, NULL),
				   G_QUEUE_INIT };
}

void fibers_release(struct fibers *fibers)
{
	g_hash_table_unref(fibers->by_key);
	g_hash_table_unref(fibers->by_context);
}

static struct context *context_find(const struct fibers *fibers, uint32_t pid, uint64_t id)
{
	return g_hash_table_lookup(fibers->by_context, &(struct fiber_key){ id, pid, 0 });
}

struct fiber *fibers_add(struct fibers *fibers, struct fiber_key key)
{
	struct context *context = context_find(fibers, key.pid, key.context_id);
	struct fiber *fiber = g_new(struct fiber, 1);

	if (!context) {
		context = g_new(struct context, 1);
		*context = (struct context){ { key.context_id, key.pid, 0 }, G_QUEUE_INIT };
		g_hash_table_add(fibers->by_context, context);
	}
	*fiber = (struct fiber){ key, .in_context.data = fiber, .in_all.data = fiber };
	g_hash_table_add(fibers->by_key, fiber);
	g_queue_push_tail_link(&context->fibers, &fiber->in_context);
	g_queue_push_tail_link(&fibers->all, &fiber->in_all);
	return fiber;
}

void fibers_remove(struct fibers *fibers, struct fiber *fiber)
{
	struct context *context = context_find(fibers, fiber->key.pid, fiber->key.context_id);

	g_queue_unlink(&fibers->all, &fiber->in_all);
	g_queue_unlink(&context->fibers, &fiber->in_context);
	if (!context->fibers.length)
		g_hash_table_remove(fibers->by_context, context);
	g_hash_table_remove(fibers->by_key, fiber);
}

struct fiber *fibers_find(const struct fibers *fibers, struct fiber_key key)
{
	return fibers->all.length ? g_hash_table_lookup(fibers->by_key, &key) : NULL;
}

struct fiber *fibers_oldest_in(const struct fibers *fibers, uint32_t pid, uint64_t context_id)
{
	const struct context *context =
		fibers->all.length ? context_find(fibers, pid, context_id) : NULL;

	return context ? context->fibers.head->data : NULL;
}
