// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: requests COUNT
 * Serves COUNT small requests of five markers each, as input for script, report and export.
 */
#include <perfmark.h>
#include <stdlib.h>

static const char *const customers[] = { "acme", "globex", "initech", "umbrella" };

static __attribute__((noinline)) uint32_t parse(uint32_t state)
{
	for (int i = 0; i < 500; i++)
		state = (state ^ state >> 15) * 2654435761U + 1;
	return state;
}

static __attribute__((noinline)) uint32_t render(uint32_t state)
{
	for (uint32_t i = 0, rounds = 250 + state % 500; i < rounds; i++)
		state = (state ^ state >> 13) * 2246822519U + 1;
	return state;
}

int main(int argc, char **argv)
{
	uint32_t state = 1;

	if (argc != 2)
		return EXIT_FAILURE;

	for (uint64_t id = strtoull(argv[1], NULL, 10); id; id--) {
		PERF_MARKER_SCOPE("request", id);
		perf_marker_label("customer", customers[state >> 30]);
		perf_marker_begin("parse", 0);
		state = parse(state);
		perf_marker_end("parse");
		state = render(state);
	}
	return EXIT_SUCCESS;
}
