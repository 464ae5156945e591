// SPDX-License-Identifier: GPL-2.0
#include "base/clock.h"
#include "perfdata/block.h"
#include "perfdata/ordered.h"
#include "record/keep/keep.h"
#include "record/keep/tail_sampler.h"

/* A record reaches the tail sampler within three rounds. */
#define ORDERING_DELAY_NS (600 * NSEC_PER_MSEC)

/* Several of the writer's, so that little room is left over. */
#define KEEP_BLOCK_SIZE (4 * BLOCK_SIZE)

/* Two full rounds. malloc() would give their pages back after each round, and fault them in again. */
#define MAX_SPARE_BLOCKS 24

/* Records that wait to be put in order. */
struct block {
	struct keep *keep;
	size_t used;
	uint8_t bytes[KEEP_BLOCK_SIZE];
};

struct keep {
	GPtrArray *spare_blocks;
	struct block *block; /* the one that is being filled */
	GBytes *block_bytes; /* owns it */
	struct writer *writer;
	struct decoder *decoder;
	struct ordered *ordered;
	struct tail_sampler *tail_sampler; /* these four may be NULL */
	struct flight *flight;
	struct writer *file;
	struct rotation *rotation;
	bool rotates_by_size;
	bool has_batches;
	unsigned int open_rounds; /* round ends still due, for a live reader to see every record */
};

static void pass(void *context, const struct perf_event_header *record)
{
	struct keep *keep = context;

	if (keep->flight) {
		flight_keep(keep->flight, record);
	} else {
		writer_copy(keep->file, record);
		keep->open_rounds = 2;
	}
}

/* The spans that are open at a trigger are the reason for the snapshot, so they are kept. */
static void fire_trigger(struct keep *keep, enum trigger trigger)
{
	if (keep->tail_sampler)
		tail_sampler_flush(keep->tail_sampler);
	flight_trigger(keep->flight, trigger);
}

/* No record may wait in the tail sampler, or a file's counts would not be those of its instances. */
static void cut_file(struct keep *keep)
{
	if (keep->tail_sampler)
		tail_sampler_flush(keep->tail_sampler);
	/* A new baseline could fill a small file by itself, and so would every next one. */
	if (keep->tail_sampler && !keep->rotates_by_size)
		tail_sampler_restart_baseline(keep->tail_sampler);
	rotation_cut(keep->rotation);
}

/* Returns the next record that no batch takes, or NULL. */
static const uint8_t *next_record(struct keep *keep, union expanded_marker *room)
{
	const uint8_t *records;
	size_t size;

	if (!keep->has_batches)
		return ordered_next(keep->ordered);

	while ((records = ordered_peek(keep->ordered, &size)) &&
	       (size = tail_sampler_take_batch(keep->tail_sampler, records, size)))
		ordered_skip(keep->ordered, size);
	records = ordered_next(keep->ordered);
	return records ? tail_sampler_expand(keep->tail_sampler, records, room) : NULL;
}

static void release(struct keep *keep)
{
	union expanded_marker room;
	struct record record;

	for (const uint8_t *bytes; (bytes = next_record(keep, &room));) {
		const bool is_known = decoder_decode(keep->decoder, bytes, &record);
		const bool is_trigger = is_known && record.kind == RECORD_MARKER && keep->flight &&
					flight_match(keep->flight, &record);

		if (keep->rotation && rotation_is_due(keep->rotation, record.time))
			cut_file(keep);
		if (is_known && keep->tail_sampler)
			tail_sampler_take(keep->tail_sampler, &record, (const void *)bytes,
					  is_trigger);
		else
			pass(keep, (const void *)bytes);
		if (is_trigger)
			fire_trigger(keep, TRIGGER_MARKER);
	}
}

static void end_round(struct keep *keep)
{
	ordered_end_round(keep->ordered);
	release(keep);
	if (keep->open_rounds) {
		keep->open_rounds--;
		writer_end_round(keep->file);
	}
}

static void block_recycle(void *data)
{
	GPtrArray *spares = ((struct block *)data)->keep->spare_blocks;

	if (spares->len < MAX_SPARE_BLOCKS)
		g_ptr_array_add(spares, data);
	else
		g_free(data);
}

