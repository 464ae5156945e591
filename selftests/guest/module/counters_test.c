// SPDX-License-Identifier: GPL-2.0
/* A thread's own counts in its markers. */
#include <perfmark.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "harness/scenario.h"
#include "harness/stream.h"
#include "harness/test.h"

#define THREADS 8
#define PAGES_STEP 50

static bool migrates;

/* Each span's value is the number of page faults in it. */
static void touch_pages(unsigned int number)
{
	const size_t page = getpagesize(), count = PAGES_STEP * (number + 1);
	char *memory = mmap(NULL, count * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			    -1, 0);

	/* Everything that the span calls is called once before, so that it causes no fault of its own. */
	for (int turn = migrates; turn >= 0; turn--) {
		cpu_hop(turn);
		sched_yield();
		perf_marker_begin("warm", 0);
		perf_marker_end("warm");
	}
	perf_marker_begin("touch", count);
	for (size_t i = 0; i < count; i++) {
		__atomic_store_n(&memory[i * page], 1, __ATOMIC_RELAXED);
		sched_yield();
		if (migrates && i % 37 == 0)
			cpu_hop(i / 37);
	}
	perf_marker_end("touch");
}

static void run_threads(void)
{
	threads_run(THREADS, touch_pages);
}

SCENARIO(touches)
{
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	migrates = !strcmp(argument, "migrating");
	child_join(child_start(run_threads));
}

/* How many of the spans show just their own faults. */
static unsigned int exact_spans(const char *file, const char *counter)
{
	const struct stream stream = stream_parse(shell_ok("markrec script -i %s", file));
	GHashTable *begins = g_hash_table_new(NULL, NULL);
	unsigned int exact = 0;

	entries_for_each(entry, stream) {
		const struct entry *begin =
			g_hash_table_lookup(begins, GINT_TO_POINTER(entry->tid));

		if (entry->is_sample || !g_str_has_prefix(entry->text, "touch"))
			continue;
		if (begin)
			exact += entry_count(entry, counter) - entry_count(begin, counter) ==
				 begin->value;
		g_hash_table_insert(begins, GINT_TO_POINTER(entry->tid), (void *)entry);
	}
	return exact;
}

TEST(threads_that_migrate_or_share_a_cpu_get_their_own_faults)
{
	shell_ok("markrec --count task-clock,page-faults -- $SELF touches migrating");
	EXPECT_EQ(THREADS, exact_spans("perf.data", "page-faults"));
	EXPECT_CONTAINS(perf_read("script"), "perfmark:marker: begin 400 touch\n");
	perf_read("report --stdio");
	shell_ok("markrec -e none --count page-faults -- $SELF touches together");
	EXPECT_EQ(THREADS, exact_spans("perf.data", "page-faults"));
}

TEST(threads_get_their_own_faults_with_perf_stat_below_a_forking_launcher)
{
	for (int i = 0; i < 3; i++) {
		shell_ok(
			"markrec -e none --count page-faults -- perf stat -e task-clock:D,cs $SELF touches migrating");
		EXPECT_EQ(THREADS, exact_spans("perf.data", "page-faults"));
	}
}

TEST(each_recording_gets_only_its_own_counters)
{
	shell_ok(
		"markrec -e none --count task-clock,minor-faults -o outer -- markrec -e none -o plain -- \\\n"
		"markrec -e none --count page-faults,task-clock -o inner -- $SELF touches migrating");
	EXPECT_EQ(THREADS, exact_spans("outer", "minor-faults"));
	EXPECT_EQ(THREADS, exact_spans("inner", "page-faults"));
	EXPECT_LACKS(shell_ok("markrec script -i plain"), "\t");
}

TEST(more_than_eight_or_the_ring_transport_is_refused)
{
	EXPECT_CONTAINS(shell("markrec --count cs,cs,cs,cs,cs,cs,cs,cs --count cs -- true").err,
			"at most 8");
	EXPECT_CONTAINS(shell("markrec --transport=ring --count cs -- true").err,
			"needs the kernel transport");
}

TEST_HARNESS_MAIN
