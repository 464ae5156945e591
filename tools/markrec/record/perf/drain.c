// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/hash.h"
#include "record/perf/drain.h"
#include "record/perf/synthesize.h"

struct ring_pass {
	struct drain *drain;
	struct perf_mmap *ring;
};

void drain_init(struct drain *drain, struct header *header)
{
	*drain = (struct drain){
		.header = header,
		.files = mapped_files_new(header),
		.evsels = g_hash_table_new_full(hash_u64, g_int64_equal, g_free, NULL),
		.until = UINT64_MAX,
	};
}

void drain_release(struct drain *drain)
{
	g_hash_table_unref(drain->evsels);
	mapped_files_free(drain->files);
	duplicates_free(drain->duplicates);
	wakeup_filter_free(drain->wakeup_filter);
}

void drain_filter_wakeups(struct drain *drain, struct evsel *evsel, const struct event *event)
{
	drain->wakeups = evsel;
	drain->wakeup_filter = wakeup_filter_new(event);
}

int drain_add_fd(struct drain *drain, struct evsel *evsel, int fd, struct perf_mmap *ring)
{
	uint64_t id;
	const int err = evsel_adopt(evsel, fd, ring, &id);

	if (!err)
		g_hash_table_insert(drain->evsels, g_memdup2(&id, sizeof(id)), evsel);
	return err;
}

void drain_add_adopted_fds(struct drain *drain, struct evsel *evsel, const struct perf_mmap *ring)
{
	array_for_each(const struct evsel_fd, entry, evsel->fds)
		if (entry->ring == ring)
			g_hash_table_insert(drain->evsels, g_memdup2(&entry->id, sizeof(entry->id)),
					    evsel);
}

int drain_remove_fds(struct drain *drain, struct evsel *evsel, const struct perf_mmap *ring)
{
	array_for_each(const struct evsel_fd, entry, evsel->fds)
		if (entry->ring == ring)
			g_hash_table_remove(drain->evsels, &entry->id);
	return evsel_close(evsel, ring);
}

static struct evsel *evsel_by_id(struct drain *drain, uint64_t id)
{
	if (id != drain->last_id) {
		drain->last_id = id;
		drain->last_evsel = g_hash_table_lookup(drain->evsels, &id);
	}
	return drain->last_evsel;
}

static bool is_in_time(const struct drain *drain, uint64_t time)
{
	return time >= drain->from && time <= drain->until;
}

static bool sample_is_duplicate(const struct ring_pass *pass, const struct evsel *evsel,
				const struct sample_head *sample)
{
	const struct record_key key = { evsel, pass->ring, sample->tid, sample->id };
	struct duplicates *duplicates = pass->drain->duplicates;

	if (!duplicates)
		return false;
	return evsel->format ? duplicates_check_tracepoint(duplicates, key, sample + 1,
							   sample->header.size - sizeof(*sample)) :
			       duplicates_check(duplicates, &key);
}

/* The copy has the same size as the sample. It has at most a period before its call chain. */
static void pack_stack(struct sample_head *copy, const struct sample_head *sample, bool has_period)
{
	const uint64_t *stack = (const uint64_t *)(sample + 1) + has_period;
	const struct packed_stack tail = { (uint32_t)stack[0], PACKED_STACK_MAGIC };
	const size_t stack_size = tail.entries * sizeof(*stack);
	const uint32_t *raw_size = (const uint32_t *)(stack + 1 + tail.entries);
	uint32_t *to = (uint32_t *)((uint64_t *)(copy + 1) + has_period);

	*to = *raw_size + (uint32_t)(stack_size + sizeof(tail));
	memcpy(mempcpy(mempcpy(to + 1, raw_size + 1, *raw_size), stack + 1, stack_size), &tail,
	       sizeof(tail));
}

static void write_sample(struct drain *drain, struct evsel *evsel, const struct sample_head *sample)
{
	struct sample_head *copy;

	if (evsel->format && !evsel->attr.exclude_kernel && !drain->has_mapped_kernel) {
		drain->has_mapped_kernel = true;
		synthesize_kernel_mappings(drain->writer, drain->header);
	}
	mapped_files_see_sample(drain->files, sample, evsel->attr.sample_type);
	copy = writer_copy(drain->writer, &sample->header);
	copy->id = evsel->file_id;
	if (evsel->packs_stack)
		pack_stack(copy, sample, evsel->attr.sample_type & PERF_SAMPLE_PERIOD);
	evsel->written++;
	header_extend_time(drain->header, sample->time);
}

static void take_sample(const struct ring_pass *pass, const struct sample_head *sample)
{
	struct drain *drain = pass->drain;
	struct evsel *evsel = evsel_by_id(drain, sample->id);

	pass->ring->last_sample = sample->time;
	if (!evsel)
		return;
	if (!is_in_time(drain, sample->time) || sample_is_duplicate(pass, evsel, sample)) {
		evsel->discarded++;
		return;
	}

	if (evsel->source)
		evsel->source->ops->take_sample(evsel->source, sample);
	else if (evsel != drain->wakeups || wakeup_filter_take(drain->wakeup_filter, sample))
		write_sample(drain, evsel, sample);
}

