// SPDX-License-Identifier: GPL-2.0
/* Nothing that a program does to its ring, or sends instead of one, harms the recorder. */
#include <fcntl.h>
#include <perfmark.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "proto/ring.h"
#include "harness/recorder.h"
#include "harness/scenario.h"
#include "harness/stream.h"
#include "harness/test.h"

static void innocent(unsigned int number)
{
	for (int i = 0; i < 100; i++)
		REQUIRE(!perf_marker(i, "innocent"));
}

SCENARIO(scribbles)
{
	GRand *random = g_rand_new_with_seed(atoi(argument));
	const int reach = 1 << g_rand_int_range(random, 5, 17);
	uint8_t *ring;
	size_t size;

	perf_marker(0, "first");
	ring = own_ring(&size);
	for (int round = 0; round < 10; round++) {
		for (int i = 0; i < 500; i++)
			perf_marker_span("scribbled on", i, 1, 2);
		for (int i = 0; i < 1 + reach / 500; i++)
			ring[g_rand_int_range(random, 0, reach)] = g_rand_int(random);
		usleep(1000);
	}
	if (atoi(argument) % 8 == 0)
		memset(ring, g_rand_int(random), size);
	threads_run(1, innocent);
}

TEST(scribbling_costs_only_that_rings_markers)
{
	int noticed = 0;

	for (int seed = 0; seed < 16; seed++) {
		const char *messages =
			shell_ok("markrec -e none --ring-size 1M -- $SELF scribbles %d 2>&1", seed);
		const char *text = shell_ok("markrec script");

		noticed += strstr(messages, "overwrote 1 of its rings") != NULL;
		EXPECT_EQ(100, count_of(text, " innocent\n")) TH_LOG("seed %d", seed);
		EXPECT_EQ(100, count_of(shell_ok("perf script"), " innocent\n"));
	}
	EXPECT_LT(2, noticed);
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
	struct ring_hello hello = { .version = version, .chunks = chunks };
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
	send_ring_on(socket, memfd_with(4, F_SEAL_SHRINK), RING_VERSION + 1, 4);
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
	send_ring(memfd_with(4, F_SEAL_SHRINK), RING_VERSION, 4); /* the only good one */
	send_ring(shrinkable, RING_VERSION, 4);
	send_ring(memfd_with(2, F_SEAL_SHRINK), RING_VERSION, 4);
	send_ring(memfd_with(4, F_SEAL_SHRINK | F_SEAL_WRITE), RING_VERSION, 4);
	send_ring(memfd_with(4, F_SEAL_SHRINK), RING_VERSION + 1, 4);
	send_ring(memfd_with(4, F_SEAL_SHRINK), RING_VERSION, 0);
	send_ring(memfd_with(RING_MAX_CHUNKS, F_SEAL_SHRINK), RING_VERSION, RING_MAX_CHUNKS);
	send_ring(open("/dev/zero", O_RDWR), RING_VERSION, 4);
	REQUIRE(write(connection(), "x", 1) == 1);
	connection();
	usleep(50000);
	REQUIRE(!ftruncate(shrinkable, 0));
	shell_ok("truncate -s 0 $PERFMARK_RECORDER" RING_STATUS_FILE);
	usleep(50000);
	_exit(0);
}

TEST(bad_rings_are_refused_and_counted)
{
	const char *messages = shell_ok("markrec -e none -- $SELF misbehaves 2>&1");

	EXPECT_CONTAINS(messages, "refused 8 rings");
	EXPECT_EQ(100, stream_read().count);
}

/* The directory's mode would stop another user first, so the scenario opens it up. */
SCENARIO(other_user)
{
	REQUIRE(!strcmp(
		"700\n",
		shell_ok("stat -c %%a $PERFMARK_RECORDER; chmod -R a+rwx $PERFMARK_RECORDER")));
	REQUIRE(!setuid(65534));
	threads_run(1, innocent);
}

TEST(another_user_cannot_connect)
{
	const char *messages = shell_ok("markrec -e none -- $SELF other_user 2>&1");

	EXPECT_CONTAINS(messages, "refused 1 rings");
	EXPECT_EQ(0, stream_count(stream_read(), "mark", ""));
}

SCENARIO(gives_up_root)
{
	REQUIRE(!perf_marker(0, "as root"));
	REQUIRE(!setuid(65534));
	REQUIRE(!perf_marker(0, "on the ring that it had"));
	if (!fork())
		_exit(perf_marker(0, "needs a new one") != -EACCES);
	REQUIRE(wait(NULL) > 0);
}

TEST(markers_after_a_change_of_user_are_counted_and_explained)
{
	const char *messages = shell_ok("markrec -e none -- $SELF gives_up_root 2>&1");

	EXPECT_CONTAINS(messages, "2 written, 1 lost");
	EXPECT_CONTAINS(messages,
			"changed its user or its root directory\ntry: --transport=kernel");
}

TEST(a_setuid_program_ignores_the_environment)
{
	/* Only the real user differs, so that nothing but the environment is in the way. */
	EXPECT_EQ(0, markers_of("setpriv --ruid=65534 $APPS/spinner-static 1").count);
	EXPECT_EQ(8, markers_of("setpriv --ruid=0 $APPS/spinner-static 1").count);
}

TEST_HARNESS_MAIN
