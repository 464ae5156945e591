// SPDX-License-Identifier: GPL-2.0
/* The page that says whether anybody listens. */
#include <fcntl.h>
#include <sys/mman.h>

#include "harness/probe.h"
#include "harness/scenario.h"
#include "harness/test.h"

static const struct perfmark_listeners *page;

static int map_errno(size_t pages, int protection, int flags, off_t first_page)
{
	const void *at = mmap(NULL, pages * getpagesize(), protection, flags, device(),
			      first_page * getpagesize());

	return at == MAP_FAILED ? errno : 0;
}

TEST(the_count_follows_open_events_even_disabled_ones)
{
	struct perf_event_attr attr = probe_attr();
	uint32_t before;
	int first, second;

	page = listeners_map();
	before = page->count;
	first = event_open(attr, 0, -1, -1, 0);
	attr.disabled = 1;
	second = event_open(attr, 0, -1, -1, 0);
	EXPECT_EQ(before + 2, page->count);
	close(first);
	EXPECT_EQ(before + 1, page->count);
	close(second);
	EXPECT_EQ(before, page->count);
}

TEST(an_event_that_fails_to_open_is_not_counted)
{
	const uint32_t before = listeners_map()->count;

	/* The module accepts this one, and the core refuses it afterwards. */
	EXPECT_GT(0, event_open(probe_attr(), device(), 0, -1, PERF_FLAG_PID_CGROUP));
	EXPECT_EQ(before, listeners_map()->count);
}

static uint32_t count_in_parent;

static void check_count(void)
{
	REQUIRE(page->count == count_in_parent);
}

TEST(a_child_keeps_the_mapping_and_its_events_do_not_count)
{
	struct perf_event_attr attr = probe_attr();

	attr.inherit = 1;
	page = listeners_map();
	ASSERT_LE(0, event_open(attr, 0, -1, -1, 0));
	count_in_parent = page->count;
	child_join(child_start(check_count));
	EXPECT_NE(0, page->count);
	EXPECT_EQ(count_in_parent, page->count);
}

TEST(the_rest_of_the_page_is_zero)
{
	const uint8_t *bytes = (const uint8_t *)listeners_map();

	for (int i = sizeof(*page); i < getpagesize(); i++)
		ASSERT_EQ(0, bytes[i]);
}

TEST(the_page_cannot_be_written)
{
	void *at = (void *)listeners_map();

	EXPECT_EQ(EPERM, map_errno(1, PROT_READ | PROT_WRITE, MAP_SHARED, 0));
	EXPECT_EQ(-1, mprotect(at, getpagesize(), PROT_READ | PROT_WRITE));
	EXPECT_EQ(-1, pwrite(open("/proc/self/mem", O_RDWR), "x", 1, (uintptr_t)at));
}

TEST(other_mappings_are_einval)
{
	EXPECT_EQ(EINVAL, map_errno(2, PROT_READ, MAP_SHARED, 0));
	EXPECT_EQ(EINVAL, map_errno(1, PROT_READ, MAP_SHARED, 1));
	EXPECT_EQ(EINVAL, map_errno(1, PROT_READ, MAP_PRIVATE, 0));
}

TEST(the_page_stays_readable_after_madvise)
{
	const struct probe probe = probe_self();

	page = listeners_map();
	madvise((void *)page, getpagesize(), MADV_DONTNEED);
	EXPECT_NE(0, page->count);
	probe_close(probe);
}

TEST_HARNESS_MAIN
