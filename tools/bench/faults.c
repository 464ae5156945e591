// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: faults COUNT
 * Takes COUNT page faults, which is the quickest way to a file of COUNT samples.
 */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGES 256

int main(int argc, char **argv)
{
	const size_t page = (size_t)getpagesize();
	const volatile char *memory =
		mmap(NULL, PAGES * page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (argc != 2 || memory == MAP_FAILED)
		return EXIT_FAILURE;

	for (unsigned long i = 0, count = strtoul(argv[1], NULL, 10); i < count; i++) {
		if (i % PAGES == 0)
			madvise((void *)memory, PAGES * page, MADV_DONTNEED);
		(void)memory[i % PAGES * page];
	}
	return EXIT_SUCCESS;
}
