// SPDX-License-Identifier: GPL-2.0
/* markrec mark. */
#include "harness/pages.h"
#include "harness/scenario.h"
#include "harness/stream.h"
#include "harness/test.h"

/* The shell execs its last command without a fork, and the namespace hides the real pid. */
TEST(a_shells_markers_are_the_shells)
{
	const struct stream stream = markers_of(
		"bash -c 'markrec mark --begin --value $$ build; markrec mark two words\n"
		"unshare --pid --fork bash -c \"markrec mark --value \\$\\$ inner; :\"\n"
		"exec markrec mark build --end'");
	const struct entry *entries = stream.entries;

	ASSERT_EQ(4, stream.count);
	EXPECT_STREQ("begin", entries[0].what);
	EXPECT_STREQ("bash", entries[0].comm);
	EXPECT_EQ(entries[0].value, entries[0].pid);
	EXPECT_EQ(entries[0].value, entries[0].tid);
	EXPECT_STREQ("two words", entries[1].text);
	EXPECT_EQ(entries[0].tid, entries[1].tid);
	EXPECT_STREQ("bash", entries[2].comm);
	EXPECT_EQ(1, entries[2].value);
	EXPECT_LT(entries[0].tid, entries[2].tid);
	EXPECT_STREQ("end", entries[3].what);
	EXPECT_EQ(entries[0].tid, entries[3].tid);
}

DEFINE_TOUCH(touch_inside)
DEFINE_TOUCH(touch_outside)

static void touch_on_a_thread(unsigned int number)
{
	touch_inside();
}

SCENARIO(touches)
{
	if (argument)
		threads_run(2, touch_on_a_thread);
	else
		touch_outside();
}

TEST(a_shells_span_has_the_samples_of_its_descendants)
{
	const char *text = shell_ok(
		"echo '$SELF touches inside; $SELF touches inside | cat' >make\n"
		"markrec " FAULTS
		" -- bash -c '$SELF touches; markrec mark --begin build; sh make; markrec mark --end build'\n"
		"markrec script --span build");

	EXPECT_EQ(4, touches_in(text, "touch_inside"));
	EXPECT_EQ(0, touches_in(text, "touch_outside"));
	EXPECT_CONTAINS(shell_ok("markrec report --instances --format=csv"), ",ok,0,span,");
	EXPECT_CONTAINS(shell_ok("markrec report --span build"), "touch_inside");
}

TEST_HARNESS_MAIN
