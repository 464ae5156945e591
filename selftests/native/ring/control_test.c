// SPDX-License-Identifier: GPL-2.0
/* --control and -D. */
#include <perfmark.h>

#include "harness/pages.h"
#include "harness/scenario.h"
#include "harness/test.h"

#define CONTROLLED "markrec " FAULTS " --control fifo:ctl,ack"

DEFINE_TOUCH(touch_a)
DEFINE_TOUCH(touch_b)

static void obey(char order)
{
	perf_marker_begin("order", order);
	if (order == 'a')
		touch_a();
	else if (order == 'b')
		touch_b();
	else if (order == 's')
		cpu_burn(200);
	perf_marker_end("order");
}

SCENARIO(servant)
{
	orders_serve(obey);
}

/* One script drives perf and markrec. It reads each acknowledgement as five raw bytes. */
static const char script_for_perf[] = CONVERSATION
	"exec {ctl}<>ctl\n"
	"say() { printf \"$1\" >&$ctl; dd bs=5 count=${2-1} iflag=fullblock status=none <&$ack >>acks; }\n"
	"[ $WAY = fd ] && control=fd:$ctl,$ack || control=fifo:ctl,ack\n"
	"$RECORD -e page-faults,minor-faults -c 1 -D -1 --control $control -- $SELF servant 2>log &\n"
	"say 'ping\\n'; order a\n"
	"say 'enable\\n'; order b\n"
	"say 'disable\\n'; order a\n"
	"say 'enable minor-faults\\n'; order b\n"
	"say 'enable\\ndisable minor-faults\\nping\\n' 3; order b; order b\n"
	"say 'snapshot\\0evlist\\n' 2; say 'enable nonesuch\\n'\n"
	"say 'disable'; order a\n"
	"say 'stop\\n'; wait";

TEST(one_script_drives_perf_and_markrec_alike)
{
	static const char *const recorders[] = { "perf record --no-bpf-event -o perf.data",
						 "markrec" };

	for (int i = 0; i < 4; i++) {
		const char *log;

		TH_LOG("%s, by %s", recorders[i % 2], i / 2 ? "fd" : "fifo");
		shell_ok("RECORD='%s' WAY=%s; %s", recorders[i % 2], i / 2 ? "fd" : "fifo",
			 script_for_perf);
		shell_ok("for i in {1..12}; do printf 'ack\\n\\0'; done | cmp - acks");
		EXPECT_EQ(0, touches_in(shell_ok("perf script"), "touch_a"));
		EXPECT_EQ(3, touches_in(shell_ok("perf script | grep page-faults"), "touch_b"));
		EXPECT_EQ(2, touches_in(shell_ok("perf script | grep minor-faults"), "touch_b"));

		log = shell_ok("cat log");
		EXPECT_CONTAINS(log, "Events enabled\n");
		EXPECT_CONTAINS(log, "Event minor-faults disabled\n");
		EXPECT_CONTAINS(log, "\npage-faults\nminor-faults\n");
		EXPECT_CONTAINS(log, "'nonesuch'");
	}
}

TEST(disable_stops_the_clock_and_neither_markers_nor_switches)
{
	const char *log =
		shell_ok(CONVERSATION
			 "markrec -e cpu-clock --control fifo:ctl,ack -- $SELF servant 2>&1 &\n"
			 "tell disable; for i in 1 2 3 4 5; do order s; done; order q; wait $!");
	double seconds;

	ASSERT_EQ(1, sscanf(strstr(log, "it ran for") ?: "", "it ran for %lf", &seconds));
	EXPECT_TRUE(seconds < 0.3) TH_LOG("%f of 1 s", seconds);
	EXPECT_EQ(6, stream_count(stream_read(), "end", "order"));
	EXPECT_LE(2,
		  count_of(shell_ok("perf script --show-switch-events | sed -n '/end 0 order/,$p'"),
			   "SWITCH OUT"));
}

TEST(markers_are_switched_by_name_and_mark_adds_one)
{
	struct stream stream;

	shell_ok(CONVERSATION
		 "markrec -e none --control fifo:ctl,ack -- $SELF servant &\n"
		 "order a; tell disable perfmark:marker; order b; tell $'mark  two words\\e\\r'\n"
		 "tell enable perfmark:marker; order q; wait $!");
	stream = stream_read();
	ASSERT_EQ(5, stream.count);
	EXPECT_EQ('a', stream.entries[0].value);
	EXPECT_STREQ("two words\\x1b", stream.entries[2].text);
	EXPECT_STREQ("markrec", stream.entries[2].comm);
	EXPECT_EQ('q', stream.entries[3].value);
}

TEST(stop_is_acknowledged_when_the_file_is_complete_and_ends_the_command)
{
	const struct result result =
		shell(CONVERSATION CONTROLLED " -- $SELF servant &\n"
					      "order a; tell stop; markrec script; wait $!");

	EXPECT_STATUS(0, result);
	EXPECT_EQ(1, touches_in(result.out, "touch_a"));
}

TEST(writers_come_and_go_on_a_descriptor_that_only_reads)
{
	shell_ok(
		CONVERSATION
		"markrec " FAULTS " -D -1 --control fd:7,$ack -- $SELF servant 7<ctl &\n"
		"tell enable; order b; tell disable; order a; tell enable; order b; order q; wait $!");
	EXPECT_EQ(0, touches_in(shell_ok("markrec script"), "touch_a"));
	EXPECT_EQ(2, touches_in(shell_ok("markrec script"), "touch_b"));
}

TEST(nonsense_and_unread_acknowledgements_do_not_stop_it)
{
	const char *log = shell_ok(
		CONVERSATION CONTROLLED
		" -- $SELF servant 2>&1 &\n"
		"{ echo $'\\e[2J'; printf 'x%%.0s' {1..9000}; echo; printf 'ping\\n%%.0s' {1..20000}\n"
		"echo mark last; echo stop; } >script; cat script >ctl; wait $!");

	EXPECT_CONTAINS(log, "'\\x1b[2J' is not a command");
	EXPECT_CONTAINS(log, "longer than the limit");
	EXPECT_EQ(1, count_of(log, "nobody reads the acknowledgements"));
	EXPECT_EQ(1, stream_count(stream_read(), "mark", "last"));
}

SCENARIO(busy)
{
	cpu_burn(900);
}

TEST(a_delay_holds_the_samples_back_for_that_long)
{
	const uint64_t before = monotonic_ns();
	struct stream stream;

	shell_ok("markrec -e cpu-clock -D 300 -- $SELF busy");
	stream = stream_read();
	ASSERT_LT(10, stream.count);
	EXPECT_LT(before + 300000000, stream.entries[0].time);
}

TEST(a_duration_ends_the_command_too)
{
	const uint64_t before = monotonic_ns();

	shell_ok("markrec --duration 200ms -- sleep 1000");
	EXPECT_LT(before + 200000000, monotonic_ns());
	perf_read("evlist");
}

TEST_HARNESS_MAIN
