// SPDX-License-Identifier: GPL-2.0
/* --span and --mark on USDT probes and tracepoints. */
#include "harness/outline.h"
#include "harness/test.h"

TEST(usdt_probes_behind_semaphores_give_spans_and_labels)
{
	shell_ok(
		RECORD_PROBES
		"--span usdt:probed:query__start..query__done,sql=arg0:str,rows=arg1,left=end.arg0,now=current_query:str" PROBED_APP
		"usdt");
	EXPECT_STREQ(
		"query( sql=select rows=3 now=select left=-3 ) query( sql=error rows=-1 now=error query( sql=outer rows=1 now=outer query( sql=inner rows=-1 now=inner )unended left=-1 )",
		outline_read());
	EXPECT_STREQ("ok doubled unended ok", column_of("query", "status"));
}

TEST(an_id_makes_a_span_that_ends_on_another_thread)
{
	static const char *const modes[] = { "", "--keep-slow job=1ns" };

	for (size_t i = 0; i < G_N_ELEMENTS(modes); i++) {
		shell_ok(
			RECORD_PROBES
			"%s --span job=usdt:job__submit..job__finish,id=arg0..arg1,kind=arg1:str,bytes=end.arg0" PROBED_APP
			"usdt",
			modes[i]);
		EXPECT_STREQ("2 1 0", column_of("job", "value"));
		EXPECT_STREQ("ok ok ok", column_of("job", "status"));
		EXPECT_STREQ("even odd even", column_of("job", "label:kind"));
		EXPECT_STREQ("20 10 0", column_of("job", "bytes"));
	}
}

TEST(a_mark_labels_the_span_around_it)
{
	shell_ok(
		RECORD_PROBES
		"--span nap --mark tick --mark sleep=syscalls:sys_enter_clock_nanosleep,value=arg0,flags=flags" PROBED_APP
		"naps 1");
	EXPECT_STREQ("nap( sleep flags=0 tick )", outline_read());
}

TEST(tracepoints_give_their_fields_from_either_end)
{
	const char *outline;

	shell_ok(
		RECORD_PROBES
		"--span write=syscalls:sys_enter_write..sys_exit_write,fd=fd,ret=ret --mark sched:sched_process_exec,file=filename:str -- /bin/sh -c 'echo hello >/dev/null; echo >/dev/full; :' 2>/dev/null");
	outline = outline_read();
	EXPECT_CONTAINS(
		outline,
		"sched_process_exec file=/bin/sh write( fd=1 ret=6 ) write( fd=1 ret=-28 )");
}

TEST(a_wrong_tracepoint_or_field_is_refused_with_the_nearest)
{
	static const char *const cases[][2] = {
		{ "syscalls:sys_enter_wriet..sys_exit_write", "syscalls:sys_enter_write" },
		{ "syscalls:sys_enter_write..sys_exit_write,n=size", "fd, buf, count" },
		{ "syscalls:sys_enter_write..sys_exit_write,text=buf:str", "no text" },
		{ "syscalls:sys_enter_write..sys_exit_write,value=ret", "result=ret" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		const struct result result =
			shell(RECORD_PROBES "--span %s -- touch ran", cases[i][0]);

		EXPECT_STATUS(125, result);
		EXPECT_CONTAINS(result.err, cases[i][1]);
	}
	EXPECT_STREQ("", shell_ok("ls"));
}

TEST_HARNESS_MAIN
