// SPDX-License-Identifier: GPL-2.0
#include <stdbool.h>
#include <string.h>

#include "base/array.h"
#include "record/probes/hit_queue.h"

#define FIRST_ROOM (64 << 10)

/* Offsets into the queue's bytes. */
struct run {
	size_t next;
	size_t end;
};

void hit_queue_init(struct hit_queue *queue)
{
	*queue = (struct hit_queue){ g_malloc(FIRST_ROOM), .room = FIRST_ROOM,
				     .runs = array_of(struct run) };
}

void hit_queue_release(struct hit_queue *queue)
{
	g_free(queue->bytes);
	g_array_unref(queue->runs);
}

/* The sample may be one that lies further on in the queue. */
static void append(struct hit_queue *queue, const struct sample_head *sample)
{
	const size_t size = sample->header.size;

	if (!queue->runs->len || sample->time < queue->last_time)
		g_array_append_vals(queue->runs, &(struct run){ queue->used, queue->used }, 1);
	queue->last_time = sample->time;
	memmove(queue->bytes + queue->used, sample, size);
	queue->used += size;
	array_at(struct run, queue->runs, queue->runs->len - 1)->end = queue->used;
}

void hit_queue_add(struct hit_queue *queue, const struct sample_head *sample)
{
	if (queue->used + sample->header.size > queue->room) {
		queue->room *= 2;
		queue->bytes = g_realloc(queue->bytes, queue->room);
	}
	append(queue, sample);
}

static const struct sample_head *head_of(const struct hit_queue *queue, const struct run *run)
{
	return (const void *)(queue->bytes + run->next);
}

static bool is_before(const struct hit_queue *queue, const struct run *a, const struct run *b)
{
	const uint64_t left = head_of(queue, a)->time, right = head_of(queue, b)->time;

	return left != right ? left < right : a->next < b->next;
}

/* The runs are a binary heap while they are merged. */
static void sift_down(const struct hit_queue *queue, unsigned int at)
{
	struct run *runs = (struct run *)queue->runs->data;

	for (unsigned int child; (child = 2 * at + 1) < queue->runs->len; at = child) {
		const struct run parent = runs[at];

		child += child + 1 < queue->runs->len &&
			 is_before(queue, &runs[child + 1], &runs[child]);
		if (is_before(queue, &parent, &runs[child]))
			return;
		runs[at] = runs[child];
		runs[child] = parent;
	}
}

static int run_compare(const void *left, const void *right)
{
	return COMPARE(((const struct run *)left)->next, ((const struct run *)right)->next);
}

static void keep_rest(struct hit_queue *queue)
{
	g_autoptr(GArray) rest = queue->runs;

	g_array_sort(rest, run_compare);
	queue->runs = array_of(struct run);
	queue->used = 0;
	array_for_each(struct run, run, rest) {
		while (run->next < run->end) {
			const struct sample_head *sample = head_of(queue, run);

			run->next += sample->header.size;
			append(queue, sample);
		}
	}
}

void hit_queue_flush(struct hit_queue *queue, uint64_t until, hit_queue_fn take, void *context)
{
	if (!queue->runs->len)
		return;

	for (unsigned int i = queue->runs->len / 2; i-- > 0;)
		sift_down(queue, i);
	while (queue->runs->len) {
		struct run *first = array_at(struct run, queue->runs, 0);
		const struct sample_head *sample = head_of(queue, first);

		if (sample->time >= until)
			break;
		take(context, sample);
		first->next += sample->header.size;
		if (first->next == first->end)
			g_array_remove_index_fast(queue->runs, 0);
		if (queue->runs->len > 1)
			sift_down(queue, 0);
	}
	keep_rest(queue);
}
