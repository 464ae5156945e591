// SPDX-License-Identifier: GPL-2.0
/* Attaching on real CPUs, where threads are created much faster than in a guest. */
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "harness/pages.h"
#include "harness/scenario.h"
#include "harness/test.h"

#define LINES 4
#define COUNTED 5
#define ATTACHES 15

DEFINE_TOUCH(touch_counted)

static atomic_int to_count[LINES];
static sem_t counted;

/* Each thread starts the next, so a missed or doubled thread shows in all its successors. */
static void *relay(void *data)
{
	atomic_int *left = data;
	pthread_t next;

	pthread_detach(pthread_self());
	if (*left) {
		--*left;
		touch_counted();
		sem_post(&counted);
	}
	usleep(300);
	REQUIRE(!pthread_create(&next, NULL, relay, data));
	return NULL;
}

static void obey(char order)
{
	for (int line = 0; line < LINES; line++)
		to_count[line] = COUNTED;
	for (int i = 0; i < LINES * COUNTED; i++)
		REQUIRE(!TEMP_FAILURE_RETRY(sem_wait(&counted)));
}

SCENARIO(relays)
{
	pthread_t thread;

	sem_init(&counted, 0, 0);
	for (int line = 0; line < LINES; line++)
		REQUIRE(!pthread_create(&thread, NULL, relay, &to_count[line]));
	orders_serve(obey);
}

TEST(every_line_of_short_lived_threads_is_sampled_exactly_once)
{
	int complete = 0;

	for (int i = 0; i < ATTACHES; i++) {
		const char *log =
			shell_ok(CONVERSATION "$SELF relays & service=$!; order w\n"
					      "$BUILD/bin/markrec " FAULTS
					      " -m 4M --control fifo:ctl,ack -p $service 2>&1 &\n"
					      "tell ping; order q; wait $!");
		const unsigned int touches =
			touches_in(shell_ok("markrec script"), "touch_counted");

		/* On a machine too busy to catch every thread, markrec must at least say so. */
		if (strstr(log, "some may be missing") && touches < LINES * COUNTED)
			continue;
		ASSERT_EQ(LINES * COUNTED, touches) TH_LOG("%s", log);
		complete++;
	}
	EXPECT_LT(0, complete);
}

TEST_HARNESS_MAIN
