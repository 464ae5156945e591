// SPDX-License-Identifier: GPL-2.0
/* markrec's command line, as far as it goes without recording. */
#include "cmd/parse.h"
#include "harness/shell.h"
#include "harness/test.h"

static size_t size_of(const char *text)
{
	size_t size;

	return option_size("-m", text, 4096, 1 << 30, &size) ? 0 : size;
}

static uint64_t count_in(const char *text)
{
	uint64_t count;

	return option_count("-c", text, INT64_MAX, &count) ? 0 : count;
}

TEST(sizes_are_read_as_people_type_them)
{
	EXPECT_EQ(8 * 4096, size_of("8"));
	EXPECT_EQ(100, size_of("100B"));
	EXPECT_EQ(512 << 10, size_of("512k"));
	EXPECT_EQ(16 << 20, size_of(" 16 MiB\r"));
	EXPECT_EQ(1 << 30, size_of("1GB"));
	EXPECT_EQ(3 << 19, size_of("1.5M"));
	EXPECT_EQ(1 << 29, size_of(".5 Gi"));
	EXPECT_EQ(0, size_of("1.5") | size_of("1.5B") | size_of("1,5M") | size_of("1.1G"));
	EXPECT_EQ(0, size_of("2G") | size_of("0") | size_of("-1") | size_of("0.0M") |
			     size_of("1Mx") | size_of("") | size_of("99999999999999999999G"));
}

TEST(counts_are_read_as_people_type_them)
{
	EXPECT_EQ(999, count_in("0999"));
	EXPECT_EQ(4096, count_in("0x1000"));
	EXPECT_EQ(10000, count_in("10k"));
	EXPECT_EQ(2500000, count_in("2.5M"));
	EXPECT_EQ(0, count_in("1.5") | count_in("1.0005k"));
	EXPECT_EQ(0, count_in("1,000") | count_in("1e6") | count_in("0") | count_in("-5") |
			     count_in("9223372036854775808"));
}

static int64_t ns_in(const char *text, uint64_t unit)
{
	uint64_t ns;

	return option_duration("--duration", text, unit, &ns) ? -1 : (int64_t)ns;
}

TEST(times_are_read_as_people_type_them)
{
	static const char *const wrong[] = {
		"",	"5",	"ms",	     ".s",	    "1.2.3s", "-1s",
		"1e3s", "1,5s", "5 parsecs", "9999999999h", "1h30",   "1 2s",
	};

	EXPECT_EQ(7, ns_in("7ns", 0));
	EXPECT_EQ(250000, ns_in("250\u00b5s", 0));
	EXPECT_EQ(1100000, ns_in(" 1.1 MS\r", 0));
	EXPECT_EQ(500000000, ns_in(".5s", 0));
	EXPECT_EQ(120000000000, ns_in("2min", 0));
	EXPECT_EQ(3600000000000, ns_in("1H", 0));
	EXPECT_EQ(86400000000000, ns_in("1d", 0));
	EXPECT_EQ(500000000, ns_in("500 milliseconds", 0));
	EXPECT_EQ(5430000000000, ns_in("1h30m 30 s", 0));
	EXPECT_EQ(3000, ns_in("3", 1000));
	EXPECT_EQ(0, ns_in("0us", 0));
	for (int i = 0; i < ARRAY_SIZE(wrong); i++) {
		const int64_t ns = ns_in(wrong[i], 0);

		EXPECT_EQ(-1, ns) TH_LOG("%s", wrong[i]);
	}
}

TEST(a_mistake_is_named_and_runs_nothing)
{
	static const struct {
		const char *words;
		int status;
		const char *message;
	} mistakes[] = {
		{ "", 2, "Usage:" },
		{ "touch ran", 2, "try: markrec -- touch" },
		{ "-g touch ran", 125, "must follow --" },
		{ "--", 125, "no command" },
		{ "record -F", 125, "-F needs a value" },
		{ "-gZ -- touch ran", 125, "no option -Z" },
		{ "-F fast -- touch ran", 125, "not 'fast'" },
		{ "-F 9 -c 9 -- touch ran", 125, "give one" },
		{ "--call-graph lbr -- touch ran", 125, "fp or dwarf" },
		{ "--call-graph dwarf,64K -- touch ran", 125, "at most 65528" },
		{ "--transport=usb -- touch ran", 125, "auto, kernel or ring" },
		{ "-m 64G -- touch ran", 125, "limit of 1024 MiB" },
		{ "-e $'\\e[2J' -- touch ran", 125, "unknown event '\\x1b[2J'" },
		{ "-p 1 -a", 125, "-a cannot be used with -p" },
		{ "-t 1 -p 1", 125, "-p cannot be used with -t" },
		{ "-G web -p 1", 125, "a cgroup's events exist only for each CPU" },
		{ "-G web,db", 125, "one cgroup" },
		{ "-G no/such/group", 125, "no cgroup 'no/such/group'" },
		{ "-p nginx", 125, "pidof" },
		{ "-p ''", 125, "needs ids" },
		{ "-p '1 2147483647' -- touch ran", 125, "no process 2147483647" },
		{ "-C 3-1", 125, "not '3-1'" },
		{ "-C '0, 60000'", 125, "CPU 60000 is offline" },
		{ "-a --count cycles", 125, "--count cannot be used with -a" },
		{ "--wakeups=some -- true", 125, "--wakeups is own, all or none, not 'some'" },
		{ "--wakeups=all --no-switch-events -- true", 125, "--wakeups needs the waits" },
		{ "-p 1 --wait-all", 125, "--wait-all cannot be used with -p" },
		{ "-p 1 --only-in x", 125, "--only-in cannot be used with -p" },
		{ "-e none --start-on x -- touch ran", 125, "takes no samples" },
		{ "--stop-on '' -- touch ran", 125, "needs a marker's text" },
		{ "--duration 0 -- touch ran", 125, "above 0" },
		{ "-D 10-20 -- touch ran", 125, "not '10-20'" },
		{ "--control ctl -- touch ran", 125, "fifo:CTL[,ACK]" },
		{ "--control fifo:ctl -- touch ran", 125, "mkfifo" },
		{ "--control fd:77 -- touch ran", 125, "77 is not open for reading" },
		{ "mark", 2, "needs a text" },
		{ "mark --begin --end x", 2, "either" },
		{ "mark --value 1.5 x", 2, "not '1.5'" },
		{ "script perf.data", 2, "try: markrec script -i perf.data" },
		{ "script", 1, "perf.data: No such file" },
	};

	for (int i = 0; i < ARRAY_SIZE(mistakes); i++) {
		const struct result result = shell("markrec %s", mistakes[i].words);

		EXPECT_STATUS(mistakes[i].status, result);
		EXPECT_CONTAINS(result.err, mistakes[i].message);
	}
	EXPECT_STREQ("", shell_ok("ls"));
}

TEST(without_a_recording_mark_does_nothing)
{
	EXPECT_STREQ("", shell_ok("markrec mark nobody listens 2>&1"));
}

TEST(help_goes_to_standard_output)
{
	EXPECT_CONTAINS(shell_ok("markrec --help"), "script");
	EXPECT_CONTAINS(shell_ok("markrec record --help"), "--mmap-pages");
	EXPECT_CONTAINS(shell_ok("markrec script -h"), "--input");
	EXPECT_CONTAINS(shell_ok("markrec --version"), "markrec " MARKREC_VERSION);
}

TEST_HARNESS_MAIN
