// SPDX-License-Identifier: GPL-2.0
#include "analysis/slow/visibility.h"
#include "base/array.h"

/* An interpreter may be linked into any program, so the name of its main loop counts too. */
static bool is_interpreter_loop(const struct function *function)
{
	static const char *const loops[] = {
		"_PyEval_EvalFrame",
		"PyEval_EvalFrame",
		"vm_exec_core",
		"rb_vm_exec",
		"Perl_runops_",
		"luaV_execute",
		"lj_BC_",
		"JS_CallInternal",
		"Builtins_InterpreterEntry",
		"TclNRRunCallbacks",
		"zend_execute",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(loops); i++)
		if (g_str_has_prefix(function->name, loops[i]))
			return true;
	/* The JVM's name for its interpreter, in a perf map. */
	return !strcmp(function->name, "Interpreter");
}

/* Matches python3.11 and libruby-3.1.so, but not perlin. */
static bool is_in_interpreter(const struct function *function)
{
	static const char *const programs[] = { "python", "pypy",  "ruby", "perl", "php", "lua",
						"luajit", "tclsh", "bash", "dash", "beam" };
	const char *slash = strrchr(function->dso, '/');
	const char *file = slash ? slash + 1 : function->dso;

	file += g_str_has_prefix(file, "lib") ? strlen("lib") : 0;
	for (size_t i = 0; i < G_N_ELEMENTS(programs); i++)
		if (g_str_has_prefix(file, programs[i]) &&
		    strchr("0123456789.-", file[strlen(programs[i])]))
			return true;
	return is_interpreter_loop(function);
}

struct hidden_code hidden_code_of(const struct function *function)
{
	if (is_in_interpreter(function))
		return (struct hidden_code){ HIDDEN_INTERPRETER, function };
	return (struct hidden_code){ function->is_named ? HIDDEN_NOT : HIDDEN_NO_SYMBOLS,
				     function };
}

struct hidden_code hidden_code_find(const struct intern_set *tests, double min_ns)
{
	struct {
		double ns;
		double most_ns;
		const struct function *function;
	} sums[HIDDEN_INTERPRETER + 1] = {};
	bool names_scripts = false;

	pointers_for_each(const struct feature_test, test, tests->all) {
		const struct function *function = test->feature->function;
		enum hidden_reason reason;
		double ns;

		if (!function)
			continue;
		/* With -X perf, Python puts its own functions on the stack. */
		names_scripts |= g_str_has_prefix(function->name, "py::");
		reason = hidden_code_of(function).reason;
		/* Any script may have called what runs under the loop. */
		ns = is_interpreter_loop(function) ? test->slow.ns : test->slow.self_ns;
		sums[reason].ns += ns;
		if (ns > sums[reason].most_ns) {
			sums[reason].most_ns = ns;
			sums[reason].function = function;
		}
	}

	if (sums[HIDDEN_INTERPRETER].ns > min_ns && !names_scripts)
		return (struct hidden_code){ HIDDEN_INTERPRETER,
					     sums[HIDDEN_INTERPRETER].function };
	if (sums[HIDDEN_NO_SYMBOLS].ns > min_ns)
		return (struct hidden_code){ HIDDEN_NO_SYMBOLS, sums[HIDDEN_NO_SYMBOLS].function };
	return (struct hidden_code){};
}
