// SPDX-License-Identifier: GPL-2.0
/* What programs have been compiled against. A release may add to this, and never changes it. */
#include <linux/perfmark.h>

#include "proto/arena.h"
#include "proto/control.h"
#include "proto/gate.h"
#include "proto/ring.h"
#include "harness/test.h"

#define EXPECT_FIELD(type, field, offset, size)                     \
	do {                                                        \
		EXPECT_EQ(offset, offsetof(struct type, field));    \
		EXPECT_EQ(size, sizeof(((struct type *)0)->field)); \
	} while (0)

TEST(the_kernels_structures)
{
	EXPECT_FIELD(perfmark_marker, size, 0, 4);
	EXPECT_FIELD(perfmark_marker, kind, 4, 2);
	EXPECT_FIELD(perfmark_marker, flags, 6, 2);
	EXPECT_FIELD(perfmark_marker, value, 8, 8);
	EXPECT_FIELD(perfmark_marker, text, 16, 8);
	EXPECT_FIELD(perfmark_marker, text_len, 24, 4);
	EXPECT_FIELD(perfmark_marker, seq, 28, 4);
	EXPECT_FIELD(perfmark_marker, caller, 32, 8);
	EXPECT_FIELD(perfmark_marker, start_ns, 40, 8);
	EXPECT_FIELD(perfmark_marker, end_ns, 48, 8);
	EXPECT_FIELD(perfmark_version, size, 0, 4);
	EXPECT_FIELD(perfmark_version, abi, 4, 4);
	EXPECT_FIELD(perfmark_version, text_max, 8, 4);
	EXPECT_FIELD(perfmark_version, kinds, 12, 4);
	EXPECT_FIELD(perfmark_version, flags, 16, 4);
	EXPECT_FIELD(perfmark_version, marker_size, 20, 4);
	EXPECT_FIELD(perfmark_listeners, count, 0, 4);
	EXPECT_FIELD(perfmark_record, kind, 9, 1);
	EXPECT_FIELD(perfmark_record, flags, 10, 2);
	EXPECT_FIELD(perfmark_record, seq, 12, 4);
	EXPECT_FIELD(perfmark_record, value, 16, 8);
	EXPECT_FIELD(perfmark_record, caller, 24, 8);
	EXPECT_FIELD(perfmark_record, start_ns, 32, 8);
	EXPECT_FIELD(perfmark_record, end_ns, 40, 8);
	EXPECT_FIELD(perfmark_record, text_loc, 48, 4);
	EXPECT_FIELD(perfmark_counters, count, 0, 4);
	EXPECT_FIELD(perfmark_counters, group, 8, 8);
	EXPECT_FIELD(perfmark_counters, missed_ns, 16, 8);
	EXPECT_FIELD(perfmark_counters, values, 24, 64);
	EXPECT_EQ(0, PERFMARK_KIND_MARK);
	EXPECT_EQ(1, PERFMARK_KIND_BEGIN);
	EXPECT_EQ(2, PERFMARK_KIND_END);
	EXPECT_EQ(3, PERFMARK_KIND_GAUGE);
	EXPECT_EQ(4, PERFMARK_KIND_LABEL);
	EXPECT_EQ(5, PERFMARK_KIND_LABEL_U64);
	EXPECT_EQ(6, PERFMARK_KIND_SPAN);
	EXPECT_EQ(7, PERFMARK_KIND_ASYNC_BEGIN);
	EXPECT_EQ(8, PERFMARK_KIND_ASYNC_END);
	EXPECT_EQ(9, PERFMARK_KIND_CONTEXT);
	EXPECT_EQ(3840, PERFMARK_TEXT_MAX);
	EXPECT_EQ(1, PERFMARK_EVENT_MARKER);
	EXPECT_EQ(2, PERFMARK_EVENT_COUNTERS);
	EXPECT_EQ(1, PERFMARK_FLAG_TRUNCATED);
	EXPECT_EQ(2, PERFMARK_FLAG_PARENT);
	EXPECT_EQ(189, PERFMARK_IOC_TYPE);
	EXPECT_EQ(0xbd40, PERFMARK_IOC_VERSION);
	EXPECT_EQ(0xbd41, PERFMARK_IOC_MARK);
	EXPECT_EQ(52, PERFMARK_COUNTERS_OFFSET);
}

