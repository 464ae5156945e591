// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "host/perf_open.h"
#include "record/marker_writer.h"

#define COMMON_SIZE offsetof(struct perfmark_record, kind)
#define TEXT_OFFSET offsetof(struct perfmark_record, data)

/* Of a stack that is the caller alone. */
#define STACK_SIZE (3 * sizeof(uint64_t))

_Static_assert(offsetof(struct brief_marker, time) == offsetof(struct sample_head, time),
	       "a brief marker is ordered as a sample");
_Static_assert(sizeof(struct sample_head) + STACK_SIZE + sizeof(uint32_t) + TEXT_OFFSET +
			       sizeof(struct perfmark_counters) + UINT8_MAX + 1 <=
		       sizeof(union expanded_marker),
	       "any brief marker can be expanded");

/*
 * Counts the frames inside libc and libperfmark. A stack is its length, PERF_CONTEXT_USER and the
 * addresses, so they start at index 2.
 */
static size_t library_frames(const uint64_t *stack, uint64_t caller)
{
	for (size_t i = 2; caller && i <= stack[0]; i++)
		if (stack[i] == caller)
			return i - 2;
	return 0;
}

static uint8_t *copy_stack(uint8_t *to, const uint64_t *stack, size_t skipped)
{
	const uint64_t length = stack[0] - skipped;

	to = mempcpy(to, &length, sizeof(length));
	if (!length)
		return to;
	to = mempcpy(to, &stack[1], sizeof(*stack));
	return mempcpy(to, &stack[2 + skipped], (length - 1) * sizeof(*stack));
}

struct perf_event_attr marker_writer_attr(const struct marker_writer *out)
{
	struct perf_event_attr attr = perf_dummy_attr();

	attr.config = PERFMARK_EVENT_MARKER | (out->has_counters ? PERFMARK_EVENT_COUNTERS : 0);
	attr.sample_type = PERF_SAMPLE_RAW | (out->has_stack ? PERF_SAMPLE_CALLCHAIN : 0);
	return attr;
}

void marker_writer_copy(struct marker_writer *out, const struct sample_head *sample)
{
	/* The module's pid is the global one, which a container's user must not go by. */
	const struct perfmark_record common = {
		.common_type = MARKER_TRACEPOINT_ID,
		.common_pid = (int32_t)sample->tid,
	};
	const uint64_t *stack = (const uint64_t *)(sample + 1);
	const uint32_t *raw_size =
		(const uint32_t *)(out->has_stack ? stack + 1 + stack[0] : stack);
	struct sample_head *copy;
	struct marker marker;
	size_t skipped = 0;
	uint64_t caller;
	uint16_t size;
	uint8_t *to;

	memcpy(&caller, (const uint8_t *)(raw_size + 1) + offsetof(struct perfmark_record, caller),
	       sizeof(caller));
	if (out->has_stack)
		skipped = library_frames(stack, caller);

	size = (uint16_t)(sample->header.size - skipped * sizeof(*stack));
	copy = writer_append(out->writer, size);
	*copy = *sample;
	copy->header.size = size;
	copy->id = MARKER_FILE_ID;
	if (caller)
		copy->ip = caller;

	to = (uint8_t *)(copy + 1);
	if (out->has_stack)
		to = copy_stack(to, stack, skipped);
	memcpy(to, raw_size, sizeof(*raw_size) + *raw_size);
	memcpy(to + sizeof(*raw_size), &common, COMMON_SIZE);
	header_extend_time(out->header, sample->time);
	out->written++;

	if (out->tap.see && marker_decode(&marker_record_layout, (const uint8_t *)(raw_size + 1),
					  *raw_size, &marker))
		out->tap.see(out->tap.context, &marker, sample->time);
}

/* Stores in place, since a struct that is stored in pieces and then copied stalls the CPU. */
#define PUT(raw, field, value)                                              \
	memcpy((raw) + offsetof(struct perfmark_record, field),             \
	       &(typeof(((struct perfmark_record *)NULL)->field)){ value }, \
	       sizeof(((struct perfmark_record *)NULL)->field))

