// SPDX-License-Identifier: GPL-2.0
/* The two ioctls. */
#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "harness/probe.h"
#include "harness/scenario.h"
#include "harness/shell.h"
#include "harness/test.h"

#define EXPECT_REFUSED(err, marker)                        \
	do {                                               \
		const struct probe watcher = probe_self(); \
		EXPECT_EQ(-(err), marker_send(marker));    \
		EXPECT_EQ(0, event_count(watcher.fd));     \
		EXPECT_EQ(0, watcher.page->data_head);     \
		probe_close(watcher);                      \
	} while (0)

#define MARKER(...) \
	(&(struct perfmark_marker){ .size = sizeof(struct perfmark_marker), __VA_ARGS__ })

/* Returns an address with that many readable bytes before a hole. */
static char *before_hole(size_t size)
{
	const size_t page = getpagesize();
	char *pages =
		mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	REQUIRE(pages != MAP_FAILED && !mprotect(pages + page, page, PROT_NONE));
	return pages + page - size;
}

TEST(version_describes_the_module_and_leaves_extra_room_alone)
{
	struct {
		struct perfmark_version version;
		uint32_t later;
	} query = { .version.size = sizeof(query), .later = 77 };

	ASSERT_EQ(0, ioctl(device(), PERFMARK_IOC_VERSION, &query));
	EXPECT_EQ(sizeof(query.version), query.version.size);
	EXPECT_EQ(PERFMARK_ABI_VERSION, query.version.abi);
	EXPECT_EQ(3840, query.version.text_max);
	EXPECT_EQ(PERFMARK_KIND_COUNT, query.version.kinds);
	EXPECT_EQ(PERFMARK_FLAGS_ALL, query.version.flags);
	EXPECT_EQ(sizeof(struct perfmark_marker), query.version.marker_size);
	EXPECT_EQ(77, query.later);
}

static int version_errno(void *query)
{
	return ioctl(device(), PERFMARK_IOC_VERSION, query) ? errno : 0;
}

TEST(version_refuses_bad_arguments)
{
	uint32_t *cut = (uint32_t *)before_hole(sizeof(*cut));

	*cut = PERFMARK_VERSION_SIZE_VER1;
	EXPECT_EQ(EFAULT, version_errno(cut));
	EXPECT_EQ(EFAULT, version_errno(NULL));
	EXPECT_EQ(EINVAL, version_errno(&(struct perfmark_version){ .size = 23 }));
	EXPECT_EQ(E2BIG, version_errno(&(struct perfmark_version){ .size = 4097 }));
}

TEST(an_unknown_ioctl_is_enotty)
{
	EXPECT_EQ(-1, ioctl(device(), _IO(PERFMARK_IOC_TYPE, 0x7f), NULL));
	EXPECT_EQ(ENOTTY, errno);
}

TEST(a_marker_succeeds_when_nobody_listens)
{
	EXPECT_EQ(0, marker_send(MARKER(.value = 1)));
}

