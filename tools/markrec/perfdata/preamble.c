// SPDX-License-Identifier: GPL-2.0
#include "base/array.h"
#include "base/cursor.h"
#include "perfdata/preamble.h"

static void put_spare(const struct sections *sections, GByteArray *out)
{
	struct file_spare spare = { .magic = SPARE_MAGIC };
	const size_t at = out->len;

	bytes_put(out, &spare, sizeof(spare));
	spare.features = sections_pack(sections, out, 0);
	memcpy(out->data + at, &spare, sizeof(spare));
	bytes_put(out, &(uint64_t){ 0 }, -out->len % sizeof(uint64_t));
}

/* The header, each event's ids, the attrs that point to them, and the spare sections. */
GByteArray *preamble_build(const struct header *header, const struct sections *spare,
			   struct file_header *head)
{
	g_autoptr(GByteArray) attrs = g_byte_array_new();
	GByteArray *out = g_byte_array_new();

	g_byte_array_set_size(out, sizeof(*head));
	pointers_for_each(const struct event, event, header->events) {
		const struct file_section ids = { out->len, event->ids->len * sizeof(uint64_t) };
		struct perf_event_attr attr = event->attr;

		/* One that was read from a file may have had another. */
		attr.size = FILE_ATTR_SIZE;
		bytes_put(out, event->ids->data, ids.size);
		bytes_put(attrs, &attr, FILE_ATTR_SIZE);
		bytes_put(attrs, &ids, sizeof(ids));
	}

	*head = (struct file_header){
		.magic = FILE_MAGIC,
		.size = sizeof(*head),
		.attr_size = FILE_ATTR_SIZE + sizeof(struct file_section),
		.attrs = { out->len, attrs->len },
	};
	bytes_put(out, attrs->data, attrs->len);
	put_spare(spare, out);
	head->data.offset = out->len;
	memcpy(out->data, head, sizeof(*head));
	return out;
}
