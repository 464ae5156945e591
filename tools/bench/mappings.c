// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: mappings COUNT FORKS
 * Maps and unmaps COUNT pages of code at scattered addresses, as a JIT does. Then FORKS children in
 * turn each map one more. Prints its parent's anonymous memory, in KiB.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define BASE UINT64_C(0x1000000000)
#define SLOTS (1 << 20)
#define SLOT_SIZE (128 << 10)

/* The recorder gets time to read its rings. */
#define BATCH 100
#define PAUSE_US 1000

static void map_code(uint64_t number)
{
	const size_t page = (size_t)getpagesize();
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): any free address will do. */
	void *wanted = (void *)(BASE + number * 2654435761U % SLOTS * SLOT_SIZE);
	void *code = mmap(wanted, page, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (code == MAP_FAILED)
		exit(EXIT_FAILURE);
	munmap(code, page);
	if (number % BATCH == 0)
		usleep(PAUSE_US);
}

static int print_parents_memory(void)
{
	char line[256];
	FILE *status;

	snprintf(line, sizeof(line), "/proc/%d/status", getppid());
	status = fopen(line, "r");
	if (!status)
		return EXIT_FAILURE;
	while (fgets(line, sizeof(line), status))
		if (!strncmp(line, "RssAnon:", strlen("RssAnon:")))
			fputs(line, stdout);
	fclose(status);
	return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
	uint64_t count;

	if (argc != 3)
		return EXIT_FAILURE;

	count = strtoull(argv[1], NULL, 10);
	for (uint64_t i = 0; i < count; i++)
		map_code(i);
	for (uint64_t forks = strtoull(argv[2], NULL, 10); forks > 0; forks--) {
		if (fork() == 0) {
			map_code(count + forks);
			_exit(EXIT_SUCCESS);
		}
		wait(NULL);
	}
	return print_parents_memory();
}
