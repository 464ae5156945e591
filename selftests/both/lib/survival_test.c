// SPDX-License-Identifier: GPL-2.0
/* The library in programs that do difficult things. */
#include <dirent.h>
#include <fcntl.h>
#include <perfmark.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>

#include "harness/scenario.h"
#include "harness/stream.h"
#include "harness/test.h"

static pthread_barrier_t together;

/* The count includes the descriptor of the directory itself. */
static int descriptors_open(void)
{
	DIR *directory = opendir("/proc/self/fd");
	int count = 0;

	while (readdir(directory))
		count++;
	closedir(directory);
	return count;
}

static void count_up(unsigned int number)
{
	pthread_barrier_wait(&together);
	for (int i = 0; i < 500; i++)
		REQUIRE(!perf_marker(i, "counting"));
}

SCENARIO(threads)
{
	const int before = descriptors_open();

	pthread_barrier_init(&together, NULL, 8);
	threads_run(8, count_up);
	REQUIRE(descriptors_open() <= before + sysconf(_SC_NPROCESSORS_CONF));
}

TEST(threads_that_all_make_the_first_call_keep_their_order)
{
	const struct stream stream = markers_of("$SELF threads");
	GHashTable *next = g_hash_table_new(NULL, NULL);

	EXPECT_EQ(4000, stream.count);
	entries_for_each(entry, stream) {
		void *tid = GINT_TO_POINTER(entry->tid);

		ASSERT_EQ(GPOINTER_TO_SIZE(g_hash_table_lookup(next, tid)), entry->value);
		g_hash_table_insert(next, tid, GSIZE_TO_POINTER(entry->value + 1));
	}
	EXPECT_EQ(8, g_hash_table_size(next));
}

static volatile sig_atomic_t handled;

static void mark_in_handler(int number)
{
	REQUIRE(!perf_marker_label("from", "handler"));
	handled++;
}

SCENARIO(signals)
{
	const struct itimerval often = { { 0, 500 }, { 0, 500 } };
	int marked = 0;

	signal(SIGALRM, mark_in_handler);
	setitimer(ITIMER_REAL, &often, NULL);
	while (handled < 100) {
		/* Bounded, so that a fast machine does not outrun its ring. */
		if (marked < 50000)
			REQUIRE(!perf_marker(marked++, "interrupted"));
		else
			pause();
	}
	signal(SIGALRM, SIG_IGN);
	perf_marker_gauge("handled", handled);
	perf_marker_gauge("marked", marked);
}

TEST(a_signal_handler_can_interrupt_a_marker_with_its_own)
{
	const struct stream stream = markers_of("$SELF signals");

	ASSERT_LT(100, stream.count);
	EXPECT_EQ(stream.entries[stream.count - 2].value,
		  stream_count(stream, "label", "4 from=handler"));
	EXPECT_EQ(stream.entries[stream.count - 1].value,
		  stream_count(stream, "mark", " interrupted"));
}

static void child_marks(void)
{
	REQUIRE(!perf_marker(getpid(), "child"));
}

static void *mark_briefly(void *unused)
{
	for (int i = 0; i < 2000; i++)
		REQUIRE(!perf_marker(getpid(), "thread"));
	return NULL;
}

SCENARIO(forks)
{
	pthread_t thread;

	child_join(child_start(child_marks));
	REQUIRE(!perf_marker(getpid(), "parent"));
	REQUIRE(!pthread_create(&thread, NULL, mark_briefly, NULL));
	for (int i = 0; i < 19; i++)
		child_join(child_start(child_marks));
	REQUIRE(!pthread_join(thread, NULL));
	REQUIRE(!perf_marker(getpid(), "parent"));
}

TEST(children_mark_under_their_own_pid)
{
	const struct stream stream = markers_of("$SELF forks");

	EXPECT_EQ(20, stream_count(stream, "mark", "child"));
	EXPECT_EQ(2, stream_count(stream, "mark", "parent"));
	EXPECT_EQ(2000, stream_count(stream, "mark", "thread"));
	entries_for_each(entry, stream)
		ASSERT_EQ(entry->value, entry->pid);
}