TEST(every_kind_arrives_with_all_its_fields)
{
	const struct probe probe = probe_self();
	const int cpu = cpu_hop(1);
	struct probe_sample sample;

	for (int kind = 0; kind < PERFMARK_KIND_COUNT; kind++) {
		struct perfmark_marker marker = marker_with(3, "key=text");
		const uint64_t before = monotonic_ns();

		marker.kind = kind;
		marker.flags = PERFMARK_FLAG_TRUNCATED;
		marker.seq = 0x80000000U + kind;
		marker.caller = 0xfedcba9876543210;
		marker.start_ns = kind == PERFMARK_KIND_SPAN ? 1000 : 0;
		marker.end_ns = kind == PERFMARK_KIND_SPAN ? UINT64_MAX : 0;
		ASSERT_EQ(0, marker_send(&marker));
		ASSERT_TRUE(probe_next(probe, &sample));
		EXPECT_EQ(kind, sample.record.kind);
		EXPECT_EQ(marker.flags, sample.record.flags);
		EXPECT_EQ(marker.seq, sample.record.seq);
		EXPECT_EQ(3, sample.record.value);
		EXPECT_EQ(marker.caller, sample.record.caller);
		EXPECT_EQ(marker.start_ns, sample.record.start_ns);
		EXPECT_EQ(marker.end_ns, sample.record.end_ns);
		EXPECT_STREQ("key=text", (char *)sample.raw + (sample.record.text_loc & 0xffff));
		EXPECT_EQ(getpid(), sample.pid);
		EXPECT_EQ(gettid(), sample.tid);
		EXPECT_EQ(cpu, sample.cpu);
		EXPECT_LE(before, sample.time);
		EXPECT_GE(monotonic_ns(), sample.time);
		EXPECT_GT(4096, sample.ip - (uintptr_t)ioctl);
	}
	EXPECT_FALSE(probe_next(probe, &sample));
}

/* Lengths fall, so that each record is built over the nonzero bytes of a longer one. */
TEST(every_length_arrives_whole_with_nothing_but_zeros_after_it)
{
	const struct probe probe = probe_self();
	struct probe_sample sample;
	char text[PERFMARK_TEXT_MAX];

	for (size_t i = 0; i < sizeof(text); i++)
		text[i] = i == 5 ? 0 : 1 + i % 255;

	for (int len = PERFMARK_TEXT_MAX; len >= 0; len--) {
		size_t offset;

		ASSERT_EQ(0, marker_send(MARKER(.text = (uintptr_t)text, .text_len = len)));
		ASSERT_TRUE(probe_next(probe, &sample));
		offset = sample.record.text_loc & 0xffff;
		ASSERT_EQ(offsetof(struct perfmark_record, data), offset);
		ASSERT_EQ(len + 1, sample.record.text_loc >> 16);
		ASSERT_EQ(0, memcmp(text, sample.raw + offset, len));
		ASSERT_EQ(0, sample.record.common_type);
		ASSERT_EQ(0, sample.record.common_reserved);
		ASSERT_GT(8, sample.raw_size - (offset + len + 1));
		for (size_t i = offset + len; i < sample.raw_size; i++)
			ASSERT_EQ(0, sample.raw[i]);
	}
}

TEST(a_bad_pointer_is_efault)
{
	uint32_t *cut = (uint32_t *)before_hole(16);

	*cut = sizeof(struct perfmark_marker);
	EXPECT_REFUSED(EFAULT, NULL);
	EXPECT_REFUSED(EFAULT, cut);
	EXPECT_REFUSED(EFAULT, MARKER(.text_len = 1));
	EXPECT_REFUSED(EFAULT, MARKER(.text = UINT64_MAX - 4095, .text_len = 8));
	EXPECT_REFUSED(EFAULT, MARKER(.text = (uintptr_t)before_hole(7), .text_len = 8));
	EXPECT_REFUSED(EFAULT, MARKER(.text = (uintptr_t)before_hole(999), .text_len = 1000));
	EXPECT_EQ(0, marker_send(MARKER(.text = (uintptr_t)before_hole(8), .text_len = 8)));
	EXPECT_EQ(0, marker_send(MARKER(.text = UINT64_MAX)));
}

TEST(a_bad_length_is_e2big)
{
	const uintptr_t text = (uintptr_t)before_hole(4096);

	EXPECT_REFUSED(E2BIG, MARKER(.text = text, .text_len = PERFMARK_TEXT_MAX + 1));
	EXPECT_REFUSED(E2BIG, MARKER(.text = text, .text_len = UINT32_MAX));
}

