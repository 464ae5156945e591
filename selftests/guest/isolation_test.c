// SPDX-License-Identifier: GPL-2.0
/* What one ordinary user cannot do to another, as Documentation/security.md has it. */
#include <fcntl.h>
#include <grp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "harness/probe.h"
#include "harness/scenario.h"
#include "harness/stream.h"
#include "harness/test.h"

enum user {
	ROOT = 0,
	OWNER = 1001,
	STRANGER = 1002
};

#define WITH_COUNTERS (PERFMARK_EVENT_MARKER | PERFMARK_EVENT_COUNTERS)

static void become(enum user user)
{
	REQUIRE(!setgroups(0, NULL) && !setresgid(user, user, user));
	/* Dumpable, as after a login: otherwise not even the same user could watch it. */
	REQUIRE(!setresuid(user, user, user) && !prctl(PR_SET_DUMPABLE, 1));
}

/* A process that runs the body each time that it is asked to, on the CPU of the test. */
struct neighbour {
	pid_t pid;
	int ask;
	int answer;
};

static struct neighbour neighbour_start(enum user user, void (*body)(void))
{
	int ask[2], answer[2];
	char byte = 0;
	pid_t pid;

	cpu_hop(0);
	REQUIRE(!pipe(ask) && !pipe(answer));
	pid = fork();
	if (!pid) {
		close(ask[1]);
		become(user);
		while (write(answer[1], &byte, 1) == 1 && read(ask[0], &byte, 1) == 1)
			body();
		_exit(0);
	}
	close(answer[1]);
	REQUIRE(read(answer[0], &byte, 1) == 1);
	return (struct neighbour){ pid, ask[1], answer[0] };
}

static void neighbour_run(struct neighbour neighbour)
{
	char byte = 0;

	REQUIRE(write(neighbour.ask, &byte, 1) == 1 && read(neighbour.answer, &byte, 1) == 1);
}

static void mark_in_every_way(void)
{
	struct perfmark_marker marker = marker_with(1, "for the parent");

	marker.flags = PERFMARK_FLAG_PARENT;
	REQUIRE(!marker_send(&marker));
	mark(1, 1);
	REQUIRE(write(device(), "written", 7) == 7);
}

static bool is_forbidden(int result)
{
	return result == -EACCES || result == -EPERM;
}

TEST(only_their_own_tasks_can_be_watched)
{
	const struct neighbour other = neighbour_start(OWNER, mark_in_every_way);
	const struct neighbour own = neighbour_start(STRANGER, mark_in_every_way);
	const int cgroup = open("/sys/fs/cgroup", O_RDONLY);
	struct perf_event_attr counting = probe_attr(), tracepoint = probe_attr();
	int fd;

	counting.sample_period = 0;
	tracepoint.type = PERF_TYPE_TRACEPOINT;
	tracepoint.config = atoi(shell_ok("cat /sys/kernel/tracing/events/perfmark/marker/id"));
	become(STRANGER);
	for (int i = 0; i < 3; i++) {
		const struct perf_event_attr attr =
			(struct perf_event_attr[]){ probe_attr(), counting, tracepoint }[i];

		EXPECT_TRUE(is_forbidden(event_open(attr, other.pid, -1, -1, 0)));
		EXPECT_TRUE(is_forbidden(event_open(attr, other.pid, 0, -1, 0)));
		EXPECT_TRUE(is_forbidden(event_open(attr, -1, 0, -1, 0)));
		EXPECT_TRUE(is_forbidden(event_open(attr, cgroup, 0, -1, PERF_FLAG_PID_CGROUP)));
	}
	fd = event_open(counting, own.pid, -1, -1, 0);
	neighbour_run(other);
	neighbour_run(own);
	EXPECT_EQ(3, event_count(fd));
}

/* The stranger is the owner's child, on the same CPU, and uses the same open file. */
TEST(a_marker_enters_no_recording_that_does_not_watch_its_emitter)
{
	struct perf_event_attr inherited = probe_attr();
	struct neighbour stranger;
	struct probe plain, on_cpu;

	device();
	stranger = neighbour_start(STRANGER, mark_in_every_way);
	become(OWNER);
	inherited.inherit = 1;
	plain = probe_self();
	on_cpu = probe_map(event_open(inherited, 0, cpu_hop(0), -1, 0));
	for (int i = 0; i < 50; i++) {
		neighbour_run(stranger);
		mark(2, 1);
	}
	EXPECT_EQ(50, event_count(plain.fd));
	EXPECT_EQ(50, probe_drain(plain, 2));
	EXPECT_EQ(50, event_count(on_cpu.fd));
	EXPECT_EQ(50, probe_drain(on_cpu, 2));
}

TEST(a_setuid_program_leaves_its_callers_recording)
{
	shell_ok("cp $APPS/spinner-static plain; cp plain setuid; chmod u+s setuid");
	shell_ok(AS_NOBODY "markrec -e none --transport=kernel -- sh -c './plain 1; ./setuid 2'");
	EXPECT_EQ(8, stream_parse(shell("markrec script").out).count);
	EXPECT_CONTAINS(shell("markrec script").err, "markers of setuid (pid");
}

