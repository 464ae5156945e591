// SPDX-License-Identifier: GPL-2.0
/* Tight limits make the rings smaller, or cause counted loss with its true reason. */
#include <perfmark.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "harness/recorder.h"
#include "harness/scenario.h"
#include "harness/servant.h"
#include "harness/stream.h"
#include "harness/test.h"

#define BURST 200000

static void burst(unsigned int number)
{
	for (int i = 0; i < BURST; i++)
		perf_marker(i, "burst");
}

SCENARIO(bursts_unread)
{
	recorder_stop();
	burst(0);
	recorder_continue();
}

TEST(a_limit_makes_the_arena_smaller_and_is_given_as_the_reason)
{
	static const struct {
		const char *limit, *reason;
	} limits[] = {
		{ "--as=200000000", "address space (ulimit -v) left only 2048 KiB" },
		{ "--fsize=1000000", "file size (ulimit -f) left only 512 KiB" },
	};

	for (int i = 0; i < ARRAY_SIZE(limits); i++) {
		const char *messages = shell_ok(
			"markrec -e none -- prlimit %s $SELF bursts_unread 2>&1", limits[i].limit);

		EXPECT_EQ(BURST, summary_parse(messages).emitted);
		EXPECT_LT(5000, summary_parse(messages).written);
		EXPECT_CONTAINS(messages, limits[i].reason);
		EXPECT_LACKS(messages, "larger rings");
	}
}

static pthread_barrier_t together;

static void mark_together(unsigned int number)
{
	REQUIRE(!perf_marker(number, "here"));
	pthread_barrier_wait(&together);
}

/* Prints the megabytes that are left, after many threads have marked. */
SCENARIO(allocates_all)
{
	pthread_attr_t small;
	int megabytes = 0;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 256 << 10);
	pthread_setattr_default_np(&small);
	pthread_barrier_init(&together, NULL, 50);
	threads_run(50, mark_together);
	while (mmap(NULL, 1 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED)
		megabytes++;
	dprintf(STDOUT_FILENO, "%d", megabytes);
}

TEST(the_rings_take_a_64th_of_the_address_space_at_most)
{
	const int alone = atoi(shell_ok("ulimit -v 262144; $SELF allocates_all"));
	const struct result result =
		shell("ulimit -v 262144; markrec -e none -- $SELF allocates_all");

	EXPECT_STATUS(0, result);
	EXPECT_LE(alone - 4, atoi(result.out));
	EXPECT_CONTAINS(result.err, "50 written, 0 lost");
}

SCENARIO(lowers_limits)
{
	static const int resources[] = { RLIMIT_NOFILE, RLIMIT_FSIZE, RLIMIT_AS };

	for (int i = 0; i < ARRAY_SIZE(resources); i++)
		REQUIRE(!setrlimit(resources[i], &(struct rlimit){}));
	for (int i = 0; i < 1000; i++)
		REQUIRE(!perf_marker(i, "with nothing to spare"));
}

TEST(limits_that_come_after_the_load_cost_no_marker)
{
	EXPECT_EQ(1000, markers_of("$SELF lowers_limits").count);
}

/* The program cannot make an arena, and waits at load for the recorder's. */
TEST(with_one_descriptor_or_no_file_size_every_marker_is_written_or_counted)
{
	static const char *const limits[] = { "--nofile=4", "--fsize=0" };

	for (int i = 0; i < ARRAY_SIZE(limits); i++) {
		const char *messages = shell_ok(
			"markrec -e none -- prlimit %s $APPS/spinner-static 100 2>&1", limits[i]);

		EXPECT_EQ(800, summary_parse(messages).emitted);
		EXPECT_LT(0, summary_parse(messages).written);
	}
}

SCENARIO(outnumbers)
{
	pthread_barrier_init(&together, NULL, 100);
	threads_run(100, mark_together);
}

TEST(threads_beyond_the_arenas_rings_are_counted)
{
	const char *messages =
		shell_ok("markrec -e none -- prlimit --fsize=600000 $SELF outnumbers 2>&1");

	EXPECT_CONTAINS(messages, "64 written, 36 lost");
	EXPECT_CONTAINS(messages, "had taken them all");
}

SCENARIO(floods_then_starts_threads)
{
	recorder_stop();
	threads_run(2, burst);
	pthread_barrier_init(&together, NULL, 10);
	threads_run(10, mark_together);
	recorder_continue();
}

