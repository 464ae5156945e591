// SPDX-License-Identifier: GPL-2.0
#include "analysis/blame.h"
#include "analysis/lookahead.h"

struct held {
	struct instance *instance;
	void *data;
	uint64_t since; /* not its end, which a complete span may have anywhere */
};

void lookahead_add(struct lookahead *lookahead, struct instance *instance, void *data, uint64_t now)
{
	const struct held held = { instance_ref(instance), data, now };

	g_queue_push_tail(&lookahead->held, g_memdup2(&held, sizeof(held)));
	lookahead_advance(lookahead, now);
}

void lookahead_advance(struct lookahead *lookahead, uint64_t now)
{
	const struct held *next;

	while ((next = g_queue_peek_head(&lookahead->held)) &&
	       next->since + BLAME_LOOKAHEAD_NS < now) {
		lookahead->take(lookahead->context, next->instance, next->data);
		instance_unref(next->instance);
		g_free(g_queue_pop_head(&lookahead->held));
	}
	lookahead->pin = next ? next->since - MIN(next->since, lookahead->longest_ns) : UINT64_MAX;
}
