// SPDX-License-Identifier: GPL-2.0
/* markrec doctor: each fault is found, and the fix that it prints works. */
#include "harness/shell.h"
#include "harness/test.h"

#define DOCTOR AS_NOBODY "markrec doctor"

#define SECURE_BOOT "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"

/* A prefix that sets a sysctl of the kernel until the shell ends. */
#define SETTING(name, value)                                                    \
	"file=/proc/sys/kernel/" name "; trap \"echo $(<$file) >$file\" EXIT\n" \
	"echo " value " >$file\n"

/* Runs a script with mounts of its own, and an empty directory over each of these. */
static struct result with_empty(const char *directories, const char *script)
{
	return shell(
		"unshare -m bash -e <<'EOF'\n"
		"for directory in %s; do mount -t tmpfs -o mode=755 none $directory; done\n%s\nEOF",
		directories, script);
}

TEST(root_lacks_at_most_a_pmu_and_it_agrees_with_the_recorder_on_that)
{
	const char *found = shell_ok("markrec doctor");
	const bool has_pmu = !strstr(shell("markrec -- true").err, "using cpu-clock");

	EXPECT_EQ(has_pmu ? 6 : 5, count_of(found, " ok  ")) TH_LOG("%s", found);
	EXPECT_CONTAINS(found, has_pmu ? "pmu          ok" : "pmu          limited");
	EXPECT_EQ(!has_pmu, count_of(found, "try: "));
}

TEST(paranoid_is_fixed_step_by_step)
{
	const struct result result = shell(SETTING(
		"perf_event_paranoid",
		"3") "for step in 3 2 1; do " DOCTOR " >found; echo status $?; cat found\n"
		     "sed -n 's/.*try: sudo sysctl kernel.perf_event_paranoid=//p' found >$file; done");

	EXPECT_CONTAINS(result.out,
			"paranoid     failed   cannot open perf events: perf_event_paranoid is 3");
	EXPECT_CONTAINS(result.out, "memory       unknown");
	EXPECT_CONTAINS(result.out, "paranoid     limited  perf_event_paranoid is 2");
	EXPECT_CONTAINS(result.out, "paranoid     ok       perf_event_paranoid is 1");
	EXPECT_EQ(1, count_of(result.out, "status 1"));
	EXPECT_EQ(2, count_of(result.out, "status 0"));
}

TEST(too_little_locked_memory_is_limited_and_none_fails)
{
	struct result result = shell(SETTING("perf_event_mlock_kb", "256") "ulimit -l 0; " DOCTOR);

	EXPECT_STATUS(0, result);
	EXPECT_CONTAINS(result.out, "memory       limited  each CPU gets a ring of 64 KiB");
	EXPECT_CONTAINS(result.out, "try: a higher 'ulimit -l'");

	result = shell(SETTING("perf_event_mlock_kb", "0") "ulimit -l 0; " DOCTOR);
	EXPECT_STATUS(1, result);
	EXPECT_CONTAINS(result.out, "memory       failed");
}

TEST(a_missing_a_forbidden_and_a_false_device_fail)
{
	const struct result result = with_empty(
		"/dev", "markrec doctor >found || echo status $?\n"
			"sed -n 's/.*try: sudo mknod/mknod/p' found | sh -e\n"
			"cat found; " DOCTOR "\n"
			"chmod 600 /dev/perfmark; " DOCTOR " || echo status $?\n"
			"rm /dev/perfmark; touch /dev/perfmark; markrec doctor || echo status $?");

	EXPECT_STATUS(0, result);
	EXPECT_CONTAINS(result.out, "failed   cannot open /dev/perfmark: No such file");
	EXPECT_CONTAINS(result.out, "device       ok");
	EXPECT_CONTAINS(result.out, "failed   cannot open /dev/perfmark: Permission denied");
	EXPECT_CONTAINS(result.out, "try: joining the group");
	EXPECT_CONTAINS(result.out, "failed   /dev/perfmark is not the module's device");
	EXPECT_EQ(3, count_of(result.out, "status 1"));
}

/* The guests have no firmware, and lockdown cannot be undone, so files stand in for both. */
TEST(without_the_module_it_says_how_to_get_one_that_the_kernel_takes)
{
	const struct result result = with_empty(
		"/sys/bus/event_source/devices /sys/firmware /sys/kernel",
		"mkdir -p /sys/firmware/efi/efivars /sys/kernel/security\n"
		"printf '\\6\\0\\0\\0\\0' >" SECURE_BOOT "; markrec doctor\n"
		"echo 'none [integrity] confidentiality' >/sys/kernel/security/lockdown\n"
		"markrec doctor\n"
		"printf '\\6\\0\\0\\0\\1' >" SECURE_BOOT "; markrec doctor");

	EXPECT_STATUS(0, result);
	EXPECT_CONTAINS(result.out, "module       limited  perfmark is not loaded");
	EXPECT_CONTAINS(result.out, "and perfmark-dkms, then sudo modprobe perfmark");
	EXPECT_CONTAINS(result.out, "device       unknown");
	EXPECT_EQ(1, count_of(result.out, "secure-boot  ok"));
	EXPECT_EQ(1, count_of(result.out, "secure-boot  limited  the kernel is locked down"));
	EXPECT_EQ(1, count_of(result.out, "secure-boot  limited  Secure Boot is on"));
	EXPECT_EQ(2, count_of(result.out, "try: sudo mokutil --import"));
}

TEST_HARNESS_MAIN
