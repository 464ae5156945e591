// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <string.h>

#include "harness/pages.h"

/* A function's own code and stack may fault too. */
#define MAX_STRAY_FAULTS 10

char *pages_map(void)
{
	const size_t size = PAGES * (size_t)getpagesize();
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	REQUIRE(memory != MAP_FAILED);
	madvise(memory, size, MADV_NOHUGEPAGE);
	return memory;
}

void pages_unmap(char *memory)
{
	munmap(memory, PAGES * (size_t)getpagesize());
}

unsigned int touches_in(const char *script_output, const char *function)
{
	const unsigned int samples = count_of(script_output, g_strconcat(" ", function, "+", NULL));

	if (samples % PAGES > (samples < PAGES ? 0 : MAX_STRAY_FAULTS))
		fprintf(stderr, "# %s has %u samples\n", function, samples);
	REQUIRE(samples % PAGES <= (samples < PAGES ? 0 : MAX_STRAY_FAULTS));
	return samples / PAGES;
}

void orders_serve(void (*obey)(char order))
{
	const int orders = open("orders", O_RDWR), done = open("done", O_RDWR);
	char line[2];

	do {
		REQUIRE(read(orders, line, sizeof(line)) == sizeof(line));
		obey(line[0]);
		REQUIRE(write(done, "\n", 1) == 1);
	} while (line[0] != 'q');
}
