// SPDX-License-Identifier: GPL-2.0
/* Reports on what only the module gives: counters, and markers in stock perf's own files. */
#include <perfmark.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "base/array.h"
#include "harness/csv.h"
#include "harness/scenario.h"
#include "harness/test.h"

#define THREADS 8
#define REQUESTS 3

static void touch(size_t pages)
{
	const size_t page = getpagesize();
	char *memory = mmap(NULL, pages * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			    -1, 0);

	for (size_t i = 0; i < pages; i++) {
		__atomic_store_n(&memory[i * page], 1, __ATOMIC_RELAXED);
		sched_yield();
	}
}

/* Everything is called once before, so that it causes no fault of its own. */
static void warm_up(void)
{
	PERF_MARKER_SCOPE("warm", 0);
	perf_marker_context(0);
	touch(1);
}

static void touch_in_a_span(unsigned int number)
{
	warm_up();
	perf_marker_begin("touch", 20 * (number + 1));
	touch(20 * (number + 1));
	perf_marker_end("touch");
}

/* Each thread does a part of each request, and some work for none in between. */
static void work_for_each(unsigned int number)
{
	warm_up();
	for (int turn = 0; turn < REQUESTS; turn++) {
		const uint64_t id = (number + turn) % REQUESTS + 1;

		perf_marker_context(id);
		touch(5 * id);
		perf_marker_context(0);
		touch(7);
	}
}

SCENARIO(touches)
{
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	cpu_hop(0);
	threads_run(THREADS, touch_in_a_span);
	for (uint64_t id = 1; id <= REQUESTS; id++)
		perf_marker_async_begin("call", id);
	threads_run(THREADS, work_for_each);
	for (uint64_t id = 1; id <= REQUESTS; id++)
		perf_marker_async_end("call", id);
}

TEST(spans_and_async_spans_that_share_a_cpu_get_their_own_faults)
{
	GPtrArray *spans, *calls;

	shell_ok("markrec -e none --count page-faults -- $SELF touches");
	spans = instances_of("perf.data", "touch");
	calls = instances_of("perf.data", "call");
	EXPECT_EQ(THREADS, spans->len);
	EXPECT_EQ(REQUESTS, calls->len);
	pointers_for_each(GHashTable, span, spans) {
		EXPECT_EQ(instance_number(span, "value"), instance_number(span, "page-faults"));
	}
	pointers_for_each(GHashTable, call, calls) {
		EXPECT_EQ(THREADS * 5 * instance_number(call, "value"),
			  instance_number(call, "page-faults"));
	}
}

SCENARIO(works_and_sleeps)
{
	PERF_MARKER_SCOPE("request", 7);
	perf_marker_label("customer", "acme");
	cpu_burn(60);
	usleep(50000);
	perf_marker_span("told", 0, monotonic_ns() - 1000000, monotonic_ns());
}

TEST(a_file_from_stock_perf_has_its_spans)
{
	GHashTable *request;

	shell_ok(
		"perf record --no-bpf-event -N -o perf.data -e perfmark:marker -e cpu-clock --switch-events -- $SELF works_and_sleeps");
	request = g_ptr_array_index(instances_of("perf.data", "request"), 0);
	EXPECT_STREQ("acme", instance_text(request, "customer"));
	EXPECT_LT(5, instance_number(request, "samples"));
	EXPECT_LT(10000000, instance_number(request, "blocked_ns"));
	EXPECT_STREQ(
		"request",
		instance_text(g_ptr_array_index(instances_of("perf.data", "told"), 0), "parent"));
	EXPECT_CONTAINS(shell_ok("markrec export --format folded"), "request;cpu_burn ");
}

TEST_HARNESS_MAIN