/* The kernel names whichever event wrote next. Only a markers' ring has a single event to blame. */
static void write_lost(const struct ring_pass *pass, uint64_t count, struct record_trailer trailer)
{
	const struct lost_body lost = { pass->ring->kind == MMAP_MARKERS ? MARKER_FILE_ID : 0,
					count };

	trailer.id = lost.id;
	writer_add(pass->drain->writer, PERF_RECORD_LOST, 0, &lost, sizeof(lost), &trailer);
	pass->ring->reported_lost += count;
	if (pass->ring->reported_lost > pass->ring->known_lost && !pass->ring->gap_start)
		pass->ring->gap_start = pass->ring->last_sample;
}

/* Returns whether the record is for the file. */
static bool observe(struct drain *drain, const struct perf_event_header *record,
		    const struct record_trailer *trailer)
{
	const struct task_body *task = (const void *)(record + 1);

	if (drain->see_record && drain->see_record(drain->record_context, record))
		return false;

	switch (record->type) {
	case PERF_RECORD_MMAP2:
		/* --call-graph dwarf asks for data mappings, and needs only those of files. */
		if (record->misc & PERF_RECORD_MISC_MMAP_DATA &&
		    !strcmp(((const struct mmap2_record *)record)->path, "//anon"))
			return false;
		return true;
	case PERF_RECORD_FORK:
		if (drain->processes)
			g_hash_table_add(drain->processes, GUINT_TO_POINTER(task->pid));
		return true;
	case PERF_RECORD_EXIT:
		if (drain->duplicates)
			duplicates_see_exit(drain->duplicates, task->tid);
		if (drain->wakeup_filter)
			wakeup_filter_see_exit(drain->wakeup_filter, task->tid);
		return true;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		if (drain->wakeup_filter)
			wakeup_filter_see_switch(drain->wakeup_filter, trailer->tid);
		if (drain->see_process)
			drain->see_process(drain->process_context, trailer->pid,
					   record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
		return is_in_time(drain, trailer->time);
	case PERF_RECORD_THROTTLE:
		drain->throttles++;
		return true;
	default:
		return true;
	}
}

static void take_other(const struct ring_pass *pass, const struct perf_event_header *record)
{
	const size_t trailer_at = record->size - sizeof(struct record_trailer);
	const struct record_trailer *trailer = (const void *)((const char *)record + trailer_at);
	struct drain *drain = pass->drain;
	const struct evsel *evsel = evsel_by_id(drain, trailer->id);
	const struct record_key key = { evsel, pass->ring, trailer->tid, trailer->id };
	char *copy;

	if (record->type == PERF_RECORD_LOST) {
		write_lost(pass, ((const struct lost_body *)(record + 1))->count, *trailer);
		return;
	}
	if (evsel && evsel->role == EVSEL_SENTINEL && drain->sentinel_tids)
		g_hash_table_add(drain->sentinel_tids, GUINT_TO_POINTER(trailer->tid));
	if (!evsel || evsel->role == EVSEL_SENTINEL ||
	    (drain->duplicates && duplicates_check(drain->duplicates, &key)) ||
	    !observe(drain, record, trailer))
		return;

	copy = writer_copy(drain->writer, record);
	((struct record_trailer *)(copy + trailer_at))->id = evsel->file_id;
	if (record->type == PERF_RECORD_MMAP2)
		mapped_files_see_mapping(drain->files, (void *)copy, trailer->time);
}

static void take_record(void *context, const struct perf_event_header *record)
{
	if (record->type == PERF_RECORD_SAMPLE)
		take_sample(context, (const void *)record);
	else
		take_other(context, record);
}

void drain_ring(struct drain *drain, struct perf_mmap *ring)
{
	perf_mmap_drain(ring, take_record, &(struct ring_pass){ drain, ring });
}

static void write_wakeup(void *context, const struct sample_head *sample)
{
	struct drain *drain = context;

	write_sample(drain, drain->wakeups, sample);
}

void drain_end_pass(struct drain *drain, uint64_t began)
{
	drain->complete_until = began;
	mapped_files_end_pass(drain->files, began);
	if (drain->duplicates)
		duplicates_end_pass(drain->duplicates);
	if (drain->wakeup_filter)
		wakeup_filter_end_pass(drain->wakeup_filter, began, drain->writer, write_wakeup,
				       drain);
}

void drain_finish_ring(struct drain *drain, struct perf_mmap *ring)
{
	const struct record_trailer trailer = {
		.time = clock_perf_now(),
		.cpu = (uint32_t)MAX(ring->cpu, 0),
	};

	/* Newer kernels also count samples that never reached a ring. Those leave no gap. */
	if (!ring->may_have_overflowed && ring->kind != MMAP_MARKERS)
		ring->lost = ring->reported_lost;
	if (ring->lost > ring->reported_lost)
		write_lost(&(struct ring_pass){ drain, ring }, ring->lost - ring->reported_lost,
			   trailer);
}
