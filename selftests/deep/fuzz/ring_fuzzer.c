// SPDX-License-Identifier: GPL-2.0
/*
 * The input is a struct scene, and then what a program left in its ring's chunks. Whatever that is,
 * the file must get only sound records, in time order, and as many as the totals say.
 */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "record/shm/ring_reader.h"
#include "deep/fuzz/audit.h"
#include "base/cursor.h"

#define CHUNKS 3

struct scene {
	struct ring_hello hello;
	uint64_t entries[2]; /* at each of two passes */
	uint64_t dropped;
	uint64_t options;
};

static int memory;

uint64_t __wrap_clock_perf_now(void)
{
	return NOW;
}

static void drain(struct ring_reader *ring, const struct scene *scene)
{
	struct audit audit = { .is_one_ring = true };
	struct ring_output output;

	audit_begin(&audit, &output, scene->options);
	for (size_t pass = 0; pass < G_N_ELEMENTS(scene->entries); pass++) {
		ring->control->entries = scene->entries[pass];
		ring_reader_drain(ring, &output, NOW);
	}
	ring->control->dropped = scene->dropped;
	ring_reader_finish(ring, &output, NOW);
	audit_end(&audit, &output);
}

/* Spreads the input over the starts of the chunks, so that a short input reaches every chunk. */
static void fill(const struct ring_reader *ring, struct cursor *in)
{
	const size_t share = MIN(cursor_left(in) / ring->chunks, RING_CHUNK_SIZE);

	memset(ring->control, 0, ring_size(ring->chunks));
	for (uint32_t i = 0; i < ring->chunks; i++)
		cursor_copy(in, (char *)ring->control + ring_chunk_offset(ring->chunks, i), share);
}

int LLVMFuzzerInitialize(int *argc G_GNUC_UNUSED, char ***argv G_GNUC_UNUSED)
{
	memory = memfd_create(RING_MEMFD_NAME, MFD_ALLOW_SEALING);
	REQUIRE(!ftruncate(memory, (off_t)ring_size(CHUNKS)));
	REQUIRE(!fcntl(memory, F_ADD_SEALS, F_SEAL_SHRINK));
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor in = cursor_over(data, size);
	struct ring_request request = { .fd = memory, .pid = 1 };
	struct ring_reader ring;
	struct scene scene;

	cursor_copy(&in, &scene, sizeof(scene));
	request.hello = scene.hello;
	if (!ring_reader_map(&ring, &request, RING_MAX_CHUNKS, 0)) {
		fill(&ring, &in);
		drain(&ring, &scene);
	}
	return 0;
}
