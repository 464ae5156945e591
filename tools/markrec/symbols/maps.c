// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "base/array.h"
#include "symbols/jit.h"
#include "symbols/mappings.h"
#include "symbols/maps.h"

/* The smallest that holds code, on x86-64 and arm64. */
#define HUGE_PAGE_SIZE (2 << 20)

/* Of one process's anonymous mappings, the flight recorder keeps this many as they were. */
#define EXACT_ANONYMOUS 1024

struct saved_record {
	uint64_t serial; /* rises with each record of an address space */
	struct perf_event_header header;
	struct mmap_body body; /* and the rest of the record */
};

struct maps {
	struct mappings *mappings;
	struct dso *jitdump; /* names the code in anonymous mappings; or NULL */
	uint64_t layout;
	uint64_t next_serial;
	uint64_t anonymous_count;
	bool has_program;
};

static _Atomic uint64_t last_layout;

struct maps *maps_new(struct maps *parent)
{
	struct maps *maps = g_new(struct maps, 1);

	*maps = parent ? *parent : (struct maps){};
	mappings_ref(maps->mappings);
	/* From now on, the parent's code is not the child's. */
	maps->jitdump = NULL;
	maps->layout = ++last_layout;
	return maps;
}

void maps_free(struct maps *maps)
{
	mappings_unref(maps->mappings);
	g_free(maps);
}

static struct mapping mapping_of(uint64_t start, uint64_t size, struct dso *dso, uint64_t offset)
{
	return (struct mapping){ start, start + MIN(size, UINT64_MAX - start), offset, .dso = dso };
}

static void insert(struct maps *maps, struct mapping added)
{
	if (added.start == added.end)
		return;

	/* A JIT replaces its own mappings all the time, and the unwinder has loaded none of those. */
	for (const struct mapping *old = mappings_next(maps->mappings, added.start);
	     old && old->start < added.end; old = mappings_next(maps->mappings, old->end))
		if (old->kind != MAPPING_ANONYMOUS)
			maps->layout = ++last_layout;
	mappings_insert(&maps->mappings, added);
}

void maps_insert(struct maps *maps, uint64_t start, uint64_t size, struct dso *dso, uint64_t offset)
{
	insert(maps, mapping_of(start, size, dso, offset));
}

static bool is_file_code(const struct mapping *mapping)
{
	return mapping && (mapping->kind == MAPPING_LIBRARY || mapping->kind == MAPPING_PROGRAM);
}

static bool is_anonymous(const struct mapping *mapping)
{
	return mapping && mapping->kind == MAPPING_ANONYMOUS;
}

static bool may_be_huge_pages(const struct mapping *mapping)
{
	return is_anonymous(mapping) && !((mapping->start | mapping->end) % HUGE_PAGE_SIZE);
}

/*
 * Whether the mapping holds a copy of the code that was there. A library may instead have been
 * unloaded, which perf does not record, and its addresses given to a JIT. A program cannot be.
 */
static bool is_moved_text(const struct maps *maps, const struct mapping *added)
{
	const struct mapping *old = mappings_next(maps->mappings, added->start);
	bool is_inside;

	if (!is_anonymous(added) || !is_file_code(old) || old->start >= added->end)
		return false;
	is_inside = old->start <= added->start && added->end <= old->end;
	return old->kind == MAPPING_PROGRAM ? is_inside || may_be_huge_pages(added) :
					      is_inside && may_be_huge_pages(added);
}

/* Makes the huge pages a part of the file's mapping beside them. */
static struct mapping continue_text(struct mapping pages, const struct mapping *text)
{
	pages.kind = text->kind;
	pages.dso = text->dso;
	pages.offset = text->offset + (pages.start - text->start);
	return pages;
}

/*
 * Text that was moved before the recording is known by what remains of the file's mapping. Nothing
 * else can touch that, since the file's other segments lie around it.
 */
static void insert_user(struct maps *maps, struct mapping added)
{
	const struct mapping *before = mappings_previous(maps->mappings, added.start);

	if (before && before->end == added.start) {
		if (is_file_code(before) && may_be_huge_pages(&added))
			added = continue_text(added, before);
		else if (is_file_code(&added) && may_be_huge_pages(before) &&
			 added.offset >= before->end - before->start)
			insert(maps, continue_text(*before, &added));
	}
	insert(maps, added);
}

