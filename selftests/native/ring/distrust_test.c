// SPDX-License-Identifier: GPL-2.0
/* Nothing that a program does to its ring, or sends instead of one, harms the recorder. */
#include <fcntl.h>
#include <perfmark.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "harness/pages.h"
#include "harness/recorder.h"
#include "harness/scenario.h"
#include "harness/stream.h"
#include "harness/test.h"

static void innocent(unsigned int number)
{
	for (int i = 0; i < 100; i++)
		REQUIRE(!perf_marker(i, "innocent"));
}

/* The header, the bitmaps and the first ring; or the first chunks. */
static void scribble(GRand *random, struct arena_header *arena, uint32_t order, int reach)
{
	const size_t start = g_rand_boolean(random) ? 0 : arena_chunk_offset(order, 0);

	((uint8_t *)arena)[start + g_rand_int_range(random, 0, reach)] = g_rand_int(random);
}

SCENARIO(scribbles)
{
	GRand *random = g_rand_new_with_seed(atoi(argument));
	const int reach = 1 << g_rand_int_range(random, 9, 15);
	struct arena_header *arena = own_arena();
	const uint32_t order = arena->terms.order;

	for (int round = 0; round < 10; round++) {
		for (int i = 0; i < 500; i++) {
			perf_marker_span("scribbled on", i, 1, 2);
			perf_marker_printf("%d %5.1f %.*s", i, 0.5, 3, "scribbled on");
		}
		for (int i = 0; i < 1 + reach / 200; i++)
			scribble(random, arena, order, reach);
		usleep(1000);
	}
	if (atoi(argument) % 8 == 0)
		memset(arena, g_rand_int(random), arena_size(order));
	threads_run(2, innocent);
}

SCENARIO(is_innocent)
{
	for (int i = 0; i < 100; i++)
		REQUIRE(!perf_marker(i, "bystander"));
}

TEST(scribbling_costs_only_that_programs_markers)
{
	int noticed = 0;

	for (int seed = 0; seed < 16; seed++) {
		const char *messages = shell_ok(
			"markrec -e none --ring-size 1M -- sh -ec '$SELF scribbles %d; $SELF is_innocent' 2>&1",
			seed);
		const char *text = shell_ok("markrec script");

		if (strstr(messages, "it overwrote")) {
			noticed++;
			EXPECT_LACKS(messages, " 0 lost, ");
		}
		EXPECT_EQ(100, count_of(text, " bystander\n")) TH_LOG("seed %d", seed);
		EXPECT_EQ(100, count_of(shell_ok("perf script"), " bystander\n"));
	}
	EXPECT_LT(2, noticed);
}

/* Writes a ring by hand, as a later library or a forger would. */
static void ring_forge(uint32_t index, pid_t pid, pid_t tid, const uint8_t *kinds, uint32_t count)
{
	struct arena_header *arena = own_arena();
	const uint32_t order = arena->terms.order;
	struct arena_ring *ring = (void *)((char *)arena + arena_ring_offset(order, index));
	char *at = (char *)arena + arena_chunk_offset(order, index);
	struct ring_entry entry = {
		.kind = RING_ENTRY_THREAD,
		.stamp = arena->terms.clock ? ring_counter() : monotonic_ns(),
		.seq = pid,
		.value = tid,
		.caller = ring_realtime_lead(),
		.cpu = sched_getcpu(),
	};

	at = mempcpy(at, &entry, sizeof(entry));
	for (uint32_t i = 0; i < count; i++, at += arena_entry_size(entry.text_len)) {
		entry.kind = kinds[i];
		entry.text_len = kinds[i] == PERFMARK_KIND_MARK ? 0 : 100;
		memcpy(at, &entry, sizeof(entry));
	}
	*ring = (struct arena_ring){ .first_chunk = index, .progress = 2 * (count + 1) };
	__atomic_fetch_or(arena_chunk_bits(arena, order), 1 << index, __ATOMIC_RELEASE);
	__atomic_fetch_or(arena_ring_bits(arena), 1 << index, __ATOMIC_RELEASE);
}

