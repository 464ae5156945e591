// SPDX-License-Identifier: GPL-2.0
/* On the arm64 guest, whose emulated PMU counts and interrupts. */
#include <perfmark.h>

#include "harness/ordering.h"
#include "harness/probe.h"
#include "harness/scenario.h"
#include "harness/stream.h"
#include "harness/test.h"

TEST(pages_are_16_kib)
{
	EXPECT_EQ(16384, getpagesize());
}

TEST(the_default_is_cycles_and_they_fall_between_the_right_markers)
{
	EXPECT_LACKS(shell_ok("markrec -- $APPS/spinner 30 2>&1"), "cpu-clock");
	EXPECT_ORDERED(ordering_by_markrec("cycles"), 240);
	EXPECT_ORDERED(ordering_by_perf("cycles"), 240);
}

TEST(cycles_fall_between_the_right_markers_over_rings)
{
	shell_ok("markrec --transport=ring -- $APPS/spinner 30");
	EXPECT_ORDERED(ordering_by_markrec("cycles"), 240);
	EXPECT_ORDERED(ordering_by_perf("cycles"), 240);
}

TEST(generic_raw_and_pmu_spellings_sample_the_same_event)
{
	/* Event 0x11 is CPU_CYCLES. The guest's clock runs at 1 GHz, and the threads spin for 60 ms. */
	static const char *const events[] = {
		"cycles:u",
		"r11:u",
		"armv8_pmuv3/event=0x11/u",
		"armv8_pmuv3/cpu_cycles/u",
	};

	for (int i = 0; i < ARRAY_SIZE(events); i++) {
		shell_ok("markrec -c 500000 -e %s -- $APPS/spinner 5", events[i]);
		EXPECT_LT(60, stream_count(stream_read(), events[i], "spin_"));
		EXPECT_GT(240, stream_count(stream_read(), events[i], "spin_"));
	}
}

/* Two instructions a turn, on arm64. */
static void count_down(uint64_t turns)
{
#ifdef __aarch64__
	__asm__ __volatile__("1: subs %0, %0, 1; b.ne 1b" : "+r"(turns) : : "cc");
#endif
}

/* Both kinds of core are the one real PMU, which takes its type in a generic event's config. */
TEST(cycles_on_a_hybrid_cpu_are_one_event_on_every_core)
{
	shell_ok(
		"mkdir -p sys/bus/event_source/devices/{big,little}; ln -s /sys/devices sys\n"
		"(cd sys/bus/*/devices; real=/sys/bus/event_source/devices; ln -s $real/perfmark .\n"
		"cat $real/armv8*/type | tee big/type >little/type; echo 0 >big/cpus; echo 1 >little/cpus)\n"
		"SYSFS_PATH=sys markrec -- $APPS/spinner 5");
	EXPECT_LT(5, count_of(shell_ok("markrec script"), "[000] cycles "));
	EXPECT_LT(5, count_of(shell_ok("markrec script"), "[001] cycles "));
}

SCENARIO(gated)
{
	for (int i = 0; i < 100; i++) {
		perf_marker_begin("request", 0);
		count_down(25000);
		perf_marker_end("request");
		count_down(250000);
	}
}

/* 5 million cycles inside, and 50 million outside. QEMU also counts the other CPU's turns. */
TEST(a_gated_hardware_counter_keeps_its_count_between_spans)
{
	shell_ok("markrec -e cycles:u -c 100003 --only-in request -- $SELF gated");
	EXPECT_LT(40, stream_count(stream_read(), "cycles:u", ""));
	EXPECT_GT(150, stream_count(stream_read(), "cycles:u", ""));
}

static void run_turns(unsigned int number)
{
	cpu_hop(0);
	for (int warm = 0; warm < 2; warm++) {
		perf_marker(0, "before");
		count_down(1000000 * (number + 1));
		perf_marker(warm ? 2000000 * (number + 1) : 0, "after");
	}
}

SCENARIO(turns)
{
	cpu_hop(0);
	threads_run(8, run_turns);
}

TEST(threads_that_share_a_cpu_get_their_own_instructions)
{
	GHashTable *last = g_hash_table_new(NULL, NULL);
	uint64_t least = UINT64_MAX, most = 0;
	struct stream stream;

	/* The emulator has one count of instructions, to which a second CPU would add its own. */
	shell_ok(
		"cpu=/sys/devices/system/cpu/cpu1/online; trap \"echo 1 >$cpu\" EXIT; echo 0 >$cpu\n"
		"markrec -e none --count instructions:u -- $SELF turns");
	stream = stream_read();
	EXPECT_EQ(32, stream.count);
	entries_for_each(entry, stream) {
		const struct entry *before = g_hash_table_lookup(last, GINT_TO_POINTER(entry->tid));

		g_hash_table_insert(last, GINT_TO_POINTER(entry->tid), (void *)entry);
		if (entry->value) {
			const uint64_t extra = entry_count(entry, "instructions:u") -
					       entry_count(before, "instructions:u") - entry->value;

			least = MIN(least, extra);
			most = MAX(most, extra);
		}
	}
	/* The extra instructions are the library's, and the same for every thread. */
	EXPECT_GT(500, most);
	EXPECT_EQ(least, most);
}

static void mark_without_end(void)
{
	for (unsigned int turn = 0;; turn++) {
		cpu_hop(turn);
		mark(1, 1);
	}
}

/* Adding a hardware event makes the core take the running group apart, and put it together again. */
TEST(a_running_group_can_move_to_the_hardware_pmu)
{
	struct perf_event_attr marker = probe_attr(), clock = marker, cycles;
	const pid_t child = child_start(mark_without_end);

	clock.type = PERF_TYPE_SOFTWARE;
	clock.config = PERF_COUNT_SW_TASK_CLOCK;
	clock.sample_period = 0;
	cycles = clock;
	cycles.type = PERF_TYPE_HARDWARE;
	cycles.config = PERF_COUNT_HW_CPU_CYCLES;
	for (int i = 0; i < 20; i++) {
		const int leader = event_open(clock, child, -1, -1, 0);
		const struct probe probe = probe_map(event_open(marker, child, -1, leader, 0));
		const int hardware = event_open(cycles, child, -1, leader, 0);
		const uint64_t before = event_count(probe.fd);

		ASSERT_LE(0, hardware);
		while (event_count(probe.fd) == before)
			usleep(100);
		close(hardware);
		probe_close(probe);
		close(leader);
	}
	kill(child, SIGKILL);
}

TEST(cycles_work_unprivileged)
{
	shell_ok(AS_NOBODY "markrec -- $APPS/spinner 5");
	EXPECT_LT(20, stream_count(stream_read(), "cycles:u", "spin_"));
}

TEST_HARNESS_MAIN
