// SPDX-License-Identifier: GPL-2.0
/* write() on the device. */
#include <linux/io_uring.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "harness/probe.h"
#include "harness/scenario.h"
#include "harness/test.h"

static const char *next_text(struct probe probe)
{
	static struct probe_sample sample;

	if (!probe_next(probe, &sample))
		return "(no marker)";
	REQUIRE(sample.record.kind == PERFMARK_KIND_MARK && !sample.record.value);
	return (char *)sample.raw + (sample.record.text_loc & 0xffff);
}

TEST(the_device_is_open_to_everybody)
{
	struct stat st;

	ASSERT_EQ(0, stat(PERFMARK_DEVICE, &st));
	EXPECT_EQ(S_IFCHR | 0666, st.st_mode);
}

TEST(one_write_is_one_marker_without_its_last_newline)
{
	const struct probe probe = probe_self();

	EXPECT_EQ(5, write(device(), "plain", 5));
	EXPECT_EQ(9, write(device(), "two\nend\n\n", 9));
	EXPECT_EQ(1, write(device(), "\n", 1));
	EXPECT_EQ(0, write(device(), "", 0));
	EXPECT_STREQ("plain", next_text(probe));
	EXPECT_STREQ("two\nend\n", next_text(probe));
	EXPECT_STREQ("", next_text(probe));
	EXPECT_STREQ("(no marker)", next_text(probe));
}

TEST(the_limit_does_not_count_the_newline)
{
	const struct probe probe = probe_self();
	char text[PERFMARK_TEXT_MAX + 2];

	memset(text, 'x', sizeof(text));
	for (size_t len = PERFMARK_TEXT_MAX + 1; len <= sizeof(text); len++) {
		EXPECT_EQ(-1, write(device(), text, len));
		EXPECT_EQ(E2BIG, errno);
	}
	text[PERFMARK_TEXT_MAX] = '\n';
	EXPECT_EQ(PERFMARK_TEXT_MAX + 1, write(device(), text, PERFMARK_TEXT_MAX + 1));
	EXPECT_EQ(PERFMARK_TEXT_MAX, strlen(next_text(probe)));
	EXPECT_EQ(1, event_count(probe.fd));
}

TEST(a_bad_pointer_is_efault)
{
	const struct probe probe = probe_self();

	EXPECT_EQ(-1, syscall(SYS_write, device(), NULL, 4));
	EXPECT_EQ(EFAULT, errno);
	EXPECT_EQ(0, event_count(probe.fd));
}

static void *uring_map(int fd, off_t what)
{
	void *at = mmap(NULL, getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, what);

	REQUIRE(at != MAP_FAILED);
	return at;
}

TEST(an_io_uring_worker_is_refused)
{
	struct io_uring_params params = {};
	const int fd = syscall(SYS_io_uring_setup, 1, &params);
	char *submissions = uring_map(fd, IORING_OFF_SQ_RING);
	char *completions = uring_map(fd, IORING_OFF_CQ_RING);
	const struct probe probe = probe_map(event_open(probe_attr(), -1, cpu_hop(0), -1, 0));

	*(struct io_uring_sqe *)uring_map(fd, IORING_OFF_SQES) = (struct io_uring_sqe){
		.opcode = IORING_OP_WRITE,
		.flags = IOSQE_ASYNC,
		.fd = device(),
		.addr = (uintptr_t) "text",
		.len = 4,
	};
	__atomic_store_n((uint32_t *)(submissions + params.sq_off.tail), 1, __ATOMIC_RELEASE);
	ASSERT_EQ(1, syscall(SYS_io_uring_enter, fd, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0));
	EXPECT_EQ(-EPERM, ((struct io_uring_cqe *)(completions + params.cq_off.cqes))->res);
	EXPECT_EQ(0, event_count(probe.fd));
}

TEST_HARNESS_MAIN
