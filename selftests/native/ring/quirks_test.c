// SPDX-License-Identifier: GPL-2.0
/* Machines that refuse what others take. harness/apps/machines.c stands in for them. */
#include <perfmark.h>

#include "harness/pages.h"
#include "harness/scenario.h"
#include "harness/test.h"

#define ON(machine) \
	"SYSFS_PATH=sys MACHINE=" machine " LD_PRELOAD=$APPS/machines.so $BUILD/bin/markrec "

DEFINE_TOUCH(touch_on_big)
DEFINE_TOUCH(touch_on_little)

SCENARIO(hops)
{
	PERF_MARKER_SCOPE("hops", 0);

	cpu_hop(0);
	touch_on_big();
	cpu_hop(1);
	touch_on_little();
}

SCENARIO(overflows)
{
	kill(getppid(), SIGSTOP);
	cpu_hop(0);
	for (int i = 0; i < 10; i++)
		touch_on_big();
	kill(getppid(), SIGCONT);
	/* The kernel reports a loss with the first record that finds room. */
	while (access("enough", F_OK)) {
		touch_on_big();
		usleep(50000);
	}
}

/* A sysfs with these CPUs, and no module. */
static void add_pmu(const char *name, int type)
{
	shell_ok("mkdir -p sys/bus/event_source/devices/%s; ln -sfn /sys/devices sys/devices\n"
		 "echo %d >sys/bus/event_source/devices/%s/type",
		 name, type, name);
}

static bool has_all_touches(void)
{
	const char *script = shell_ok("markrec script");

	return touches_in(script, "touch_on_big") == 1 &&
	       touches_in(script, "touch_on_little") == 1;
}

TEST(ibs_gets_a_precise_event_without_exclude_guest)
{
	struct result result;

	add_pmu("ibs_op", 11);
	shell_ok(ON("amd") "-e cycles:p -c 1 -- $SELF hops");
	EXPECT_TRUE(has_all_touches());
	EXPECT_CONTAINS(shell_ok("perf evlist -v"), "precise_ip: 1");
	EXPECT_LACKS(shell_ok("perf evlist -v"), "exclude_guest");

	result = shell(ON("amd") "-e cycles:up -- true");
	EXPECT_STATUS(125, result);
	EXPECT_CONTAINS(result.err, "AMD's IBS");
	EXPECT_CONTAINS(shell(ON("amd") "-e cycles:ppp -- true").err, "with that precision");
}

TEST(apples_pmu_gets_exclude_guest)
{
	add_pmu("apple_firestorm_pmu", 8);
	EXPECT_LACKS(shell_ok(ON("apple") "-c 1 -- $SELF hops 2>&1"), "cpu-clock");
	EXPECT_TRUE(has_all_touches());
	EXPECT_CONTAINS(shell_ok("perf evlist -v | grep ^cycles"), "exclude_guest: 1");
	EXPECT_CONTAINS(shell(ON("apple") "doctor").out, "a hardware PMU can sample cycles");

	shell_ok(ON("apple") "-e cycles -c 1 --only-in hops -- $SELF hops");
	EXPECT_TRUE(has_all_touches());
}

/* An event of one kind of core has had all the time that it could. */
TEST(a_raw_event_goes_to_each_cores_own_pmu_and_none_seems_multiplexed)
{
	const int little = cpu_hop(1), big = cpu_hop(0);
	const char *log;

	add_pmu("cpu_core", 4);
	add_pmu("cpu_atom", 10);
	shell_ok("cd sys/bus/*/devices; echo %d >cpu_core/cpus; echo %d >cpu_atom/cpus", big,
		 little);
	log = shell_ok(
		"taskset -c %d,%d env ATOM=%d " ON("hybrid") "-e r3c -c 1 -- $SELF hops 2>&1", big,
		little, little);
	EXPECT_TRUE(has_all_touches());
	EXPECT_LACKS(log, "of the time");

	log = shell_ok("taskset -c %d,%d env ATOM=%d " ON(
			       "hybrid") "-e cpu_atom/r3c/ -c 1 -- $SELF hops 2>&1",
		       big, little, little);
	EXPECT_EQ(0, touches_in(shell_ok("markrec script"), "touch_on_big"));
	EXPECT_EQ(1, touches_in(shell_ok("markrec script"), "touch_on_little"));
	EXPECT_LACKS(log, "of the time");
}

TEST(an_old_kernel_gives_markers_and_samples_and_no_advice_to_load_the_module)
{
	const char *found;

	add_pmu("software", 1);
	shell_ok(ON("5.10") FAULTS " -- $SELF hops");
	EXPECT_TRUE(has_all_touches());
	EXPECT_CONTAINS(shell_ok("markrec report"), "\nhops ");

	found = shell(ON("5.10") "doctor").out;
	EXPECT_CONTAINS(found, "Linux 5.10.0-32-amd64 is too old for the module");
	EXPECT_CONTAINS(found, "memory       ok");
	EXPECT_LACKS(found, "modprobe");
}

TEST(an_old_kernels_losses_are_a_lower_bound)
{
	const char *log;

	add_pmu("software", 1);
	log = shell_ok(
		ON("5.10") FAULTS
		" -m 1 -- $SELF overflows 2>&1 &\n"
		"until [[ $(markrec script 2>/dev/null) == *' lost '* ]]; do sleep 0.1; done\n"
		"touch enough; wait $!");
	EXPECT_TRUE(g_regex_match_simple("at least [1-9]\\d* samples and other records", log, 0, 0))
	TH_LOG("%s", log);
	EXPECT_CONTAINS(log, "larger rings for samples");
	EXPECT_TRUE(g_regex_match_simple("samples: \\d+ written\n", log, 0, 0));
}

TEST_HARNESS_MAIN
