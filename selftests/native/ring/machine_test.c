// SPDX-License-Identifier: GPL-2.0
/* What markrec makes of this machine, and of a hybrid CPU in a stand-in for sysfs. */
#include "host/hybrid.h"
#include "harness/pages.h"
#include "harness/scenario.h"
#include "harness/test.h"

DEFINE_TOUCH(touch_on_big)
DEFINE_TOUCH(touch_on_little)

SCENARIO(hops)
{
	cpu_hop(0);
	touch_on_big();
	cpu_hop(1);
	touch_on_little();
}

static void make_hybrid(int big_type, int big_cpu, int little_type, int little_cpu)
{
	shell_ok("mkdir -p sys/bus/event_source/devices/cpu_{core,atom}; ln -s /sys/devices sys\n"
		 "cd sys/bus/*/devices; echo %d >cpu_core/type; echo %d >cpu_core/cpus\n"
		 "echo %d >cpu_atom/type; echo %d >cpu_atom/cpus",
		 big_type, big_cpu, little_type, little_cpu);
	setenv("SYSFS_PATH", g_canonicalize_filename("sys", NULL), 1);
}

TEST(a_generic_event_goes_to_each_cpus_own_pmu)
{
	struct perf_event_attr big = { .config = PERF_COUNT_HW_INSTRUCTIONS }, little = big;
	struct perf_event_attr clock = { .type = PERF_TYPE_SOFTWARE };
	GArray *cores;

	make_hybrid(4, 0, 10, 5);
	cores = hybrid_load_pmus();
	EXPECT_TRUE(hybrid_adapt_attr(cores, 0, &big) && hybrid_adapt_attr(cores, 5, &little));
	EXPECT_EQ(0x400000001, big.config);
	EXPECT_EQ(0xa00000001, little.config);
	EXPECT_TRUE(hybrid_adapt_attr(cores, 5, &clock) && !clock.config);
}

/* The small cores' PMU is the kernel's software one in disguise, so that it can be opened. */
TEST(an_event_of_one_core_type_is_opened_on_those_cpus_alone)
{
	const int little = cpu_hop(1), big = cpu_hop(0);

	make_hybrid(99, big, PERF_TYPE_SOFTWARE, little);
	shell_ok("taskset -c %d,%d markrec -e cpu_atom/config=2,period=1/ -- $SELF hops", big,
		 little);
	EXPECT_EQ(0, touches_in(shell_ok("markrec script"), "touch_on_big"));
	EXPECT_EQ(1, touches_in(shell_ok("markrec script"), "touch_on_little"));
	EXPECT_CONTAINS(shell("$BUILD/bin/markrec -C %d -e cpu_atom/config=2/", big).err,
			"that kind of core");
}

static void obey(char order)
{
	touch_on_big();
}

SCENARIO(service)
{
	orders_serve(obey);
}

TEST(without_the_module_an_attach_has_samples_and_uses_rings)
{
	const char *log;

	shell_ok("mkdir sys; ln -s /sys/devices sys");
	log = shell_ok(CONVERSATION "$SELF service & service=$!; order a\n"
				    "SYSFS_PATH=sys $BUILD/bin/markrec " FAULTS
				    " --control fifo:ctl,ack -p $service -- sleep 1000 2>&1 &\n"
				    "tell ping; order q; wait $!");
	EXPECT_CONTAINS(log, "using the ring transport");
	EXPECT_EQ(1, touches_in(perf_read("script --comms machine_test"), "touch_on_big"));
	EXPECT_EQ(1, touches_in(shell_ok("markrec script"), "touch_on_big"));
}

TEST(every_listed_software_event_can_be_recorded)
{
	EXPECT_CONTAINS(shell_ok("markrec list sw"), "\npage-faults ");
	shell_ok("markrec -e $(markrec list sw | cut -d' ' -f1 | paste -sd,) -- true");
	EXPECT_STATUS(1, shell("markrec list nonesuch"));
}

TEST_HARNESS_MAIN
