// SPDX-License-Identifier: GPL-2.0
/*
 * Sends each report to a file in REPORTS, where it is found whatever became of that process's
 * status and its standard error. Unlike ASAN_OPTIONS, this survives a cleared environment.
 */
#include <stddef.h>

#include "harness/scenario.h"

#define COMMON "log_path='" REPORTS "/report':log_exe_name=1:print_stacktrace=1"

/* Only test programs define this symbol. */
#pragma weak scenario_add

/* clang puts libstdc++ before the runtime in a fuzzer, and nothing of ours calls that. */
const char *__asan_default_options(void)
{
	return COMMON ":verify_asan_link_order=0";
}

const char *__ubsan_default_options(void)
{
	return COMMON;
}

const char *__tsan_default_options(void)
{
	return COMMON ":atexit_sleep_ms=0";
}

/* Each test is a process, and frees nothing. */
int __lsan_is_turned_off(void)
{
	return scenario_add != NULL;
}
