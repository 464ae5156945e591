// SPDX-License-Identifier: GPL-2.0
#include "base/array.h"
#include "perfdata/decode.h"
#include "record/perf/synthesize.h"
#include "record/perf/wakeup_filter.h"

/* The kernel's PID_MAX_LIMIT. Only the pages of a table that hold a live tid are ever touched. */
#define TID_LIMIT (4 << 20)

enum thread_status {
	THREAD_UNKNOWN,
	THREAD_NAMED, /* not watched, but the file has its name */
	THREAD_WATCHED,
};

struct wakeup_filter {
	const struct event *event;
	uint8_t *threads; /* an enum thread_status for each tid */
	/* Samples. The switch that shows a thread to be watched may be in a ring yet to be read. */
	GByteArray *held;
	/* uint32_t. Likewise, a thread's last wake-up may be read after its exit. */
	GArray *exited_now;
	GArray *exited_before;
};

struct wakeup_filter *wakeup_filter_new(const struct event *event)
{
	const struct wakeup_filter filter = { event, g_malloc0(TID_LIMIT), g_byte_array_new(),
					      array_of(uint32_t), array_of(uint32_t) };

	return g_memdup2(&filter, sizeof(filter));
}

void wakeup_filter_free(struct wakeup_filter *filter)
{
	if (!filter)
		return;

	g_free(filter->threads);
	g_byte_array_unref(filter->held);
	g_array_unref(filter->exited_now);
	g_array_unref(filter->exited_before);
	g_free(filter);
}

void wakeup_filter_see_switch(struct wakeup_filter *filter, uint32_t tid)
{
	if (tid < TID_LIMIT)
		filter->threads[tid] = THREAD_WATCHED;
}

void wakeup_filter_see_exit(struct wakeup_filter *filter, uint32_t tid)
{
	if (tid < TID_LIMIT)
		g_array_append_val(filter->exited_now, tid);
}

static bool is_watched(const struct wakeup_filter *filter, uint32_t tid)
{
	return tid < TID_LIMIT && filter->threads[tid] == THREAD_WATCHED;
}

/* The idle task has tid 0, and a task that has been reaped has -1. */
static bool lacks_name(const struct wakeup_filter *filter, uint32_t tid)
{
	return tid && tid < TID_LIMIT && filter->threads[tid] == THREAD_UNKNOWN;
}

static bool is_wanted(const struct wakeup_filter *filter, const struct sample_head *sample)
{
	const uint64_t *stack = (const uint64_t *)(sample + 1);
	const uint32_t *raw_size = (const uint32_t *)(stack + 1 + stack[0]);
	struct wakeup wakeup;

	/* An interrupt can wake the thread that it runs on, which then never waits. */
	return wakeup_decode(filter->event, (const uint8_t *)(raw_size + 1), *raw_size, sample->tid,
			     &wakeup) &&
	       wakeup.tid != sample->tid && is_watched(filter, wakeup.tid);
}

bool wakeup_filter_take(struct wakeup_filter *filter, const struct sample_head *sample)
{
	if (is_wanted(filter, sample) && !lacks_name(filter, sample->tid))
		return true;
	g_byte_array_append(filter->held, (const uint8_t *)sample, sample->header.size);
	return false;
}

static void forget_exited(struct wakeup_filter *filter)
{
	GArray *due = filter->exited_before;

	array_for_each(const uint32_t, tid, due)
		filter->threads[*tid] = THREAD_UNKNOWN;
	filter->exited_before = filter->exited_now;
	filter->exited_now = g_array_set_size(due, 0);
}

void wakeup_filter_end_pass(struct wakeup_filter *filter, uint64_t began, struct writer *writer,
			    void (*keep)(void *context, const struct sample_head *sample),
			    void *context)
{
	GByteArray *held = filter->held;
	unsigned int left = 0;

	for (unsigned int at = 0, size; at < held->len; at += size) {
		const struct sample_head *sample = (const void *)(held->data + at);

		size = sample->header.size;
		if (sample->time >= began) {
			memmove(held->data + left, sample, size);
			left += size;
		} else if (is_wanted(filter, sample)) {
			if (lacks_name(filter, sample->tid)) {
				filter->threads[sample->tid] = THREAD_NAMED;
				synthesize_name(writer, sample->pid, sample->tid, sample->time - 1);
			}
			keep(context, sample);
		}
	}
	g_byte_array_set_size(held, left);
	forget_exited(filter);
}
