// SPDX-License-Identifier: GPL-2.0
/* Every hit of a probe is recorded or counted as lost, with each kind of target and of output. */
#include "harness/csv.h"
#include "harness/outline.h"
#include "harness/test.h"

#define CGROUP "/sys/fs/cgroup/probes"

/* "calls N" returns once each of two services, one of which is the other's child, has made N. */
#define SERVICES                                                                                     \
	"rm -f *; mkfifo in1 in2 out ctl ack\n"                                                      \
	"exec {in1}<>in1 {in2}<>in2 {out}<>out {ack}<>ack\n"                                         \
	"calls() { echo $1 >&$in1; read -u $out; echo $1 >&$in2; read -u $out; }\n"                  \
	"tell() { echo $1 >ctl; read -u $ack -d '' word; }\n"                                        \
	"($APPS/probed service <in2 >out & echo $! >child; exec $APPS/probed service <in1 >out) &\n" \
	"service=$!; calls 1\n"

static unsigned int ticks_recorded(void)
{
	const struct stream stream = stream_read();
	const unsigned int begins = stream_count(stream, "begin", "tick");

	REQUIRE(begins == stream_count(stream, "end", "tick"));
	return begins;
}

TEST(forked_workers_that_come_and_go_lose_no_hit)
{
	const char *messages = shell_ok(
		RECORD_PROBES
		"--span tick@$APPS/probed -- sh -c '$APPS/probed workers 5; exec $APPS/probed ticks 3' 2>&1");

	EXPECT_EQ(20 * (1 + 2 + 3 + 4 + 5 + 6 + 7 + 8) + 5 + 3, ticks_recorded());
	EXPECT_EQ(0, summary_parse(messages).lost);
	EXPECT_CONTAINS(messages, "the cost of the uprobes");
}

TEST(a_long_span_gets_no_warning_of_the_cost)
{
	EXPECT_LACKS(shell_ok(RECORD_PROBES "--span nap" PROBED_APP "naps 1 2>&1"), "the cost of");
	EXPECT_STREQ("ok", column_of("nap", "status"));
}

TEST(each_running_target_gives_its_own_hits_and_no_others)
{
	static const struct {
		const char *target;
		unsigned int ticks;
	} cases[] = {
		{ "-p $service", 10 }, { "-p $service --children", 20 },     { "-t $service", 10 },
		{ "-G probes", 10 },   { "-a --mark malloc@libc.so.6", 20 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		const char *messages = shell_ok(
			SERVICES
			"mkdir -p " CGROUP "; cat child >" CGROUP "/cgroup.procs\n" RECORD_PROBES
			"--span tick --span service %s --control fifo:ctl,ack 2>&1 &\n"
			"tell ping; calls 10; tell stop; wait $!; kill $service $(cat child)",
			cases[i].target);

		EXPECT_EQ(cases[i].ticks, ticks_recorded());
		EXPECT_EQ(i == 0, !!strstr(messages, "try: --children"));
		EXPECT_CONTAINS(messages, "--span 'service' was never hit");
	}
}

TEST(tasks_outside_the_pid_namespace_are_counted_and_left_out)
{
	const char *messages = shell_ok(
		SERVICES
		"mkfifo ctl.end; unshare -pf --mount-proc " RECORD_PROBES
		"-a --span tick@$APPS/probed --control fifo:ctl,ack -- sh -c '$APPS/probed ticks 3; cat ctl.end' 2>&1 &\n"
		"tell ping; calls 10; : >ctl.end; wait $!; kill $service $(cat child)");

	EXPECT_EQ(3, ticks_recorded());
	EXPECT_CONTAINS(messages, "40 hits of probes were left out");
}

TEST(a_call_from_before_the_attach_is_early)
{
	shell_ok(SERVICES RECORD_PROBES "--span service -p $service --control fifo:ctl,ack &\n"
					"tell ping; echo -1 >&$in1; wait $!; kill $(cat child)");
	EXPECT_STREQ("early", column_of("service", "status"));
}

TEST(a_span_across_a_pause_of_the_markers_is_damaged)
{
	shell_ok(SERVICES RECORD_PROBES
		 "--span turn=tick..tick -p $service --control fifo:ctl,ack &\n"
		 "tell ping; calls 2; tell 'disable perfmark:marker'; calls 5\n"
		 "tell 'enable perfmark:marker'; calls 2; tell stop; wait $!\n"
		 "kill $service $(cat child)");
	EXPECT_STREQ("early ok damaged ok open", column_of("turn", "status"));
}

TEST(a_lost_hit_is_counted_and_spoils_no_other_instance)
{
	const char *messages =
		shell_ok(RECORD_PROBES
			 "--ring-size 16K --span numbered,value=arg0,last=end.latest" PROBED_APP
			 "flood 8000 2>&1");
	const GPtrArray *instances = instances_of("perf.data", "numbered");
	const struct stream stream = stream_read();
	unsigned int complete = 0;

	for (unsigned int i = 0; i < instances->len; i++) {
		GHashTable *instance = instances->pdata[i];

		if (strcmp(instance_text(instance, "status"), "ok") != 0)
			continue;
		complete++;
		ASSERT_EQ(instance_number(instance, "value"), instance_number(instance, "last"));
	}
	EXPECT_LT(0, complete);
	EXPECT_LT(0, summary_parse(messages).lost);
	EXPECT_EQ(2 * 8000, stream_count(stream, "begin", "") + stream_count(stream, "end", "") -
				    stream_count(stream, "end", "unended") +
				    summary_parse(messages).lost);
}

TEST(calls_that_are_too_deep_for_a_report_are_counted)
{
	EXPECT_CONTAINS(shell_ok(RECORD_PROBES "--ring-size 16M --span recurse" PROBED_APP
					       "deep 5009 2>&1"),
			"10 calls were left out");
	EXPECT_CONTAINS(shell_ok("markrec report --format csv | head -2"), "recurse");
}

TEST(keep_slow_flight_and_gates_take_them_as_markers)
{
	shell_ok(
		"markrec -e cpu-clock:u --span nap,value=arg0 --keep-slow nap=500ms --keep-normal 0.001%%" PROBED_APP
		"naps 9");
	EXPECT_STREQ("600", column_of("nap", "value"));

	EXPECT_LACKS(
		shell_ok(
			"markrec -e cpu-clock:u --span nap --mark tick --start-on tick --flight 1M --snapshot-on tick --snapshot-max 1" PROBED_APP
			"naps 3 2>&1"),
		"no marker matched");
	EXPECT_CONTAINS(shell_ok("markrec script -i perf.data.[0-9]*"), "tick");
}

TEST_HARNESS_MAIN
