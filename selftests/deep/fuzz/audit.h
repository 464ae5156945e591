/* SPDX-License-Identifier: GPL-2.0 */
/* For the readers of rings: the file must get only sound records, and as many as the totals say. */
#ifndef SELFTESTS_FUZZ_AUDIT_H
#define SELFTESTS_FUZZ_AUDIT_H

#include "base/clock.h"
#include "deep/fuzz/fuzzer.h"
#include "perfdata/decode.h"
#include "record/shm/stream.h"

#define NOW (1000 * NSEC_PER_SEC)

enum {
	WITH_STACKS = 1,
	WITH_COUNTERS = 2,
	WITH_NAMES = 4,
	MUTED = 8,
	BRIEF = 32
};

struct audit {
	struct marker_writer out;
	struct decoder *decoder;
	bool is_one_ring; /* so that time must not fall */
	uint64_t time;
	uint64_t markers;
	uint64_t lost;
};

static int audit_records(void *context, const void *records, size_t size)
{
	struct audit *audit = context;
	struct record record;

	for (size_t at = 0; at < size;) {
		const void *bytes = (const uint8_t *)records + at;
		union expanded_marker room;

		REQUIRE(decoder_decode(
			audit->decoder,
			(const void *)marker_writer_expand(&audit->out, bytes, &room), &record));
		REQUIRE((record.time >= audit->time || !audit->is_one_ring) && record.time <= NOW);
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

static void audit_begin(struct audit *audit, struct ring_output *output, uint64_t options)
{
	audit->out.has_stack = options & WITH_STACKS;
	audit->out.has_counters = options & WITH_COUNTERS;
	audit->out.is_brief = options & BRIEF;
	audit->out.header = header_for(&audit->out);
	audit->out.writer = writer_new(&memory_ops, audit, 0);
	audit->decoder = decoder_new(audit->out.header);
	*output = (struct ring_output){
		.markers = &audit->out,
		.writes_names = options & WITH_NAMES,
		.paused = options & MUTED,
	};
	tsc_clock_init(&output->clock);
}

static void audit_end(struct audit *audit, struct ring_output *output)
{
	REQUIRE(!writer_flush(audit->out.writer));
	REQUIRE(audit->markers == audit->out.written && audit->lost == audit->out.lost);

	tsc_clock_release(&output->clock);
	decoder_free(audit->decoder);
	writer_free(audit->out.writer);
	header_free(audit->out.header);
}

#endif
