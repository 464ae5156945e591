// SPDX-License-Identifier: GPL-2.0
#include <linux/perf_event.h>
#include <stdbool.h>
#include <string.h>

#include "base/array.h"
#include "perfdata/format.h"
#include "perfdata/ordered.h"

#define PREFETCH_AHEAD 1024

/* Adjacent records whose times do not decrease. */
struct run {
	uint64_t time; /* of the record at next */
	uint64_t serial;
	const uint8_t *next;
	const uint8_t *end;
	GBytes *block;
};

struct ordered {
	struct decoder *decoder;
	GArray *heap; /* struct run, oldest first */
	struct run open_run; /* not in the heap yet; unused while its block is NULL */
	uint64_t open_run_time;
	uint64_t serials;
	uint64_t newest;
	uint64_t newest_before_round;
	uint64_t released;
	GBytes *last_block; /* holds the record that was returned last */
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

static void heap_sift_down(GArray *heap)
{
	struct run *runs = array_at(struct run, heap, 0);

	for (unsigned int at = 0, child = 1; child < heap->len; at = child, child = 2 * at + 1) {
		struct run parent;

		if (child + 1 < heap->len && run_before(&runs[child + 1], &runs[child]))
			child++;
		if (!run_before(&runs[child], &runs[at]))
			break;
		parent = runs[at];
		runs[at] = runs[child];
		runs[child] = parent;
	}
}

static void close_run(struct ordered *ordered)
{
	if (ordered->open_run.block)
		heap_push(ordered->heap, ordered->open_run);
	ordered->open_run.block = NULL;
}

struct ordered *ordered_new(struct decoder *decoder)
{
	struct ordered *ordered = g_new0(struct ordered, 1);

	ordered->decoder = decoder;
	ordered->heap = array_of(struct run);
	return ordered;
}

void ordered_free(struct ordered *ordered)
{
	if (!ordered)
		return;

	close_run(ordered);
	array_for_each(struct run, run, ordered->heap)
		g_bytes_unref(run->block);
	g_bytes_unref(ordered->last_block);
	g_array_unref(ordered->heap);
	g_free(ordered);
}

void ordered_add(struct ordered *ordered, GBytes *block, const uint8_t *record)
{
	const uint64_t time = decoder_time(ordered->decoder, record);
	struct run *run = &ordered->open_run;

	if (run->block != block || run->end != record || time < ordered->open_run_time) {
		close_run(ordered);
		*run = (struct run){
			.time = time,
			.serial = ordered->serials++,
			.next = record,
			.block = g_bytes_ref(block),
		};
	}
	run->end = record_end(record);
	ordered->open_run_time = time;
	ordered->newest = MAX(ordered->newest, time);
}

size_t ordered_add_up_to_round(struct ordered *ordered, GBytes *block, const uint8_t *records,
			       size_t size)
{
	const uint8_t *at = records, *const end = records + size;

	while (at < end && ((const struct perf_event_header *)at)->type != RECORD_FINISHED_ROUND) {
		const struct sample_head *sample;
		uint64_t time;

		ordered_add(ordered, block, at);
		/* Most records are samples that only lengthen the run. */
		time = ordered->open_run_time;
		for (at = ordered->open_run.end; sample = (const void *)at,
		    at < end && sample->header.type == PERF_RECORD_SAMPLE && sample->time >= time;
		     at += sample->header.size)
			time = sample->time;
		ordered->open_run.end = at;
		ordered->open_run_time = time;
		ordered->newest = MAX(ordered->newest, time);
	}
	return (size_t)(at - records);
}

void ordered_end_round(struct ordered *ordered)
{
	close_run(ordered);
	ordered->released = ordered->newest_before_round;
	ordered->newest_before_round = ordered->newest;
}

void ordered_end(struct ordered *ordered)
{
	close_run(ordered);
	ordered->released = UINT64_MAX;
}

static inline struct run *released_run(const struct ordered *ordered)
{
	struct run *top = ordered->heap->len ? array_at(struct run, ordered->heap, 0) : NULL;

	return top && top->time <= ordered->released ? top : NULL;
}

static inline void advance(struct ordered *ordered, struct run *top, const uint8_t *next)
{
	top->next = next;
	/* A round is larger than the CPU's cache, so these records were evicted after the scan. */
	__builtin_prefetch(top->next + PREFETCH_AHEAD);
	__builtin_prefetch(top->next + PREFETCH_AHEAD + 64);
	if (top->next < top->end) {
		top->time = decoder_time(ordered->decoder, top->next);
	} else {
		g_bytes_unref(ordered->last_block);
		ordered->last_block = top->block;
		g_array_remove_index_fast(ordered->heap, 0);
	}
	heap_sift_down(ordered->heap);
}

const uint8_t *ordered_next(struct ordered *ordered)
{
	struct run *top = released_run(ordered);
	const uint8_t *record = top ? top->next : NULL;

	if (top)
		advance(ordered, top, record_end(record));
	return record;
}

const uint8_t *ordered_peek(const struct ordered *ordered, size_t *size)
{
	const struct run *top = released_run(ordered);

	*size = top ? (size_t)(top->end - top->next) : 0;
	return top ? top->next : NULL;
}

void ordered_skip(struct ordered *ordered, size_t size)
{
	struct run *top = array_at(struct run, ordered->heap, 0);

	advance(ordered, top, top->next + size);
}