SCENARIO(is_from_the_future)
{
	const uint8_t kinds[] = { PERFMARK_KIND_COUNT, ARENA_ENTRY_AUXILIARY, PERFMARK_KIND_MARK };

	ring_forge(0, getpid(), gettid(), kinds, sizeof(kinds));
}

TEST(an_unknown_kind_is_stepped_over_and_counted_if_it_is_a_marker)
{
	EXPECT_CONTAINS(shell_ok("markrec -e none -- $SELF is_from_the_future 2>&1"),
			"1 written, 1 lost");
}

SCENARIO(impersonates)
{
	const uint8_t kinds[] = { PERFMARK_KIND_MARK };

	ring_forge(0, 1, 1, kinds, 1);
	ring_forge(1, getppid(), getppid(), kinds, 1);
	ring_forge(2, getppid(), gettid(), kinds, 1);
	printf("%d", getpid());
}

TEST(a_marker_cannot_be_given_to_a_process_outside_the_family)
{
	const int forger = atoi(shell_ok("markrec -e none -- sh -c '$SELF impersonates; :'"));
	const struct stream stream = stream_read();

	EXPECT_EQ(3, stream.count);
	entries_for_each(entry, stream) {
		EXPECT_EQ(forger, entry->pid);
		EXPECT_EQ(forger, entry->tid);
	}
}

static int connection(void)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const int fd = socket(AF_UNIX, SOCK_SEQPACKET, 0);

	snprintf(address.sun_path, sizeof(address.sun_path), "%s" RING_SOCKET_FILE,
		 getenv(RING_ENVIRONMENT));
	REQUIRE(!connect(fd, (struct sockaddr *)&address, sizeof(address)));
	return fd;
}

static void send_ring_on(int socket, int fd, uint32_t version, uint32_t chunks)
{
	/* An arena's order lies where a ring's clock does. */
	struct ring_hello hello = { .version = version, .clock = chunks, .chunks = chunks };
	struct {
		struct cmsghdr head;
		int fd;
	} rights = { { CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS }, fd };
	const struct msghdr message = {
		.msg_iov = &(struct iovec){ &hello, sizeof(hello) },
		.msg_iovlen = 1,
		.msg_control = &rights,
		.msg_controllen = sizeof(rights),
	};

	REQUIRE(sendmsg(socket, &message, 0) == sizeof(hello));
}

static void send_ring(int fd, uint32_t version, uint32_t chunks)
{
	send_ring_on(connection(), fd, version, chunks);
}

static int memfd_with(uint32_t chunks, int seals)
{
	const int fd = memfd_create("offer", MFD_ALLOW_SEALING);

	REQUIRE(!ftruncate(fd, ring_size(chunks)) && !fcntl(fd, F_ADD_SEALS, seals));
	return fd;
}

/* The kernel can report a hang-up before a pending hello. An empty message looks the same. */
SCENARIO(seems_to_leave)
{
	const int socket = connection();

	REQUIRE(send(socket, "", 0, 0) == 0);
	send_ring_on(socket, memfd_with(4, F_SEAL_SHRINK), ARENA_VERSION + 1, 4);
}

TEST(a_hello_behind_a_seeming_hang_up_is_read)
{
	EXPECT_CONTAINS(shell_ok("markrec -e none -- $SELF seems_to_leave 2>&1"),
			"refused 1 rings");
}

