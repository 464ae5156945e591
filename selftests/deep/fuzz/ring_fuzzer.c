// SPDX-License-Identifier: GPL-2.0
/*
 * The input is a struct scene, and then what a program left in its ring's chunks. Whatever that is,
 * the file must get only sound records, in time order, and as many as the totals say.
 */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "record/shm/ring_reader.h"
#include "base/clock.h"
#include "deep/fuzz/fuzzer.h"
#include "base/cursor.h"
#include "perfdata/decode.h"

#define CHUNKS 3
#define NOW (1000 * NSEC_PER_SEC)

struct scene {
	struct ring_hello hello;
	uint64_t entries[2]; /* at each of two passes */
	uint64_t dropped;
	uint64_t options;
};

enum {
	WITH_STACKS = 1,
	WITH_COUNTERS = 2,
	WITH_NAMES = 4,
	MUTED = 8
};

struct audit {
	struct decoder *decoder;
	uint64_t time;
	uint64_t markers;
	uint64_t lost;
};

static int memory;

uint64_t __wrap_clock_perf_now(void)
{
	return NOW;
}

static int audit_records(void *context, const void *records, size_t size)
{
	struct audit *audit = context;
	struct record record;

	for (size_t at = 0; at < size;) {
		const uint8_t *bytes = (const uint8_t *)records + at;

		REQUIRE(decoder_decode(audit->decoder, bytes, &record));
		REQUIRE(record.time >= audit->time && record.time <= NOW);
		audit->time = record.time;
		if (record.kind == RECORD_MARKER) {
			REQUIRE(record.marker.kind < PERFMARK_KIND_COUNT);
			REQUIRE(record.marker.text_len <= PERFMARK_TEXT_MAX);
			REQUIRE(!record.marker.text[record.marker.text_len]);
			audit->markers++;
		} else if (record.kind == RECORD_LOST) {
			audit->lost += record.lost.count;
		}
		at += ((const struct perf_event_header *)bytes)->size;
	}
	return 0;
}

static const struct writer_ops memory_ops = { .write = audit_records };

static struct header *header_for(const struct marker_writer *out)
{
	const struct perf_event_attr attr = {
		.config = out->has_counters ? PERFMARK_EVENT_COUNTERS : 0,
		.sample_type = SAMPLE_TYPE_BASE | PERF_SAMPLE_RAW |
			       (out->has_stack ? PERF_SAMPLE_CALLCHAIN : 0),
		.sample_id_all = 1,
	};
	struct header *header = header_new();

	g_array_append_vals(header_add_marker_event(header, &attr)->ids,
			    &(uint64_t){ MARKER_FILE_ID }, 1);
	return header;
}

static void drain(struct ring_reader *ring, const struct scene *scene)
{
	struct marker_writer out = {
		.has_stack = scene->options & WITH_STACKS,
		.has_counters = scene->options & WITH_COUNTERS,
	};
	struct ring_output output = {
		.markers = &out,
		.writes_names = scene->options & WITH_NAMES,
		.paused = scene->options & MUTED,
	};
	struct audit audit = {};

	out.header = header_for(&out);
	out.writer = writer_new(&memory_ops, &audit, 0);
	audit.decoder = decoder_new(out.header);
	tsc_clock_init(&output.clock);

	for (size_t pass = 0; pass < G_N_ELEMENTS(scene->entries); pass++) {
		ring->control->entries = scene->entries[pass];
		ring_reader_drain(ring, &output, NOW);
	}
	ring->control->dropped = scene->dropped;
	ring_reader_finish(ring, &output, NOW);
	REQUIRE(!writer_flush(out.writer));
	REQUIRE(audit.markers == out.written && audit.lost == out.lost);

	tsc_clock_release(&output.clock);
	decoder_free(audit.decoder);
	writer_free(out.writer);
	header_free(out.header);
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
