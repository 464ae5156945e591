// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "capture/marker_sample.h"

#define COMMON_SIZE offsetof(struct perfmark_record, kind)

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

void marker_sample_copy(struct writer *writer, const struct sample_head *sample, bool has_stack)
{
	/* The module's pid is the global one, which a container's user must not go by. */
	const struct perfmark_record common = {
		.common_type = MARKER_TRACEPOINT_ID,
		.common_pid = (int32_t)sample->tid,
	};
	const uint64_t *stack = (const uint64_t *)(sample + 1);
	const uint32_t *raw_size = (const uint32_t *)(has_stack ? stack + 1 + stack[0] : stack);
	struct sample_head *copy;
	size_t skipped = 0;
	uint64_t caller;
	uint16_t size;
	uint8_t *to;

	memcpy(&caller, (const uint8_t *)(raw_size + 1) + offsetof(struct perfmark_record, caller),
	       sizeof(caller));
	if (has_stack)
		skipped = library_frames(stack, caller);

	size = (uint16_t)(sample->header.size - skipped * sizeof(*stack));
	copy = writer_append(writer, size);
	*copy = *sample;
	copy->header.size = size;
	if (caller)
		copy->ip = caller;

	to = (uint8_t *)(copy + 1);
	if (has_stack)
		to = copy_stack(to, stack, skipped);
	memcpy(to, raw_size, sizeof(*raw_size) + *raw_size);
	memcpy(to + sizeof(*raw_size), &common, COMMON_SIZE);
}
