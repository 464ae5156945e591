// SPDX-License-Identifier: GPL-2.0
/* -p and -t. */
#include <perfmark.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/prctl.h>

#include "harness/pages.h"
#include "harness/scenario.h"
#include "harness/test.h"

#define ATTACH "markrec --control fifo:ctl,ack "

DEFINE_TOUCH(touch_first)
DEFINE_TOUCH(touch_second)

static pthread_barrier_t turn;

static void *second_thread(void *unused)
{
	prctl(PR_SET_NAME, "second");
	g_file_set_contents("tid", g_strdup_printf("%d", gettid()), -1, NULL);
	for (;;) {
		pthread_barrier_wait(&turn);
		perf_marker(0, "second");
		touch_second();
		perf_marker(1, "second");
		pthread_barrier_wait(&turn);
	}
	return unused;
}

static void obey(char order)
{
	if (order == 'w') {
		perf_marker(0, "first");
		touch_first();
		pthread_barrier_wait(&turn);
		pthread_barrier_wait(&turn);
	} else if (order == 'g') {
		perf_marker(0, "go");
	} else if (order == 'h') {
		perf_marker(0, "halt");
	} else if (order == 's') {
		/* The kernel lets go of closed events a moment later. */
		while (perf_marker_enabled())
			usleep(1000);
	}
}

SCENARIO(service)
{
	pthread_t thread;

	pthread_barrier_init(&turn, NULL, 2);
	REQUIRE(!pthread_create(&thread, NULL, second_thread, NULL));
	orders_serve(obey);
}

#define SERVICE CONVERSATION "env -i $(env | grep ^LD_) $SELF service & service=$!; order w\n"

TEST(a_running_program_wakes_up_with_its_names_and_counts_and_then_sleeps_again)
{
	const char *text;
	struct stream stream;

	shell_ok(SERVICE ATTACH FAULTS
		 " --count page-faults:u -p $service &\n"
		 "tell ping; order w; tell mark from outside; kill -INT $!; wait $! || exit\n"
		 "order s; order q");
	text = shell_ok("markrec script | tee stream");
	EXPECT_EQ(1, touches_in(text, "touch_first"));
	EXPECT_EQ(1, touches_in(text, "touch_second"));

	stream = stream_parse(shell_ok("grep '] mark ' stream"));
	ASSERT_EQ(4, stream.count);
	EXPECT_STREQ("attach_test", stream.entries[0].comm);
	EXPECT_STREQ("second", stream.entries[1].comm);
	EXPECT_EQ(PAGES, (entry_count(&stream.entries[2], "page-faults:u") -
			  entry_count(&stream.entries[1], "page-faults:u")) /
				 10 * 10);
	EXPECT_STREQ("from outside\tpage-faults:u=not counted", stream.entries[3].text);
}

TEST(a_thread_is_recorded_alone_until_it_exits_and_its_markers_switch_sampling)
{
	const struct result result =
		shell(SERVICE ATTACH FAULTS
		      " --start-on go --stop-on halt -t $service &\n"
		      "synced() { order $1; tell ping; tell ping; }\n"
		      "tell ping; order w; synced g; order w; synced h; order w; order q; wait $!");
	const char *text = shell_ok("markrec script");

	EXPECT_STATUS(0, result);
	EXPECT_CONTAINS(result.err, "the target has exited");
	EXPECT_EQ(3, count_of(text, " first\n"));
	EXPECT_EQ(1, touches_in(text, "touch_first"));
	EXPECT_LACKS(text, "second");
}

#define LINES 3
#define MARKS 8

static atomic_uint generations[LINES];
static atomic_bool ending;
static pthread_barrier_t ended;

/* Each thread starts the next, so missing one thread would lose all its successors. */
static void *relay(void *data)
{
	const uintptr_t line = (uintptr_t)data;
	const unsigned int generation = generations[line]++;
	pthread_t next;

	pthread_detach(pthread_self());
	for (int i = 0; i < MARKS; i++) {
		perf_marker_printf("%lu %u", line, generation * MARKS + i);
		usleep(2000);
	}
	if (ending)
		pthread_barrier_wait(&ended);
	else
		REQUIRE(!pthread_create(&next, NULL, relay, data));
	return NULL;
}

static void obey_relay(char order)
{
	if (order == 'w') {
		for (int line = 0; line < LINES; line++)
			for (const unsigned int enough = generations[line] + 5;
			     generations[line] < enough;)
				usleep(1000);
	} else {
		ending = true;
		pthread_barrier_wait(&ended);
	}
}

SCENARIO(relays)
{
	pthread_t thread;

	pthread_barrier_init(&ended, NULL, LINES + 1);
	for (uintptr_t line = 0; line < LINES; line++)
		REQUIRE(!pthread_create(&thread, NULL, relay, (void *)line));
	orders_serve(obey_relay);
}

TEST(threads_created_during_the_attach_are_recorded_exactly_once)
{
	const char *log = shell_ok(CONVERSATION "$SELF relays & service=$!; order w\n" ATTACH
						"-e none -p $service 2>&1 &\n"
						"tell ping; order w; order q; wait $!");
	const struct stream stream = stream_read();
	unsigned int seen[LINES] = {}, last[LINES] = {}, line, number;

	EXPECT_EQ(stream.count, summary_parse(log).emitted);
	entries_for_each(entry, stream) {
		ASSERT_EQ(2, sscanf(entry->text, "%u %u", &line, &number));
		/* If markrec misses threads on a busy machine, it must say so, and double none. */
		ASSERT_TRUE(!seen[line] || number == last[line] + 1 ||
			    (number > last[line] && strstr(log, "some may be missing")))
		TH_LOG("%s", log);
		seen[line]++;
		last[line] = number;
	}
	EXPECT_TRUE(MIN(seen[0], MIN(seen[1], seen[2])) >= 4 * MARKS ||
		    strstr(log, "some may be missing"))
	TH_LOG("%s", log);
}

TEST_HARNESS_MAIN
