// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/hash.h"
#include "record/perf/drain.h"
#include "record/perf/mappings.h"

struct drain {
	struct intake *intake;
	struct perf_ring *ring;
};

void intake_init(struct intake *intake, struct header *header)
{
	*intake = (struct intake){
		.header = header,
		.sources = g_hash_table_new_full(hash_u64, g_int64_equal, g_free, NULL),
		.until = UINT64_MAX,
	};
}

void intake_release(struct intake *intake)
{
	g_hash_table_unref(intake->sources);
	duplicates_free(intake->duplicates);
}

int intake_add(struct intake *intake, struct source *source, int fd, struct perf_ring *ring)
{
	uint64_t id;
	const int err = source_adopt(source, fd, ring, &id);

	if (!err)
		g_hash_table_insert(intake->sources, g_memdup2(&id, sizeof(id)), source);
	return err;
}

int intake_remove(struct intake *intake, struct source *source, const struct perf_ring *ring)
{
	array_for_each(const struct handle, handle, source->handles)
		if (handle->ring == ring)
			g_hash_table_remove(intake->sources, &handle->id);
	return source_close(source, ring);
}

static struct source *source_by_id(struct intake *intake, uint64_t id)
{
	if (id != intake->last_id) {
		intake->last_id = id;
		intake->last_source = g_hash_table_lookup(intake->sources, &id);
	}
	return intake->last_source;
}

static bool is_in_time(const struct intake *intake, uint64_t time)
{
	return time >= intake->from && time <= intake->until;
}

static bool sample_is_duplicate(const struct drain *drain, const struct source *source,
				const struct sample_head *sample)
{
	const struct sighting sighting = { source, drain->ring, sample->tid, sample->id };
	struct duplicates *duplicates = drain->intake->duplicates;

	if (!duplicates)
		return false;
	return source->format ? duplicates_check_echo(duplicates, sighting, sample + 1,
						      sample->header.size - sizeof(*sample)) :
				duplicates_check(duplicates, &sighting);
}

static void take_sample(const struct drain *drain, const struct sample_head *sample)
{
	struct intake *intake = drain->intake;
	struct source *source = source_by_id(intake, sample->id);

	if (!source)
		return;
	if (!is_in_time(intake, sample->time) || sample_is_duplicate(drain, source, sample)) {
		source->left_out++;
		return;
	}

	source->written++;
	header_extend_time(intake->header, sample->time);
	if (source->role == SOURCE_MARKERS)
		marker_sample_copy(intake->writer, sample,
				   source->attr.sample_type & PERF_SAMPLE_CALLCHAIN, &intake->tap);
	else
		((struct sample_head *)writer_copy(intake->writer, &sample->header))->id =
			source->file_id;
}

/* The kernel names whichever event wrote next. Only the markers' ring has one event to name. */
static void write_lost(const struct drain *drain, uint64_t count, struct record_trailer trailer)
{
	const struct lost_body lost = { drain->ring->holds_markers ? MARKER_FILE_ID : 0, count };

	trailer.id = lost.id;
	writer_add(drain->intake->writer, PERF_RECORD_LOST, 0, &lost, sizeof(lost), &trailer);
	drain->ring->reported_lost += count;
}

/* Returns whether the record is for the file. */
static bool observe(struct intake *intake, const struct perf_event_header *record, uint64_t time)
{
	const struct task_body *task = (const void *)(record + 1);

	switch (record->type) {
	case PERF_RECORD_MMAP2:
		if (intake->rings &&
		    ring_transport_see_mapping(intake->rings, (const void *)record))
			return false;
		/* --call-graph dwarf asks for data mappings, and has use only for those of files. */
		if (record->misc & PERF_RECORD_MISC_MMAP_DATA &&
		    !strcmp(((const struct mmap2_record *)record)->path, "//anon"))
			return false;
		mappings_note_file(intake->header, (const void *)record);
		return true;
	case PERF_RECORD_FORK:
		if (intake->processes)
			g_hash_table_add(intake->processes, GUINT_TO_POINTER(task->pid));
		return true;
	case PERF_RECORD_EXIT:
		if (intake->duplicates)
			duplicates_see_exit(intake->duplicates, task->tid);
		return true;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		return is_in_time(intake, time);
	case PERF_RECORD_THROTTLE:
		intake->throttles++;
		return true;
	default:
		return true;
	}
}

static void take_other(const struct drain *drain, const struct perf_event_header *record)
{
	const size_t trailer_at = record->size - sizeof(struct record_trailer);
	const struct record_trailer *trailer = (const void *)((const char *)record + trailer_at);
	struct intake *intake = drain->intake;
	const struct source *source = source_by_id(intake, trailer->id);
	const struct sighting sighting = { source, drain->ring, trailer->tid, trailer->id };
	char *copy;

	if (record->type == PERF_RECORD_LOST) {
		write_lost(drain, ((const struct lost_body *)(record + 1))->count, *trailer);
		return;
	}
	if (source && source->role == SOURCE_WITNESS && intake->witnessed)
		g_hash_table_add(intake->witnessed, GUINT_TO_POINTER(trailer->tid));
	if (!source || source->role == SOURCE_WITNESS ||
	    (intake->duplicates && duplicates_check(intake->duplicates, &sighting)) ||
	    !observe(intake, record, trailer->time))
		return;

	copy = writer_copy(intake->writer, record);
	((struct record_trailer *)(copy + trailer_at))->id = source->file_id;
}

static void take_record(void *context, const struct perf_event_header *record)
{
	if (record->type == PERF_RECORD_SAMPLE)
		take_sample(context, (const void *)record);
	else
		take_other(context, record);
}

void intake_drain(struct intake *intake, struct perf_ring *ring)
{
	perf_ring_drain(ring, take_record, &(struct drain){ intake, ring });
}

void intake_settle(struct intake *intake, struct perf_ring *ring)
{
	const struct record_trailer trailer = {
		.time = clock_perf_now(),
		.cpu = (uint32_t)MAX(ring->cpu, 0),
	};

	/* Newer kernels also count samples that never reached a ring. Those leave no hole in it. */
	if (!ring->may_have_overflowed && !ring->holds_markers)
		ring->lost = ring->reported_lost;
	if (ring->lost > ring->reported_lost)
		write_lost(&(struct drain){ intake, ring }, ring->lost - ring->reported_lost,
			   trailer);
}
