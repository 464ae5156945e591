// SPDX-License-Identifier: GPL-2.0
#include "base/array.h"
#include "symbols/space.h"

struct mapping {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	struct object *object;
};

struct space {
	GArray *mappings; /* sorted, and without overlaps */
	bool is_shared; /* since a fork, another space may have the same array */
	uint64_t layout;
};

static _Atomic uint64_t last_layout;

struct space *space_new(struct space *parent)
{
	struct space *space = g_rc_box_new(struct space);

	space->layout = ++last_layout;
	space->mappings = parent ? g_array_ref(parent->mappings) : array_of(struct mapping);
	space->is_shared = parent;
	if (parent)
		parent->is_shared = true;
	return space;
}

struct space *space_ref(struct space *space)
{
	return g_rc_box_acquire(space);
}

static void space_clear(void *space)
{
	g_array_unref(((struct space *)space)->mappings);
}

void space_unref(struct space *space)
{
	g_rc_box_release_full(space, space_clear);
}

static const struct mapping *mapping_at(const struct space *space, unsigned int index)
{
	return index < space->mappings->len ? array_at(struct mapping, space->mappings, index) :
					      NULL;
}

static unsigned int first_ending_after(const struct space *space, uint64_t address)
{
	unsigned int low = 0, high = space->mappings->len;

	while (low < high) {
		const unsigned int middle = low + (high - low) / 2;

		if (array_at(struct mapping, space->mappings, middle)->end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void unshare_mappings(struct space *space)
{
	GArray *shared = space->mappings;

	space->mappings = g_array_copy(shared);
	space->is_shared = false;
	g_array_unref(shared);
}

void space_map(struct space *space, uint64_t start, uint64_t size, struct object *object,
	       uint64_t offset)
{
	const uint64_t end = start + MIN(size, UINT64_MAX - start);
	const unsigned int first = first_ending_after(space, start);
	const unsigned int last = first_ending_after(space, end);
	const struct mapping *below = mapping_at(space, first), *above = mapping_at(space, last);
	unsigned int count = 0, covered = last - first;
	struct mapping pieces[3];

	if (start == end)
		return;

	if (below && below->start < start)
		pieces[count++] =
			(struct mapping){ below->start, start, below->offset, below->object };
	pieces[count++] = (struct mapping){ start, end, offset, object };
	if (above && above->start < end) {
		pieces[count++] =
			(struct mapping){ end, above->end, above->offset + end - above->start,
					  above->object };
		covered++;
	}

	if (space->is_shared)
		unshare_mappings(space);
	if (covered) {
		g_array_remove_range(space->mappings, first, covered);
		space->layout = ++last_layout;
	}
	g_array_insert_vals(space->mappings, first, pieces, count);
}

uint64_t space_layout(const struct space *space)
{
	return space->layout;
}

struct object *space_object(const struct space *space, uint64_t address, uint64_t *offset)
{
	const struct mapping *mapping = mapping_at(space, first_ending_after(space, address));

	if (!mapping || mapping->start > address)
		return NULL;
	*offset = address - mapping->start + mapping->offset;
	return mapping->object;
}

struct location space_locate(const struct space *space, uint64_t address)
{
	struct location location = { .offset = address };

	location.object = space_object(space, address, &location.offset);
	if (location.object)
		location.symbol = object_symbol(location.object, location.offset);
	if (location.symbol)
		location.offset -= location.symbol->start;
	return location;
}
