// SPDX-License-Identifier: GPL-2.0
/* --wakeups, with each kind of target. */
#include <perfmark.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "harness/pages.h"
#include "harness/require.h"
#include "harness/scenario.h"
#include "harness/stream.h"
#include "harness/test.h"
#include "perfdata/reader.h"

#define TURNS 5
#define CGROUP "/sys/fs/cgroup/wakeups"
#define RECORD "markrec -e page-faults -c 1M "

static int turns[2];
static pid_t sleeper;

static void await_sleep(pid_t tid)
{
	char *path = g_strdup_printf("/proc/%d/wchan", tid), *place = "";

	while (!strstr(place, "pipe_read"))
		REQUIRE(g_file_get_contents(path, &place, NULL, NULL));
}

static void play(unsigned int number)
{
	char byte = 0;

	prctl(PR_SET_NAME, number ? "waker" : "sleeper");
	if (!number)
		g_atomic_int_set(&sleeper, gettid());
	for (int i = 0; i < TURNS && !number; i++)
		REQUIRE(read(turns[0], &byte, 1) == 1);
	while (!g_atomic_int_get(&sleeper))
		usleep(1000);
	for (int i = 0; i < TURNS && number; i++) {
		await_sleep(sleeper);
		REQUIRE(write(turns[1], &byte, 1) == 1);
	}
}

static void obey(char order)
{
	sleeper = 0;
	REQUIRE(!pipe(turns));
	perf_marker(order, "turns");
	threads_run(2, play);
}

SCENARIO(turns)
{
	obey(0);
}

SCENARIO(service)
{
	orders_serve(obey);
}

/* Counts the wake-ups in the text of markrec script. */
static unsigned int wakeups_in(const char *text, const char *waker, const char *wakee)
{
	char *pattern = g_strdup_printf("^ *\\S+ %s .*sched_waking .*\tcomm=%s ", waker, wakee);
	unsigned int count = 0;

	lines_for_each(line, text)
		count += g_regex_match_simple(pattern, *line, 0, 0);
	return count;
}

static bool has_turns(void)
{
	return wakeups_in(shell_ok("markrec script"), "waker", "sleeper") >= TURNS;
}

static const struct header *header_read(void)
{
	struct infile file;

	REQUIRE(!infile_open(&file, "perf.data"));
	return file.header;
}

static bool has_kernel_frames(void)
{
	const uint64_t kernel = PERF_CONTEXT_KERNEL;
	struct reader *reader;
	struct record record;
	struct wakeup wakeup;
	struct infile file;

	REQUIRE(!infile_open(&file, "perf.data"));
	for (reader = reader_new(&file); reader_next(reader, &record) > 0;)
		if (record_wakeup(&record, &wakeup))
			return record.stack_size > 2 &&
			       !memcmp(record.stack, &kernel, sizeof(kernel));
	return false;
}

TEST(own_is_the_default_and_has_only_kernel_frames)
{
	const char *text = shell_ok("markrec --call-graph dwarf -- $SELF turns 2>&1");
	const struct header *header = header_read();
	const struct event *last = header_event(header, header->events->len - 1);

	EXPECT_TRUE(g_regex_match_simple("wake-ups: [1-9]\\d* written, 0 lost", text, 0, 0));
	EXPECT_TRUE(has_turns());
	EXPECT_FALSE(header->sees_all_wakeups);
	EXPECT_TRUE(last->is_wakeup && last->attr.exclude_callchain_user);
	EXPECT_EQ(PERF_SAMPLE_CALLCHAIN,
		  last->attr.sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER));
	EXPECT_TRUE(g_str_has_prefix(perf_read("evlist"), "c"));
	EXPECT_CONTAINS(perf_read("script -G"), "comm=sleeper");
}