TEST(a_flood_leaves_rings_for_other_threads)
{
	shell_ok("markrec -e none -- prlimit --fsize=2000000 $SELF floods_then_starts_threads");
	EXPECT_EQ(10, stream_count(stream_read(), "mark", "here"));
}

TEST(a_recorder_with_few_descriptors_serves_many_programs)
{
	const char *messages =
		shell_ok("ulimit -n $((40 + 4 * $(nproc --all))); markrec -e none -- sh -c \\\n"
			 "'for i in $(seq 60); do $APPS/spinner-static 1 & done; wait' 2>&1");

	EXPECT_CONTAINS(messages, "480 written, 0 lost");
}

TEST(a_full_dev_shm_does_not_stop_a_launched_programs_recording)
{
	shell_ok(
		"unshare --mount sh -c 'mount -t tmpfs -o size=4k none /dev/shm; echo >/dev/shm/full\n"
		"markrec -e none -- $APPS/spinner 1'");
	EXPECT_EQ(8, stream_read().count);
}

/* Another program then takes all the room that is left, which must not be the servant's. */
TEST(a_small_dev_shm_gives_small_rings_and_no_bus_error)
{
	const char *messages = shell_ok(SERVANT "serve " IN_CONTAINER(
		"-o size=1M") "; attach -p $service\n"
			      "cat /dev/zero >/proc/$service/root/dev/shm/filler || :\n"
			      "(($(stat -c %%s /proc/$service/root/dev/shm/filler) > 700000))\n"
			      "kill -STOP $recorder; order M; kill -CONT $recorder; detach; orders m i");

	EXPECT_EQ(100000, summary_parse(messages).emitted);
	EXPECT_LT(2000, summary_parse(messages).written);
	EXPECT_CONTAINS(messages, "the room in its /dev/shm left only");
}

TEST(without_any_room_the_program_is_named_and_the_recording_goes_on)
{
	const char *messages = shell_ok(SERVANT "serve " IN_CONTAINER(
		"-o size=4k") "\n"
			      "attach -p $service; orders m i; detach");

	EXPECT_CONTAINS(messages, "could not make its rings in its /dev/shm: No space left");
	EXPECT_CONTAINS(messages, "an unknown number lost");
}

TEST(an_offer_fits_the_programs_address_space_and_locked_memory)
{
	const char *messages = shell_ok(
		SERVANT
		"size() { awk '/VmSize/ { print $2 }' /proc/$service/status; }\n"
		"serve prlimit --as=64000000; before=$(size)\n"
		"attach -p $service; order m; (($(size) - before < 1000)); detach; order q\n"
		"serve; orders l t; before=$(size)\n"
		"attach -p $service; order m; (($(size) - before < 2048)); detach");

	EXPECT_EQ(2, count_of(messages, "1000 written, 0 lost")) TH_LOG("%s", messages);
}

#define LOCKING AS_NOBODY "prlimit --memlock=2097152 "

/* servant-mixed has the static library, and calls mlockall() in the shared libc. */
TEST(a_launched_program_can_still_lock_all_its_memory)
{
	const char *messages =
		shell_ok(SERVANT "cp $APPS/servant-mixed servant\n"
				 "markrec -e none -- " AS_NOBODY
				 "prlimit --memlock=8388608 ./servant 2>messages &\n"
				 "printf '%%s\\n' L m q >&$orders; wait $!; cat messages");

	EXPECT_CONTAINS(messages, "1000 written, 0 lost");
}

/* With nothing locked yet, only the failure of the first offer shows that the program locks. */
TEST(an_offer_leaves_a_program_most_of_its_locked_memory)
{
	const char *messages = shell_ok(
		SERVANT
		"serve " LOCKING "; order l; attach -p $service; order m\n"
		"until grep -q perfmark-arena /proc/$service/maps; do sleep 0.01; order m; done\n"
		"(($(awk '/VmLck/ { print $2 }' /proc/$service/status) <= 256)); detach\n"
		"attach -p $service; order m; detach");

	EXPECT_CONTAINS(messages, "its limit of locked memory was in the way");
	EXPECT_CONTAINS(messages, "1000 written, 0 lost");
}

TEST_HARNESS_MAIN
