// SPDX-License-Identifier: GPL-2.0
/* Seeded random arguments, against the rules that the uapi header states. */
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "harness/crowd.h"
#include "harness/probe.h"
#include "harness/scenario.h"
#include "harness/shell.h"
#include "harness/test.h"

#define ONE_OF(...)                                              \
	({                                                       \
		const uint64_t choices[] = { __VA_ARGS__ };      \
		choices[g_random_int() % G_N_ELEMENTS(choices)]; \
	})

#define READABLE (2 * PERFMARK_STRUCT_MAX)
#define SLOTS 8

static bool one_in(unsigned int odds)
{
	return g_random_int() % odds == 0;
}

static uint64_t any(void)
{
	return (uint64_t)g_random_int() << 32 | g_random_int();
}

/* Mostly returns the usual value. Otherwise hardly any argument would pass all the checks. */
static uint64_t mostly(uint64_t usual, uint64_t limit)
{
	return one_in(8) ? ONE_OF(0, 1, limit - 1, limit, limit + 1, INT32_MAX, UINT64_MAX, any()) :
			   usual;
}

/* The end of READABLE bytes that nothing follows. */
static char *readable_end(void)
{
	const size_t size = MAX(READABLE, getpagesize());
	char *start =
		mmap(NULL, 2 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	REQUIRE(start != MAP_FAILED && !mprotect(start + size, size, PROT_NONE));
	return start + size;
}

static struct perfmark_marker marker_random(const char *text_end)
{
	struct perfmark_marker marker = {
		.size = mostly(sizeof(marker), ONE_OF(sizeof(marker), PERFMARK_STRUCT_MAX)),
		.kind = mostly(g_random_int() % PERFMARK_KIND_COUNT, PERFMARK_KIND_COUNT),
		.flags = mostly(g_random_int() & PERFMARK_FLAGS_ALL, PERFMARK_FLAGS_ALL),
		.text_len = mostly(g_random_int() % 200, PERFMARK_TEXT_MAX),
		.seq = any(),
		.caller = any(),
		.start_ns = mostly(0, 2),
		.end_ns = mostly(0, 2),
	};

	marker.value = mostly(1, marker.text_len);
	marker.text = (uintptr_t)text_end - marker.text_len + one_in(10);
	if (one_in(20))
		marker.text =
			ONE_OF(0, UINT64_MAX, 0xffffffff81000000, 0xffff888000000000, 1ULL << 63);
	return marker;
}

static bool fits_its_kind(const struct perfmark_marker *marker)
{
	if (marker->kind >= PERFMARK_KIND_COUNT || marker->flags > PERFMARK_FLAGS_ALL)
		return false;
	if (marker->kind == PERFMARK_KIND_SPAN)
		return marker->start_ns <= marker->end_ns && marker->flags < PERFMARK_FLAG_PARENT;
	if (marker->kind == PERFMARK_KIND_LABEL && marker->value >= marker->text_len)
		return false;
	if (marker->kind == PERFMARK_KIND_ASYNC_BEGIN || marker->kind == PERFMARK_KIND_ASYNC_END)
		return marker->value && !marker->start_ns && !marker->end_ns;
	return !marker->start_ns && !marker->end_ns;
}

/* A bit for each error that applies. The header leaves open which of several is returned. */
static uint64_t errors_of(const struct perfmark_marker *marker, bool has_extra,
			  const char *text_end)
{
	uint64_t errors = 0;

	if (marker->size < sizeof(*marker) || !fits_its_kind(marker))
		errors |= 1 << EINVAL;
	if (marker->size > PERFMARK_STRUCT_MAX || marker->text_len > PERFMARK_TEXT_MAX ||
	    (has_extra && marker->size > sizeof(*marker)))
		errors |= 1 << E2BIG;
	if (marker->text_len && marker->text != (uintptr_t)text_end - marker->text_len)
		errors |= 1 << EFAULT;
	return errors;
}

static void require_same(const struct perfmark_record *record, const struct perfmark_marker *marker)
{
	REQUIRE(record->kind == marker->kind && record->flags == marker->flags);
	REQUIRE(record->seq == marker->seq && record->caller == marker->caller);
	REQUIRE(record->value == marker->value && record->text_loc >> 16 == marker->text_len + 1);
	REQUIRE(!marker->text_len || !memcmp(record->data, (void *)marker->text, marker->text_len));
}

static bool send_random_marker(unsigned int unused)
{
	static char *text_end, *argument;
	static struct probe sentinel;
	struct perfmark_marker marker;
	struct probe_sample sample;
	uint64_t errors;
	int err;

	if (!text_end) {
		text_end = readable_end();
		argument = readable_end() - READABLE;
		sentinel = probe_self();
		for (int i = 1; i <= READABLE; i++)
			text_end[-i] = any();
	}
	marker = marker_random(text_end);
	memcpy(argument, &marker, sizeof(marker));
	argument[sizeof(marker)] = one_in(3);
	errors = errors_of(&marker, argument[sizeof(marker)], text_end);

	err = -marker_send(argument);
	REQUIRE(err ? err < 64 && errors >> err & 1 : !errors);
	REQUIRE(probe_next(sentinel, &sample) == !err);
	if (!err)
		require_same(&sample.record, &marker);

	/* No other number does anything. */
	err = _IOC(any() % 4, PERFMARK_IOC_TYPE, any() % 256, ONE_OF(0, sizeof(marker)));
	if (err != PERFMARK_IOC_MARK && err != PERFMARK_IOC_VERSION)
		REQUIRE(ioctl(device(), err, argument) == -1 && errno == ENOTTY);
	return !errors;
}

/* Each of that many bits is set now and then. */
static uint64_t some_bits(unsigned int count, unsigned int odds)
{
	uint64_t bits = 0;

	while (count--)
		bits = bits << 1 | one_in(odds);
	return bits;
}

static struct perf_event_attr attr_random(void)
{
	struct perf_event_attr attr = probe_keyed(mostly(1 + any() % 3, 3), 0);
	uint64_t flags = some_bits(38, 14);

	if (one_in(6)) {
		attr.type = PERF_TYPE_SOFTWARE;
		attr.config = PERF_COUNT_SW_PAGE_FAULTS;
	}
	attr.config1 = mostly(attr.config & PERFMARK_EVENT_COUNTERS ? device() : 0, 1);
	attr.config2 = one_in(30);
	attr.sample_period = mostly(attr.sample_period, 1000);
	attr.sample_type = some_bits(25, 6);
	attr.read_format = some_bits(5, 4);
	/* The flags are bit fields, which follow read_format. */
	memcpy(&attr.read_format + 1, &flags, sizeof(flags));
	attr.sigtrap &= attr.type != PERF_TYPE_SOFTWARE;
	attr.wakeup_events = mostly(0, 4096);
	attr.sample_regs_user = attr.sample_regs_intr = 1 + any() % 0xfff;
	attr.sample_stack_user = ONE_OF(0, 8, 8192, 65528);
	attr.sample_max_stack = mostly(0, 127);
	return attr;
}

static void poke_event(int fd, int other)
{
	const unsigned long request =
		ONE_OF(PERF_EVENT_IOC_ENABLE, PERF_EVENT_IOC_DISABLE, PERF_EVENT_IOC_REFRESH,
		       PERF_EVENT_IOC_RESET, PERF_EVENT_IOC_PAUSE_OUTPUT);
	char values[4096];

	ioctl(fd, request, any() % 3);
	ioctl(fd, PERF_EVENT_IOC_PERIOD, &(uint64_t){ mostly(1, 1000) });
	ioctl(fd, PERF_EVENT_IOC_SET_FILTER, "kind == 1");
	if (one_in(4))
		ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, other);
	REQUIRE(read(fd, values, sizeof(values)) >= 0);
}

