// SPDX-License-Identifier: GPL-2.0
/* --span on functions: where each instance begins and ends, and what it is labelled with. */
#include "harness/outline.h"
#include "harness/test.h"

TEST(each_shape_of_function_ends_at_its_own_return)
{
	shell_ok(
		RECORD_PROBES
		"--span recurse --span branch,ret=ret:s32 --span first --span last --span count_down --span library_entry" PROBED_APP
		"shapes");
	EXPECT_STREQ(
		"recurse( in recurse( in out ) out ) branch( ret=7 ) branch( warm ret=-1 ) branch( cold colder ret=2 ) first( first middle last( last ) ) last( last ) count_down( ) library_entry( library )",
		outline_read());
	EXPECT_STREQ("ok ok", column_of("recurse", "status"));
	EXPECT_CONTAINS(perf_read("script"), "begin 0 library_entry\n");
}

TEST(a_call_that_is_left_unseen_is_flagged)
{
	const char *messages = shell_ok(
		RECORD_PROBES "--span leave --span dispatch --span first --span sink" PROBED_APP
			      "exits 2>&1");

	EXPECT_STREQ(
		"leave( leave )unended leave( leave ) dispatch( dispatch )unended last dispatch( dispatch ) first( first )unended last first( first middle last ) sink( in sink( in sink( in out )unended ) out ) sink( in out )",
		outline_read());
	EXPECT_STREQ("unended ok", column_of("first", "status"));
	EXPECT_CONTAINS(messages, "getppid");
	EXPECT_CONTAINS(perf_read("script"), "end 0 leave [unended]\n");
}

TEST(a_later_call_of_a_tail_callee_ends_no_call_that_was_left)
{
	shell_ok(RECORD_PROBES "--span relay" PROBED_APP "handlers");
	EXPECT_STREQ(
		"relay( relay first )unended first middle last relay( relay first middle last )",
		outline_read());
}

TEST(an_indirect_jump_that_leaves_is_noticed_from_lower_in_the_stack)
{
	shell_ok(RECORD_PROBES "--span dispatch --span hop" PROBED_APP "jumps");
	EXPECT_STREQ("dispatch( dispatch )unended hop( ) hopped done", outline_read());
}

TEST(a_cxx_program_survives_its_exceptions)
{
	shell_ok(RECORD_PROBES "--span 'shop::*' --span catch_thrown" PROBED_APP "exceptions");
	EXPECT_STREQ(
		"catch_thrown( shop::order( shop::pay( pay ) paid ) ) catch_thrown( shop::order( shop::pay( pay caught )unended )unended ) catch_thrown( shop::order( shop::pay( pay ) paid ) )",
		outline_read());
}

TEST(the_programs_own_end_takes_no_other_calls_place)
{
	shell_ok(RECORD_PROBES "--span wrap,value=arg0:u32" PROBED_APP "mixed");
	EXPECT_STREQ("0 1 2", column_of("wrap", "value"));
	EXPECT_STREQ("unended ok ok", column_of("wrap", "status"));
	EXPECT_STREQ("ok", column_of("own", "status"));
}

TEST(arguments_become_labels)
{
	shell_ok(
		RECORD_PROBES
		"--span 'call=serve, text=arg0:str, number=arg1:s32, ninth=arg8:s64,result=ret:s64'" PROBED_APP
		"arguments");
	EXPECT_STREQ(
		g_strconcat(
			"call( text=edge number=-5 ninth=9 result=-9 ) call( text=(null) number=6 ninth=-9 result=9 ) call( text=",
			g_strnfill(512, 'x'), "truncated number=7 ninth=0 result=0 )", NULL),
		outline_read());
}

TEST(a_fiber_that_changes_threads_gives_no_wrong_instance)
{
	shell_ok(RECORD_PROBES "--span suspend" PROBED_APP "migration");
	EXPECT_STREQ("open unended", column_of("suspend", "status"));
}

TEST_HARNESS_MAIN
