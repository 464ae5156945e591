// SPDX-License-Identifier: GPL-2.0
/* markrec without privileges, under the kernel's limits. */
#include "harness/ordering.h"
#include "harness/stream.h"
#include "harness/test.h"

#define PARANOID "/proc/sys/kernel/perf_event_paranoid"
#define MLOCK "/proc/sys/kernel/perf_event_mlock_kb"

/* The real /proc/kallsyms shows an ordinary user only zeros, and these tests must see that. */
static void __attribute__((constructor)) use_real_kallsyms(void)
{
	kallsyms_uncover();
}

/* Runs a command while a file holds another value. */
static struct result with_setting(const char *file, const char *value, const char *command)
{
	return shell("before=$(cat %s); trap 'echo $before >%s' EXIT; echo %s >%s\n%s", file, file,
		     value, file, command);
}

TEST(at_paranoid_2_it_records_markers_and_user_mode)
{
	const struct result result = shell(AS_NOBODY "markrec -g -e cpu-clock -- $APPS/spinner 20");

	EXPECT_STATUS(0, result);
	EXPECT_CONTAINS(result.err, "user mode only");
	EXPECT_EQ(160, stream_count(stream_read(), "mark", ""));
	EXPECT_LT(10, stream_count(stream_read(), "cpu-clock:u", "spin_"));
	EXPECT_STREQ("", shell(AS_NOBODY "perf report --stdio").err);
}

TEST(at_paranoid_2_what_only_the_kernel_counts_is_not_counted)
{
	struct stream stream;

	shell_ok(AS_NOBODY
		 "markrec -e none --count context-switches,task-clock -- $APPS/spinner 1");
	stream = stream_read();
	EXPECT_EQ(8, stream_count(stream, "mark", "\tcontext-switches:u=not counted\t"));
	EXPECT_LT(1000000, entry_count(&stream.entries[7], "task-clock:u"));
}

TEST(at_paranoid_2_the_kernel_is_refused_by_name)
{
	const struct result result = shell(AS_NOBODY "markrec -e cpu-clock:k -- true");

	EXPECT_STATUS(125, result);
	EXPECT_CONTAINS(result.err, "perf_event_paranoid is 2, which forbids profiling the kernel");
	EXPECT_CONTAINS(result.err, "try: the modifier :u");
}

TEST(at_paranoid_3_the_kernel_transport_names_the_setting_and_starts_nothing)
{
	const struct result result = with_setting(PARANOID, "3",
						  "echo earlier >perf.data; " AS_NOBODY
						  "markrec --transport=kernel -- touch started");

	EXPECT_STATUS(125, result);
	EXPECT_CONTAINS(result.err, "perf_event_paranoid is 3");
	EXPECT_CONTAINS(result.err, "try: sudo sysctl kernel.perf_event_paranoid=2");
	EXPECT_STREQ("perf.data\nearlier\n", shell_ok("ls; cat perf.data"));
}

TEST(at_paranoid_3_the_default_is_markers_alone)
{
	const struct result result =
		with_setting(PARANOID, "3", AS_NOBODY "markrec -- $APPS/spinner 1");

	EXPECT_STATUS(0, result);
	EXPECT_CONTAINS(result.err, "try: sudo sysctl kernel.perf_event_paranoid=2");
	EXPECT_CONTAINS(result.err, "recording markers alone");
	EXPECT_EQ(8, stream_read().count);
}

TEST(rings_need_no_privilege)
{
	shell_ok(AS_NOBODY "markrec --transport=ring -e cpu-clock -- $APPS/spinner 40");
	EXPECT_ORDERED(ordering_by_markrec("cpu-clock:u"), 320);
}

TEST(an_unwritable_directory_spares_the_earlier_file)
{
	const struct result result =
		shell("echo earlier >perf.data; chmod 755 .; " AS_NOBODY "markrec -- echo started");

	EXPECT_STATUS(125, result);
	EXPECT_CONTAINS(result.err, "perf.data: Permission denied\ntry: -o FILE");
	EXPECT_STREQ("", result.out);
	EXPECT_STREQ("earlier\n", shell_ok("cat *"));
}

TEST(a_restricted_device_is_named)
{
	const struct result result =
		shell("trap 'chmod 666 /dev/perfmark' EXIT; chmod 600 /dev/perfmark\n" AS_NOBODY
		      "markrec -- true && " AS_NOBODY "markrec --transport=kernel -- true");

	EXPECT_STATUS(125, result);
	EXPECT_CONTAINS(result.err, "(Permission denied): using the ring transport");
	EXPECT_CONTAINS(result.err, "/dev/perfmark: Permission denied\ntry: ");
}

/* Many CPUs leave each one its own allowance and next to nothing of RLIMIT_MEMLOCK. */
TEST(the_rings_fit_the_per_cpu_allowance_alone)
{
	struct result result = shell("ulimit -l 0; " AS_NOBODY "markrec -- $APPS/spinner 2");

	EXPECT_STATUS(0, result);
	EXPECT_EQ(16, summary_parse(result.err).written);
	result = shell("ulimit -l 0; " AS_NOBODY "markrec -m 16M -- $APPS/spinner 2");
	EXPECT_STATUS(0, result);
	EXPECT_CONTAINS(result.err, "do not fit the locked-memory limit");
}

TEST(without_any_locked_memory_it_names_the_limit)
{
	const struct result result =
		with_setting(MLOCK, "0", "ulimit -l 0; " AS_NOBODY "markrec -- true");

	EXPECT_STATUS(125, result);
	EXPECT_CONTAINS(result.err, "locked memory is used up\ntry: ");
}

TEST(an_offline_cpu_is_left_out)
{
	const struct result result = with_setting("/sys/devices/system/cpu/cpu1/online", "0",
						  "markrec -- $APPS/spinner 2");

	EXPECT_STATUS(0, result);
	EXPECT_EQ(16, summary_parse(result.err).written);
}

TEST_HARNESS_MAIN
