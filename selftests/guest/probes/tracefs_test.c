// SPDX-License-Identifier: GPL-2.0
/* What uprobes leave behind, whom they need, and that the program comes to no harm. */
#include "harness/outline.h"
#include "harness/test.h"

#define DEFINITIONS "/sys/kernel/tracing/uprobe_events"

/* "calls N" returns once the service has called tick() N times. "attach NAME" starts a recorder. */
#define SERVICE(start)                                                                   \
	"mkfifo in out ack; exec {in}<>in {out}<>out {ack}<>ack\n"                       \
	"calls() { echo $1 >&$in; read -u $out; }\n"                                     \
	"tell() { echo $2 >$1.ctl; read -u $ack -d '' word; }\n"                         \
	"attach() { mkfifo $1.ctl; " RECORD_PROBES "--span tick -p $service -o $1.data " \
	"--control fifo:$1.ctl,ack & tell $1 ping; }\n" start " <in >out & service=$!; calls 1\n"

static unsigned int ticks_in(const char *name)
{
	return count_of(shell_ok("markrec script -i %s.data", name), " begin ");
}

TEST(two_recorders_share_a_function_and_leave_only_others_definitions)
{
	shell_ok("echo \"p:others/kept $APPS/probed:0\" >>" DEFINITIONS "\n" SERVICE(
		"$APPS/probed service") "attach a; a=$!; calls 3; attach b; b=$!; calls 4\n"
					"tell a stop; wait $a; calls 5; tell b stop; wait $b; calls 6; kill $service");
	EXPECT_EQ(3 + 4, ticks_in("a"));
	EXPECT_EQ(4 + 5, ticks_in("b"));
	EXPECT_STREQ("p:others/kept\n", shell_ok("cut -d' ' -f1 " DEFINITIONS));
	shell_ok("echo -:others/kept >>" DEFINITIONS);
}

TEST(the_program_survives_a_killed_recorder_whose_successor_clears_up)
{
	shell_ok(SERVICE(
		"$APPS/probed service") "attach a; echo 3000 >&$in; kill -KILL $!; wait $! || :\n"
					"read -u $out; calls 2; cat " DEFINITIONS " >left\n"
					"attach b; calls 3; tell b stop; wait $!; echo -1 >&$in; wait $service");
	EXPECT_CONTAINS(shell_ok("cat left"), "p:markrec_");
	EXPECT_EQ(3, ticks_in("b"));
	EXPECT_STREQ("", shell_ok("cat " DEFINITIONS));
}

TEST(a_program_is_found_in_its_own_mounts_and_when_it_is_deleted)
{
	shell_ok("mkdir 'the root'\n" SERVICE(
		"unshare -m sh -c 'mount -t tmpfs none \"the root\"; cp $APPS/probed \"the root\"; LD_LIBRARY_PATH=$LD_LIBRARY_PATH:$APPS exec \"the root/probed\" service'") "rm \"/proc/$service/root/$PWD/the root/probed\"\n"
																					      "attach a; calls 3; tell a stop; wait $!; kill $service");
	EXPECT_EQ(3, ticks_in("a"));
}

TEST(stacks_stay_whole_through_a_probed_function)
{
	static const char *const ways[] = { "fp", "dwarf" };

	for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
		shell_ok(
			"markrec -e syscalls:sys_enter_clock_nanosleep --no-switch-events --call-graph %s --span naps --span 'main'" PROBED_APP
			"naps 1",
			ways[i]);
		EXPECT_CONTAINS(shell_ok("markrec script"), " main");
		EXPECT_CONTAINS(shell_ok("markrec script"), "__libc_start");
	}
}

TEST(an_error_leaves_nothing_and_the_missing_privilege_is_named)
{
	const struct result denied =
		shell("chmod 777 .; " AS_NOBODY RECORD_PROBES "--span tick" PROBED_APP "ticks");
	const struct result unmounted = shell(
		"unshare -m sh -c 'umount -l /sys/kernel/tracing /sys/kernel/debug; " RECORD_PROBES
		"--span tick" PROBED_APP "ticks'");

	EXPECT_STATUS(125, denied);
	EXPECT_CONTAINS(denied.err, "uprobes need root");
	EXPECT_STATUS(125, unmounted);
	EXPECT_CONTAINS(unmounted.err, "mount -t tracefs");
	EXPECT_STATUS(125,
		      shell(RECORD_PROBES "-o missing/perf.data --span tick" PROBED_APP "ticks"));
	EXPECT_STREQ("", shell_ok("cat " DEFINITIONS));
}

TEST_HARNESS_MAIN
