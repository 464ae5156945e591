// SPDX-License-Identifier: GPL-2.0
/* The input is a struct scene, and then what a family of programs left in its arena's chunks. */
#include "base/cursor.h"
#include "deep/fuzz/audit.h"
#include "record/shm/arena_reader.h"

#define ORDER ARENA_MIN_ORDER
#define RINGS 2
#define CHUNKS 4
#define FOREIGN 16

struct scene {
	uint64_t options;
	uint64_t clock;
	uint64_t lost[ARENA_LOSSES];
	struct {
		uint64_t ring_bits;
		struct {
			uint32_t progress;
			uint32_t first_chunk;
			uint64_t dropped;
			uint64_t retired;
		} rings[RINGS];
	} passes[2];
};

uint64_t __wrap_clock_perf_now(void)
{
	return NOW;
}

static void refresh(void *unused G_GNUC_UNUSED)
{
}

static void drain(struct arena_reader *arena, struct arena_context *context,
		  const struct scene *scene)
{
	struct arena_ring *rings = (void *)((char *)arena->header + arena_ring_offset(ORDER, 0));
	uint64_t ringless[ARENA_LOSSES] = {};

	for (size_t pass = 0; pass < G_N_ELEMENTS(scene->passes); pass++) {
		*arena_ring_bits(arena->header) = scene->passes[pass].ring_bits;
		for (int i = 0; i < RINGS; i++)
			rings[i] = (struct arena_ring){
				.progress = scene->passes[pass].rings[i].progress,
				.first_chunk = scene->passes[pass].rings[i].first_chunk,
				.dropped = scene->passes[pass].rings[i].dropped,
				.retired = (uint32_t)scene->passes[pass].rings[i].retired,
			};
		arena_reader_drain(arena, context, NOW, pass);
		REQUIRE(arena_reader_watermark(arena) <= NOW);
	}
	memcpy(arena->header->lost, scene->lost, sizeof(scene->lost));
	arena_reader_finish(arena, context, NOW, ringless);
}

/* It ends with the last usable chunk, so that the sanitizer sees a read beyond that. */
static struct arena_header *arena_from(struct cursor *in)
{
	const size_t size = arena_chunk_offset(ORDER, CHUNKS);
	const size_t share = MIN(cursor_left(in) / CHUNKS, ARENA_CHUNK_SIZE);
	char *memory = g_aligned_alloc0(1, size, _Alignof(struct arena_header));

	for (uint32_t i = 0; i < CHUNKS; i++)
		cursor_copy(in, memory + arena_chunk_offset(ORDER, i), share);
	return (struct arena_header *)memory;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct target target = { .cgroup_fd = -1 };
	struct arena_context context = { .tasks = tasks_new(&target), .refresh = refresh };
	struct cursor in = cursor_over(data, size);
	struct arena_reader arena;
	struct audit audit = {};
	struct scene scene;

	cursor_copy(&in, &scene, sizeof(scene));
	context.terms = (struct arena_terms){ .clock = scene.clock & 1, .ring_chunks = CHUNKS };
	audit_begin(&audit, &context.output, scene.options);
	arena_reader_init(&arena, arena_from(&in), ORDER, 0);
	/* No process has this pid. */
	arena.family = tasks_process(context.tasks, INT32_MAX);
	arena.is_foreign = scene.options & FOREIGN;
	arena_reader_provide(&arena, CHUNKS);

	drain(&arena, &context, &scene);
	audit_end(&audit, &context.output);
	g_aligned_free(arena.header);
	arena_reader_release(&arena);
	tasks_free(context.tasks);
	return 0;
}
