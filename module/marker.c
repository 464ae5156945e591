// SPDX-License-Identifier: GPL-2.0
/* Checks a marker, turns it into a record, and hands that to the PMU and the tracepoint. */
#include <linux/perfmark.h>
#include <linux/sched.h>
#include <linux/slab.h>
#include <linux/time_namespace.h>
#include <linux/uaccess.h>

#include "marker.h"
#include "pmu.h"
#include "trace.h"

/* Records up to this size, with 71 bytes of text, are built on the stack, which may be zeroed. */
#define SHORT_RECORD_SIZE 128

#define TEXT_OFFSET offsetof(struct perfmark_record, data)

static bool marker_fits_kind(const struct perfmark_marker *marker)
{
	if (marker->kind == PERFMARK_KIND_SPAN)
		return marker->start_ns <= marker->end_ns &&
		       !(marker->flags & PERFMARK_FLAG_PARENT);
	if (marker->start_ns || marker->end_ns)
		return false;

	switch (marker->kind) {
	case PERFMARK_KIND_LABEL:
		return marker->value < marker->text_len;
	case PERFMARK_KIND_ASYNC_BEGIN:
	case PERFMARK_KIND_ASYNC_END:
		return marker->value;
	default:
		return marker->kind < PERFMARK_KIND_COUNT;
	}
}

static int marker_check(const struct perfmark_marker *marker)
{
	/* These have no user registers to sample, and are not the thread that asked. */
	if (current->flags & (PF_KTHREAD | PF_IO_WORKER))
		return -EPERM;
	if (marker->text_len > PERFMARK_TEXT_MAX)
		return -E2BIG;
	if (marker->flags & ~PERFMARK_FLAGS_ALL || !marker_fits_kind(marker))
		return -EINVAL;
	return 0;
}

/* perf stamps records with the host's clock, whatever time namespace the task is in. */
static u64 marker_host_time(u64 ns)
{
	struct timespec64 shift = {};
	s64 offset;

	timens_add_monotonic(&shift);
	offset = timespec64_to_ns(&shift);
	if (offset > 0)
		return ns - min_t(u64, ns, offset);
	return ns + min_t(u64, U64_MAX - ns, -offset);
}

/* perf puts a u32 before raw data, and wants the two to end on an 8-byte boundary. */
static u32 record_size(u32 text_len)
{
	return ALIGN(sizeof(u32) + TEXT_OFFSET + text_len + 1, sizeof(u64)) - sizeof(u32);
}

static int record_fill(struct perfmark_record *record, u32 size,
		       const struct perfmark_marker *marker)
{
	bool is_span = marker->kind == PERFMARK_KIND_SPAN;

	/* The NUL and the padding are 1 to 8 bytes. The text and the fields overwrite the rest. */
	memset((char *)record + size - sizeof(u64), 0, sizeof(u64));
	if (marker->text_len &&
	    copy_from_user(record->data, u64_to_user_ptr(marker->text), marker->text_len))
		return -EFAULT;

	/* perf_tp_event() fills the other common fields. */
	record->common_reserved = 0;
	record->kind = marker->kind;
	record->flags = marker->flags;
	record->seq = marker->seq;
	record->value = marker->value;
	record->caller = marker->caller;
	record->start_ns = is_span ? marker_host_time(marker->start_ns) : 0;
	record->end_ns = is_span ? marker_host_time(marker->end_ns) : 0;
	record->text_loc = (marker->text_len + 1) << 16 | TEXT_OFFSET;
	return 0;
}

/**
 * perfmark_marker_emit() - emit a marker on behalf of the current task
 * @marker: a kernel copy of the caller's marker, whose text is still in user memory
 *
 * Context: A system call. May sleep.
 * Return: 0, or an error listed at &struct perfmark_marker.
 */
int perfmark_marker_emit(const struct perfmark_marker *marker)
{
	u64 short_buffer[(PERFMARK_RECORD_HEADROOM + SHORT_RECORD_SIZE) / sizeof(u64)];
	struct perfmark_record *record;
	void *buffer = short_buffer;
	u32 size;
	int err;

	err = marker_check(marker);
	if (err)
		return err;

	size = record_size(marker->text_len);
	if (size > SHORT_RECORD_SIZE) {
		buffer = kmalloc(PERFMARK_RECORD_HEADROOM + size, GFP_KERNEL);
		if (!buffer)
			return -ENOMEM;
	}

	record = buffer + PERFMARK_RECORD_HEADROOM;
	err = record_fill(record, size, marker);
	if (!err) {
		if (unlikely(marker->flags & PERFMARK_FLAG_PARENT))
			perfmark_pmu_deliver_for_parent(record, size);
		else
			perfmark_pmu_deliver(record, size);
		trace_marker(record, marker->text_len + 1);
	}

	if (size > SHORT_RECORD_SIZE)
		kfree(buffer);
	return err;
}