static void block_start(struct keep *keep)
{
	GPtrArray *spares = keep->spare_blocks;
	struct block *block;

	g_bytes_unref(keep->block_bytes);
	block = spares->len ? g_ptr_array_steal_index(spares, spares->len - 1) :
			      g_new(struct block, 1);
	block->keep = keep;
	block->used = 0;
	keep->block = block;
	keep->block_bytes =
		g_bytes_new_with_free_func(block->bytes, KEEP_BLOCK_SIZE, block_recycle, block);
}

/* The writer's in-memory back end. */
static void *memory_room(void *context)
{
	struct keep *keep = context;

	if (!keep->block || keep->block->used + BLOCK_SIZE > KEEP_BLOCK_SIZE)
		block_start(keep);
	return keep->block->bytes + keep->block->used;
}

static int memory_write(void *context, const void *records, size_t size)
{
	const uint8_t *bytes = records;
	struct keep *keep = context;

	keep->block->used += size;
	for (size_t at = 0; at < size;) {
		at += ordered_add_up_to_round(keep->ordered, keep->block_bytes, bytes + at,
					      size - at);
		if (at < size) {
			end_round(keep);
			at += sizeof(struct perf_event_header);
		}
	}
	return 0;
}

struct keep *keep_new(const struct keep_options *options, struct header *header,
		      struct writer *file, const char *output)
{
	static const struct writer_ops memory_ops = { .write = memory_write, .room = memory_room };
	struct keep *keep = g_new0(struct keep, 1);

	keep->spare_blocks = g_ptr_array_new_with_free_func(g_free);
	keep->writer = writer_new(&memory_ops, keep, 0);
	keep->decoder = decoder_new(header);
	keep->ordered = ordered_new(keep->decoder);
	keep->file = file;
	if (options->flight.size)
		keep->flight = flight_new(&options->flight, output, header);
	keep->rotates_by_size = options->rotation.size;
	if (options->keep_slow)
		keep->tail_sampler = tail_sampler_new(header, options->normal_share, pass, keep);
	keep->has_batches = keep_has_batches(options);
	return keep;
}

void keep_free(struct keep *keep)
{
	if (!keep)
		return;

	tail_sampler_free(keep->tail_sampler);
	flight_free(keep->flight);
	ordered_free(keep->ordered);
	g_bytes_unref(keep->block_bytes);
	g_ptr_array_unref(keep->spare_blocks);
	decoder_free(keep->decoder);
	writer_free(keep->writer);
	g_free(keep);
}

void keep_rotate(struct keep *keep, struct rotation *rotation)
{
	keep->rotation = rotation;
}

struct writer *keep_writer(const struct keep *keep)
{
	return keep->writer;
}

/* An idle session ends no rounds, so this ends those that a live reader needs. */
static void release_history(struct keep *keep)
{
	const unsigned int before = keep->open_rounds;

	keep->open_rounds = 0;
	tail_sampler_idle(keep->tail_sampler, clock_perf_now() - ORDERING_DELAY_NS);
	if (!keep->open_rounds) {
		keep->open_rounds = before;
		return;
	}
	for (; keep->open_rounds; keep->open_rounds--)
		writer_end_round(keep->file);
}

int keep_update(struct keep *keep)
{
	if (keep->tail_sampler)
		release_history(keep);
	if (keep->rotation && rotation_is_due(keep->rotation, clock_perf_now() - ORDERING_DELAY_NS))
		cut_file(keep);
	if (!keep->flight)
		return writer_flush(keep->file);
	flight_advance(keep->flight);
	return 0;
}

/* Ending two rounds releases every queued record. Any still in a ring is less than a round late. */
static void release_all(struct keep *keep)
{
	writer_flush(keep->writer);
	end_round(keep);
	end_round(keep);
}

void keep_trigger(struct keep *keep, enum trigger trigger)
{
	if (keep->flight) {
		release_all(keep);
		fire_trigger(keep, trigger);
	} else if (keep->rotation) {
		release_all(keep);
		cut_file(keep);
	}
}

bool keep_is_busy(const struct keep *keep)
{
	return keep->flight && flight_is_busy(keep->flight);
}

int keep_finish(struct keep *keep, enum trigger last)
{
	release_all(keep);
	if (keep->tail_sampler)
		tail_sampler_finish(keep->tail_sampler);
	if (!keep->flight)
		return 0;

	if (last != TRIGGER_COUNT)
		flight_trigger(keep->flight, last);
	return flight_finish(keep->flight);
}

uint64_t keep_snapshots(const struct keep *keep)
{
	return keep->flight ? flight_snapshots(keep->flight) : 0;
}
