// SPDX-License-Identifier: GPL-2.0
#include "base/array.h"
#include "base/clock.h"
#include "proto/utf8.h"
#include "record/shm/arena_reader.h"
#include "record/shm/printf_text.h"

#define CHUNK_ENTRIES (ARENA_CHUNK_SIZE / sizeof(struct ring_entry))

/* Years of losing at full speed: a higher count is corrupt. */
#define MAX_LOST (UINT64_C(1) << 52)

struct arena_ring_reader {
	struct arena_ring *shared;
	uint32_t index;
	uint32_t progress; /* even */
	uint32_t chunk;
	uint32_t released;
	const char *at; /* NULL before the first entry */
	const char *limit; /* leaves room for a jump */
	struct ring_stream stream;
	bool has_real_tid; /* so the thread's death can be seen */
};

struct pass {
	struct arena_reader *arena;
	struct arena_context *context;
	uint64_t now;
	uint64_t latest; /* no entry that is being read is newer */
};

void arena_reader_init(struct arena_reader *arena, struct arena_header *header, uint32_t order,
		       uint64_t since)
{
	*arena = (struct arena_reader){
		.header = header,
		.order = order,
		.rings = array_of(struct arena_ring_reader),
		.known = g_malloc0(arena_bitmap_size(order)),
		.scanned_at = since,
	};
}

void arena_reader_release(struct arena_reader *arena)
{
	g_array_unref(arena->rings);
	g_free(arena->known);
}

static void announce_release(struct arena_reader *arena)
{
	__atomic_store_n(&arena->header->releases, ++arena->releases, __ATOMIC_RELEASE);
}

void arena_reader_provide(struct arena_reader *arena, uint32_t usable)
{
	arena->usable = usable;
	__atomic_store_n(&arena->header->usable, usable, __ATOMIC_RELEASE);
	announce_release(arena);
}