TEST(all_adds_strangers_by_name_and_no_bystanders)
{
	const char *text;

	shell_ok("mkfifo in idle; cp /bin/bash stranger; cp /bin/bash bystander\n"
		 "doze() { ./bystander -c 'read -t 0.01 <>idle || :'; }\n" RECORD
		 "--wakeups=all -o - -- bash -c 'echo $$ >pid; exec head -1 <>in' >perf.data &\n"
		 "await pid; until grep -q pipe_read /proc/$(cat pid)/wchan; do doze; done\n"
		 "doze; ./stranger -c \"echo >in; while [ -e /proc/$(cat pid) ]; do :; done\"\n"
		 "wait $!");
	text = shell_ok("markrec script");
	EXPECT_LE(1, wakeups_in(text, "stranger", "head"));
	EXPECT_LACKS(text, "comm=bystander");
	EXPECT_TRUE(header_read()->sees_all_wakeups);
}

TEST(a_running_target_has_them_even_behind_a_closed_gate)
{
	static const char *const targets[] = { "-p $service", "-G wakeups --wakeups=all", "-a" };

	for (size_t i = 0; i < G_N_ELEMENTS(targets); i++) {
		shell_ok("rm -f *; mkdir -p " CGROUP "\n" CONVERSATION
			 "$SELF service & service=$!; echo $service >" CGROUP "/cgroup.procs\n"
			 "order a; " RECORD "%s -D -1 --control fifo:ctl,ack &\n"
			 "tell ping; order b; tell stop; order q; wait $!",
			 targets[i]);
		EXPECT_TRUE(has_turns());
		EXPECT_EQ(i > 0, header_read()->sees_all_wakeups);
	}
}

TEST(the_users_own_event_is_not_doubled)
{
	shell_ok("markrec -e sched:sched_waking -- $SELF turns");
	EXPECT_TRUE(has_turns());
	EXPECT_EQ(2, header_read()->events->len);
	EXPECT_TRUE(has_kernel_frames());
}

TEST(without_stacks_stock_perf_still_prints_a_line_for_each_record)
{
	shell_ok("markrec -e page-faults:u -c 1M -- $SELF turns");
	EXPECT_TRUE(has_kernel_frames());
	EXPECT_LACKS(shell_ok("markrec script | grep sched_waking"), "([unknown])");
	EXPECT_CONTAINS(perf_read("script"), "mark 0 turns\n");
	EXPECT_EQ(count_of(shell_ok("markrec script"), "\n"), count_of(perf_read("script"), "\n"));
}

TEST(stock_perf_sees_all_only_without_a_target)
{
	shell_ok(
		"perf record -o perf.data -BN --synth=no --no-bpf-event -ae sched:sched_waking true");
	EXPECT_EQ(count_of(shell_ok("perf report --header-only"), " -ae ") > 0,
		  header_read()->sees_all_wakeups);
	shell_ok(
		"perf record -o perf.data -BN --synth=no --no-bpf-event -gC0 -e sched:sched_waking true");
	EXPECT_FALSE(header_read()->sees_all_wakeups);
}

TEST(they_are_left_out_silently_unless_they_were_asked_for)
{
	static const struct {
		const char *prefix;
		const char *why;
	} obstacles[] = {
		{ "unshare -pf --mount-proc", "pid namespace" },
		{ "unshare -m sh -c 'umount -l /sys/kernel/tracing /sys/kernel/debug; \"$@\"' -",
		  "mount -t tracefs" },
		{ AS_NOBODY, "sudo markrec" },
	};

	EXPECT_LACKS(shell_ok("chmod 777 .; markrec -e none -- true 2>&1"), "wake-ups");
	EXPECT_LACKS(shell_ok(RECORD "--wakeups=none -- true 2>&1"), "wake-ups");
	for (size_t i = 0; i < G_N_ELEMENTS(obstacles); i++) {
		const char *prefix = obstacles[i].prefix;
		const struct result asked = shell("%s " RECORD "--wakeups=own -- true", prefix);

		EXPECT_EQ(125, asked.status);
		EXPECT_CONTAINS(asked.err, obstacles[i].why);
		EXPECT_LACKS(shell_ok("%s " RECORD "-o %zu.data -- true 2>&1", prefix, i),
			     "wake-ups");
	}
}

TEST_HARNESS_MAIN