SCENARIO(execs)
{
	const int left = atoi(argument);

	REQUIRE(!perf_marker(left, "before exec"));
	if (left)
		execl(getenv("SELF"), "again", "execs", g_strdup_printf("%d", left - 1), NULL);
	else
		execlp("sh", "sh", "-c", "ls /proc/self/fd >descriptors", NULL);
	REQUIRE(false);
}

TEST(marking_goes_on_after_exec_and_no_descriptor_crosses_it)
{
	EXPECT_EQ(3, markers_of("$SELF execs 2").count);
	EXPECT_STREQ(shell_ok("sh -c 'ls /proc/self/fd'"), shell_ok("cat descriptors"));
}

static void close_all(void)
{
	REQUIRE(!close_range(3, ~0U, 0));
}

SCENARIO(closes)
{
	for (int i = 0; i < 10; i++) {
		errno = EXDEV;
		REQUIRE(!perf_marker(i, "reopened"));
		REQUIRE(errno == EXDEV);
		close_all();
	}
}

TEST(closing_every_descriptor_loses_nothing)
{
	EXPECT_EQ(10, markers_of("$SELF closes").count);
}

SCENARIO(reuses)
{
	struct stat mine, now;
	int file;

	REQUIRE(!perf_marker(1, "first"));
	close_all();
	file = open("victim", O_RDWR | O_CREAT, 0600);
	for (int fd = file + 1; fd < 100; fd++)
		REQUIRE(dup2(file, fd) == fd);

	pthread_barrier_init(&together, NULL, 4);
	threads_run(4, count_up);
	REQUIRE(!fstat(file, &mine) && mine.st_size == 0);
	for (int fd = file; fd < 100; fd++)
		REQUIRE(!fstat(fd, &now) && now.st_ino == mine.st_ino);
	/* Our 100, ".", "..", the directory, and at most one of the library's for each CPU. */
	REQUIRE(descriptors_open() <= 100 + 3 + sysconf(_SC_NPROCESSORS_CONF));
}

TEST(a_reused_descriptor_is_neither_written_nor_closed)
{
	EXPECT_EQ(2001, markers_of("$SELF reuses").count);
}

SCENARIO(redirects)
{
	close(STDIN_FILENO);
	REQUIRE(!perf_marker(1, "between close and open"));
	REQUIRE(open("/dev/null", O_RDONLY) == STDIN_FILENO);
	REQUIRE(open("/dev/null", O_RDONLY) == 3);
}

TEST(the_library_takes_no_low_descriptor)
{
	EXPECT_EQ(1, markers_of("$SELF redirects").count);
}

static void *mark_while_cancelled(void *result)
{
	pthread_cancel(pthread_self());
	*(int *)result = perf_marker(1, "with a cancellation pending");
	return NULL;
}

SCENARIO(cancelled)
{
	pthread_t thread;
	int result = 1;

	REQUIRE(!pthread_create(&thread, NULL, mark_while_cancelled, &result));
	REQUIRE(!pthread_join(thread, NULL));
	REQUIRE(result == 0);
}

TEST(a_call_is_no_cancellation_point)
{
	EXPECT_EQ(1, markers_of("$SELF cancelled").count);
}

static void __attribute__((constructor(101))) mark_before_main(void)
{
	if (getenv("MARK_OUTSIDE_MAIN"))
		perf_marker(1, "constructor");
}

static void __attribute__((destructor(101))) mark_after_main(void)
{
	if (getenv("MARK_OUTSIDE_MAIN"))
		perf_marker(2, "destructor");
}

SCENARIO(nothing)
{
}

TEST(constructors_and_destructors_can_mark)
{
	EXPECT_EQ(2, markers_of("env MARK_OUTSIDE_MAIN=1 $SELF nothing").count);
}

TEST(the_static_library_works)
{
	EXPECT_EQ(16, markers_of("$APPS/spinner-static 2").count);
}

TEST(the_library_can_come_and_go_with_a_plugin)
{
	EXPECT_EQ(3,
		  markers_of("$APPS/host $APPS/plugin.so $APPS/plugin.so $APPS/plugin.so").count);
}

TEST_HARNESS_MAIN