TEST(the_ring_transports_structures)
{
	EXPECT_FIELD(ring_status, magic, 0, 8);
	EXPECT_FIELD(ring_status, version, 8, 4);
	EXPECT_FIELD(ring_status, recording, 12, 4);
	EXPECT_FIELD(ring_status, clock, 16, 4);
	EXPECT_FIELD(ring_status, chunks, 20, 4);
	EXPECT_FIELD(ring_status, pid_namespace, 24, 8);
	EXPECT_FIELD(ring_status, lost, 128, 8);
	EXPECT_FIELD(ring_status, lost_error, 136, 4);
	EXPECT_FIELD(ring_hello, version, 0, 4);
	EXPECT_FIELD(ring_hello, flags, 4, 4);
	EXPECT_FIELD(ring_hello, clock, 8, 4);
	EXPECT_FIELD(ring_hello, chunks, 12, 4);
	EXPECT_FIELD(ring_hello, image, 16, 8);
	EXPECT_FIELD(ring_hello, realtime_lead, 24, 8);
	EXPECT_FIELD(ring_control, entries, 0, 8);
	EXPECT_FIELD(ring_control, dropped, 8, 8);
	EXPECT_FIELD(ring_control, stamping, 16, 4);
	EXPECT_FIELD(ring_control, retired, 20, 4);
	EXPECT_FIELD(ring_entry, stamp, 0, 8);
	EXPECT_FIELD(ring_entry, value, 8, 8);
	EXPECT_FIELD(ring_entry, caller, 16, 8);
	EXPECT_FIELD(ring_entry, seq, 24, 4);
	EXPECT_FIELD(ring_entry, cpu, 28, 2);
	EXPECT_FIELD(ring_entry, text_len, 30, 2);
	EXPECT_FIELD(ring_entry, kind, 32, 1);
	EXPECT_FIELD(ring_entry, flags, 33, 1);
	EXPECT_FIELD(ring_entry, text, 34, 6);
	EXPECT_EQ(0, RING_CLOCK_MONOTONIC);
	EXPECT_EQ(1, RING_CLOCK_COUNTER);
	EXPECT_EQ(254, RING_ENTRY_THREAD);
	EXPECT_EQ(255, RING_ENTRY_JUMP);
	EXPECT_EQ(16384, RING_CHUNK_SIZE);
}

