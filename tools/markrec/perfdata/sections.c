// SPDX-License-Identifier: GPL-2.0
#include "perfdata/features.h"
#include "perfdata/sections.h"

void sections_describe(struct sections *sections, const struct header *header)
{
	*sections = (struct sections){};
	for (const struct feature *feature = features; feature->name; feature++) {
		GByteArray *bytes = g_byte_array_new();

		feature->write(header, bytes);
		sections->by_bit[feature->bit] = g_byte_array_free_to_bytes(bytes);
	}
}

void sections_release(struct sections *sections)
{
	for (int bit = 0; bit < SECTION_BITS; bit++)
		g_clear_pointer(&sections->by_bit[bit], g_bytes_unref);
}

uint64_t sections_pack(const struct sections *sections, GByteArray *out, uint64_t offset)
{
	size_t entry = out->len;
	uint64_t bits = 0;

	for (int bit = 0; bit < SECTION_BITS; bit++)
		bits |= (uint64_t)(sections->by_bit[bit] != NULL) << bit;
	g_byte_array_set_size(out, out->len + (guint)__builtin_popcountll(bits) *
						      sizeof(struct file_section));

	for (int bit = 0; bit < SECTION_BITS; bit++) {
		GBytes *bytes = sections->by_bit[bit];
		const struct file_section section = { offset + out->len,
						      bytes ? g_bytes_get_size(bytes) : 0 };

		if (!bytes)
			continue;
		bytes_put(out, g_bytes_get_data(bytes, NULL), section.size);
		memcpy(out->data + entry, &section, sizeof(section));
		entry += sizeof(section);
	}
	return bits;
}