static void mark_once(void)
{
	mark(1, 1);
}

/* Whatever else is open, and however strange, a plain event gets each marker once. */
static bool open_random_event(unsigned int unused)
{
	static struct {
		int fd;
		void *ring;
	} slots[SLOTS];
	static struct probe sentinel;
	const size_t size = 17 * getpagesize();
	const int slot = any() % SLOTS, other = slots[any() % SLOTS].fd ?: -1;
	const int fd = event_open(attr_random(), one_in(6) ? -1 : 0, ONE_OF(-1, -1, -1, 0, 1),
				  one_in(2) ? other : -1, some_bits(2, 20));

	if (!sentinel.page)
		sentinel = probe_self();
	if (fd < 0)
		return false;

	if (slots[slot].fd) {
		munmap(slots[slot].ring, size);
		close(slots[slot].fd);
	}
	slots[slot].fd = fd;
	slots[slot].ring = mmap(NULL, size, PROT_READ | one_in(2) * PROT_WRITE, MAP_SHARED, fd, 0);
	poke_event(slots[any() % SLOTS].fd ?: fd, fd);
	cpu_hop(any());
	if (one_in(10))
		child_join(child_start(mark_once));
	mark(1, 2);
	REQUIRE(probe_drain(sentinel, 1) == 2);
	return true;
}

TEST(what_is_accepted_arrives_and_nothing_else_does)
{
	const struct perfmark_listeners *listeners = listeners_map();
	const uint32_t before = listeners->count;

	crowd_add("markers", send_random_marker, 0, 2000);
	crowd_add("events", open_random_event, 0, 200);
	crowd_run();
	EXPECT_EQ(before, listeners->count);
}

TEST_HARNESS_MAIN
