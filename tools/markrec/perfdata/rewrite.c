// SPDX-License-Identifier: GPL-2.0
#include "base/cursor.h"
#include "perfdata/rewrite.h"

struct copier {
	struct cursor in;
	GByteArray *out;
};

/* Copies the input up to start, and then passes over size bytes of it. */
static void copy_and_skip(struct copier *copier, const uint8_t *start, size_t size)
{
	const size_t before = (uintptr_t)start - (uintptr_t)copier->in.at;
	const void *bytes = cursor_take(&copier->in, before);

	if (bytes)
		bytes_put(copier->out, bytes, before);
	cursor_take(&copier->in, size);
}

static void put_chain(struct copier *copier, const struct rewrite *rewrite)
{
	const struct record *record = rewrite->record;
	const size_t size = record->stack_size * sizeof(uint64_t);

	copy_and_skip(copier, record->stack - sizeof(uint64_t), sizeof(uint64_t) + size);
	bytes_put_u64(copier->out, record->stack_size + 1 + rewrite->frame_count);
	bytes_put(copier->out, record->stack, size);
	bytes_put_u64(copier->out, PERF_CONTEXT_USER);
	bytes_put(copier->out, rewrite->frames, rewrite->frame_count * sizeof(uint64_t));
}

/* The fields lie before the text, of which there are text_at bytes. Files are little-endian. */
static bool set_field(uint8_t *raw, size_t text_at, const struct marker_layout *layout,
		      enum marker_field field, uint64_t value)
{
	const size_t offset = layout->fields[field].offset, size = layout->fields[field].size;

	if (offset + size > text_at || size > sizeof(value))
		return false;
	memcpy(raw + offset, &value, size);
	return true;
}

/* Nothing from the old text's start on is copied, since even its padding may hold a part of it. */
static bool put_marker(struct copier *copier, const struct rewrite *rewrite)
{
	const struct record *record = rewrite->record;
	const struct marker_layout *layout = &record->event->layout;
	const struct marker *marker = rewrite->marker;
	const size_t text_at = (size_t)((const uint8_t *)record->marker.text - record->raw);
	const size_t used = text_at + marker->text_len;
	const size_t size = (sizeof(uint32_t) + used) / 8 * 8 + 8 - sizeof(uint32_t);
	uint8_t *raw;

	copy_and_skip(copier, record->raw - sizeof(uint32_t), sizeof(uint32_t) + record->raw_size);
	bytes_put_u32(copier->out, (uint32_t)size);
	bytes_put(copier->out, record->raw, text_at);
	bytes_put(copier->out, marker->text, marker->text_len);
	bytes_put(copier->out, &(uint64_t){ 0 }, size - used);

	raw = copier->out->data + copier->out->len - size;
	return set_field(raw, text_at, layout, MARKER_KIND, marker->kind) &&
	       set_field(raw, text_at, layout, MARKER_VALUE, marker->value) &&
	       set_field(raw, text_at, layout, MARKER_TEXT, (marker->text_len + 1) << 16 | text_at);
}

bool sample_rewrite(const struct rewrite *rewrite, GByteArray *out)
{
	const struct record *record = rewrite->record;
	const bool has_copy = event_copies_stack(record->event);
	struct perf_event_header head;
	struct copier copier = { .out = out };

	memcpy(&head, rewrite->bytes, sizeof(head));
	copier.in = cursor_over(rewrite->bytes, head.size);
	g_byte_array_set_size(out, 0);

	if (has_copy && record->user.registers &&
	    record->event->attr.sample_type & PERF_SAMPLE_CALLCHAIN)
		put_chain(&copier, rewrite);
	if (rewrite->marker && !put_marker(&copier, rewrite))
		return false;
	if (has_copy)
		copy_and_skip(&copier, record->user.start,
			      (size_t)(record->user.end - record->user.start));
	copy_and_skip(&copier, copier.in.end, 0);
	if (copier.in.overrun || out->len > UINT16_MAX)
		return false;

	head.size = (uint16_t)out->len;
	memcpy(out->data, &head, sizeof(head));
	return true;
}

/* In a packed file, sample_stack_user is what marks an event as unwound. */
void event_drop_stack_copy(struct event *event)
{
	if (event_copies_stack(event)) {
		event->attr.sample_type &=
			~(uint64_t)(PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
		event->attr.exclude_callchain_user = 0;
	} else if (!event->is_unwound) {
		event->attr.sample_stack_user = 0;
	}
}
