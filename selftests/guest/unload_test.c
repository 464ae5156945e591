// SPDX-License-Identifier: GPL-2.0
/* rmmod is refused while anything uses the module. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "support/probe.h"
#include "support/stream.h"
#include "support/test.h"

#define TRACING "/sys/kernel/tracing"

static int unload(void)
{
	return syscall(SYS_delete_module, "perfmark", O_NONBLOCK) ? errno : 0;
}

FIXTURE(unload){};

FIXTURE_SETUP(unload)
{
}

/* Each test ends with nothing in use, so this also shows that its user was the only obstacle. */
FIXTURE_TEARDOWN(unload)
{
	const int fd = open(getenv("PERFMARK_KO"), O_RDONLY);

	for (int tries = 0; tries < 100 && unload() == EWOULDBLOCK; tries++)
		usleep(50000);
	EXPECT_NE(0, access(PERFMARK_DEVICE, F_OK));
	EXPECT_NE(0, access("/sys/bus/event_source/devices/perfmark", F_OK));
	EXPECT_NE(0, access(TRACING "/events/perfmark/marker/id", F_OK));
	EXPECT_EQ(0, syscall(SYS_finit_module, fd, "", 0));
}

TEST_F(unload, is_refused_for_an_open_device)
{
	const int fd = open(PERFMARK_DEVICE, O_RDONLY);

	EXPECT_EQ(EWOULDBLOCK, unload());
	close(fd);
}

TEST_F(unload, is_refused_for_a_mapping)
{
	void *page = (void *)listeners_map();

	EXPECT_EQ(EWOULDBLOCK, unload());
	munmap(page, getpagesize());
}

TEST_F(unload, is_refused_for_an_event)
{
	const struct probe probe = probe_self();

	EXPECT_EQ(EWOULDBLOCK, unload());
	probe_close(probe);
}

TEST_F(unload, is_refused_while_ftrace_records_the_tracepoint)
{
	shell_ok("echo 1 >" TRACING "/events/perfmark/marker/enable; $APPS/spinner 1\n"
		 "printf %%3840s longest >/dev/perfmark");
	EXPECT_EQ(EWOULDBLOCK, unload());
	shell_ok("echo 0 >" TRACING "/events/perfmark/marker/enable");
	EXPECT_EQ(4, count_of(shell_ok("cat " TRACING "/trace"), "marker: mark 0 b\n"));
	EXPECT_CONTAINS(shell_ok("cat " TRACING "/trace"), " longest\n");
}

TEST(without_the_module_markrec_uses_rings_or_says_how_to_load_it)
{
	struct result result, automatic;

	ASSERT_EQ(0, unload());
	result = shell("markrec --transport=kernel -- touch started");
	automatic = shell("markrec -e none -- $APPS/spinner 1");
	shell_ok("/run/busybox/insmod $PERFMARK_KO");
	EXPECT_STATUS(125, result);
	EXPECT_CONTAINS(result.err, "module is not loaded\ntry: sudo insmod perfmark.ko");
	EXPECT_CONTAINS(automatic.err, "module is not loaded: using the ring transport\n");
	EXPECT_EQ(8, stream_read().count);
	EXPECT_STREQ("perf.data\n", shell_ok("ls"));
}

TEST_HARNESS_MAIN