uint32_t arena_reader_extent(const struct arena_reader *arena)
{
	const uint64_t *bits = arena_chunk_bits(arena->header, arena->order);

	for (uint32_t word = (arena->usable + 63) / 64; word-- > 0;) {
		const uint64_t taken = __atomic_load_n(&bits[word], __ATOMIC_RELAXED);

		if (taken)
			return word * 64 + 64 - (uint32_t)__builtin_clzll(taken);
	}
	return 0;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the builtin writes. */
static void bit_clear(uint64_t *bits, uint32_t index)
{
	__atomic_fetch_and(&bits[index / 64], ~(UINT64_C(1) << index % 64), __ATOMIC_RELEASE);
}

static void release_chunk(struct arena_reader *arena, uint32_t chunk)
{
	bit_clear(arena_chunk_bits(arena->header, arena->order), chunk);
	announce_release(arena);
}

static bool enter_chunk(const struct arena_reader *arena, struct arena_ring_reader *ring,
			uint32_t chunk)
{
	if (chunk >= arena->usable)
		return false;
	ring->chunk = chunk;
	ring->at = (char *)arena->header + arena_chunk_offset(arena->order, chunk);
	ring->limit = ring->at + ARENA_CHUNK_SIZE - sizeof(struct ring_entry);
	return true;
}

static bool take_jump(struct arena_reader *arena, struct arena_ring_reader *ring,
		      const struct ring_entry *entry)
{
	const uint32_t left = ring->chunk;

	if (!ring_stream_take_dropped(&ring->stream, entry->value) ||
	    !enter_chunk(arena, ring, entry->seq))
		return false;
	__atomic_store_n(&ring->shared->released, ++ring->released, __ATOMIC_RELAXED);
	release_chunk(arena, left);
	return true;
}

static void identify(const struct pass *pass, struct arena_ring_reader *ring,
		     const struct ring_entry *entry)
{
	struct arena_context *context = pass->context;
	const struct task_claim claim = { (pid_t)entry->seq, (pid_t)entry->value,
					  pass->arena->is_foreign };

	context->refresh(context->data);
	ring->has_real_tid = tasks_identify(context->tasks, pass->arena->family, &claim,
					    &ring->stream.origin) != TASK_UNKNOWN;
	context->untranslated += !ring->has_real_tid;
	ring->stream.is_unwanted = !tasks_watch_thread(context->tasks, &ring->stream.origin);
}

static bool take_first(const struct pass *pass, struct arena_ring_reader *ring)
{
	struct ring_output *output = &pass->context->output;
	struct ring_entry entry;

	if (!enter_chunk(pass->arena, ring,
			 __atomic_load_n(&ring->shared->first_chunk, __ATOMIC_RELAXED)))
		return false;
	entry = ring_entry_copy(ring->at);
	if (entry.kind != RING_ENTRY_THREAD || entry.text_len > PERFMARK_TEXT_MAX)
		return false;

	ring_stream_set_lead(&ring->stream, (int64_t)entry.caller);
	ring_stream_advance(&ring->stream, output, &entry, pass->latest);
	identify(pass, ring, &entry);
	ring_stream_name(&ring->stream, output, ring->at + RING_TEXT_OFFSET, entry.text_len);
	ring->at += arena_entry_size(entry.text_len);
	return true;
}

static bool take_printf(struct ring_stream *stream, struct ring_output *output,
			struct ring_entry *entry, const char *payload)
{
	char text[PRINTF_TEXT_SIZE];
	const ssize_t len = printf_text(text, payload, entry->text_len, entry->value);

	if (len < 0)
		return false;

	entry->kind = PERFMARK_KIND_MARK;
	entry->value = 0;
	entry->flags = len > PERFMARK_TEXT_MAX ? PERFMARK_FLAG_TRUNCATED : 0;
	entry->text_len = (uint16_t)(len > PERFMARK_TEXT_MAX ? utf8_cut(text) : (size_t)len);
	ring_stream_add(stream, output, entry, text, NULL);
	return true;
}

/* A later library may have kinds that this markrec does not know. */
static bool take_other(struct ring_stream *stream, struct ring_output *output,
		       struct ring_entry entry, const char *payload)
{
	if (entry.kind == ARENA_ENTRY_PRINTF)
		return take_printf(stream, output, &entry, payload);
	if (entry.kind < ARENA_ENTRY_AUXILIARY && !stream->is_unwanted)
		marker_writer_add_lost(output->markers, &stream->origin, 1);
	return true;
}

/* Returns false if the entry is not one that a library could have written. */
static inline bool take_entry(const struct pass *pass, struct arena_ring_reader *ring)
{
	struct ring_output *output = &pass->context->output;
	const char *payload = ring->at + RING_TEXT_OFFSET;
	struct ring_entry entry = ring_entry_copy(ring->at);
	const size_t size = arena_entry_size(entry.text_len);

	__builtin_prefetch(ring->at + RING_READ_AHEAD);
	if (entry.kind == RING_ENTRY_JUMP)
		return take_jump(pass->arena, ring, &entry);
	if (size > (size_t)(ring->limit - ring->at))
		return false;

	ring->at += size;
	ring_stream_advance(&ring->stream, output, &entry, pass->latest);
	if (entry.kind >= PERFMARK_KIND_COUNT)
		return take_other(&ring->stream, output, entry, payload);

	/* A length that is too short wraps round to one that is too long. */
	if (entry.kind == PERFMARK_KIND_SPAN)
		entry.text_len -= RING_SPAN_TIMES_SIZE;
	if (entry.text_len > PERFMARK_TEXT_MAX)
		return false;
	ring_stream_add(&ring->stream, output, &entry, payload, payload + entry.text_len);
	return true;
}

/* Returns how many it took, of at most that many. */
static int32_t take_brief_entries(const struct pass *pass, struct arena_ring_reader *ring,
				  int32_t most)
{
	struct ring_output *output = &pass->context->output;

	if (!output->markers->is_brief)
		return 0;
	return (int32_t)ring_stream_add_briefly(&ring->stream, output, &ring->at, ring->limit,
						(uint32_t)most, pass->latest);
}

/* Returns how many entries it read. */
static uint32_t ring_drain(struct pass *pass, struct arena_ring_reader *ring)
{
	const uint32_t most = MIN(pass->context->terms.ring_chunks, pass->arena->usable);
	const uint32_t progress = __atomic_load_n(&ring->shared->progress, __ATOMIC_ACQUIRE);
	/* A handler that forks in the middle of a marker has the child store a stale count. */
	const int32_t due = (int32_t)((progress & ~1U) - ring->progress) / 2;
	bool is_sound = !ring->stream.damaged && due <= (int64_t)most * (int64_t)CHUNK_ENTRIES;
	int32_t done = 0;

	if (due > 0 && is_sound) {
		/* A process may have come back into -G's cgroup, and must lose no marker there. */
		if (ring->stream.is_unwanted)
			ring->stream.is_unwanted =
				!tasks_watch_thread(pass->context->tasks, &ring->stream.origin);
		pass->latest = clock_perf_now();
		if (!ring->at) {
			is_sound = take_first(pass, ring);
			done++;
		}
		for (; is_sound && (done += take_brief_entries(pass, ring, due - done)) < due;
		     done++)
			is_sound = take_entry(pass, ring);
		ring->progress += 2 * (uint32_t)done;
	}
	ring->stream.damaged = !is_sound;
	ring_stream_end_pass(&ring->stream, progress & 1, pass->now);
	return (uint32_t)done;
}

/* What a damaged ring holds is unknown, and its thread may still write there, so it is not freed. */
static void ring_finish(const struct pass *pass, struct arena_ring_reader *ring)
{
	struct arena_reader *arena = pass->arena;
	const uint32_t progress = __atomic_load_n(&ring->shared->progress, __ATOMIC_RELAXED);

	ring->stream.damaged |= (int32_t)(progress - ring->progress) < 0;
	ring_stream_finish(&ring->stream, &pass->context->output,
			   __atomic_load_n(&ring->shared->dropped, __ATOMIC_RELAXED), pass->now);
	arena->has_dropped |= ring->stream.dropped != 0;
	arena->damaged += ring->stream.damaged;
}

static void ring_free(struct arena_reader *arena, const struct arena_ring_reader *ring)
{
	if (ring->stream.damaged)
		return;

	memset(ring->shared, 0, sizeof(*ring->shared));
	bit_clear(arena->known, ring->index);
	bit_clear(arena_ring_bits(arena->header), ring->index);
	if (ring->at)
		release_chunk(arena, ring->chunk);
}

static void ring_add(struct arena_reader *arena, uint32_t index, uint32_t clock)
{
	struct arena_ring_reader ring = {
		.shared = (void *)((char *)arena->header + arena_ring_offset(arena->order, index)),
		.index = index,
	};

	ring_stream_init(&ring.stream, (uint32_t)arena->family->pid, clock, arena->scanned_at);
	g_array_append_val(arena->rings, ring);
	arena->known[index / 64] |= UINT64_C(1) << index % 64;
}

/* A thread claims its ring before it reads the clock. */
static void find_rings(const struct pass *pass)
{
	struct arena_reader *arena = pass->arena;
	const uint64_t *bits = arena_ring_bits(arena->header);

	for (uint32_t word = 0; word * 64 < arena->usable; word++) {
		uint64_t fresh =
			__atomic_load_n(&bits[word], __ATOMIC_ACQUIRE) & ~arena->known[word];

		for (; fresh; fresh &= fresh - 1) {
			const uint32_t index = word * 64 + (uint32_t)__builtin_ctzll(fresh);

			if (index < arena->usable)
				ring_add(arena, index, pass->context->terms.clock);
		}
	}
	arena->scanned_at = pass->now;
}

/* A thread retires its own ring, but exit_group(), exec and a signal give it no chance to. */
static bool ring_is_done(const struct arena_ring_reader *ring, bool reclaims)
{
	/* Exactly 1, so that a stray write is less likely to pass for retirement. */
	return __atomic_load_n(&ring->shared->retired, __ATOMIC_ACQUIRE) == 1 ||
	       (reclaims && ring->has_real_tid && task_has_gone((pid_t)ring->stream.origin.tid));
}

void arena_reader_drain(struct arena_reader *arena, struct arena_context *context, uint64_t now,
			bool reclaims)
{
	struct pass pass = { .arena = arena, .context = context, .now = now };
	/* Forged rings can share their chunks, and must not make a pass endless. */
	int64_t budget = 2 * (int64_t)arena->usable * (int64_t)CHUNK_ENTRIES;

	find_rings(&pass);
	if (!arena->next)
		arena->next = arena->rings->len;
	while (arena->next && budget > 0) {
		struct arena_ring_reader *ring =
			array_at(struct arena_ring_reader, arena->rings, --arena->next);
		/* Test this before the drain, which then gets the last markers of the ring. */
		const bool is_done = ring_is_done(ring, reclaims);

		budget -= ring_drain(&pass, ring);
		if (reclaims && ring->at)
			ring->stream.is_unwanted =
				!tasks_watch_thread(context->tasks, &ring->stream.origin);
		if (is_done) {
			ring_finish(&pass, ring);
			ring_free(arena, ring);
			g_array_remove_index_fast(arena->rings, arena->next);
		}
	}
}

uint64_t arena_reader_watermark(const struct arena_reader *arena)
{
	uint64_t watermark = arena->scanned_at;

	array_for_each(const struct arena_ring_reader, ring, arena->rings)
		watermark = MIN(watermark, ring->stream.watermark);
	return watermark;
}

void arena_reader_finish(struct arena_reader *arena, struct arena_context *context, uint64_t now,
			 uint64_t ringless[ARENA_LOSSES])
{
	const struct pass pass = { .arena = arena, .context = context, .now = now };
	const uint32_t pid = (uint32_t)arena->family->pid;

	arena->next = 0;
	arena_reader_drain(arena, context, now, false);
	array_for_each(struct arena_ring_reader, ring, arena->rings)
		ring_finish(&pass, ring);
	arena->damaged += arena->next;
	g_array_set_size(arena->rings, 0);

	for (int why = 0; why < ARENA_LOSSES; why++) {
		const uint64_t lost = __atomic_load_n(&arena->header->lost[why], __ATOMIC_RELAXED);

		arena->damaged += lost > MAX_LOST;
		if (!lost || lost > MAX_LOST)
			continue;
		marker_writer_add_lost(context->output.markers,
				       &(struct marker_origin){ pid, pid, 0, clock_perf_now() },
				       lost);
		ringless[why] += lost;
		arena->has_dropped |= why == ARENA_LOSS_FULL;
	}
}