TEST(the_arenas_structures)
{
	EXPECT_FIELD(arena_terms, magic, 0, 8);
	EXPECT_FIELD(arena_terms, pulse.futex, 8, 4);
	EXPECT_FIELD(arena_terms, pulse.serial, 12, 4);
	EXPECT_FIELD(arena_terms, flags, 16, 4);
	EXPECT_FIELD(arena_terms, clock, 20, 4);
	EXPECT_FIELD(arena_terms, order, 24, 4);
	EXPECT_FIELD(arena_terms, ring_chunks, 28, 4);
	EXPECT_FIELD(arena_status, pid_namespace, 32, 8);
	EXPECT_FIELD(arena_status, seccomp_filters, 40, 4);
	EXPECT_FIELD(arena_status, root_count, 44, 4);
	EXPECT_FIELD(arena_status, roots, 48, 256);
	EXPECT_FIELD(arena_hello, version, 0, 4);
	EXPECT_FIELD(arena_hello, flags, 4, 4);
	EXPECT_FIELD(arena_hello, order, 8, 4);
	EXPECT_FIELD(arena_hello, limited_by, 12, 4);
	EXPECT_FIELD(arena_header, key, 32, 8);
	EXPECT_FIELD(arena_header, usable, 40, 4);
	EXPECT_FIELD(arena_header, answers, 44, 4);
	EXPECT_FIELD(arena_header, releases, 128, 4);
	EXPECT_FIELD(arena_header, lost, 256, 24);
	EXPECT_FIELD(arena_ring, progress, 0, 4);
	EXPECT_FIELD(arena_ring, first_chunk, 4, 4);
	EXPECT_FIELD(arena_ring, dropped, 8, 8);
	EXPECT_FIELD(arena_ring, retired, 16, 4);
	EXPECT_FIELD(arena_ring, released, 20, 4);
	EXPECT_FIELD(control_block, magic, 0, 8);
	EXPECT_FIELD(control_block, self, 8, 8);
	EXPECT_FIELD(control_block, arena, 16, 8);
	EXPECT_FIELD(control_block, pulse, 24, 8);
	EXPECT_FIELD(control_block, bell, 32, 8);
	EXPECT_FIELD(control_block, missed, 40, 8);
	EXPECT_FIELD(control_block, error, 48, 4);
	EXPECT_FIELD(control_block, seccomp_filters, 52, 4);
	EXPECT_FIELD(control_block, bell_value, 56, 1);
	EXPECT_FIELD(control_block, has_device, 57, 1);
	EXPECT_FIELD(control_block, has_skipped, 58, 1);
	EXPECT_FIELD(control_block, offered, 59, 1);
	EXPECT_FIELD(control_block, size, 60, 4);
	EXPECT_FIELD(control_block, offer.key, 64, 8);
	EXPECT_FIELD(control_block, offer.path, 72, 88);
	EXPECT_FIELD(control_block, vouched_at, 160, 4);
	EXPECT_FIELD(control_block, must_ask, 164, 1);
	EXPECT_FIELD(control_block, is_asking, 165, 1);
	EXPECT_EQ(sizeof(struct ring_hello), sizeof(struct arena_hello));
	EXPECT_EQ(384 + 2 * 1024 + 128, arena_ring_offset(13, 1));
	EXPECT_EQ(130 * 8192, arena_chunk_offset(13, 1));
	EXPECT_EQ(0x40, ARENA_ENTRY_PRINTF);
	EXPECT_EQ(0x504d, CONTROL_NOTE_TYPE);
}

TEST(the_gates_structures)
{
	EXPECT_FIELD(gate_rule, action, 0, 1);
	EXPECT_FIELD(gate_rule, pattern_len, 1, 1);
	EXPECT_FIELD(gate_rule, pattern, 2, 254);
	EXPECT_FIELD(gate_rules, list, 0, 4096);
	EXPECT_FIELD(gate_status, magic, 0, 8);
	EXPECT_FIELD(gate_status, version, 8, 4);
	EXPECT_FIELD(gate_status, recording, 12, 4);
	EXPECT_FIELD(gate_status, in_effect, 16, 4);
	EXPECT_FIELD(gate_status, stalled, 20, 4);
	EXPECT_FIELD(gate_status, rules, 24, 4096);
	EXPECT_FIELD(gate_status, late_switches, 4120, 8);
	EXPECT_FIELD(gate_status, spans, 4128, 8);
	EXPECT_FIELD(gate_status, unsampled_spans, 4136, 8);
	EXPECT_FIELD(gate_status, unsampled_error, 4144, 4);
	EXPECT_FIELD(gate_request, version, 0, 4);
	EXPECT_FIELD(gate_request, action, 4, 4);
	EXPECT_FIELD(gate_request, tid, 8, 4);
	EXPECT_FIELD(gate_request, lost_id, 16, 8);
	EXPECT_FIELD(gate_reply, error, 0, 4);
	EXPECT_FIELD(gate_reply, id, 8, 8);
	EXPECT_EQ(1, GATE_START);
	EXPECT_EQ(2, GATE_STOP);
	EXPECT_EQ(4, GATE_SPAN);
}

TEST_HARNESS_MAIN