static enum mapping_kind kind_of(struct maps *maps, const struct record *record)
{
	const char *path = record->mmap.path;
	const bool is_first = !maps->has_program;

	if (record->misc & PERF_RECORD_MISC_MMAP_DATA)
		return MAPPING_OTHER;
	if ((jit_is_anon_mapping(path) && !record->mmap.build_id.size) ||
	    strstr(path, "/libhugetlbfs.tmp."))
		return MAPPING_ANONYMOUS;
	if (*path != '/' || jitdump_is_path(path))
		return MAPPING_OTHER;
	maps->has_program = true;
	return is_first ? MAPPING_PROGRAM : MAPPING_LIBRARY;
}

void maps_add(struct maps *maps, const struct record *record, struct dso *dso, uint64_t offset)
{
	struct mapping added = mapping_of(record->mmap.start, record->mmap.size, dso, offset);

	added.kind = kind_of(maps, record);
	if (jitdump_is_path(record->mmap.path))
		maps->jitdump = dso;
	if (!is_moved_text(maps, &added))
		insert_user(maps, added);
}

/* A JIT's names go by address, so one mapping over its neighbours and the gaps gives the same. */
static void widen_over_neighbours(const struct maps *maps, struct mapping *added)
{
	const struct mapping *before = mappings_previous(maps->mappings, added->start);
	const struct mapping *after = mappings_next(maps->mappings, added->end);

	if (is_anonymous(before))
		added->start = before->start;
	if (is_anonymous(after))
		added->end = after->end;
}

void maps_add_record(struct maps *maps, const struct record *record)
{
	const struct record_mmap *mmap = &record->mmap;
	const size_t size = ((const struct perf_event_header *)mmap->bytes)->size;
	struct mapping added = mapping_of(mmap->start, mmap->size, NULL, mmap->offset);
	struct saved_record *saved;

	/* A file's data is kept for perf's unwinder. No reader needs other data. */
	added.kind = kind_of(maps, record);
	if (is_moved_text(maps, &added) ||
	    (record->misc & PERF_RECORD_MISC_MMAP_DATA && jit_is_anon_mapping(mmap->path)))
		return;

	saved = g_rc_box_alloc(offsetof(struct saved_record, header) + size);
	saved->serial = maps->next_serial++;
	memcpy((uint8_t *)saved + offsetof(struct saved_record, header), mmap->bytes, size);
	if (is_anonymous(&added) && ++maps->anonymous_count > EXACT_ANONYMOUS) {
		widen_over_neighbours(maps, &added);
		saved->body.start = added.start;
		saved->body.size = added.end - added.start;
		saved->body.offset = added.start;
	}
	added.saved = saved;
	insert_user(maps, added);
	g_rc_box_release(saved);
}

static int serial_compare(const void *left, const void *right)
{
	const struct saved_record *a = *(void *const *)left, *b = *(void *const *)right;

	return COMPARE(a->serial, b->serial);
}

GPtrArray *maps_records(const struct maps *maps)
{
	g_autoptr(GPtrArray) sorted = g_ptr_array_new();
	const struct saved_record *last = NULL;
	GPtrArray *records = g_ptr_array_new();

	for (const struct mapping *mapping = mappings_next(maps->mappings, 0); mapping;
	     mapping = mappings_next(maps->mappings, mapping->end))
		if (mapping->saved)
			g_ptr_array_add(sorted, mapping->saved);
	g_ptr_array_sort(sorted, serial_compare);
	pointers_for_each(struct saved_record, saved, sorted) {
		if (saved != last)
			g_ptr_array_add(records, &saved->header);
		last = saved;
	}
	return records;
}

uint64_t maps_layout(const struct maps *maps)
{
	return maps->layout;
}

static const struct mapping *mapping_at(const struct mappings *mappings, uint64_t address)
{
	const struct mapping *mapping = mappings_next(mappings, address);

	return mapping && mapping->start <= address ? mapping : NULL;
}

struct dso *maps_dso(const struct maps *maps, uint64_t address, uint64_t *offset)
{
	const struct mapping *mapping = mapping_at(maps->mappings, address);

	if (!mapping)
		return NULL;
	if (maps->jitdump && is_anonymous(mapping) && dso_symbol(maps->jitdump, address)) {
		*offset = address;
		return maps->jitdump;
	}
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