static inline void put_raw(uint8_t *raw, uint32_t size, uint32_t tid, size_t text_offset,
			   const struct marker *marker)
{
	memset(raw + size - sizeof(uint64_t), 0, sizeof(uint64_t));
	memset(raw, 0, 2 * sizeof(uint64_t));
	PUT(raw, common_type, MARKER_TRACEPOINT_ID);
	PUT(raw, common_pid, (int32_t)tid);
	PUT(raw, kind, (uint8_t)marker->kind);
	PUT(raw, flags, marker->flags);
	PUT(raw, seq, marker->seq);
	PUT(raw, value, marker->value);
	PUT(raw, caller, marker->caller);
	PUT(raw, start_ns, marker->start_ns);
	PUT(raw, end_ns, marker->end_ns);
	PUT(raw, text_loc, (uint32_t)((marker->text_len + 1) << 16 | text_offset));
	if (G_UNLIKELY(text_offset != TEXT_OFFSET)) {
		static const struct perfmark_counters none;

		memcpy(raw + TEXT_OFFSET, marker->counters ?: (const uint8_t *)&none, sizeof(none));
	}
	memcpy(raw + text_offset, marker->text, marker->text_len);
}

static size_t text_offset_of(const struct marker_writer *out)
{
	return TEXT_OFFSET + (out->has_counters ? sizeof(struct perfmark_counters) : 0);
}

/* The raw data's size field, the record and the text's NUL, padded. */
static size_t tail_size(const struct marker_writer *out, const struct marker *marker)
{
	return (sizeof(uint32_t) + text_offset_of(out) + marker->text_len + 1 + 7) & ~(size_t)7;
}

static uint16_t sample_size(const struct marker_writer *out, const struct marker *marker)
{
	return (uint16_t)(sizeof(struct sample_head) + (out->has_stack ? STACK_SIZE : 0) +
			  tail_size(out, marker));
}

static inline void put_sample(const struct marker_writer *out, struct sample_head *sample,
			      const struct marker_origin *origin, const struct marker *marker)
{
	const size_t text_offset = text_offset_of(out);
	const uint16_t size = sample_size(out, marker);
	const uint32_t raw_size = (uint32_t)(tail_size(out, marker) - sizeof(raw_size));
	uint64_t *next = (uint64_t *)(sample + 1);

	*sample = (struct sample_head){
		.header = { PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, size },
		.id = MARKER_FILE_ID,
		.ip = marker->caller,
		.pid = origin->pid,
		.tid = origin->tid,
		.time = origin->time,
		.cpu = origin->cpu,
	};
	if (out->has_stack) {
		*next++ = 2;
		*next++ = PERF_CONTEXT_USER;
		*next++ = marker->caller;
	}
	put_raw(mempcpy(next, &raw_size, sizeof(raw_size)), raw_size, origin->tid, text_offset,
		marker);
}

void marker_writer_add(struct marker_writer *out, const struct marker_origin *origin,
		       const struct marker *marker)
{
	if (G_UNLIKELY(out->tap.see))
		out->tap.see(out->tap.context, marker, origin->time);
	header_extend_time(out->header, origin->time);
	out->written++;
	put_sample(out, writer_append(out->writer, sample_size(out, marker)), origin, marker);
}

const struct sample_head *marker_writer_expand(const struct marker_writer *out,
					       const struct sample_head *record,
					       union expanded_marker *room)
{
	const struct brief_marker *brief = (const void *)record;

	if (!record_is_brief_marker(record))
		return record;
	put_sample(out, &room->sample,
		   &(struct marker_origin){ brief->pid, brief->tid, brief->cpu, brief->time },
		   &(struct marker){ .kind = brief->kind,
				     .seq = brief->seq,
				     .value = brief->value,
				     .caller = brief->caller,
				     .text = brief->text,
				     .text_len = brief->text_len });
	return &room->sample;
}

void marker_writer_add_lost(struct marker_writer *out, const struct marker_origin *origin,
			    uint64_t count)
{
	const struct lost_body lost = { MARKER_FILE_ID, count };
	const struct record_trailer trailer = {
		.pid = origin->pid,
		.tid = origin->tid,
		.time = origin->time,
		.cpu = origin->cpu,
		.id = MARKER_FILE_ID,
	};

	writer_add(out->writer, PERF_RECORD_LOST, 0, &lost, sizeof(lost), &trailer);
	out->lost += count;
}
