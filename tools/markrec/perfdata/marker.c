// SPDX-License-Identifier: GPL-2.0
#include <glib.h>
#include <string.h>

#include "perfdata/marker.h"

#define MEMBER_SIZE(member) sizeof(((struct perfmark_record *)NULL)->member)
#define MEMBER(member) offsetof(struct perfmark_record, member), MEMBER_SIZE(member)

const struct marker_layout marker_record_layout = {
	.fields[MARKER_KIND] = { MEMBER(kind) },
	.fields[MARKER_FLAGS] = { MEMBER(flags) },
	.fields[MARKER_SEQ] = { MEMBER(seq) },
	.fields[MARKER_VALUE] = { MEMBER(value) },
	.fields[MARKER_CALLER] = { MEMBER(caller) },
	.fields[MARKER_START] = { MEMBER(start_ns) },
	.fields[MARKER_END] = { MEMBER(end_ns) },
	.fields[MARKER_TEXT] = { MEMBER(text_loc) },
};

const struct marker_flag_name marker_flag_names[] = {
	{ PERFMARK_FLAG_TRUNCATED, "truncated" }, { MARKER_FLAG_PARTIAL, "partial" },
	{ MARKER_FLAG_DAMAGED, "damaged" },	  { MARKER_FLAG_UNENDED, "unended" },
	{ MARKER_FLAG_EARLY, "early" },		  {},
};

const char *marker_field_name(enum marker_field field)
{
	static const char *const names[MARKER_FIELD_COUNT] = {
		"kind", "flags", "seq", "value", "caller", "start_ns", "end_ns", "text",
	};

	return names[field];
}

const char *marker_kind_name(enum perfmark_kind kind)
{
	static const char *const names[PERFMARK_KIND_COUNT] = {
		[PERFMARK_KIND_MARK] = "mark",
		[PERFMARK_KIND_BEGIN] = "begin",
		[PERFMARK_KIND_END] = "end",
		[PERFMARK_KIND_GAUGE] = "gauge",
		[PERFMARK_KIND_LABEL] = "label",
		[PERFMARK_KIND_LABEL_U64] = "label_u64",
		[PERFMARK_KIND_SPAN] = "span",
		[PERFMARK_KIND_ASYNC_BEGIN] = "async_begin",
		[PERFMARK_KIND_ASYNC_END] = "async_end",
		[PERFMARK_KIND_CONTEXT] = "context",
	};

	return kind < PERFMARK_KIND_COUNT ? names[kind] : "unknown";
}

static uint64_t load_unsigned(const uint8_t *at, size_t size)
{
	uint64_t u64;
	uint32_t u32;
	uint16_t u16;

	switch (size) {
	case sizeof(u64):
		memcpy(&u64, at, sizeof(u64));
		return u64;
	case sizeof(u32):
		memcpy(&u32, at, sizeof(u32));
		return u32;
	case sizeof(u16):
		memcpy(&u16, at, sizeof(u16));
		return u16;
	default:
		return size ? *at : 0;
	}
}

static bool load_fields(const struct marker_layout *layout, const uint8_t *raw, size_t size,
			struct perfmark_record *fields)
{
	uint64_t values[MARKER_FIELD_COUNT];

	for (int i = 0; i < MARKER_FIELD_COUNT; i++) {
		if ((size_t)layout->fields[i].offset + layout->fields[i].size > size)
			return false;
		values[i] = load_unsigned(raw + layout->fields[i].offset, layout->fields[i].size);
	}
	*fields = (struct perfmark_record){
		.kind = (uint8_t)MIN(values[MARKER_KIND], UINT8_MAX),
		.flags = (uint16_t)values[MARKER_FLAGS],
		.seq = (uint32_t)values[MARKER_SEQ],
		.value = values[MARKER_VALUE],
		.caller = values[MARKER_CALLER],
		.start_ns = values[MARKER_START],
		.end_ns = values[MARKER_END],
		.text_loc = (uint32_t)values[MARKER_TEXT],
	};
	return true;
}

/* Returns false if a field or the text lies outside the raw data. */
bool marker_decode(const struct marker_layout *layout, const uint8_t *raw, size_t size,
		   struct marker *marker)
{
	const size_t fields_size = offsetof(struct perfmark_record, data);
	struct perfmark_record fields;
	size_t text_offset, text_size;

	/* The layout that markrec writes needs no translation. */
	if (size >= fields_size &&
	    !memcmp(layout->fields, marker_record_layout.fields, sizeof(layout->fields)))
		memcpy(&fields, raw, fields_size);
	else if (!load_fields(layout, raw, size, &fields))
		return false;

	text_offset = fields.text_loc & UINT16_MAX;
	text_size = fields.text_loc >> 16;
	if (!text_size || text_offset + text_size > size)
		return false;

	if (layout->counters_offset &&
	    layout->counters_offset + sizeof(struct perfmark_counters) > size)
		return false;

	*marker = (struct marker){
		.kind = (enum perfmark_kind)fields.kind,
		.flags = fields.flags,
		.seq = fields.seq,
		.value = fields.value,
		.caller = fields.caller,
		.start_ns = fields.start_ns,
		.end_ns = fields.end_ns,
		.text = (const char *)raw + text_offset,
		.text_len = text_size - 1,
		.counters = layout->counters_offset ? raw + layout->counters_offset : NULL,
	};
	return true;
}
