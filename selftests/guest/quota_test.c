// SPDX-License-Identifier: GPL-2.0
/* The gauge of a cgroup's CPU quota. */
#include <perfmark.h>

#include "harness/require.h"
#include "harness/scenario.h"
#include "harness/stream.h"
#include "harness/test.h"
#include "perfdata/reader.h"

#define V2 "/sys/fs/cgroup"

SCENARIO(busy)
{
	for (int i = 0; i < 20; i++) {
		perf_marker_begin("request", i);
		cpu_burn(10);
		perf_marker_end("request");
	}
}

/* The program moves itself below the cgroup that has the quota. Returns the time in its gauges. */
static uint64_t throttled_ns(const char *cgroup)
{
	const char *messages = shell_ok(
		"markrec -e none -- sh -c 'echo $$ | tee pid >%s/below/cgroup.procs; exec $SELF busy' 2>&1",
		cgroup);
	const uint64_t pid = strtoull(shell_ok("cat pid"), NULL, 10);
	struct reader *reader;
	struct record record;
	struct infile file;
	uint64_t ns = 0;

	REQUIRE(summary_parse(messages).written == 40 && stream_read().count == 40);
	REQUIRE(!infile_open(&file, "perf.data"));
	for (reader = reader_new(&file); reader_next(reader, &record) > 0;) {
		if (!record_is_system_gauge(&record))
			continue;
		REQUIRE(record.marker.value && record.marker.start_ns < record.time);
		ns += record.marker.end_ns == pid ? record.marker.value : 0;
	}
	return ns;
}

TEST(an_ancestors_quota_is_seen_and_is_none_of_the_programs_markers)
{
	uint64_t ns;

	shell_ok("cd " V2 "; echo +cpu >cgroup.subtree_control; mkdir -p quota/below");
	EXPECT_EQ(0, throttled_ns(V2 "/quota"));

	shell_ok("echo 10000 40000 >" V2 "/quota/cpu.max");
	ns = throttled_ns(V2 "/quota");
	EXPECT_LT(0, ns);
	EXPECT_GE(strtoull(shell_ok("sed -n 's/^throttled_usec //p' " V2 "/quota/cpu.stat"), NULL,
			   10),
		  ns / 1000);
	EXPECT_LACKS(shell_ok("markrec report; markrec export --format chrome -o -"),
		     "throttled_ns");
	shell_ok("cd " V2 "; rmdir quota/below quota; echo -cpu >cgroup.subtree_control");
}

TEST(cgroup_v1_is_read_too)
{
	shell_ok("mkdir v1; until mount -t cgroup -o cpu none v1; do sleep 0.1; done\n"
		 "mkdir -p v1/quota/below; echo 25000 >v1/quota/cpu.cfs_quota_us");
	EXPECT_LT(0, throttled_ns("v1/quota"));
	shell_ok("rmdir v1/quota/below v1/quota; umount v1");
}

TEST_HARNESS_MAIN
