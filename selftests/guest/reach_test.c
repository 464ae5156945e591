// SPDX-License-Identifier: GPL-2.0
/* Rings for the targets that take a whole machine, and rings beside the module. */
#include <perfmark.h>
#include <sys/stat.h>

#include "harness/scenario.h"
#include "harness/servant.h"
#include "harness/stream.h"
#include "harness/test.h"

#define CGROUP "/sys/fs/cgroup/reach"
#define ALL(count) "markers: " #count " written, 0 lost, "
#define NO_DEVICE "unshare --mount sh -c 'mount --bind /dev/null /dev/perfmark; exec \"$@\"' sh "

/* The program's inline check reads the module's page, which nobody can write. */
TEST(rings_reach_a_program_that_has_the_device_and_leave_it_to_the_module_again)
{
	const char *messages =
		shell_ok(SERVANT "serve; orders m i\n"
				 "attach --transport=ring -p $service; order m; detach\n"
				 "order i; attach -p $service; order m; detach; order i");

	EXPECT_EQ(2, count_of(messages, ALL(1000))) TH_LOG("%s", messages);
	EXPECT_LACKS(messages, "came over rings");
}

TEST(all_cpus_find_a_running_container_and_a_new_program)
{
	const char *messages =
		shell_ok(SERVANT "serve " IN_CONTAINER("") "; attach --transport=ring -a\n"
							   "order m; " AS_NOBODY
							   "env -i $APPS/spinner-static 1; detach");

	EXPECT_CONTAINS(messages, ALL(1008));
}

TEST(a_cgroup_has_the_rings_of_its_members_alone)
{
	const char *messages = shell_ok(
		SERVANT "mkdir -p " CGROUP "/below; serve; order F\n"
			"echo $service >" CGROUP "/below/cgroup.procs\n"
			"attach --transport=ring -G reach; orders m w; $APPS/spinner-static 1\n"
			"sh -c 'echo $$ >" CGROUP "/cgroup.procs; exec $APPS/spinner-static 2'\n"
			"detach; order q");

	EXPECT_CONTAINS(messages, ALL(1016));
}

/* The cgroup is listed every 250 ms, and a ring learns of a departure at the next listing. */
TEST(a_process_that_leaves_the_cgroup_gives_no_markers_until_the_moment_it_returns)
{
	static const char *const options[] = { "", "--no-switch-events" };

	for (int i = 0; i < ARRAY_SIZE(options); i++) {
		const char *messages = shell_ok(
			SERVANT "move() { echo $service >$1/cgroup.procs; }\n"
				"settle() { tell ping; tell ping; }\n"
				"mkdir -p " CGROUP "; serve; move " CGROUP "\n"
				"attach --transport=ring %s -G reach; order m; settle\n"
				"move " CGROUP "/..; for i in 1 2 3; do sleep 0.26; settle; done\n"
				"orders m t F w; settle\n"
				"move " CGROUP "; orders m t w; settle; detach; order q",
			options[i]);

		EXPECT_CONTAINS(messages, ALL(6000));
	}
}

SCENARIO(loses_device)
{
	REQUIRE(!perf_marker(0, "through the module"));
	REQUIRE(!close_range(3, ~0U, 0) && !mkdir("jail", 0755) && !chroot("jail"));
	for (int i = 0; i < 100; i++)
		REQUIRE(!perf_marker(i, "around it"));
}

TEST(markers_that_cannot_reach_the_device_come_over_rings)
{
	const char *jailed = shell_ok("markrec -e none -- $SELF loses_device 2>&1");
	const char *hidden = shell_ok("markrec -g -- " NO_DEVICE "$APPS/spinner-static 1 2>&1");
	const char *running =
		shell_ok(SERVANT "serve " NO_DEVICE "; attach -p $service; order m; detach");

	EXPECT_CONTAINS(jailed, ALL(101));
	EXPECT_CONTAINS(jailed, "100 markers came over rings");
	EXPECT_CONTAINS(hidden, ALL(8));
	EXPECT_CONTAINS(running, ALL(1000));
}

TEST(a_program_that_reaches_neither_is_named)
{
	const char *launched = shell_ok("markrec -e none -- unshare --mount sh -c \\\n"
					"'mount -t tmpfs none /dev; $APPS/spinner-static 1' 2>&1");
	const char *running = shell_ok(SERVANT "serve; attach -p $service; orders m x c m; detach");

	EXPECT_CONTAINS(launched, "0 written, an unknown number lost");
	EXPECT_CONTAINS(launched, "markers of spinner-static (pid");
	/* markrec stops counting once it has found that no offer can reach the program. */
	EXPECT_TRUE(g_regex_match_simple("1000 written, at least [1-9]\\d* lost", running, 0, 0));
	EXPECT_CONTAINS(shell("markrec script").err, "markers of servant (pid");
}

TEST_HARNESS_MAIN
