// SPDX-License-Identifier: GPL-2.0
#include "base/array.h"
#include "symbols/maps.h"

struct mapping {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	struct dso *dso;
};

struct maps {
	GArray *mappings; /* sorted, and without overlaps */
	bool is_shared; /* since a fork, another space may have the same array */
	uint64_t layout;
};

static _Atomic uint64_t last_layout;

struct maps *maps_new(struct maps *parent)
{
	struct maps *maps = g_rc_box_new(struct maps);

	maps->layout = ++last_layout;
	maps->mappings = parent ? g_array_ref(parent->mappings) : array_of(struct mapping);
	maps->is_shared = parent;
	if (parent)
		parent->is_shared = true;
	return maps;
}

struct maps *maps_ref(struct maps *maps)
{
	return g_rc_box_acquire(maps);
}

static void maps_clear(void *maps)
{
	g_array_unref(((struct maps *)maps)->mappings);
}

void maps_unref(struct maps *maps)
{
	g_rc_box_release_full(maps, maps_clear);
}

static const struct mapping *mapping_at(const struct maps *maps, unsigned int index)
{
	return index < maps->mappings->len ? array_at(struct mapping, maps->mappings, index) : NULL;
}

static unsigned int first_ending_after(const struct maps *maps, uint64_t address)
{
	unsigned int low = 0, high = maps->mappings->len;

	while (low < high) {
		const unsigned int middle = low + (high - low) / 2;

		if (array_at(struct mapping, maps->mappings, middle)->end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void unshare_mappings(struct maps *maps)
{
	GArray *shared = maps->mappings;

	maps->mappings = g_array_copy(shared);
	maps->is_shared = false;
	g_array_unref(shared);
}

void maps_map(struct maps *maps, uint64_t start, uint64_t size, struct dso *dso, uint64_t offset)
{
	const uint64_t end = start + MIN(size, UINT64_MAX - start);
	const unsigned int first = first_ending_after(maps, start);
	const unsigned int last = first_ending_after(maps, end);
	const struct mapping *below = mapping_at(maps, first), *above = mapping_at(maps, last);
	unsigned int count = 0, covered = last - first;
	struct mapping pieces[3];

	if (start == end)
		return;

	if (below && below->start < start)
		pieces[count++] =
			(struct mapping){ below->start, start, below->offset, below->dso };
	pieces[count++] = (struct mapping){ start, end, offset, dso };
	if (above && above->start < end) {
		pieces[count++] =
			(struct mapping){ end, above->end, above->offset + end - above->start,
					  above->dso };
		covered++;
	}

	if (maps->is_shared)
		unshare_mappings(maps);
	if (covered) {
		g_array_remove_range(maps->mappings, first, covered);
		maps->layout = ++last_layout;
	}
	g_array_insert_vals(maps->mappings, first, pieces, count);
}

uint64_t maps_layout(const struct maps *maps)
{
	return maps->layout;
}

struct dso *maps_dso(const struct maps *maps, uint64_t address, uint64_t *offset)
{
	const struct mapping *mapping = mapping_at(maps, first_ending_after(maps, address));

	if (!mapping || mapping->start > address)
		return NULL;
	*offset = address - mapping->start + mapping->offset;
	return mapping->dso;
}

struct location maps_locate(const struct maps *maps, uint64_t address)
{
	struct location location = { .offset = address };

	location.dso = maps_dso(maps, address, &location.offset);
	if (location.dso)
		location.symbol = dso_symbol(location.dso, location.offset);
	if (location.symbol)
		location.offset -= location.symbol->start;
	return location;
}
