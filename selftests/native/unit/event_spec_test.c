// SPDX-License-Identifier: GPL-2.0
/* The syntax of events, checked against stock perf's reading of it. */
#include "base/array.h"
#include "events/parse.h"
#include "base/diagnostic.h"
#include "harness/shell.h"
#include "harness/test.h"

static void make_sysfs(void)
{
	shell_ok(
		"mkdir -p sys/bus/event_source/devices/core/{format,events}; cd sys/bus/*/*/core\n"
		"echo 77 >type; echo config:0-7,32-35 >format/event; echo config:8-15 >format/umask\n"
		"echo config:23 >format/inv; echo config1:0-15 >format/ldlat\n"
		"echo event=0xcd,umask=1,ldlat=3 >events/mem-loads");
	setenv("SYSFS_PATH", g_canonicalize_filename("sys", NULL), 1);
}

static struct event_spec *parse(const char *text)
{
	GArray *specs = event_specs_new();

	REQUIRE(!event_specs_parse(specs, text) && specs->len == 1);
	return array_at(struct event_spec, specs, 0);
}

/* "perf stat -vv" prints the attr's nonzero fields before it tries to open the event. */
static uint64_t perfs_field(const char *dump, const char *name)
{
	const char *line = g_strstr_len(dump, strstr(dump, "sys_perf_event_open") - dump, name);

	return line ? strtoull(line + strlen(name), NULL, 0) : 0;
}

TEST(names_and_terms_mean_what_they_mean_to_perf)
{
	static const char events[] =
		"cycles cpu-cycles instructions cache-references cache-misses branches branch-misses\n"
		"branch-instructions bus-cycles stalled-cycles-frontend idle-cycles-backend ref-cycles\n"
		"cpu-clock task-clock page-faults faults minor-faults major-faults cs context-switches\n"
		"migrations cpu-migrations alignment-faults emulation-faults cgroup-switches\n"
		"L1-dcache-loads L1-dcache-load-misses L1-dcache-stores L1-dcache-prefetch-misses\n"
		"L1-icache-misses l1d-read-access LLC-store-misses LLC-loads dTLB-load-misses iTLB-loads\n"
		"branch-loads branch-load-misses node-stores r1a8 rdeadbeef cycles:u cycles:k r3c:uk\n"
		"core/event=0x3c/ core/event=0x1c2,umask=3,inv/u core/mem-loads/k core/config=0x1234/";

	make_sysfs();
	for (char **event = g_strsplit_set(events, "\n ", 0); *event; event++) {
		const struct perf_event_attr *attr = &parse(*event)->attr;
		const char *dump =
			strstr(shell("perf stat -vv -e %s true", *event).err, "perf_event_attr:");

		ASSERT_NE(NULL, dump) TH_LOG("%s", *event);
		EXPECT_EQ(perfs_field(dump, " type "), attr->type) TH_LOG("%s", *event);
		EXPECT_EQ(perfs_field(dump, " config "), attr->config) TH_LOG("%s", *event);
		EXPECT_EQ(perfs_field(dump, " config1 } "), attr->config1) TH_LOG("%s", *event);
		EXPECT_EQ(perfs_field(dump, " exclude_user "), (int)attr->exclude_user)
		TH_LOG("%s", *event);
		EXPECT_EQ(perfs_field(dump, " exclude_kernel "), (int)attr->exclude_kernel)
		TH_LOG("%s", *event);
	}
}

TEST(case_spaces_and_stray_commas_change_nothing)
{
	make_sysfs();
	EXPECT_EQ(PERF_COUNT_HW_INSTRUCTIONS, parse(" Instructions,\r\n")->attr.config);
	EXPECT_EQ(0x23c, parse("core/ event = 0X3C, umask=2, /")->attr.config);
	EXPECT_EQ(9, parse("core/MEM-LOADS,ldlat=9/")->attr.config1);
}

/* The codes are those of Intel's manual for Skylake. */
TEST(vendors_names_are_looked_up_and_listed)
{
	const struct event_spec *misses;

	setenv("LIBPFM_FORCE_PMU", "skl", 1);
	misses = parse("skl::MEM_LOAD_RETIRED:L1_MISS:up");
	EXPECT_EQ(PERF_TYPE_RAW, misses->attr.type);
	EXPECT_EQ(0x08d1, misses->attr.config & 0xffff);
	EXPECT_TRUE(misses->attr.exclude_kernel && misses->attr.precise_ip == 1);
	EXPECT_EQ(0x00c0, parse("inst_retired.any_p")->attr.config & 0xffff);
	EXPECT_GT(0, event_specs_parse(event_specs_new(), "INST_RETIRED:NONESUCH"));
	EXPECT_CONTAINS(shell_ok("markrec list vendor l1_miss"), "skl::MEM_LOAD_RETIRED:L1_MISS ");
}

TEST(a_mistake_is_named)
{
	static const char *const mistakes[][2] = {
		{ "", "needs an event" },
		{ "cycles-", "unknown event 'cycles-'" },
		{ "L1-dcache-misses-loads", "unknown event" },
		{ "r12345678123456789", "unknown event" },
		{ ":u", "unknown event" },
		{ "sched:sched_switch", "tracefs, which is not mounted" },
		{ "cycles:x", "modifiers 'x'" },
		{ "{cycles,instructions}", "groups" },
		{ "core/event=1", "two slashes" },
		{ "core/evnet=1/", "no term or event 'evnet'" },
		{ "core/event=0x1000/", "does not fit its 12 bits" },
		{ "core/event=-1/", "needs a number" },
		{ "core/period=0/", "positive" },
		{ "uncore/event=1/", "no PMU 'uncore'" },
	};

	make_sysfs();
	for (int i = 0; i < ARRAY_SIZE(mistakes); i++) {
		ASSERT_GT(0, event_specs_parse(event_specs_new(), mistakes[i][0]))
		TH_LOG("%s", mistakes[i][0]);
		const char *message = diagnostic_take()->text;

		EXPECT_CONTAINS(message, mistakes[i][1]);
		while (diagnostic_take())
			continue;
	}
}

TEST_HARNESS_MAIN
