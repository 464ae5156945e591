// SPDX-License-Identifier: GPL-2.0
/* An instance's wall-clock time, against the program's own readings, in each kind of file. */
#include <perfmark.h>
#include <signal.h>

#include "harness/csv.h"
#include "harness/require.h"
#include "harness/scenario.h"
#include "harness/test.h"

#define RECORD "markrec --transport=ring -e none "
#define REQUESTS 20
#define SLACK_US 1000

/* With an argument, it asks its recorder for a file before each half of the requests ends. */
SCENARIO(dated)
{
	for (int i = 1; i <= REQUESTS; i++) {
		perf_marker_begin("request", g_get_real_time());
		perf_marker_label_u64("after", g_get_real_time());
		perf_marker_end("request");
		g_usleep(2000);
		if (argument && i == REQUESTS / 2) {
			kill(getppid(), SIGUSR2);
			g_usleep(100000);
		}
	}
}

/* Returns how many instances the file has. */
static unsigned int check_file(const char *file)
{
	const GPtrArray *instances = instances_of(file, "request");

	for (unsigned int i = 0; i < instances->len; i++) {
		GHashTable *instance = instances->pdata[i];
		const uint64_t wall = instance_wall_us(instance);

		REQUIRE(wall + SLACK_US >= instance_number(instance, "value"));
		REQUIRE(wall - SLACK_US <= instance_number(instance, "after"));
		REQUIRE(!strcmp(instance_text(instance, "hostname"), "web-7"));
	}
	return instances->len;
}

/* The reader is on another host, and the recorder's monotonic clock is not the kernel's. */
static void record_elsewhere(const char *command)
{
	shell_ok("unshare --uts --time --monotonic 5000 --fork sh -c 'hostname web-7 && %s'",
		 command);
}

TEST(a_plain_file_and_its_packed_copy)
{
	record_elsewhere(RECORD "-z -- $SELF dated");
	shell_ok("markrec pack -o packed.data");
	EXPECT_EQ(REQUESTS, check_file("perf.data"));
	EXPECT_EQ(REQUESTS, check_file("packed.data"));
}

TEST(stock_perf_gives_the_same_time_of_day)
{
	const char *ours;

	record_elsewhere(RECORD "-- $SELF dated");
	ours = instance_text(instances_of("perf.data", "request")->pdata[0], "wall_time");
	EXPECT_CONTAINS(
		shell_ok("TZ=UTC perf script --ns -F tod,trace | sed -n 's/ /T/; /begin/p'"),
		g_strndup(ours, strlen(ours) - 1));
}

TEST(a_pipe)
{
	record_elsewhere(RECORD "-o - -- $SELF dated >piped.data");
	EXPECT_EQ(REQUESTS, check_file("piped.data"));
}

TEST(a_file_that_lost_its_end_and_its_repaired_copy)
{
	record_elsewhere(RECORD "-- $SELF dated");
	shell_ok("truncate -s -1000 perf.data && markrec repair -o repaired.data");
	EXPECT_EQ(REQUESTS, check_file("repaired.data"));
}

TEST(rotated_files)
{
	unsigned int files = 0, instances = 0;

	record_elsewhere(RECORD "--switch-output signal -- $SELF dated cut");
	lines_for_each(file, shell_ok("ls perf.data.2*")) {
		files++;
		instances += check_file(*file);
	}
	EXPECT_EQ(2, files);
	EXPECT_EQ(REQUESTS, instances);
}

TEST_HARNESS_MAIN
