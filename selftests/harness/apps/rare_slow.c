// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: rare_slow SPANS [crash|mark|async|leak|wait|storm|signals|quick]
 * Five of that many spans are slow, in a function that nothing else calls. It keeps to half a million
 * a second, which a recorder on a slow machine can follow. With "quick", none is slow.
 */
#include <perfmark.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "spin.h"

#define SLOW 5
#define SLOW_US 150000
#define BATCH 1000
#define STORM 300000

DEFINE_SPIN(rare_work)
DEFINE_SPIN(usual_work)

static const char *mode = "";

static __attribute__((noinline)) void serve(uint64_t id, bool is_slow)
{
	const bool is_async = !strcmp(mode, "async");

	if (is_async) {
		perf_marker_async_begin("request", id);
		perf_marker_context(id);
	} else {
		perf_marker_begin("request", id);
	}
	if (is_slow) {
		for (int i = 0; (!strcmp(mode, "storm") || !strcmp(mode, "signals")) && i < STORM;
		     i++)
			perf_marker(i, "a line of the log");
		rare_work(SLOW_US);
		if (!strcmp(mode, "mark"))
			perf_marker_printf("trouble in %llu", (unsigned long long)id);
	}
	if (is_async)
		perf_marker_async_end("request", id);
	else
		perf_marker_end("request");
}

static void mark_in_handler(int number)
{
	perf_marker(number, "tick");
}

int main(int argc, char **argv)
{
	const uint64_t spans = argc > 1 ? strtoull(argv[1], NULL, 10) : 0;

	if (spans < 2 * SLOW)
		return EXIT_FAILURE;
	if (argc > 2)
		mode = argv[2];
	if (!strcmp(mode, "leak"))
		perf_marker_begin("request", 0);

	if (!strcmp(mode, "signals") && signal(SIGALRM, mark_in_handler) != SIG_ERR)
		ualarm(100, 100);

	for (uint64_t id = 1; id <= spans; id++) {
		serve(id, id % (spans / SLOW) == spans / SLOW / 2 && strcmp(mode, "quick"));
		if (id % BATCH == 0)
			usual_work(2 * BATCH);
	}

	if (!strcmp(mode, "crash")) {
		perf_marker_begin("request", spans + 1);
		/* A sanitizer would have its own handler. */
		signal(SIGSEGV, SIG_DFL);
		raise(SIGSEGV);
	}
	if (!strcmp(mode, "wait")) {
		PERF_MARKER_SCOPE("request", spans + 1);

		if (puts("done") < 0 || fflush(stdout) || getchar() != EOF)
			return EXIT_FAILURE;
	}
	return EXIT_SUCCESS;
}