static void count_and_mark(void)
{
	const struct probe probe =
		probe_map(event_open(probe_keyed(WITH_COUNTERS, device()), 0, -1, -1, 0));
	const int leader = faults_open(0);

	REQUIRE(event_open(probe_keyed(PERFMARK_EVENT_COUNTERS, device()), 0, -1, leader, 0) >= 0);
	REQUIRE(!ioctl(leader, PERF_EVENT_IOC_ENABLE, 0));
	mark(7, 1);
	REQUIRE(probe_next_counters(probe).count == 1);
}

TEST(anothers_counters_stay_hidden_even_from_one_who_has_their_key)
{
	const int key = device();
	const struct neighbour owner = neighbour_start(OWNER, count_and_mark);
	const struct perfmark_counters none = {};
	struct perfmark_counters counters;
	struct probe probe;

	become(STRANGER);
	probe = probe_map(event_open(probe_keyed(WITH_COUNTERS, key), 0, -1, -1, 0));
	neighbour_run(owner);
	mark(7, 1);
	counters = probe_next_counters(probe);
	EXPECT_EQ(0, memcmp(&none, &counters, sizeof(none)));
	EXPECT_EQ(1, event_count(probe.fd));
}

TEST(no_field_of_a_marker_changes_the_stamps)
{
	struct perfmark_marker marker = marker_with(1, "forged");
	struct probe_sample sample;
	struct probe probe;
	uint64_t before;

	become(STRANGER);
	probe = probe_self();
	marker.kind = PERFMARK_KIND_SPAN;
	marker.seq = marker.caller = marker.start_ns = marker.end_ns = 1;
	before = monotonic_ns();
	ASSERT_EQ(0, marker_send(&marker));
	ASSERT_TRUE(probe_next(probe, &sample));
	EXPECT_EQ(getpid(), sample.pid);
	EXPECT_EQ(gettid(), sample.tid);
	EXPECT_EQ(gettid(), sample.record.common_pid);
	EXPECT_LE(before, sample.time);
	EXPECT_GE(monotonic_ns(), sample.time);

	marker.kind = PERFMARK_KIND_MARK;
	marker.flags = PERFMARK_FLAG_PARENT;
	EXPECT_EQ(-EINVAL, marker_send(&marker));
}

/* The thread that the module names for the child's marker, or 0 if it has cleared the flag. */
static pid_t spoken_for(enum user parent, enum user child)
{
	const struct neighbour neighbour = neighbour_start(child, mark_in_every_way);
	const struct probe probe = probe_map(event_open(probe_attr(), neighbour.pid, -1, -1, 0));
	struct probe_sample sample;

	REQUIRE(!seteuid(parent));
	neighbour_run(neighbour);
	REQUIRE(!seteuid(ROOT) && probe_next(probe, &sample) && sample.tid == neighbour.pid);
	REQUIRE(!(sample.record.flags & PERFMARK_FLAG_PARENT) == !sample.record.end_ns);
	return sample.record.end_ns;
}

TEST(a_child_speaks_for_its_parent_only_as_the_same_user_or_as_root)
{
	EXPECT_EQ(gettid(), spoken_for(OWNER, OWNER));
	EXPECT_EQ(gettid(), spoken_for(OWNER, ROOT));
	EXPECT_EQ(0, spoken_for(OWNER, STRANGER));
	EXPECT_EQ(0, spoken_for(ROOT, STRANGER));
}

TEST(the_listener_page_cannot_be_written_by_any_route)
{
	const size_t size = getpagesize();
	const uint64_t ones = UINT64_MAX;
	const struct iovec from = { (void *)&ones, sizeof(ones) };
	uint64_t *page;
	pid_t child;

	become(STRANGER);
	page = (void *)listeners_map();
	EXPECT_EQ(MAP_FAILED, mmap(NULL, size, PROT_WRITE, MAP_SHARED, device(), 0));
	EXPECT_EQ(MAP_FAILED, mmap(NULL, size, PROT_WRITE, MAP_PRIVATE, device(), 0));
	EXPECT_EQ(MAP_FAILED, mremap(page, size, 2 * size, MREMAP_MAYMOVE));
	EXPECT_EQ(-1, mprotect(page, size, PROT_READ | PROT_WRITE));
	EXPECT_EQ(-1,
		  pwrite(open("/proc/self/mem", O_RDWR), &ones, sizeof(ones), (uintptr_t)&page[1]));
	EXPECT_EQ(-1, read(open("/dev/urandom", O_RDONLY), &page[1], sizeof(ones)));
	EXPECT_EQ(-1, process_vm_writev(getpid(), &from, 1,
					&(struct iovec){ &page[1], sizeof(ones) }, 1, 0));
	/* The debug kernel lacks the call. */
	EXPECT_TRUE(errno == EFAULT || errno == ENOSYS);

	child = fork();
	if (!child) {
		ptrace(PTRACE_TRACEME);
		__atomic_store_n(&page[1], ones, __ATOMIC_RELAXED);
		_exit(0);
	}
	ASSERT_EQ(child, waitpid(child, &(int){ 0 }, 0));
	EXPECT_EQ(0, ptrace(PTRACE_POKEDATA, child, &(uint64_t){ 0 }, ones));
	EXPECT_EQ(-1, ptrace(PTRACE_POKEDATA, child, &page[1], ones));
	kill(child, SIGKILL);
	EXPECT_EQ(0, page[1]);
}

TEST_HARNESS_MAIN
