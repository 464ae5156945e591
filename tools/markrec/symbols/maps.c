// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "base/array.h"
#include "symbols/maps.h"

/* A GRcBox, shared by the pieces of a split mapping and by the copies that a fork makes. */
struct saved_record {
	uint64_t serial; /* rises with each record of an address space */
	uint8_t bytes[];
};

struct mapping {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	struct dso *dso;
	struct saved_record *saved; /* NULL unless it came from maps_insert_record() */
};

/* A gap buffer: programs map next to their last mapping, so an insertion seldom moves others. */
struct maps {
	GArray *mappings; /* sorted, and without overlaps; the entries in the gap have no record */
	unsigned int gap_at;
	unsigned int gap_size;
	bool is_shared; /* after a fork, parent and child share the array until one changes it */
	uint64_t layout;
	uint64_t next_serial;
};

static _Atomic uint64_t last_layout;

static struct mapping mapping_ref(struct mapping mapping)
{
	if (mapping.saved)
		g_rc_box_acquire(mapping.saved);
	return mapping;
}

static void mapping_unref(void *mapping)
{
	g_clear_pointer(&((struct mapping *)mapping)->saved, g_rc_box_release);
}

static GArray *mappings_new(void)
{
	GArray *mappings = array_of(struct mapping);

	g_array_set_clear_func(mappings, mapping_unref);
	return mappings;
}

struct maps *maps_new(struct maps *parent)
{
	struct maps *maps = g_new(struct maps, 1);

	if (parent)
		parent->is_shared = true;
	*maps = parent ? *parent : (struct maps){};
	maps->mappings = parent ? g_array_ref(parent->mappings) : mappings_new();
	maps->layout = ++last_layout;
	return maps;
}

void maps_free(struct maps *maps)
{
	g_array_unref(maps->mappings);
	g_free(maps);
}

static unsigned int mapping_count(const struct maps *maps)
{
	return maps->mappings->len - maps->gap_size;
}

/* Indexes do not count the gap. */
static const struct mapping *mapping_at(const struct maps *maps, unsigned int index)
{
	index += index < maps->gap_at ? 0 : maps->gap_size;
	return array_at(struct mapping, maps->mappings, index);
}

static unsigned int first_ending_after(const struct maps *maps, uint64_t address)
{
	const struct mapping *all = (const void *)maps->mappings->data;
	const bool before_gap = maps->gap_at && all[maps->gap_at - 1].end > address;
	const unsigned int skip = before_gap ? 0 : maps->gap_size;
	unsigned int low = before_gap ? 0 : maps->gap_at;
	unsigned int high = before_gap ? maps->gap_at : mapping_count(maps);

	while (low < high) {
		const unsigned int middle = low + (high - low) / 2;

		if (all[middle + skip].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void move_gap(struct maps *maps, unsigned int to)
{
	struct mapping *all = (void *)maps->mappings->data;
	const unsigned int from = maps->gap_at, size = maps->gap_size;
	const size_t moved = to < from ? from - to : to - from, vacated = MIN(moved, size);

	if (to < from) {
		memmove(all + to + size, all + to, moved * sizeof(*all));
		memset(all + to, 0, vacated * sizeof(*all));
	} else if (to > from) {
		memmove(all + from, all + from + size, moved * sizeof(*all));
		memset(all + to + size - vacated, 0, vacated * sizeof(*all));
	}
	maps->gap_at = to;
}

static void grow_gap(struct maps *maps, unsigned int more)
{
	move_gap(maps, mapping_count(maps));
	g_array_set_size(maps->mappings, maps->mappings->len + more);
	maps->gap_size += more;
}

static void unshare_mappings(struct maps *maps)
{
	GArray *shared = maps->mappings;

	maps->mappings = g_array_append_vals(mappings_new(), shared->data, shared->len);
	array_for_each(const struct mapping, mapping, shared)
		mapping_ref(*mapping);
	maps->is_shared = false;
	g_array_unref(shared);
}

static void insert(struct maps *maps, struct mapping added, uint64_t size)
{
	const uint64_t start = added.start, end = start + MIN(size, UINT64_MAX - start);
	const unsigned int first = first_ending_after(maps, start);
	const unsigned int last = first_ending_after(maps, end);
	unsigned int count = 0, covered = last - first;
	struct mapping pieces[3];

	if (start == end)
		return;

	if (first < mapping_count(maps) && mapping_at(maps, first)->start < start) {
		pieces[count] = mapping_ref(*mapping_at(maps, first));
		pieces[count++].end = start;
	}
	pieces[count] = mapping_ref(added);
	pieces[count++].end = end;
	if (last < mapping_count(maps) && mapping_at(maps, last)->start < end) {
		pieces[count] = mapping_ref(*mapping_at(maps, last));
		pieces[count].offset += end - pieces[count].start;
		pieces[count++].start = end;
		covered++;
	}

	if (maps->is_shared)
		unshare_mappings(maps);
	if (covered)
		maps->layout = ++last_layout;
	if (maps->gap_size < count)
		grow_gap(maps, maps->mappings->len / 4 + count);
	move_gap(maps, first);
	while (covered--)
		mapping_unref(array_at(struct mapping, maps->mappings, first + maps->gap_size++));
	memcpy(array_at(struct mapping, maps->mappings, first), pieces, count * sizeof(*pieces));
	maps->gap_at += count;
	maps->gap_size -= count;
}

void maps_insert(struct maps *maps, uint64_t start, uint64_t size, struct dso *dso, uint64_t offset)
{
	insert(maps, (struct mapping){ .start = start, .offset = offset, .dso = dso }, size);
}

void maps_insert_record(struct maps *maps, const struct record_mmap *mmap)
{
	const size_t size = ((const struct perf_event_header *)mmap->bytes)->size;
	struct saved_record *saved = g_rc_box_alloc(sizeof(*saved) + size);

	saved->serial = maps->next_serial++;
	memcpy(saved->bytes, mmap->bytes, size);
	insert(maps, (struct mapping){ .start = mmap->start, .saved = saved }, mmap->size);
	g_rc_box_release(saved);
}

static int serial_compare(const void *left, const void *right)
{
	const struct mapping *a = left, *b = right;

	return COMPARE(a->saved->serial, b->saved->serial);
}

GPtrArray *maps_records(const struct maps *maps)
{
	g_autoptr(GArray) sorted = array_of(struct mapping);
	const struct saved_record *last = NULL;
	GPtrArray *records = g_ptr_array_new();

	array_for_each(const struct mapping, mapping, maps->mappings)
		if (mapping->saved)
			g_array_append_val(sorted, *mapping);
	g_array_sort(sorted, serial_compare);
	array_for_each(const struct mapping, mapping, sorted) {
		if (mapping->saved != last)
			g_ptr_array_add(records, mapping->saved->bytes);
		last = mapping->saved;
	}
	return records;
}

uint64_t maps_layout(const struct maps *maps)
{
	return maps->layout;
}

struct dso *maps_dso(const struct maps *maps, uint64_t address, uint64_t *offset)
{
	const unsigned int index = first_ending_after(maps, address);
	const struct mapping *mapping =
		index < mapping_count(maps) ? mapping_at(maps, index) : NULL;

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
