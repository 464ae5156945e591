// SPDX-License-Identifier: GPL-2.0
/* The module is loaded and unloaded while others try each way of using it. */
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "harness/crowd.h"
#include "harness/probe.h"
#include "harness/shell.h"
#include "harness/test.h"

#define ENABLE "/sys/kernel/tracing/events/perfmark/marker/enable"

static struct perf_event_attr counting;

/* Without pauses the module would always be in use. */
static void pause_briefly(void)
{
	usleep(g_random_int_range(0, 60000));
}

static bool reload(unsigned int unused)
{
	int fd;

	pause_briefly();
	if (syscall(SYS_delete_module, "perfmark", O_NONBLOCK)) {
		REQUIRE(errno == EWOULDBLOCK);
		return false;
	}
	fd = open(getenv("PERFMARK_KO"), O_RDONLY);
	REQUIRE(!syscall(SYS_finit_module, fd, "", 0) && !close(fd));
	return true;
}

/* The open device holds the module, and so from there on everything must work. */
static bool use_device(unsigned int unused)
{
	const struct perfmark_marker marker = marker_with(1, "between two loads");
	const struct perfmark_listeners *page;
	struct probe probe;
	int fd, event;

	pause_briefly();
	fd = open(PERFMARK_DEVICE, O_RDWR);
	if (fd < 0)
		return false;
	page = mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, fd, 0);
	/* The module's init may have one step to go. */
	do
		event = event_open(probe_attr(), 0, -1, -1, 0);
	while (event == -ENOENT);
	probe = probe_map(event);
	for (int i = 0; i < 3; i++)
		REQUIRE(!ioctl(fd, PERFMARK_IOC_MARK, &marker));
	close(fd);
	REQUIRE(page->count && probe_drain(probe, 1) == 3);
	probe_close(probe);
	return !munmap((void *)page, getpagesize());
}

/*
 * The PMU gets the same type each time, since nothing else registers one. While it is gone, the loop
 * retries without a pause, so as to meet the PMU half registered.
 */
static bool use_event(unsigned int unused)
{
	int fd;

	pause_briefly();
	do
		fd = event_open(counting, g_random_boolean() ? 0 : -1, 0, -1, 0);
	while (fd == -ENOENT || fd == -ENODEV);
	REQUIRE(fd >= 0);
	return !close(fd);
}

static bool use_files(unsigned int unused)
{
	g_autofree char *format = NULL;
	bool done;
	int fd;

	pause_briefly();
	if (g_file_get_contents("/sys/bus/event_source/devices/perfmark/format/marker", &format,
				NULL, NULL))
		REQUIRE(!strcmp(format, "config:0\n"));
	fd = open(ENABLE, O_WRONLY);
	done = write(fd, "1", 1) == 1;
	REQUIRE(!done || write(fd, "0", 1) == 1);
	close(fd);
	return done;
}

TEST(each_use_either_fails_cleanly_or_holds_the_module)
{
	counting = probe_attr();
	counting.sample_period = 0;
	crowd_add("loader", reload, 0, 8);
	crowd_add("device", use_device, 0, 8);
	crowd_add("event", use_event, 0, 8);
	crowd_add("files", use_files, 0, 8);
	crowd_run();
	EXPECT_EQ(0, listeners_map()->count);
}

TEST_HARNESS_MAIN
