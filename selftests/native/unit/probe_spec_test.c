// SPDX-License-Identifier: GPL-2.0
/* The syntax of --span and --mark. */
#include <sys/sdt.h>

#include "base/array.h"
#include "base/diagnostic.h"
#include "harness/shell.h"
#include "harness/test.h"
#include "record/probes/spec.h"

/* Returns "NAME|KIND POINT|KIND POINT|FILE|KEY=SIDE SOURCE TYPE...", or the error. */
static char *parsed(const char *text)
{
	GString *out = g_string_new(NULL);
	const struct probe_spec *spec;
	GPtrArray *specs = NULL;

	if (probe_specs_add(&specs, text, false)) {
		for (const struct diagnostic *line; (line = diagnostic_take());)
			g_string_append(out, line->text);
		return out->str;
	}
	spec = specs->pdata[0];
	g_string_append(out, spec->name ?: "");
	for (int side = 0; side <= (spec->shape == SHAPE_PAIR); side++)
		g_string_append_printf(out, "|%c %s", "fut"[spec->points[side].kind],
				       spec -> points[side].name);
	if (spec->file)
		g_string_append_printf(out, "|@%s", spec->file);
	array_for_each(const struct probe_arg, arg, spec->args)
		g_string_append_printf(out, "|%s=%c %s %s%d", arg->key, "be?"[arg->side],
				       arg -> source,
				       arg -> is_text	     ? "str" :
					      arg->is_signed ? "s" :
							       "u",
				       arg->size);
	return out->str;
}

TEST(each_form_is_taken_apart)
{
	static const char *const cases[][2] = {
		{ "serve", "|f serve" },
		{ "u::v::serve", "|f u::v::serve" },
		{ "usdt::serve", "|f usdt::serve" },
		{ "x=shop::*@../lib@2.so", "x|f shop::*|@../lib@2.so" },
		{ "Map<int, long>::find(int, ...),k=arg1:S32",
		  "|f Map<int, long>::find(int, ...)|k=? arg1 s4" },
		{ "Key::operator==", "|f Key::operator==" },
		{ "less=Key::operator<,r=ret", "less|f Key::operator<|r=? ret u0" },
		{ "operators=apply", "operators|f apply" },
		{ "name[abi:cxx11]", "|f name[abi:cxx11]" },
		{ "usdt:query__start..query__done", "query|u query__start|u query__done" },
		{ " q = USDT:pg:a .. b , sql = arg0 : str\r", "q|u pg:a|u pg:b|sql=? arg0 str0" },
		{ "usdt:pg:a..usdt:other:b", "a..b|u pg:a|u other:b" },
		{ "irq:in..out,n=end.vec", "in..out|t irq:in|t irq:out|n=e vec u0" },
		{ "tracepoint:a:b..c:d,id=x..y", "b..d|t a:b|t c:d|id=b x u0|id=e y u0" },
		{ "submit..usdt:done,g=ns::v", "submit..done|f submit|u done|g=? ns::v u0" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		EXPECT_STREQ(cases[i][1], parsed(cases[i][0]));
}

TEST(a_mistake_is_refused_by_its_cause)
{
	static const char *const cases[][2] = {
		{ "", "names no function" },
		{ "=serve", "name before the =" },
		{ "serve@", "needs a file" },
		{ "serve,arg0", "needs KEY=ARG" },
		{ "serve,a=arg0,", "needs KEY=ARG" },
		{ "serve,a=", "needs argN" },
		{ "serve,a=arg0:int", "not 'int'" },
		{ "serve,a=arg0,a=arg1", "a= twice" },
		{ "serve,id=arg0:str", "needs a number" },
		{ "serve,id=arg0,value=arg1", "value is its id" },
		{ "usdt:query__start", "--mark" },
		{ "usdt:a..", "after the .." },
		{ "usdt:a...b", "two dots once" },
		{ "serve,a=str(arg0)", "a=arg0:str" },
		{ "uretprobe:/bin/app:shop::serve", "shop::serve@/bin/app" },
		{ "u:libc:malloc,size=arg0", "malloc@libc" },
		{ "../app:serve", "serve@../app" },
		{ "libc:malloc", "FUNCTION@FILE" },
		{ "usdt:./app:pg:a..b", "usdt:pg:a..b@./app" },
		{ "kprobe:vfs_read", "--span probe:vfs_read..vfs_read__return" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		const char *messages = parsed(cases[i][0]);

		EXPECT_CONTAINS(messages, cases[i][1]);
	}
	EXPECT_CONTAINS(parsed(g_strnfill(5000, 'x')), "at most 4096 bytes");
}

int branch(const char *text, int number)
{
	DTRACE_PROBE2(test, query__start, text, number);
	DTRACE_PROBE(test, query__done);
	return number;
}

TEST(a_wrong_name_is_refused_before_the_program_starts)
{
	static const char *const cases[][2] = {
		{ "--span brannch", "try: branch" },
		{ "--span usdt:query__strat..query__done", "query__start" },
		{ "--span usdt:query__start..query__done,a=arg2", "2 arguments" },
		{ "--span usdt:query__start..query__done,a=arg1:str", "no pointer" },
		{ "--span 'branc*' --span branch,r=ret", "branch would be counted twice" },
		{ "--span sqlite3_step", "@PATH" },
		{ "--span branch,a=retval", "ret for its result" },
		{ "--span branch,value=ret", "result=ret" },
		{ "--span branch,a=end.arg0", "gone at its end" },
		{ "--mark branch,a=ret", "ret is known only" },
		{ "--span branch --only-in 'br*'", "--only-in cannot follow" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		const struct result result = shell("markrec %s -- $SELF", cases[i][0]);

		EXPECT_STATUS(125, result);
		EXPECT_CONTAINS(result.err, cases[i][1]);
	}
	EXPECT_STREQ("", shell_ok("ls"));
}

TEST_HARNESS_MAIN