TEST(the_module_names_the_parent_that_a_marker_speaks_for)
{
	const struct probe probe = probe_self();
	struct probe_sample sample;

	ASSERT_EQ(0, marker_send(MARKER(.flags = PERFMARK_FLAG_PARENT)));
	ASSERT_TRUE(probe_next(probe, &sample));
	EXPECT_EQ(getpid(), sample.pid);
	EXPECT_EQ(getppid(), sample.record.start_ns);
	EXPECT_EQ(getppid(), sample.record.end_ns);
	EXPECT_REFUSED(EINVAL, MARKER(.kind = PERFMARK_KIND_SPAN, .flags = PERFMARK_FLAG_PARENT));
}

TEST(a_bad_kind_or_flag_is_einval)
{
	EXPECT_REFUSED(EINVAL, MARKER(.kind = PERFMARK_KIND_COUNT));
	EXPECT_REFUSED(EINVAL, MARKER(.kind = 0x100));
	for (unsigned int flag = 1; flag <= UINT16_MAX; flag <<= 1)
		if (!(flag & PERFMARK_FLAGS_ALL))
			EXPECT_REFUSED(EINVAL, MARKER(.flags = flag));
}

TEST(fields_that_do_not_fit_the_kind_are_einval)
{
	EXPECT_REFUSED(EINVAL, MARKER(.start_ns = 1));
	EXPECT_REFUSED(EINVAL, MARKER(.kind = PERFMARK_KIND_END, .end_ns = 1));
	EXPECT_REFUSED(EINVAL, MARKER(.kind = PERFMARK_KIND_SPAN, .start_ns = 2, .end_ns = 1));
	EXPECT_REFUSED(EINVAL, MARKER(.kind = PERFMARK_KIND_ASYNC_BEGIN));
	EXPECT_REFUSED(EINVAL, MARKER(.kind = PERFMARK_KIND_ASYNC_END));
	EXPECT_REFUSED(EINVAL, MARKER(.kind = PERFMARK_KIND_LABEL, .value = 2,
				      .text = (uintptr_t) "k=", .text_len = 2));
}

TEST(a_larger_structure_is_taken_only_if_the_rest_is_zero)
{
	struct {
		struct perfmark_marker marker;
		uint8_t later[PERFMARK_STRUCT_MAX];
	} big = { .marker.size = PERFMARK_STRUCT_MAX };

	EXPECT_EQ(0, marker_send(&big));
	big.marker.size++;
	EXPECT_REFUSED(E2BIG, &big);
	big.marker.size = sizeof(big.marker) + 8;
	big.later[7] = 1;
	EXPECT_REFUSED(E2BIG, &big);
	big.marker.size = PERFMARK_MARKER_SIZE_VER1 - 1;
	EXPECT_REFUSED(EINVAL, &big);
	big.marker.size = 0;
	EXPECT_REFUSED(EINVAL, &big);
}

TEST(a_read_only_descriptor_cannot_mark)
{
	const struct probe probe = probe_self();

	EXPECT_EQ(-1, ioctl(open(PERFMARK_DEVICE, O_RDONLY), PERFMARK_IOC_MARK, MARKER()));
	EXPECT_EQ(EBADF, errno);
	EXPECT_EQ(0, event_count(probe.fd));
}

SCENARIO(span_of_now)
{
	const struct probe probe = probe_self();
	const uint64_t now = monotonic_ns();
	struct probe_sample sample;

	REQUIRE(!marker_send(
		MARKER(.kind = PERFMARK_KIND_SPAN, .start_ns = now - 5, .end_ns = now)));
	REQUIRE(probe_next(probe, &sample));
	REQUIRE(now > sample.time + 9000 * UINT64_C(1000000000));
	REQUIRE(sample.record.end_ns - sample.record.start_ns == 5);
	REQUIRE(sample.time - sample.record.end_ns <= monotonic_ns() - now);
}

TEST(a_spans_times_leave_their_time_namespace)
{
	const struct result result =
		shell("unshare --time --monotonic 10000 --fork $SELF span_of_now");

	EXPECT_STATUS(0, result);
}

TEST_HARNESS_MAIN
