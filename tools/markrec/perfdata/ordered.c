// SPDX-License-Identifier: GPL-2.0
#include <linux/perf_event.h>
#include <stdbool.h>
#include <string.h>

#include "base/array.h"
#include "perfdata/ordered.h"

#define PREFETCH_AHEAD 1024

/* Adjacent records whose times do not fall. */
struct run {
	uint64_t time; /* of the record at next */
	uint64_t serial;
	const uint8_t *next;
	const uint8_t *end;
	GBytes *block;
};

struct order {
	struct decoder *decoder;
	GArray *heap; /* struct run, oldest first */
	struct run growing; /* not in the heap yet; unused while its block is NULL */
	uint64_t growing_time;
	uint64_t serials;
	uint64_t newest;
	uint64_t newest_before_round;
	uint64_t released;
	GBytes *spent; /* holds the record that was returned last */
};

static const uint8_t *record_end(const uint8_t *record)
{
	struct perf_event_header head;

	memcpy(&head, record, sizeof(head));
	return record + head.size;
}

static bool run_before(const struct run *a, const struct run *b)
{
	return a->time != b->time ? a->time < b->time : a->serial < b->serial;
}

static void heap_push(GArray *heap, struct run run)
{
	unsigned int at = heap->len;
	struct run *runs;

	g_array_set_size(heap, at + 1);
	runs = array_at(struct run, heap, 0);
	for (; at && run_before(&run, &runs[(at - 1) / 2]); at = (at - 1) / 2)
		runs[at] = runs[(at - 1) / 2];
	runs[at] = run;
}

static void heap_sink_top(GArray *heap)
{
	struct run *runs = array_at(struct run, heap, 0);

	for (unsigned int at = 0, child = 1; child < heap->len; at = child, child = 2 * at + 1) {
		struct run sinking;

		if (child + 1 < heap->len && run_before(&runs[child + 1], &runs[child]))
			child++;
		if (!run_before(&runs[child], &runs[at]))
			break;
		sinking = runs[at];
		runs[at] = runs[child];
		runs[child] = sinking;
	}
}

static void close_run(struct order *order)
{
	if (order->growing.block)
		heap_push(order->heap, order->growing);
	order->growing.block = NULL;
}

struct order *order_new(struct decoder *decoder)
{
	struct order *order = g_new0(struct order, 1);

	order->decoder = decoder;
	order->heap = array_of(struct run);
	return order;
}

void order_free(struct order *order)
{
	if (!order)
		return;

	close_run(order);
	array_for_each(struct run, run, order->heap)
		g_bytes_unref(run->block);
	g_bytes_unref(order->spent);
	g_array_unref(order->heap);
	g_free(order);
}

void order_add(struct order *order, GBytes *block, const uint8_t *record)
{
	const uint64_t time = decoder_time(order->decoder, record);
	struct run *run = &order->growing;

	if (run->block != block || run->end != record || time < order->growing_time) {
		close_run(order);
		*run = (struct run){
			.time = time,
			.serial = order->serials++,
			.next = record,
			.block = g_bytes_ref(block),
		};
	}
	run->end = record_end(record);
	order->growing_time = time;
	order->newest = MAX(order->newest, time);
}

void order_end_round(struct order *order)
{
	close_run(order);
	order->released = order->newest_before_round;
	order->newest_before_round = order->newest;
}

void order_end(struct order *order)
{
	close_run(order);
	order->released = UINT64_MAX;
}

const uint8_t *order_next(struct order *order)
{
	const uint8_t *record;
	struct run *top;

	if (!order->heap->len)
		return NULL;
	top = array_at(struct run, order->heap, 0);
	if (top->time > order->released)
		return NULL;

	record = top->next;
	top->next = record_end(record);
	/* A round is larger than the CPU's cache, so it has left that since it was scanned. */
	__builtin_prefetch(top->next + PREFETCH_AHEAD);
	__builtin_prefetch(top->next + PREFETCH_AHEAD + 64);
	if (top->next < top->end) {
		top->time = decoder_time(order->decoder, top->next);
	} else {
		g_bytes_unref(order->spent);
		order->spent = top->block;
		g_array_remove_index_fast(order->heap, 0);
	}
	heap_sink_top(order->heap);
	return record;
}