SCENARIO(misbehaves)
{
	const int shrinkable = memfd_with(4, 0);

	threads_run(1, innocent);
	send_ring(memfd_with(4, F_SEAL_SHRINK), RING_VERSION, 4); /* the only good ring */
	send_ring(shrinkable, RING_VERSION, 4);
	send_ring(memfd_with(2, F_SEAL_SHRINK), RING_VERSION, 4);
	send_ring(memfd_with(4, F_SEAL_SHRINK | F_SEAL_WRITE), RING_VERSION, 4);
	send_ring(memfd_with(4, F_SEAL_SHRINK), ARENA_VERSION + 1, 4);
	send_ring(memfd_with(4, F_SEAL_SHRINK), RING_VERSION, 0);
	send_ring(memfd_with(RING_MAX_CHUNKS, F_SEAL_SHRINK), RING_VERSION, RING_MAX_CHUNKS);
	send_ring(open("/dev/zero", O_RDWR), RING_VERSION, 4);
	send_ring(memfd_with(64, F_SEAL_SHRINK), ARENA_VERSION, 6); /* and the only good arena */
	send_ring(memfd_with(64, 0), ARENA_VERSION, 6);
	send_ring(memfd_with(2, F_SEAL_SHRINK), ARENA_VERSION, 6);
	send_ring(memfd_with(64, F_SEAL_SHRINK), ARENA_VERSION, 200);
	send_ring(
		open(g_strdup_printf("/proc/self/fd/%d", memfd_with(64, F_SEAL_SHRINK)), O_RDONLY),
		ARENA_VERSION, 6);
	REQUIRE(write(connection(), "x", 1) == 1);
	connection();
	usleep(50000);
	REQUIRE(!ftruncate(shrinkable, 0));
	shell_ok("truncate -s 0 $PERFMARK_RECORDER" RING_STATUS_FILE
		 " $PERFMARK_RECORDER" ARENA_STATUS_FILE);
	usleep(50000);
	_exit(0);
}

TEST(bad_rings_are_refused_and_counted)
{
	const char *messages = shell_ok("markrec -e none -- $SELF misbehaves 2>&1");

	EXPECT_CONTAINS(messages, "refused 12 rings");
	EXPECT_CONTAINS(messages, "100 written, an unknown number lost");
}

static void obey(char order)
{
}

SCENARIO(waits)
{
	REQUIRE(!perf_marker(0, "secret"));
	REQUIRE(!system("echo $PERFMARK_RECORDER >directory"));
	orders_serve(obey);
}

/* The stranger has the directory's name, and is no descendant of the recorded program. */
TEST(a_stranger_can_neither_add_markers_to_roots_recording_nor_read_any)
{
	const char *messages =
		shell_ok(CONVERSATION
			 "cp $APPS/spinner-static stranger; chmod a+rx . stranger\n"
			 "markrec -e none -- $SELF waits 2>&1 & order w; directory=$(<directory)\n"
			 "PERFMARK_RECORDER=$directory " AS_NOBODY "./stranger 1 || exit\n"
			 "for file in $directory $directory/status; do\n"
			 "	" AS_NOBODY "test -r $file && exit 1\n"
			 "done\n" AS_NOBODY "test -w $directory/arenas && exit 1\n"
			 "grep -q secret $directory/{status,arenas} && exit 1\n"
			 "order q; wait $!");

	EXPECT_CONTAINS(messages, "refused 1 rings");
	EXPECT_CONTAINS(messages, "1 written, 0 lost");
}

/* The environment names the other user's directory, and then the search finds it. */
TEST(a_program_gives_its_markers_to_no_other_users_recorder)
{
	const char *messages = shell_ok(
		"cp $BUILD/bin/markrec recorder; chmod a+rwx .; mkfifo -m 666 go\n" AS_NOBODY
		"./recorder -e none -- sh -c 'echo $PERFMARK_RECORDER >directory; cat go' 2>&1 &\n"
		"await directory\n"
		"PERFMARK_RECORDER=$(<directory) $SELF is_unrecorded && $SELF is_unrecorded\n"
		"status=$?; echo >go; wait $!; exit $status");

	EXPECT_CONTAINS(messages, "markers: 0 written");
	EXPECT_LACKS(messages, "refused");
}

SCENARIO(is_unrecorded)
{
	REQUIRE(!perf_marker_enabled() && !arenas_mapped(getpid()));
}

TEST(a_setuid_program_ignores_the_environment)
{
	/* Only the real user differs, so that nothing but the environment is in the way. */
	EXPECT_CONTAINS(
		shell_ok("markrec -e none -- setpriv --ruid=65534 $APPS/spinner-static 1 2>&1"),
		"markers: 0 written, an unknown number lost");
	EXPECT_EQ(8, markers_of("setpriv --ruid=0 $APPS/spinner-static 1").count);
}

TEST_HARNESS_MAIN
